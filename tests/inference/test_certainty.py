"""Where resampling cannot see the uncertainty, a limit comes from theory or there is none."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import signal, stats

import bootjack as bj

S, LIMITS, UNBOUNDED = bj.stats, ["conf_low", "conf_high"], [-np.inf, np.inf]
RUN = {"n_resamples": 1999, "rng": 1}


def limits(boot, term=-1, **options):
    return boot.summary(**options)[LIMITS].to_numpy()[term]


def scores(n):
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


def misses(truth, run, count):
    found = np.array([limits(run(np.random.default_rng(i))) for i in range(count)])
    return np.mean((found[:, 0] > truth) | (found[:, 1] < truth))


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
@pytest.mark.parametrize(("q", "n"), [(0.99, 30), (0.99, 100), (0.95, 30), (0.05, 30)])
def test_a_far_quantile_is_unbounded_where_order_statistics_are(q, n, scheme, tmp_path):
    boot = bj.bootstrap(np.exp(scores(n)), S.quantile(q=q), scheme=scheme, **RUN)
    boot.save(tmp_path / "run.bj")
    for each in (boot, bj.load(tmp_path / "run.bj"), boot.derive(twice=lambda c: 2 * c.iloc[:, 0])):
        assert np.isinf(limits(each)).tolist() == [q < 0.5, q > 0.5]
    assert boot.p_value(1e6 if q > 0.5 else -1e6).item() >= max(q, 1 - q) ** n
    assert np.isfinite(limits(boot, method="percentile")).all()


def test_each_level_and_each_group_has_its_own_reach():
    data = {"y": np.r_[scores(30), scores(500)], "arm": ["a"] * 30 + ["b"] * 500}
    table = bj.bootstrap(data, S.quantile("y", q=[0.5, 0.95]), compare="arm", **RUN).summary()
    assert np.isinf(table["conf_high"]).tolist() == [False] * 3 + [True, False, False]
    assert np.isinf(table["conf_low"]).tolist() == [False] * 5 + [True]


@pytest.mark.parametrize("function", [np.max, np.ptp, lambda y: len(set(y))])
def test_an_estimate_at_the_edge_of_its_replicates_has_no_limit_there(function):
    boot = bj.bootstrap(np.random.default_rng(1).integers(100, size=60), function, **RUN)
    low, high = limits(boot)
    assert low <= boot.estimate.item() < high == np.inf
    assert "subsample" in " ".join(boot.notes())
    assert limits(boot.derive(less=lambda c: -c.iloc[:, 0]))[0] == -np.inf


@pytest.mark.parametrize("scheme", ["case", "bayesian", "jackknife", "block", "subsample"])
def test_equal_values_get_no_limits_and_no_p_value(scheme):
    boot = bj.bootstrap([7] * 6, "mean", scheme=scheme, rng=1)
    for each in (boot, boot.derive(twice=lambda c: 2 * c["mean"])):
        assert np.isnan([*limits(each), each.p_value().item()]).all()
    assert boot.summary()["std_error"].item() == 0
    assert "No variation" in boot.notes()[0]


def test_a_function_that_no_resample_moves_gets_no_limits():
    assert np.isnan(limits(bj.bootstrap(scores(30), lambda y: (y > 3).mean(), **RUN))).all()


def test_a_function_that_ties_hold_still_keeps_its_point():
    boot = bj.bootstrap({"y": np.repeat([0, 1, 2], 400)}, lambda d: np.median(d["y"]), **RUN)
    assert_allclose(limits(boot), [1, 1])


def test_a_difference_from_a_group_that_does_not_vary_gets_no_limits():
    data = {"arm": ["a"] * 8 + ["b"] * 8, "y": np.r_[np.full(8, 5.0), scores(8)]}
    assert np.isnan(limits(bj.bootstrap(data, S.mean("y"), compare="arm", **RUN))).all()


def test_no_events_in_some_person_time_get_the_exact_poisson_limit():
    time = np.linspace(0.5, 2, 40)
    boot = bj.bootstrap({"events": np.zeros(40), "time": time}, S.ratio(), **RUN)
    assert_allclose(limits(boot), [0, stats.chi2.ppf(0.975, 2) / 2 / time.sum()])
    assert_allclose(limits(bj.bootstrap(np.zeros(50), "sum", **RUN)), [0, 3.689], atol=1e-3)


def test_one_event_reaches_at_least_jeffreys_limit():
    boot = bj.bootstrap(np.r_[25.0, np.zeros(999)], "sum", **RUN)
    assert limits(boot)[1] >= 25 * stats.gamma.ppf(0.975, 1.5) * (1 - 1e-12)


def test_a_precision_of_twelve_in_twelve():
    data = {"right": [1] * 12 + [0] * 8, "predicted": [1] * 12 + [0] * 8}
    exact = stats.binomtest(12, 12).proportion_ci()
    assert_allclose(limits(bj.bootstrap(data, S.ratio(), **RUN)), exact)


def test_the_difference_of_two_perfect_aucs_is_uncertain():
    data = {"y": [0, 1] * 16, "a": [0, 1] * 16 + scores(32) / 9, "arm": np.arange(32) // 16}
    by_arm = bj.bootstrap(data, S.auc("y", "a"), compare="arm", **RUN)
    both = bj.bootstrap(data, {"a": S.auc("y", "a"), "b": S.auc("y", "2 * a")}, **RUN)
    for boot, pairs in ((by_arm, 8), (both.derive(gap=lambda c: c["a"] - c["b"]), 16)):
        margin = 1 - 0.025 ** (1 / pairs)
        assert_allclose(limits(boot), [-margin, margin], rtol=0.15)


def test_replicates_that_leave_a_domain_count_at_its_end():
    y = 0.125 + scores(40)
    boot = bj.bootstrap(y, "mean", **RUN)
    made = boot.derive(root=lambda c: np.sqrt(c["mean"]), log=lambda c: np.log(c["mean"]))
    assert_allclose(limits(made, 0), [0, np.sqrt(limits(boot)[1])], rtol=0.05)
    assert limits(made, 1)[0] == -np.inf
    assert made.p_value()["root"] > 0.3
    own = bj.bootstrap(y, lambda y: y.mean() ** 0.5 if y.mean() > 0 else np.nan, **RUN)
    assert limits(own)[0] == 0


@pytest.mark.parametrize(("t", "bounded"), [(0.3, False), (1.5, False), (5, True)])
def test_a_quotient_is_unbounded_when_its_denominator_may_be_zero(t, bounded):
    b = np.random.default_rng(1).permutation(scores(30)) + t / np.sqrt(30)
    data = pd.DataFrame({"a": 1 + 0.3 * scores(30), "b": b, "c": b + 2 + scores(30) / 99})
    means = bj.bootstrap(data, {name: S.mean(name) for name in "abc"}, **RUN)
    for boot in (
        bj.bootstrap(data, S.ratio("a", "b"), **RUN),
        bj.bootstrap(data.to_numpy(), lambda d: d[:, 0].mean() / d[:, 1].mean(), **RUN),
        means.derive(q=lambda c: c["a"] / c["b"]),
        means.derive(q=lambda c: c["a"] / (c["b"] + c["c"] - 2)),
    ):
        assert np.isinf(limits(boot)).tolist() == [not bounded] * 2


def test_a_function_that_bends_is_not_taken_for_a_quotient():
    data = {"a": 5 * scores(9), "b": scores(9)[::-1] ** 2}
    means = bj.bootstrap(data, {name: S.mean(name) for name in "ab"}, **RUN)
    assert np.isfinite(limits(means.derive(e=lambda c: np.exp(c["a"] + c["b"])))).all()


def test_rounding_in_a_derived_quantity_is_not_variation():
    means = bj.bootstrap({"a": scores(30) + 9}, {"a": S.mean("a"), "b": S.mean("a / 3")}, **RUN)
    row = means.derive(gap=lambda c: c["a"] - 3 * c["b"]).summary().iloc[0]
    assert row["std_error"] == 0
    assert np.isnan(row["conf_low"])


def test_a_weighted_rare_share_covers():
    def run(rng):
        data = {"y": rng.binomial(1, 0.05, 200), "w": rng.lognormal(0, 1.5, 200)}
        return bj.bootstrap(data, S.proportion("y"), weights="w", n_resamples=99, rng=rng)

    assert misses(0.05, run, 200) < 0.07


def test_the_bayesian_scheme_is_calibrated_as_the_case_scheme_is():
    y = np.array([0.3, -1.2, 0.8, 2.1, -0.4])
    boot = bj.bootstrap(y, "mean", scheme="bayesian", rng=1)
    assert_allclose(limits(boot), stats.ttest_1samp(y, 0).confidence_interval(), rtol=0.03)
    assert_allclose(
        limits(boot, method="percentile"), boot.replicates["mean"].quantile([0.025, 0.975])
    )


@pytest.mark.parametrize(("length", "rho", "n"), [(None, 0.9, 100), (3, 0.8, 300)])
def test_blocks_that_are_too_short_for_a_series_still_cover(length, rho, n):
    def run(rng):
        series = signal.lfilter([1], [1, -rho], rng.normal(size=n + 100))[100:]
        return bj.bootstrap(series, scheme=bj.schemes.Block(length), n_resamples=299, rng=rng)

    assert misses(0, run, 200) < 0.08


@reference.needed
def test_an_event_studys_band_is_at_most_twice_the_textbook_one():
    data = reference.data("data/castle.csv")
    first = data[data["post"] > 0].groupby("sid")["year"].min()
    data["t"] = (data["year"] - data["sid"].map(first)).fillna(-1).astype(int)
    fit = bj.linear("l_homicide ~ C(t, Treatment(-1)) + C(sid) + C(year)", data, cluster="sid")
    band = fit.bootstrap(**RUN).summary(simultaneous=True).loc["C(t, Treatment(-1))[T.0]", LIMITS]
    assert 0.35 < np.ptp(band.to_numpy()) < 0.7
