"""Simulation studies of any estimand: the Monte Carlo core, run on three kinds of function."""
