"""Downloading: manners, the network and WARC."""
