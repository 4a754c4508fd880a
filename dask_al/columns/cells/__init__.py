"""Parsers of a column's cells, which refuse to guess."""
