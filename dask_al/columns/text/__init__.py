"""Turns free text into vectors."""
