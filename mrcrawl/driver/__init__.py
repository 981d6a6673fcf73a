"""Plans jobs, starts them and commits their work."""
