"""The two passes that turn a table into features: one checks and measures, and one encodes."""
