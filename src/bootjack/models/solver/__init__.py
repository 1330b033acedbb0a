"""Newton's method on a batch of likelihoods: its basis, its sweeps over rows and its kernels."""
