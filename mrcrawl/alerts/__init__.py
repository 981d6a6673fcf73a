"""Telling people of the notices that match their queries, each notice once."""
