"""From scores to picks: the best rows, ties, and batches that spread out."""
