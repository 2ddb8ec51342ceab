"""Tables become SVG. Matplotlib scales and draws the marks, and the browser sets the words at their own size."""
