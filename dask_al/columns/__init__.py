"""The kinds of column. Each parses, encodes, compares and describes its own values."""
