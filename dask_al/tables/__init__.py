"""Reads users' tables of any format as streams of Arrow batches."""
