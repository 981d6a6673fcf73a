"""What a job is made of: its base class, its plan and its tasks."""
