"""What the values give away about a misreading or a leak."""
