"""Asking and predicting on any pool: strategies, models, density and selection put together."""
