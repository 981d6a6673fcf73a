"""Visiting pages again, and telling what has changed."""
