"""Turning bodies into text and links."""
