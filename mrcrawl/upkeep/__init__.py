"""Checking and repairing a store, importing into it, and removing from it."""
