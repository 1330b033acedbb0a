"""Strata, subpopulations, replicate weights and the order of periods."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose

import bootjack as bj

S, schemes = bj.stats, bj.schemes


def design_error(values, strata):
    """Of a total, when each value is a unit."""
    groups = pd.Series(values).groupby(np.asarray(strata))
    return np.sqrt((groups.var() * groups.size()).sum())


def small_strata():
    s = np.random.default_rng(2).permutation(np.repeat(np.arange(12), [2, 3, 5] * 4))
    return pd.DataFrame({"y": s + np.random.default_rng(1).normal(size=40), "s": s})


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_small_strata_have_the_designs_variance(scheme):
    data, run = small_strata(), {"strata": "s", "rng": 1, "n_resamples": 4999}
    runs = [
        bj.bootstrap(data, S.mean("y"), scheme=scheme, **run),
        bj.bootstrap(
            data.y.to_numpy(),
            lambda y, weights: np.average(y, weights=weights),
            scheme=scheme,
            **run | {"strata": data.s},
        ),
        bj.linear("y ~ 1", data).bootstrap(scheme, **run),
    ]
    for boot in runs:
        assert boot.replicates.std().item() == pytest.approx(
            design_error(data.y, data.s) / 40, rel=0.03
        )


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_small_strata_of_repeated_rows(scheme):
    data = small_strata().assign(f=np.arange(40) % 2 + 1)
    boot = bj.bootstrap(data, S.sum("y"), strata="s", frequency="f", scheme=scheme, rng=1)
    rows = data.loc[data.index.repeat(data.f)]
    assert boot.replicates.std().item() == pytest.approx(design_error(rows.y, rows.s), rel=0.03)


@pytest.mark.parametrize("statistic", [S.mean("y"), S.trimmed_mean("y", trim=0)])
def test_a_replicates_own_error_makes_up_for_the_unit_left_out(statistic):
    boot = bj.bootstrap(small_strata(), statistic, strata="s", n_resamples=499, rng=1)
    own, replicates = boot._stored.estimator.errors(499)
    assert np.mean(replicates**2) == pytest.approx(own.item() ** 2, rel=0.06)


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
@pytest.mark.parametrize("cluster", [None, "c"])
def test_a_model_keeps_the_units_outside_its_subpopulation(cluster, scheme):
    data = small_strata().assign(w=(np.arange(40) % 3 > 0) * 2.0, c=np.arange(40))
    boot = bj.linear("y ~ 1", data, weights="w", cluster=cluster).bootstrap(
        scheme, strata="s", rng=1
    )
    scores = data.w * (data.y - boot.estimate.item()) / data.w.sum()
    assert boot.replicates.std().item() == pytest.approx(design_error(scores, data.s), rel=0.08)
    assert np.isfinite(boot.summary().conf_low).all()
    weights = boot.weights(3)
    assert boot.replicates.iloc[3, 0] == pytest.approx(
        np.average(data.y[weights.index], weights=weights)
    )


def applied(name):
    answers = json.loads((reference.FOLDER / "applied.json").read_text())
    return reference.data(f"data/{name}.csv"), answers[name]


@reference.needed
@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_nhanes(scheme):
    data, r = applied("nhanes")
    data["psu"] += 10 * data.stratum
    design, run = {"cluster": "psu", "weights": "weight"}, {"strata": "stratum", "rng": 1}
    mean = S.mean("high_cholesterol")
    fit = bj.linear("high_cholesterol ~ 1", data, **design)
    for boot in (
        bj.bootstrap(data, mean, scheme=scheme, **design, **run),
        fit.bootstrap(scheme, **run),
    ):
        assert boot.estimate.item() == pytest.approx(r["mean"])
        assert boot.summary().std_error.item() == pytest.approx(r["se"], rel=0.03)
    races = bj.bootstrap(data, mean, compare="race", scheme=scheme, **design, **run).summary()[:4]
    assert_allclose(races.estimate, r["mean_by_race"])
    assert_allclose(races.std_error, r["se_by_race"], rtol=0.1)  # R's are linearised


@reference.needed
def test_apistrat():
    data, r = applied("apistrat")
    boot = bj.bootstrap(
        data, S.sum("enroll"), weights="pw", strata="stype", compare="awards", rng=1
    )
    assert_allclose(boot.estimate[:2], r["total_by_awards"])
    assert_allclose(boot.summary().std_error[:2], r["se"], rtol=0.025)
    known = boot._stored.calibrations("jackknife")[:2]
    assert_allclose([each.jackknife_se for each in known], r["se"], rtol=1e-9)


def test_negative_replicate_weights():
    columns = np.array([(17, 3, 10, 10), (10, 17, -1, 10), (3, 10, 17, 10), (10, 10, 10, 17)])
    data = pd.DataFrame(columns.T, columns=list("abcd")).assign(y=[1, 2, 4, 7], w=10)
    scheme = schemes.Survey(list("abcd"), "sdr")
    mean = bj.bootstrap(data, S.mean("y"), weights="w", scheme=scheme)
    for boot in mean, bj.linear("y ~ 1", data, weights="w").bootstrap(scheme):
        assert boot.summary().std_error.item() == pytest.approx(0.88063, abs=1e-5)
    # In column b the cumulative shares are 10/36, 27/36, 26/36 and 1; the window is 0.6 to 0.85.
    boot = bj.bootstrap(data, S.quantile("y", q=0.8), weights="w", scheme=scheme)
    raw = boot.estimate.item() + (boot.replicates.iloc[1, 0] - boot.estimate.item()) / 2
    assert raw == pytest.approx(2 + 2 * (0.85 - 27 / 36) / 0.25 + 3 * (0.85 - 26 / 36) / 0.25)


@pytest.mark.parametrize("model", ["linear", "logit", "poisson"])
def test_a_model_solves_its_equations_under_negative_weights(model):
    rng = np.random.default_rng(1)
    columns = {name: rng.normal(1, 0.7, 300) for name in "abc"}
    data = pd.DataFrame({"x": rng.normal(size=300), "y": rng.integers(2, size=300), **columns})
    boot = getattr(bj, model)("y ~ x", data).bootstrap(schemes.Survey(list("abc"), "bootstrap"))
    eta = boot.replicates.iloc[0, 0] + boot.replicates.iloc[0, 1] * data.x
    mean = {"linear": eta, "logit": 1 / (1 + np.exp(-eta)), "poisson": np.exp(eta)}[model]
    assert_allclose(data.a * (data.y - mean) @ np.c_[np.ones(300), data.x], 0, atol=1e-3)


MONTHS = pd.date_range("2001-01", periods=60, freq="MS")
SERIES = np.sin(np.arange(60) / 5)


@pytest.mark.parametrize(
    "labels",
    [
        MONTHS.strftime("%b %Y"),
        MONTHS.strftime("%m/%Y"),
        MONTHS.strftime("%d/%m/%Y").str.replace("01/", "15/", n=1),
        [f"week {k}" for k in range(60)],
        [f"Q{k % 4 + 1} {2001 + k // 4}" for k in range(60)],
    ],
)
@pytest.mark.parametrize("statistic", ["mean", lambda y: np.abs(np.diff(y)).mean()])
def test_blocks_follow_the_order_of_time(labels, statistic):
    run = {"scheme": "block", "n_resamples": 99, "rng": 1}
    named = bj.bootstrap(SERIES, statistic, cluster=labels, **run)
    assert_allclose(
        named.replicates, bj.bootstrap(SERIES, statistic, cluster=MONTHS, **run).replicates
    )


def test_blocks_refuse_an_order_that_is_not_known():
    with pytest.raises(bj.BootjackError, match="sort_index"):
        bj.bootstrap(pd.Series(SERIES, MONTHS).sample(frac=1, random_state=1), scheme="block")
    with pytest.raises(bj.BootjackError, match="do not show their order"):
        bj.bootstrap(
            SERIES, cluster=np.repeat(["spring", "summer", "fall", "winter"], 15), scheme="block"
        )
