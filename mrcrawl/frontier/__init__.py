"""Which URLs are known, and which are fetched next."""
