"""Each built-in statistic against NumPy or SciPy, on the same resample."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootjack as bj


def auc(d):
    events, others = d.x[d.e == 1], d.x[d.e == 0]
    return stats.mannwhitneyu(events, others).statistic / len(events) / len(others)


PAIRS = {
    "mean": (bj.stats.mean("x"), lambda d: d.x.mean()),
    "sum": (bj.stats.sum("y"), lambda d: d.y.sum()),
    "proportion": (bj.stats.proportion("e"), lambda d: d.e.mean()),
    "var": (bj.stats.var("x"), lambda d: d.x.var()),
    "sd": (bj.stats.sd("y"), lambda d: d.y.std()),
    "median": (bj.stats.median("x"), lambda d: d.x.median()),
    "low": (bj.stats.quantile("y", q=0), lambda d: d.y.min()),
    "p93": (bj.stats.quantile("y", q=0.93), lambda d: d.y.quantile(0.93)),
    "high": (bj.stats.quantile("y", q=1), lambda d: d.y.max()),
    "trimmed": (bj.stats.trimmed_mean("x", trim=0.2), lambda d: stats.trim_mean(d.x, 0.2)),
    "ratio": (bj.stats.ratio("x", "y"), lambda d: d.x.sum() / d.y.sum()),
    "covariance": (bj.stats.covariance("x", "y"), lambda d: d.x.cov(d.y)),
    "correlation": (bj.stats.correlation("x", "y"), lambda d: d.x.corr(d.y)),
    "auc": (bj.stats.auc("e", "x"), auc),
}
ALL = {name: pair[0] for name, pair in PAIRS.items()}
MOMENTS = ["mean", "sum", "proportion", "var", "sd", "ratio", "covariance", "correlation"]


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    user = rng.integers(n // 6, size=n)
    return pd.DataFrame(
        {
            "x": rng.normal(size=n).round(1),
            "y": rng.exponential(size=n),
            "e": rng.integers(2, size=n),
            "arm": rng.choice(["b", "a", "c"], n),
            "user": user,
            "side": np.where(user % 2, "odd", "even"),
            "f": rng.integers(1, 4, size=n),
            "w": rng.uniform(0.5, 3, n),
        }
    )


def plain(data, compare=None, names=PAIRS):
    if compare is None:
        return [PAIRS[name][1](data) for name in names]
    by_group = np.array([plain(part, names=names) for _, part in data.groupby(compare)]).T
    return np.hstack([by_group, by_group[:, 1:] - by_group[:, :1]]).ravel()


@pytest.mark.parametrize(
    ("n", "options"),
    [
        (41, {}),
        (200, {"frequency": "f"}),
        (200, {"cluster": "user", "strata": "side", "frequency": "f"}),
        (200, {"compare": "arm", "strata": "side"}),
        (200, {"compare": "arm", "cluster": "user"}),
        (200, {"compare": "side", "cluster": "user"}),
        (200, {"scheme": bj.schemes.Block(7), "compare": "arm"}),
        (70_000, {}),
    ],
)
def test_replicates_are_the_statistics_of_the_resample(n, options):
    data, compare = table(n), options.get("compare")
    boot = bj.bootstrap(data, ALL, n_resamples=70, rng=1, **options)
    whole = data.loc[data.index.repeat(data.f)] if "frequency" in options else data
    assert_allclose(boot.estimate, plain(whole, compare), rtol=1e-10, atol=1e-12)
    for i in (0, 69):
        expected = plain(boot.resample(i), compare)
        assert_allclose(boot.replicates.iloc[i], expected, rtol=1e-10, atol=1e-12)
        repeated = data.loc[data.index.repeat(boot.weights(i).astype(int))]
        assert sorted(repeated.y) == sorted(boot.resample(i).y)


@pytest.mark.parametrize("order", ["arm", "y"])
def test_sums_streamed_over_slabs_match_by_group(order):
    data = table(70_000).sort_values(order)
    for options in ({}, {"scheme": "bayesian"}, {"weights": "w"}):
        boot = bj.bootstrap(data, ALL["mean"], compare="arm", n_resamples=2, rng=1, **options)
        w = boot.weights(1)
        expected = (w * data.x).groupby(data.arm).sum() / w.groupby(data.arm).sum()
        assert_allclose(boot.replicates.iloc[1, :3], expected, atol=1e-13)


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_weighted_statistics(scheme):
    data, n = table(90), 90
    boot = bj.bootstrap(data, ALL, weights="w", scheme=scheme, n_resamples=5, rng=2)
    w, found = boot.weights(3).to_numpy(), boot.replicates.iloc[3]
    covariance = np.cov(data.x, data.y, aweights=w, ddof=0) * n / (n - 1)
    order = np.argsort(data.y.to_numpy())
    ranks = np.append(0, np.cumsum(w[order])) * n / w.sum()
    window = np.diff(ranks.clip((n - 1) * 0.93, (n - 1) * 0.93 + 1))
    pairs = np.outer(w * data.e, w * (1 - data.e))
    wins = (np.sign(np.subtract.outer(*[data.x.to_numpy()] * 2)) + 1) / 2
    expected = {
        "mean": np.average(data.x, weights=w),
        "sum": w @ data.y,
        "var": covariance[0, 0],
        "covariance": covariance[0, 1],
        "p93": window @ data.y.to_numpy()[order],
        "auc": (pairs * wins).sum() / pairs.sum(),
    }
    assert_allclose(found[list(expected)], list(expected.values()), rtol=1e-11)


def test_the_scale_of_weights_changes_only_a_sum():
    data = table(50)
    base = bj.bootstrap(data, ALL, n_resamples=70, rng=3).replicates
    scaled = bj.bootstrap(data, ALL, weights=np.full(50, 0.2), n_resamples=70, rng=3).replicates
    assert_allclose(scaled, base.assign(sum=0.2 * base["sum"]), rtol=1e-13)


@pytest.mark.parametrize("values", [[1, 2, 2, 5], [1, 4, 4, 4, 9], [3, 1, 7, 2, 8]])
@pytest.mark.parametrize("counted", [False, True])
def test_order_statistics_have_the_enumerated_joint_law(values, counted):
    q, n, draws = [0.3, 0.5, 1.0], len(values), 100_000
    every = np.quantile(list(itertools.product(values, repeat=n)), q, axis=1).T
    exact = Counter(map(tuple, every.round(9)))
    data, counts = np.unique(values, return_counts=True) if counted else (values, None)
    boot = bj.bootstrap(data, bj.stats.quantile(q=q), frequency=counts, n_resamples=draws, rng=4)
    seen = boot.replicates.round(9).value_counts().to_dict()
    assert set(seen) <= set(exact)
    expected = np.array(list(exact.values())) * draws / n**n
    assert stats.chisquare([seen.get(key, 0) for key in exact], expected).pvalue > 1e-3
    assert_allclose(boot.estimate, np.quantile(values, q), rtol=1e-15)


def test_weights_behind_order_statistics_are_multinomial_and_give_the_replicate():
    y = np.array([3.0, 1, 7, 10, 40, 20, 30])
    boot = bj.bootstrap(y, "median", compare=list("aaabbbb"), n_resamples=700, rng=5)
    weights = np.array([boot.weights(i) for i in range(700)]).astype(int)
    medians = [[np.median(y[s].repeat(w[s])) for s in (np.s_[:3], np.s_[3:])] for w in weights]
    assert_array_equal(boot.replicates.iloc[:, :2], medians)
    cells, seen = np.unique(weights[:, :3], axis=0, return_counts=True)
    assert stats.chisquare(seen, 700 * stats.multinomial(3, [1 / 3] * 3).pmf(cells)).pvalue > 1e-3


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_heavily_tied_data_keep_their_law_and_weights(scheme):
    n, rng = 6000, np.random.default_rng(6)
    data = pd.DataFrame({"x": rng.choice([0.0, 1, 5], n), "arm": rng.integers(2, size=n)})
    boot = bj.bootstrap(data, ["mean", "trimmed_mean"], compare="arm", scheme=scheme, rng=6)
    assert boot._stored.estimator.plan.cell is not None
    own = data.x[data.arm == 1]
    scores = (boot.replicates["mean[1]"] - own.mean()) / own.sem()
    assert abs(scores.mean()) < 0.04
    assert abs(scores.std() - 1) < 0.03
    w = boot.weights(5000)
    assert np.average(own, weights=w[own.index]) == pytest.approx(boot.replicates["mean[1]"][5000])
    assert w.var() == pytest.approx(1, abs=0.12)
    assert boot.influence("mean[1]", top=1).without.item() == pytest.approx(
        (own.sum() - 5) / (len(own) - 1)
    )


@pytest.mark.parametrize("n", [30, 3000])
def test_a_proportion_is_exactly_binomial_over_n(n):
    y = np.arange(n) % 3 > 0
    draws = bj.bootstrap(y, "proportion", n_resamples=40_000, rng=7).replicates.proportion
    counts = np.rint(draws * n)
    assert_array_equal(draws, counts / n)
    grid = np.arange(n + 1)
    seen = np.searchsorted(np.sort(counts), grid, "right") / len(counts)
    assert np.abs(seen - stats.binom(n, 2 / 3).cdf(grid)).max() < 1.95 / 200


@pytest.mark.parametrize("statistic", [ALL, ALL["median"], {"f": lambda d: d.x.iloc[0]}])
def test_a_replicate_depends_only_on_the_seed_and_its_number(statistic):
    data = table(700)[["x", "y", "e"]]
    long = bj.bootstrap(data, statistic, n_resamples=700, rng=8, workers=2).replicates
    short = bj.bootstrap(data, statistic, n_resamples=70, rng=8, workers=1).extend(630).replicates
    assert_array_equal(long, short)


@pytest.mark.parametrize("options", [{}, {"cluster": "user", "compare": "arm"}, {"frequency": "f"}])
@pytest.mark.parametrize("names", [[m for m in MOMENTS if m != "sum"], ["median", "trimmed", "sd"]])
def test_the_jackknife_deletes_each_unit(options, names):
    data = table(120)
    data.loc[3, "y"] = 1e9
    boot = bj.bootstrap(data, {name: ALL[name] for name in names}, n_resamples=2, rng=1, **options)
    counts = data.f.copy() if "frequency" in options else pd.Series(1, data.index)
    counts[data.user == 3 if "cluster" in options else data.index == 3] -= 1
    expected = plain(data.loc[data.index.repeat(counts)], options.get("compare"), names)
    assert_allclose(boot._stored.estimator.jackknife().values[3], expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("also", [[], [ALL["median"]]])
def test_the_jackknife_error_of_a_stratified_total(also):
    data = table(60)
    boot = bj.bootstrap(data, [ALL["sum"], *also], strata="arm", n_resamples=9, rng=1)
    by_stratum = data.groupby("arm").y
    expected = np.sqrt((by_stratum.size() * by_stratum.var()).sum())
    assert boot._stored.calibrations("bca")[0].jackknife_se == pytest.approx(expected)


@pytest.mark.parametrize("statistic", [ALL["mean"], lambda d: d.x.mean()])
def test_the_jackknife_error_of_a_mean_with_two_units_a_stratum(statistic):
    data = table(60).assign(pair=np.arange(60) // 2)
    boot = bj.bootstrap(data, statistic, strata="pair", compare=data.pair < 10, n_resamples=9)
    expected = np.sqrt(2 * data[:20].groupby("pair").x.var().sum()) / 20
    assert boot._stored.calibrations("bca")[1].jackknife_se == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"frequency": "f"}, {"strata": "user"}, {"strata": "arm"}])
def test_the_grouped_jackknife_estimates_the_same_error(options):
    data = table(3000).assign(user=np.arange(3000) % 500, y=lambda d: d.y + 50)
    boot = bj.bootstrap(data, [ALL["sum"], ALL["trimmed"]], n_resamples=999, rng=2, **options)
    assert boot._stored.estimator.jackknife().labels is None
    errors = [each.jackknife_se for each in boot._stored.calibrations("bca")]
    assert_allclose(errors, boot.replicates.std(), rtol=0.25)


def test_studentized_errors_are_those_of_the_resample():
    data = table(60)
    boot = bj.bootstrap(data, ALL, compare="side", n_resamples=3, rng=3)
    _, errors = (
        pd.DataFrame(np.atleast_2d(e), columns=boot.terms) for e in boot._stored.estimator.errors(3)
    )
    drawn = boot.resample(2)
    by_group, odd = drawn.groupby("side").x.sem(), drawn[drawn.side == "odd"]
    sizes, n = drawn.groupby("side").size(), len(drawn)
    by_group *= np.sqrt((1 - 1 / sizes) / (1 - 1 / n))  # beside a sum, the groups' sizes vary
    assert errors["mean[odd]"][2] == pytest.approx(by_group["odd"])
    assert errors["mean[odd - even]"][2] == pytest.approx(np.hypot(*by_group))
    assert errors["sum[odd]"][2] == pytest.approx((drawn.y * (drawn.side == "odd")).sem() * n)
    deleted = [stats.trim_mean(odd.x.drop(i, errors="ignore"), 0.2) for i in drawn.index]
    assert errors["trimmed[odd]"][2] == pytest.approx(np.std(deleted) * np.sqrt(n - 1))
    assert np.isnan(errors["median[odd]"][2])


@pytest.mark.parametrize("case", reference.cases("intervals.json"))
def test_against_r(case):
    data, n = reference.data(case["data"])[case["columns"]], case["n"]
    boot = bj.bootstrap(data, case["statistic"], n_resamples=20_000, rng=1)
    assert boot.estimate.item() == pytest.approx(case["estimate"], rel=1e-13)
    assert_allclose(boot._stored.estimator.jackknife().values[:, 0], case["jackknife"], rtol=1e-12)
    theirs = np.round(case["replicates"], 9)
    assert stats.ks_2samp(boot.replicates.iloc[:, 0].round(9), theirs).pvalue > 1e-3
    if case["variance"] is not None:
        factor = 1 if case["statistic"] == "mean" else n / (n - 1)
        assert boot._stored.estimator.errors(2)[0].item() ** 2 == pytest.approx(
            case["variance"] * factor
        )


@reference.needed
def test_nist_numacc3():
    boot = bj.bootstrap(reference.data("data/nist_numacc3.csv"), ["mean", "sd"], n_resamples=9)
    assert boot.estimate["mean"] == pytest.approx(1000000.2, rel=1e-15)
    assert boot.estimate["sd"] == pytest.approx(0.1, rel=4e-10)  # the data's own rounding


@pytest.mark.parametrize("n", [40, 1001])
def test_a_functions_total_has_the_jackknife_of_the_built_in_one(n):
    y = 100 + np.random.default_rng(0).exponential(size=n)
    boot = bj.bootstrap(y, {"built in": "sum", "own": lambda y: y.sum()}, n_resamples=99, rng=1)
    values = boot._stored.estimator.jackknife().values
    assert_allclose(values[:, 0], values[:, 1])
    assert abs(values[:, 0] - y.sum()).max() < 20
