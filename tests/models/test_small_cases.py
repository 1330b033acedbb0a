"""Small inputs with known answers, and the functions that the kernels approximate."""

import numpy as np
import pandas as pd
import pytest
import simulated
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import bootjack as bj
from bootjack.compiled import functions, packs
from bootjack.compiled.jit import kernel
from bootjack.models import families

LINE = {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}


@pytest.mark.parametrize("outcomes", [(0, 1), (False, True), ("no", "yes")])
def test_response_coding(outcomes):
    data = {"x": [0] * 4 + [1] * 4, "y": [outcomes[y] for y in (1, 0, 0, 0, 1, 1, 1, 0)]}
    assert_allclose(bj.logit("y ~ x", data).coef, [-1.098612, 2.197225], atol=1e-6)
    assert_allclose(bj.logit("y ~ x", data, event=outcomes[0]).coef["x"], -2.197225, atol=1e-6)


def test_far_tails():
    assert families.PROBIT.log_density(1.0, -40.0) == pytest.approx(-804.608442, abs=1e-6)
    shares = families.CATEGORICAL.mean(np.array([[800.0, 799.0]]))
    assert_allclose(shares, [[0.731059, 0.268941, 0]], atol=1e-6)


def test_exposure_stays_with_its_row_in_replicates():
    data = pd.DataFrame({"t": [1, 10, 100, 1000] * 2, "x": [0] * 4 + [1] * 4})
    fit = bj.poisson("y ~ x", data.assign(y=data["t"] * (1 + data["x"])), exposure="t")
    assert_allclose(fit.coef, [0, np.log(2)], atol=1e-12)
    assert_allclose(fit.bootstrap(n_resamples=500, rng=1).summary()["std_error"], 0, atol=1e-9)


@pytest.mark.parametrize("weight", [0.2, 1, 100])
def test_the_scale_of_weights_changes_nothing(weight):
    fit = bj.linear("y ~ x", LINE | {"w": [weight] * 5}, weights="w")
    assert fit.summary("model").loc["x", "std_error"] == pytest.approx(0.3464, abs=1e-4)


def test_large_values_with_small_spread():
    fit = bj.linear("y ~ x", LINE | {"x": 1e9 + np.arange(5)})
    assert fit.coef["x"] == pytest.approx(0.8, rel=1e-12)
    plain = bj.linear("y ~ x", LINE).bootstrap(n_resamples=300, rng=1).replicates["x"]
    assert_allclose(fit.bootstrap(n_resamples=300, rng=1).replicates["x"], plain, atol=1e-7)


@pytest.mark.parametrize("model", simulated.MODELS)
def test_frequencies_are_repeated_rows(model):
    data = simulated.frame(model, 50, 3).assign(f=np.arange(50) % 4, g=np.arange(50) % 7)
    repeated = data.loc[data.index.repeat(data["f"])]
    short = simulated.fit(model, data, frequency="f", cluster="g")
    long = simulated.fit(model, repeated, cluster="g")
    assert (short.n_obs, short.loglik) == (long.n_obs, pytest.approx(long.loglik))
    for vcov in ("model", "hc0", "hc1", "hc3", "cluster"):
        assert_allclose(short.summary(vcov), long.summary(vcov), rtol=1e-8)


def test_linear_probability_is_robust_and_counts_impossible_fits():
    data = {"x": np.arange(10), "y": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1]}
    fit = bj.linear_probability("y ~ x", data)
    assert fit.summary().std_error.equals(fit.summary("hc1").std_error)
    assert "2 of 10 fitted probabilities" in str(fit)


@pytest.mark.parametrize("model", simulated.MODELS)
def test_gradient_and_hessian_are_the_likelihoods(model):
    fit = simulated.fit(model, simulated.frame(model, 60, 3))
    assert fit.log_likelihood(fit.coef) == pytest.approx(fit.loglik)
    point = fit.coef.to_numpy() + 0.1
    assert_allclose(fit.gradient(point), approx_fprime(point, fit.log_likelihood), atol=1e-4)
    assert_allclose(fit.hessian(point), approx_fprime(point, fit.gradient), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        ("linear", {"z": [1, 2, 3], "y": [1, 2, 4]}, "'x'"),
        ("poisson", {"x": [1, 2, 3], "y": [1, -2, 4]}, "-2"),
        ("logit", {"x": [1, 2, 3], "y": [0, 1, 2]}, "'y'"),
        ("linear", {"x": [1], "y": [1]}, "fewer rows"),
        ("linear", {"x": [1, np.inf, 2], "y": [1, 2, 3]}, "inf"),
    ],
)
def test_bad_input_names_its_cause(model, data, message):
    with pytest.raises(bj.BootjackError, match=message):
        getattr(bj, model)("y ~ x", data)


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [
        (functions.exp, -50, 50),
        (functions.inverse_mills, -60, 8),
        (functions.log, 1e-9, 0.99),
        (functions.sin, -np.pi / 2, np.pi / 2),
    ],
)
def test_packed_functions_match_numpy(function, low, high):
    @kernel
    def apply(x, out):
        zero = packs.zero_for(x)
        for i in range(0, x.size, packs.width(zero)):
            packs.store(out, (i,), function(packs.load(x, (i,), zero)))

    x, out = np.linspace(low, high, 4096), np.empty(4096)
    apply(x, out)
    assert_allclose(out, function(x), rtol=5e-14)


@pytest.mark.parametrize(
    "term", ["center(x1)", "scale(x1)", "poly(x1, 2)", "bs(x1, df=4)", "I(x1 - x1.mean())"]
)
def test_transforms_learn_from_repeated_rows(term):
    data = simulated.frame("linear", 30, 2).assign(f=np.arange(30) % 5 + 1)
    repeated = bj.linear(f"y ~ {term}", data.loc[data.index.repeat(data["f"])])
    assert_allclose(bj.linear(f"y ~ {term}", data, frequency="f").coef, repeated.coef)
