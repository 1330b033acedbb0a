import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootjack as bj


@pytest.mark.parametrize("q", [[0.5], [0.0001], [0.9999], [0.3, 0.8]])
def test_long_data_that_are_sorted_only_near_the_quantiles_give_those_of_each_resample(q):
    x = np.random.default_rng(0).lognormal(size=20_000)
    boot = bj.bootstrap(x, bj.stats.quantile(q=q), n_resamples=2000, rng=1)
    assert_allclose(boot.estimate, np.quantile(x, q), rtol=1e-14)
    draws = boot.replicates.to_numpy()
    for i in (*draws.argmin(axis=0), *draws.argmax(axis=0)):
        assert_allclose(draws[i], np.quantile(boot.resample(int(i)), q), rtol=1e-14)
