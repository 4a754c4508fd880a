"""The labelling loop on a stored pool: asking, storing answers, costs and status."""
