"""Families, one batched solver, separation and effects."""
