"""`evaluate`, and what `advise` shares with it."""
