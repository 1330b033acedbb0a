import sys

import numpy as np
import pytest

import bootjack as bj


@pytest.fixture
def boot():
    draws = np.random.default_rng(0).normal(size=(20_000, 2))
    return bj.Bootstrap.from_replicates(draws, estimate={"a": 0.0, "b": 0.1})


def test_replicates_are_one_chain(boot):
    pytest.importorskip("xarray")
    exported = boot.to_xarray()
    assert exported["replicates"].dims == ("chain", "draw", "term")
    assert np.array_equal(exported["replicates"].sel(chain=0, term="b"), boot.replicates["b"])
    assert exported["estimate"].sel(term="b") == 0.1
    exported["replicates"][:] = 0
    assert boot.replicates["b"].all()


def test_a_posterior_is_resampled_by_its_weights(boot):
    pytest.importorskip("xarray")
    likelihood, prior = bj.likelihoods.normal(0, 1), bj.dist.normal(1, 1)
    posterior = bj.posterior(boot, "a", prior=prior, log_likelihood=likelihood)
    draws = posterior.to_xarray()["posterior"]
    assert dict(draws.sizes) == {"chain": 1, "draw": 20_000, "term": 1}
    assert [draws.mean(), draws.var()] == pytest.approx([0.5, 0.5], abs=0.02)  # conjugate
    counts = draws.to_series().value_counts().reindex(boot.replicates["a"], fill_value=0)
    assert np.abs(counts - 20_000 * posterior.weights).max() < 1


def test_without_xarray_the_extra_is_named(boot, monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(bj.BootjackError, match=r"bootjack\[xarray\]"):
        boot.to_xarray()
