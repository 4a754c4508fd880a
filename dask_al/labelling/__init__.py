"""The labelling loop on a stored pool: ingest, ask, label and predict."""
