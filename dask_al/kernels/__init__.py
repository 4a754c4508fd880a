"""Compiled inner loops. They release the GIL and start no threads: Dask owns the cores."""
