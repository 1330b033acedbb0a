"""Vector arithmetic for numba kernels that work on many replicates at once."""
