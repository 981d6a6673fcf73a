"""The store: files, tables and commits."""
