"""Draws an audit by a random design, and estimates from its answers how good a model is."""
