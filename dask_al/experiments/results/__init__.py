"""A results folder: the grids that were asked for, and every cell that was ever computed."""
