"""Everything that uses Dask: pools as graphs of tasks, and clusters."""
