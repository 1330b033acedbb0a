"""Ranges, quadrature, interpolation and importance weights in one dimension."""
