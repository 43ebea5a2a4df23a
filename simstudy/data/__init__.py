"""Batches of samples, and their splits."""
