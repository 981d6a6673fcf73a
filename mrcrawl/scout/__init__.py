"""Watching a browser read a page, and working out the recipe that reads it without one."""
