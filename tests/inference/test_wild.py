"""The wild cluster test against refits of every pattern, and against wildboottest."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.schemes.responses import multipliers


def simulated(clusters, rows, seed=1):
    rng = np.random.default_rng(seed)
    g = np.r_[np.arange(clusters), rng.integers(clusters, size=rows - clusters)]
    x, z = rng.normal(size=clusters)[g] + rng.normal(size=(2, rows))
    y = 0.4 * x + z + rng.normal(size=clusters)[g] + rng.normal(size=rows)
    return pd.DataFrame({"g": g, "x": x, "z": z, "y": y, "w": rng.integers(1, 4, rows)})


def refitted_p_value(data, null, law, alternative, weights):
    """Refit to every pattern of the values that the wild scheme draws."""
    values = np.unique(multipliers(law, np.random.default_rng(0), (1, 500)))
    chances = np.full(values.size, 1 / values.size)
    if law == "mammen":  # two points with mean 0
        chances = np.abs(values[::-1]) / np.ptp(values)
    root, g = np.sqrt(weights), data.g.to_numpy()
    x = np.c_[np.ones(len(g)), data.z, data.x] * root[:, None]
    y, solve = data.y.to_numpy() * root - null * x[:, 2], np.linalg.pinv(x)
    fitted = x[:, :2] @ np.linalg.lstsq(x[:, :2], y)[0]

    def t(response):
        beta = solve @ response
        return beta[2] / np.linalg.norm(np.bincount(g, solve[2] * (response - x @ beta)))

    order = {"two-sided": abs, "greater": np.positive, "less": np.negative}[alternative]
    every = map(np.array, itertools.product(range(values.size), repeat=g.max() + 1))
    return sum(
        chances[k].prod()
        for k in every
        if order(t(fitted + values[k][g] * (y - fitted))) >= order(t(y)) - 1e-9
    )


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(("law", "clusters"), [("rademacher", 8), ("mammen", 7), ("webb", 4)])
@pytest.mark.parametrize("weights", [None, "w"])
def test_enumeration_matches_refits(law, clusters, alternative, weights):
    data = simulated(clusters, 40)
    fit = bj.linear("y ~ x + z", data, cluster="g", weights=weights)
    test = fit.wild_test("x", 0.1, multipliers=law, alternative=alternative, level=0.8)
    w = data.w.to_numpy() if weights else np.ones(40)

    def p(null):
        return refitted_p_value(data, null, law, alternative, w)

    assert test.enumerated
    assert_allclose(test.p_value, p(0.1))
    for limit, outward in ((test.conf_low, -1e-6), (test.conf_high, 1e-6)):
        assert np.isinf(limit) or p(limit + outward) <= 0.2 < p(limit - outward)
    assert np.isfinite([test.conf_low, test.conf_high]).sum() == 1 + (alternative == "two-sided")


def test_without_clusters_each_row_has_a_multiplier():
    data = simulated(9, 9)
    fit = bj.linear("y ~ x + z", data)
    test = fit.wild_test("x")
    assert_allclose(test.p_value, refitted_p_value(data, 0, "rademacher", "two-sided", np.ones(9)))
    assert_allclose(test.std_error, fit.summary("hc1").std_error["x"])


@pytest.mark.filterwarnings("ignore")
def test_against_wildboottest():
    peer = pytest.importorskip("wildboottest.wildboottest")
    data = simulated(10, 200, seed=2)
    model = sm.OLS(data.y, sm.add_constant(data[["x", "z"]]))
    found = peer.wildboottest(model, 9999, data.g, "x", parallel=False, show=False).loc["x"]
    test = bj.linear("y ~ x + z", data, cluster="g").wild_test("x")
    assert_allclose(test.statistic, found["statistic"])
    # It counts only larger statistics, so rounding decides on the two patterns that tie.
    assert 0 <= test.p_value - found["p-value"] <= 2 / 1024


@pytest.mark.parametrize("scale", [1, 10, 1e-7])
def test_ties_count(scale):
    y = scale * np.array([0, 1.1, 0.3, 1.5, 0.1, 0.9, 0.2, 1.6])
    data = pd.DataFrame({"g": np.repeat(range(4), 2), "x": [0, 1] * 4, "y": y})
    test = bj.linear("y ~ x", data, cluster="g").wild_test("x")
    assert (test.p_value, test.n_resamples) == (0.125, 16)
    assert (test.conf_low, test.conf_high) == (-np.inf, np.inf)
    assert "no lower than 0.125" in str(test)


@pytest.mark.parametrize("law", ["rademacher", "mammen"])
def test_draws_approach_the_enumeration_and_repeat(law):
    fit = bj.linear("y ~ x + z", simulated(15, 90), cluster="g")
    exact = fit.wild_test("x", 0.3, multipliers=law, n_resamples=2**15)
    drawn = fit.wild_test("x", 0.3, multipliers=law, rng=1)
    assert abs(drawn.p_value - exact.p_value) < 4 * drawn.mc_error
    assert drawn == fit.wild_test("x", 0.3, multipliers=law, rng=drawn.seed)
    outside, inside = (
        fit.wild_test("x", drawn.conf_low + step, multipliers=law, rng=1) for step in (-1e-6, 1e-6)
    )
    assert outside.p_value <= 0.05 < inside.p_value


@pytest.mark.parametrize("cluster", [None, "g"])
def test_frequencies_are_repeated_rows(cluster):
    data = simulated(20, 60)
    short = bj.linear("y ~ x + z", data, cluster=cluster, frequency="w")
    long = bj.linear("y ~ x + z", data.loc[data.index.repeat(data.w)], cluster=cluster)
    pd.testing.assert_frame_equal(*(fit.wild_test("x", rng=1).summary() for fit in (short, long)))


def test_fixed_effects_leave_other_terms_testable():
    data = simulated(8, 60)
    within = data - data.groupby("g").transform("mean").assign(g=0)
    fit = bj.linear("y ~ x + z + C(g)", data, cluster="g")
    expected = bj.linear("y ~ x + z", within, cluster="g").wild_test("x")
    assert_allclose(fit.wild_test("x").p_value, expected.p_value)
    lone = fit.wild_test("C(g)[T.3]")
    assert np.isnan([lone.p_value, lone.conf_low]).all()
    assert "rests on one unit" in str(lone)


def test_a_perfect_fit_has_no_test():
    data = simulated(8, 60).assign(y=lambda d: 2 * d.x)
    test = bj.linear("y ~ x + z", data, cluster="g").wild_test("z")
    assert np.isnan(test.p_value)
    assert "perfect fit" in test.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "X"}, "Did you mean 'x'"),
        ({"null": np.nan}, "finite number"),
        ({"multipliers": "normal"}, "'webb'"),
        ({"n_resamples": 0}, "whole number"),
        ({"level": 95}, "0.95"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.linear("y ~ x", simulated(8, 30), cluster="g").wild_test(**{"term": "x"} | options)


@pytest.mark.parametrize("model", [bj.linear, bj.linear_probability])
def test_a_group_without_events_is_not_falsely_significant(model):
    group = np.repeat([1, 0], [20, 180])
    few = model("y ~ g", {"y": np.repeat([0, 1, 0], [20, 9, 171]), "g": group})
    test = few.wild_test("g", rng=1)
    assert test.p_value > 0.3  # Fisher's test gives 0.6
    assert test.conf_low < 0 < test.conf_high
    assert few.wild_test("g", test.conf_high, rng=1).p_value == pytest.approx(0.05, abs=0.003)
    less = few.wild_test("g", alternative="less", rng=1)
    assert less.p_value == pytest.approx(test.p_value / 2)
    assert less.conf_low == -np.inf
    many = model("y ~ g", {"y": np.repeat([0, 1, 0], [20, 90, 90]), "g": group})
    assert many.wild_test("g", rng=1).p_value < 0.001
