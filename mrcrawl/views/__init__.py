"""The tables that users read, joined from those that the store keeps."""
