"""Several fits and statistics on one run's resamples, and what is estimated from them."""
