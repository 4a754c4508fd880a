"""From tables to a pool, in two passes: one checks and measures, the other writes."""
