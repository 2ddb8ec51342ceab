"""The customer table, units, table files, and how numbers are worded."""
