"""The audit: its random draw, and the estimates of a model's cost from it."""
