"""`plan`: how many rows a model needs, by simulation."""
