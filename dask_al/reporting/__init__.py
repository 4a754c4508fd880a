"""HTML reports, with their tables and figures, on a results folder or on a pool."""
