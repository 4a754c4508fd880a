"""From a table's columns to a pool's features."""
