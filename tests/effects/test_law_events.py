"""Effects that few events carry, in the families that are declared by a log density."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootjack as bj

pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
LIMITS = ["conf_low", "conf_high"]
AT_C = pd.DataFrame({"g": ["c"]})


def with_zeros(y, rows, **columns):
    """The responses of level a, then some rows of zeros in level c."""
    g = ["a"] * len(y) + ["c"] * rows
    return pd.DataFrame({"g": g, "y": np.append(y, [0] * rows), **columns})


def run(fit):
    return fit.bootstrap(n_resamples=199, rng=1)


@pytest.mark.parametrize(("rows", "size"), [(3, 1.0), (8, 0.3), (40, 2.0)])
def test_a_negative_binomial_level_of_zeros_has_its_laws_exact_limit(rows, size):
    y = np.random.default_rng(0).negative_binomial(size, size / (size + 2), 4000)
    boot = run(bj.negative_binomial("y ~ g", with_zeros(y, rows)))
    alpha = np.exp(boot.summary().estimate["log_alpha"])
    exact = (0.025 ** (-alpha / rows) - 1) / alpha
    assert boot.predict(AT_C).summary().conf_high.item() == pytest.approx(exact, rel=0.02)
    effect = boot.effect("g").summary().iloc[0]
    assert effect.conf_high == pytest.approx(exact - y.mean(), abs=0.02 * exact + 0.1)
    ratio = boot.effect("g", scale="ratio").summary().iloc[0]
    assert ratio.conf_high == pytest.approx(exact / y.mean(), rel=0.03)


def test_counts_that_vary_less_than_poissons_have_poissons_limit():
    boot = run(bj.negative_binomial("y ~ g", with_zeros([1, 2] * 100, 5)))
    assert boot.predict(AT_C).summary().conf_high.item() == pytest.approx(-np.log(0.025) / 5, 0.01)


def test_zeros_in_clusters_show_less():
    rng, cluster = np.random.default_rng(0), np.arange(412) // 4
    d = with_zeros(rng.negative_binomial(2, 0.3, 400), 12, cluster=cluster)
    boot = run(bj.negative_binomial("y ~ g", d, cluster="cluster"))
    coefficients = boot.summary()
    profile = np.exp(coefficients.estimate["Intercept"] + coefficients.conf_high["g[T.c]"])
    limit = boot.predict(AT_C).summary().conf_high.item()
    alone = run(bj.negative_binomial("y ~ g", d)).predict(AT_C).summary().conf_high.item()
    assert limit == pytest.approx(profile, rel=0.05)
    assert limit > 3 * alone


@pytest.mark.parametrize("model", [bj.logit, bj.probit])
@pytest.mark.parametrize("flipped", [False, True])
def test_trials_in_clusters_have_the_limits_of_their_single_rows(model, flipped):
    rng = np.random.default_rng(1)
    d = with_zeros(rng.binomial(4, 0.2, 300), 20, n=4, cluster=np.arange(320) // 2)
    d["y"] = 4 - d["y"] if flipped else d["y"]
    long = d.loc[d.index.repeat(4)].reset_index(drop=True)
    long["y"] = (long.index % 4 < long["y"]).astype(int)
    ours = run(model("y ~ g", d, trials="n", cluster="cluster"))
    theirs = run(model("y ~ g", long, cluster="cluster"))
    for read in (lambda b: b, lambda b: b.effect("g"), lambda b: b.predict(AT_C)):
        assert_allclose(read(ours).summary()[LIMITS], read(theirs).summary()[LIMITS], rtol=0.03)


@pytest.mark.parametrize(("y", "dispersion"), [([2, 3] * 200, 1), ([0, 5] * 200, 5 * 400 / 404)])
def test_no_events_in_some_trials_count_for_less_if_other_rows_are_over_dispersed(y, dispersion):
    boot = run(bj.logit("y ~ g", with_zeros(y, 4, n=5), trials="n"))
    exact = 1 - 0.025 ** (dispersion / 20)
    assert boot.predict(AT_C).summary().conf_high.item() == pytest.approx(exact, rel=0.02)
    limit = boot.summary().conf_high["g[T.c]"]
    assert limit == pytest.approx(np.log(exact / (1 - exact)), abs=0.05)


@pytest.mark.parametrize("rows", [4, 8, 40])
def test_an_ordered_level_in_the_lowest_category_reaches_each_chance_at_its_exact_limit(rows):
    boot = run(bj.ordered("y ~ g", with_zeros(np.arange(4000) % 4, rows)))
    lowest = 0.025 ** (1 / rows)
    odds = (1 - lowest) / lowest / 9  # of the highest: the outer cuts are log 9 apart
    low, high = boot.predict(AT_C).summary()[LIMITS].to_numpy().T
    assert low[0] == pytest.approx(lowest, abs=0.06)
    assert 1 <= high[-1] / (odds / (1 + odds)) < 1.3
    low, high = boot.effect("g").summary()[LIMITS].to_numpy().T
    assert low[0] <= lowest - 0.25 + 0.005
    assert high[-1] >= odds / (1 + odds) - 0.25 - 0.005


def test_an_ordered_slope_does_not_depend_on_its_unit():
    rng = np.random.default_rng(2)
    d = with_zeros(rng.integers(3, size=30), 4, x=rng.normal(size=34))
    one, other = (run(bj.ordered("y ~ g + x", e)).effect("x") for e in (d, d.eval("x = x / 1000")))
    assert_allclose(one.summary()[LIMITS] * 1000, other.summary()[LIMITS], rtol=1e-3)


@pytest.mark.parametrize("model", ["negative_binomial", "poisson", "logit", "linear_probability"])
@pytest.mark.parametrize("cluster", [None, "site"])
def test_a_covariate_does_not_lend_events_to_a_level_that_has_none(model, cluster):
    rng, g = np.random.default_rng(0), np.repeat(["c", "a", "b"], [12, 200, 200])
    d = pd.DataFrame({"g": g, "x": rng.normal(size=412) + (g == "b"), "site": np.arange(412) // 4})
    counts = rng.poisson(np.exp(0.6 * d["x"] - 0.5)) * (g != "c")
    d["y"] = counts if model in ("negative_binomial", "poisson") else counts.clip(max=1)
    fits = (getattr(bj, model)(formula, d, cluster=cluster) for formula in ("y ~ g + x", "y ~ g"))
    adjusted, raw = (run(fit).effect("g").summary().loc["g[c - a]"] for fit in fits)
    assert adjusted.conf_high - adjusted.estimate > 0.8 * (raw.conf_high - raw.estimate)
