"""What a Bootstrap does with its stored replicates."""

import numpy as np
import pandas as pd
import pytest
import simulated
from numpy.testing import assert_allclose, assert_array_equal

import bootjack as bj

LIMITS = ["conf_low", "conf_high"]


@pytest.fixture(scope="module")
def fit():
    return simulated.fit("linear", simulated.frame("linear", 60, 3))


@pytest.fixture(scope="module")
def boot(fit):
    return fit.bootstrap(n_resamples=2000, rng=1)


def test_every_public_name_resolves():
    assert all(getattr(bj, name) for name in bj.__all__)


def test_percentile_limits_are_numpys_quantiles(boot):
    table = boot.summary(0.9, "percentile")
    assert_allclose(table[LIMITS].T, np.quantile(boot.replicates, [0.05, 0.95], axis=0))
    assert_allclose(table["std_error"], boot.replicates.std())
    assert_allclose(boot.covariance(), np.cov(boot.replicates.T))


def test_a_drawn_seed_is_printed_and_repeats_the_run(fit):
    first = fit.bootstrap(n_resamples=100)
    assert f"seed {first.seed}" in str(first)
    assert first.replicates.equals(fit.bootstrap(n_resamples=100, rng=first.seed).replicates)


def test_changing_what_it_returns_leaves_a_result_alone(boot):
    before, replicates, estimate = boot.summary(), boot.replicates, boot.estimate
    replicates.iloc[:] = 0
    estimate.iloc[:] = 0
    assert boot.summary().equals(before)


@pytest.mark.parametrize("scheme", ["case", "wild", "subsample", "jackknife"])
def test_a_derived_linear_function_has_the_same_interval(fit, scheme):
    boot = fit.bootstrap(scheme, rng=1)
    derived = boot.derive({"2 x1 + 1": lambda c: 2 * c["x1"] + 1})
    expected = 2 * boot.summary()[LIMITS].loc["x1"] + 1
    assert_allclose(derived.summary()[LIMITS].iloc[0], expected, rtol=1e-4)  # a floor is tabulated
    assert "2 x1 + 1" in str(derived)


def test_derived_quantities_extend(fit, boot):
    def odds(c):
        return np.exp(c["x1"])

    longer = fit.bootstrap(n_resamples=2100, rng=1).derive(odds=odds)
    assert_array_equal(boot.derive(odds=odds).extend(100).replicates, longer.replicates)


def test_a_run_to_a_precision(fit):
    boot = fit.bootstrap(n_resamples=500, rng=1, precision=0.02)
    table = boot.summary()
    assert boot.n_resamples > 5000
    assert (table["mc_error"] <= 0.02 * table["std_error"]).all()


def test_p_values_invert_the_interval(boot):
    limits = boot.summary(0.9)["conf_low"]
    assert_allclose(boot.p_value(limits), 0.1, atol=1e-6)


def test_simultaneous_intervals_are_wider(boot):
    joint, single = boot.summary(simultaneous=True), boot.summary()
    assert (joint["conf_low"] < single["conf_low"]).all()
    assert (joint["conf_high"] > single["conf_high"]).all()


def test_replicates_made_elsewhere():
    boot = bj.Bootstrap.from_replicates(np.arange(1001), estimate=500)
    assert_allclose(boot.summary(method="percentile")[LIMITS], [[25, 975]])
    table = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 6]})
    named = bj.Bootstrap.from_replicates(table, estimate={"b": 5, "a": 2})
    assert named.estimate.to_dict() == {"a": 2, "b": 5}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda boot: boot.derive(a=lambda c: c["X1"]), "Did you mean 'x1'"),
        (lambda boot: boot.derive(a=lambda c: c["x1"].mean()), "one number for each row"),
        (lambda boot: boot.weights(2000), "from 0 to 1,999"),
        (lambda boot: boot.summary(level=95), "give 0.95"),
        (lambda boot: boot.extend(), "either"),
        (lambda _: bj.Bootstrap.from_replicates([1, 2], estimate=[1, 2]), "a column for each"),
        (lambda _: bj.Bootstrap.from_replicates([1, 2], estimate=1).extend(5), "needs the data"),
    ],
)
def test_mistakes_are_named(boot, action, message):
    with pytest.raises(bj.BootjackError, match=message):
        action(boot)


@pytest.mark.parametrize("scheme", ["case", "wild", "jackknife", "subsample"])
def test_default_limits_of_an_exponential_or_a_probability_stay_in_range(scheme):
    data = simulated.frame("linear", 40, 2).assign(g=np.arange(40) % 5)
    boot = bj.linear("y ~ x1", data, cluster="g").bootstrap(scheme, rng=1)
    derived = boot.derive(
        a=lambda c: np.exp(5 * c["x1"]), b=lambda c: 1 / (1 + np.exp(9 * c["x1"]))
    )
    limits = derived.summary()[LIMITS]
    assert (limits > 0).all(axis=None)
    assert limits.loc["b", "conf_high"] < 1
    if scheme in ("case", "wild"):
        assert_allclose(np.log(limits.loc["a"]), 5 * boot.summary()[LIMITS].loc["x1"], rtol=0.25)
