"""The full-text index and its queries."""
