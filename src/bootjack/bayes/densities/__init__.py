"""Estimates of the density of one term's replicates."""
