"""What changed since the last run, and whether a forecast held."""
