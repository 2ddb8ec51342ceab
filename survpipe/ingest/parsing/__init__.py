"""Cells become dates, numbers, levels and events."""
