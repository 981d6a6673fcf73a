"""The fields and links that site rules name."""
