"""Fitted models, their files, and their predictions for a pool or for new rows."""
