"""Study, evaluate and advise."""
