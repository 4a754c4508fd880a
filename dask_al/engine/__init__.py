"""Pools on Dask, clusters, and the labelling loop."""
