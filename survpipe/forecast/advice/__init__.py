"""What to do about a forecast: whom to call, why, and what to try."""
