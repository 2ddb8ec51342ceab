"""Tables become SVG."""
