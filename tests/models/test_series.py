"""Replicates from the rows' series, against closed forms and the families' own formulas."""

import numpy as np
import pandas as pd
import pytest
import simulated
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import bootjack as bj
from bootjack.models.solver import series
from bootjack.models.solver.polynomials import Polynomials


def gaps_from_formulas(fit, monkeypatch):
    """By replicate and term, in standard errors."""
    boot = fit().bootstrap(n_resamples=640, rng=1)
    assert boot._stored.estimator.refits.series is not None
    monkeypatch.setattr(series, "_MOST_BYTES", 0)
    exact = fit().bootstrap(n_resamples=640, rng=1)
    assert exact._stored.estimator.refits.series is None
    errors = fit().summary("model")["std_error"]
    return ((boot.replicates - exact.replicates).abs() / errors).to_numpy()


@pytest.mark.parametrize("options", [{}, {"cluster": "g", "weights": "w"}])
@pytest.mark.parametrize("model", ["logit", "probit", "poisson", "multinomial", "gamma"])
def test_every_replicate_agrees_with_the_formulas(model, options, monkeypatch):
    rng = np.random.default_rng(1)
    data = simulated.frame("logit" if model == "gamma" else model, 4000, 4)
    data = data.assign(g=np.arange(4000) // 2, w=rng.uniform(0.5, 2, 4000))
    if model == "gamma":
        data["y"] = np.exp(data["x1"]) * rng.gamma(2, size=4000)
    gaps = gaps_from_formulas(lambda: simulated.fit(model, data, **options), monkeypatch)
    assert gaps.max() < 1e-5


def test_blocks_that_leave_the_reach_are_exact_in_any_batch(monkeypatch):
    monkeypatch.setattr(series, "_REACH", 3.6)  # about half of the blocks pass it
    data = simulated.frame("logit", 1500, 4)
    fit = simulated.fit("logit", data)
    whole = fit.bootstrap(n_resamples=640, rng=2).replicates
    assert_array_equal(fit.bootstrap(n_resamples=70, rng=2).extend(570).replicates, whole)
    assert gaps_from_formulas(lambda: simulated.fit("logit", data), monkeypatch).max() < 1e-5


@pytest.mark.parametrize("model", ["logit", "linear_probability"])
def test_rounding_does_not_add_up_over_tied_rows(model):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=600_000)
    y = rng.random(len(x)) < 0.3 + 0.4 * x
    fit = getattr(bj, model)("y ~ x", pd.DataFrame({"x": x, "y": 1 * y}))
    boot = fit.bootstrap(n_resamples=3, rng=1)
    for i in range(3):
        w = boot.weights(i).to_numpy()
        shares = np.bincount(x, w * y) / np.bincount(x, w)
        exact = np.diff(special.logit(shares) if model == "logit" else shares, prepend=0)
        gaps = (boot.replicates.iloc[i] - exact) / fit.summary("model")["std_error"]
        assert gaps.abs().max() < 1.5e-6


def fitted(function, variables):
    def grid(rows, u, v):
        return function(u[None, :, None, None], v[:, None, None, None])

    return Polynomials.fit(grid, variables, np.ones(1), 1e-6)


def test_a_polynomial_is_recovered_in_horners_order():
    found = fitted(lambda u, v: 7 + u + 2 * u**3 + v * (3 + 4 * u) + 5 * v**2, 2)
    assert found.lengths.tolist() == [1, 2, 3]
    assert_allclose(found.terms.ravel(), [5, 4, 3, 2, 0, 1], atol=1e-6)


@pytest.mark.parametrize("function", [lambda u, v: abs(u - 0.3), lambda u, v: np.log(u + 0.5)])
def test_a_kink_or_a_wall_within_reach_gets_no_polynomial(function):
    assert fitted(function, 1) is None
