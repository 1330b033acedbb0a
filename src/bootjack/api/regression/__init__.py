"""Fitted models, and their coefficients as replicates."""
