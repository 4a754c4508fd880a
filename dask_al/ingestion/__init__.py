"""Makes a stored pool from a table, appends to it, and rebuilds it."""
