"""What users say about particular sites: rules in TOML, and hooks in Python."""
