"""Tables become SVG figures."""
