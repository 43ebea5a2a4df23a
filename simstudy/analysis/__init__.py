"""Measures, their Monte Carlo errors, and claims."""
