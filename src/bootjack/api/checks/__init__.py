"""Coverage checks."""
