"""The format of a stored pool."""
