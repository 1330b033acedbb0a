"""Each scheme on a statistic whose bootstrap law has a closed form."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

import bootjack as bj
from bootjack.schemes.blocks import best_length
from bootjack.schemes.responses import multipliers

N = 40
Y = np.random.default_rng(0).exponential(size=N)
PAIR = pd.DataFrame({"x": Y, "y": Y + np.random.default_rng(1).normal(size=N)})
SERIES = signal.lfilter([1], [1, -0.6], np.random.default_rng(2).normal(size=500))


def error(data, statistic, scheme, **options):
    return (
        bj.bootstrap(data, statistic, scheme=scheme, rng=1, **options).summary().std_error.iloc[0]
    )


@pytest.mark.parametrize(
    ("scheme", "variance"),
    [
        ("case", Y.var() / N),
        ("bayesian", Y.var() / (N + 1)),
        ("residual", Y.var() / N),
        (bj.schemes.Residual(leverage=True), Y.var(ddof=1) / N),
        (bj.schemes.Block(1), Y.var() / N),
        ("wild", Y.var() / N),
        ("smoothed", Y.var() / N),
        ("parametric", Y.var(ddof=1) / N),
        (bj.schemes.Parametric(stats.expon(scale=2)), 4 / N),
        (bj.schemes.Subsample(10), Y.var(ddof=1) / N),
        (bj.schemes.Subsample(10, replace=True), Y.var() / N),
    ],
)
def test_the_variance_of_a_mean(scheme, variance):
    assert error(Y, "mean", scheme, n_resamples=20_000) == pytest.approx(variance**0.5, rel=0.02)


@pytest.mark.parametrize("scheme", ["case", "subsample", bj.schemes.Weights(stats.poisson(1))])
def test_a_total_is_centred_on_its_estimate(scheme):
    draws = bj.bootstrap(Y, "sum", scheme=scheme, rng=1).replicates["sum"]
    variance = Y @ Y if isinstance(scheme, bj.schemes.Weights) else N * Y.var()
    assert draws.mean() == pytest.approx(Y.sum(), rel=0.01)
    assert draws.var() == pytest.approx(variance, rel=0.07)


def test_the_jackknife_scheme():
    assert error(Y, "mean", "jackknife") == pytest.approx(stats.sem(Y))
    assert error(Y, "sum", "jackknife") == pytest.approx(N * stats.sem(Y))
    f = np.arange(N) % 3 + 1
    assert error(Y, "mean", "jackknife", frequency=f) == pytest.approx(stats.sem(Y.repeat(f)))
    boot = bj.bootstrap(Y, lambda y: y.var(), scheme="jackknife")
    assert boot.summary().bias.item() == pytest.approx(Y.var() - Y.var(ddof=1))


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"design": "bootstrap"}, 1 / 8),
        ({"design": "brr", "fay": 0.5}, 4 / 8),
        ({"design": "jackknife"}, 7 / 8),
        ({"design": "sdr"}, 4 / 8),
        ({"scale": 0.3}, 0.3),
    ],
)
def test_survey_weights(options, scale):
    rng = np.random.default_rng(3)
    w = rng.uniform(50, 150, N)
    columns = {f"r{k}": w * rng.choice([0.5, 1.5], N) for k in range(8)}
    shifts = [np.average(Y, weights=r) - np.average(Y, weights=w) for r in columns.values()]
    scheme, data = bj.schemes.Survey(list(columns), **options), {"y": Y, "w": w} | columns
    found = error(data, bj.stats.mean("y"), scheme, weights="w")
    assert found == pytest.approx(np.sqrt(scale * np.sum(np.square(shifts))))


@pytest.mark.parametrize("kind", ["circular", "moving", "stationary"])
def test_the_variance_of_a_mean_of_blocks(kind):
    n, length, centred = len(SERIES), 10, SERIES - SERIES.mean()
    if kind == "stationary":
        lags = np.arange(1, n)
        covariances = np.array([centred @ np.roll(centred, k) for k in lags]) / n
        variance = SERIES.var() + 2 * ((1 - lags / n) * (1 - 1 / length) ** lags) @ covariances
    else:
        series = np.append(SERIES, SERIES[: length - 1]) if kind == "circular" else SERIES
        variance = np.convolve(series, np.ones(length), "valid").var() / length
    found = error(SERIES, "mean", bj.schemes.Block(length, kind), n_resamples=20_000)
    assert found == pytest.approx(np.sqrt(variance / n), rel=0.02)


@pytest.mark.parametrize("kind", ["circular", "moving", "stationary"])
def test_block_weights_count_the_rows_in_order(kind):
    boot = bj.bootstrap(np.arange(23), "mean", scheme=bj.schemes.Block(5, kind), n_resamples=99)
    for i in (0, 50, 98):
        assert_array_equal(np.bincount(boot.resample(i), minlength=23), boot.weights(i))


@pytest.mark.parametrize(("kind", "constant"), [("circular", 1.5), ("stationary", 1)])
def test_the_block_length_of_an_autoregression(kind, constant):
    n, rho = 200_000, 0.6
    series = signal.lfilter([1], [1, -rho], np.random.default_rng(4).normal(size=n))
    best = (constant * n * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    assert best_length(series, kind) == pytest.approx(best, rel=0.1)


def test_the_block_length_is_near_that_of_arch():
    theirs = pytest.importorskip("arch.bootstrap").optimal_block_length(SERIES).iloc[0]
    assert_allclose([best_length(SERIES, kind) for kind in theirs.index], theirs, rtol=0.15)


@pytest.mark.parametrize("statistic", ["mean", "median", lambda y: y.mean()])
def test_the_chosen_length_is_reported(statistic):
    length = np.ceil(best_length(SERIES, "circular"))
    boot = bj.bootstrap(SERIES, statistic, scheme="block", n_resamples=9)
    assert f"length {length:g} (chosen" in boot._stored.provenance.scheme


@pytest.mark.parametrize(("law", "third"), [("rademacher", 0), ("mammen", 1), ("webb", 0)])
def test_wild_multipliers(law, third):
    drawn = multipliers(law, np.random.default_rng(5), (4000, 64))
    assert_allclose([(drawn**k).mean() for k in (1, 2, 3)], [0, 1, third], atol=0.02)


def test_wild_clusters_and_weights():
    cluster, w = np.arange(N) // 5, np.linspace(1, 3, N)
    totals = np.bincount(cluster, w * (Y - np.average(Y, weights=w))) / w.sum()
    found = error(Y, "mean", "wild", cluster=cluster, weights=w)
    assert found == pytest.approx(np.linalg.norm(totals), rel=0.02)


def test_smoothing_keeps_the_covariance():
    asked = [bj.stats.var("y"), bj.stats.covariance("x", "y"), bj.stats.median("x")]
    boot = bj.bootstrap(PAIR, asked, scheme=bj.schemes.Smoothed(1.0), rng=1)
    assert_allclose(boot.replicates.mean()[:2], boot.estimate[:2] * (N - 1) / N, rtol=0.015)
    assert boot.replicates.iloc[:, 2].is_unique
    with pytest.raises(bj.BootjackError, match="for statistics"):
        bj.linear("y ~ x", PAIR).bootstrap("smoothed")


def test_the_fitted_normal_and_bernoulli_laws():
    boot = bj.bootstrap(Y, "var", scheme="parametric", rng=1)
    scaled = boot.replicates["var"] * (N - 1) / Y.var(ddof=1)
    assert stats.kstest(scaled, stats.chi2(N - 1).cdf).pvalue > 1e-3
    assert "normal law" in boot._stored.provenance.scheme
    labels = np.where(np.arange(N) < 10, "yes", "no")
    boot = bj.bootstrap(labels, "proportion", scheme="parametric", rng=1)
    assert boot.replicates.proportion.var() == pytest.approx(3 / 16 / N, rel=0.05)
    assert (boot.resample(7) == "yes").mean() == boot.replicates.proportion[7]
    assert "Bernoulli law" in boot._stored.provenance.scheme


def jitter(data, rng):
    return data.assign(x=rng.normal(data.x), y=rng.normal(data.y)).iloc[: rng.integers(30, N)]


@pytest.mark.parametrize("scheme", ["smoothed", "parametric", bj.schemes.Parametric(jitter)])
def test_new_values_reach_built_ins_and_functions_alike(scheme):
    asked = {
        "r": bj.stats.correlation("x", "y"),
        "t": bj.stats.trimmed_mean("y"),
        "q": bj.stats.quantile("x", q=0.3),
        "own": lambda d: [d.x.corr(d.y), stats.trim_mean(d.y, 0.1), d.x.quantile(0.3)],
    }
    data = PAIR.assign(g=np.arange(N) % 2)
    boot = bj.bootstrap(data, asked, scheme=scheme, compare="g", n_resamples=3, rng=1)
    assert_allclose(boot.replicates.iloc[:, :9], boot.replicates.iloc[:, 9:])
    drawn = boot.resample(2).query("g == 1")
    assert boot.replicates["r[1]"][2] == pytest.approx(drawn.x.corr(drawn.y))


def test_the_studentized_normal_mean_is_students_interval():
    boot = bj.bootstrap(Y[:6], "mean", scheme="parametric", n_resamples=1999, rng=1)
    errors = boot._stored.estimator.errors(1999)[1][:, 0]
    ratios = (boot.replicates["mean"] - Y[:6].mean()) / errors
    assert stats.kstest(ratios, stats.t(5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("scheme", ["smoothed", "parametric", "residual", "wild"])
def test_new_values_are_drawn_for_each_repeat(scheme):
    data = pd.DataFrame({"y": np.r_[np.nan, Y[1:]], "f": np.arange(len(Y)) % 3 + 1})
    data["arm"] = np.arange(len(Y)) % 2
    options = {"scheme": scheme, "compare": "arm", "n_resamples": 99, "rng": 1}
    short = bj.bootstrap(data, bj.stats.mean("y"), frequency="f", **options)
    long = bj.bootstrap(data.loc[data.index.repeat(data["f"])], bj.stats.mean("y"), **options)
    assert short.summary().equals(long.summary())
    assert (short.resample(0)["f"] == 1).all()
