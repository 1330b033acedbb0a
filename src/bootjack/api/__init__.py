"""What users hold: fits, bootstraps and the functions that make them."""
