"""Writing tables as files for other programs."""
