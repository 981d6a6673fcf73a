"""Scores from the graph of links."""
