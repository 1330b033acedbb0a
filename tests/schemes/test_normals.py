"""The law of the vector generator's normal noise."""

import numpy as np
from scipy import stats

from bootjack.schemes.normals import normal


def test_noise_is_standard_normal_and_independent():
    z = normal(np.random.default_rng(0), 1_000_003)
    assert len(z) == 1_000_003
    assert stats.kstest(z, "norm").pvalue > 0.01
    assert stats.binomtest(int((abs(z) > 3.5).sum()), len(z), 2 * stats.norm.sf(3.5)).pvalue > 0.01
    for lag in (1, 16, 64):
        for values in (z, z * z):
            assert abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 4e-3
