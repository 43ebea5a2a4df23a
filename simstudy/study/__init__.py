"""`Study`, and the figures and report of any simulation study."""
