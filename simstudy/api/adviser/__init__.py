"""`advise`."""
