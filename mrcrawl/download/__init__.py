"""Fetch lists become WARC files and Fetch rows."""
