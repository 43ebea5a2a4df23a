"""What every layer shares: settings, samples, splits and random streams."""
