"""What users say of particular sites."""
