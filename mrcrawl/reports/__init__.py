"""`Store`, and the tables that users read."""
