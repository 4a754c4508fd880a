"""Compiled inner loops. They release the GIL and start no threads, as Dask runs the threads."""
