"""A fitted model apart from its pool: its file, and its predictions for new rows. No Dask."""
