"""Absorbed effects and instruments."""
