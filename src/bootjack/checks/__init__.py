"""Coverage checks by simulation."""
