"""Runs the work on pools and sources as Dask tasks."""
