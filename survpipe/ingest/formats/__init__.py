"""Files and queries become columns of cells."""
