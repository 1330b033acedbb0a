"""Batches, threads, executors and progress."""
