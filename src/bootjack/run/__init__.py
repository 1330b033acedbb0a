"""An estimator on a run of resamples, and its stored replicates."""
