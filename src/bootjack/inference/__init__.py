"""Intervals, tests and Monte Carlo error from stored replicates."""
