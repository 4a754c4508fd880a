"""Dask clusters: starting and reaching them, and watching their health."""
