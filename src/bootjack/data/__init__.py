"""Files and frames to checked arrays."""
