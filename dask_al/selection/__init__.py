"""Chooses rows by their scores: top-k with tie-breaking, and diverse batches."""
