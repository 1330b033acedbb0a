"""Averages of expected responses over rows, for a batch of replicates."""
