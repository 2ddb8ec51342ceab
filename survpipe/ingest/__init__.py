"""A source becomes one validated customer table."""
