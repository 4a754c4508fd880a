"""Grids of simulated runs: from a job file to cells, fanned out over Dask."""
