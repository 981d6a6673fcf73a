"""Fetch lists become WARC files and answers."""
