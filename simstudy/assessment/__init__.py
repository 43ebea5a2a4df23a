"""Model assessment as a client of the Monte Carlo core: protocols run on simulated samples."""
