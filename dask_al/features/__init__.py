"""Turns a table's columns into a pool's numeric features."""
