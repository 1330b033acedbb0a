"""Quantile regression: an exact simplex solver, its errors, and how far its data reach."""
