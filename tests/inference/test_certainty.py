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


@reference.needed
def test_one_outlying_cluster_is_not_taken_for_a_long_tail():
    fit = bj.linear(
        "l_homicide ~ post | sid + year", reference.data("data/castle.csv"), cluster="sid"
    )
    row = fit.bootstrap(rng=1).summary().loc["post"]
    assert 2 < (row.conf_high - row.estimate) / row.std_error < 3
    assert 2 < (row.estimate - row.conf_low) / row.std_error < 3


SPENT = np.r_[np.linspace(6, 90, 60), np.zeros(2940), np.zeros(150)]
ARM = np.repeat([0, 1], [3000, 150])
WAYS = {
    "tuple": lambda y: bj.bootstrap((y[:3000], y[3000:]), "mean", **RUN),
    "compare": lambda y: bj.bootstrap({"y": y, "g": ARM}, S.mean("y"), compare="g", **RUN),
    "function": lambda y: bj.bootstrap(
        (y[:3000], y[3000:]), lambda a, b: b.mean() - a.mean(), **RUN
    ),
    "model": lambda y: bj.linear("y ~ g", {"y": y, "g": ARM}).bootstrap(**RUN),
    "effect": lambda y: bj.linear("y ~ g", {"y": y, "g": ARM}).bootstrap(**RUN).effect("g"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("y", [SPENT, (SPENT > 0) * 1.0], ids=["amounts", "flags"])
def test_a_group_without_events_borrows_their_size_in_any_unit(way, y):
    low, high = limits(WAYS[way](y))
    assert low < 0 < high  # Fisher's p is 0.12
    for origin, unit in ((0, 100), (5, -0.01)):
        moved = limits(WAYS[way](origin + unit * y)) / unit
        assert_allclose(np.sort(moved), [low, high], atol=0.04 * (high - low))


def test_a_ratio_without_events_borrows_their_size_in_any_unit():
    data = {"y": SPENT / 1000, "visits": np.ones(3150), "g": ARM}
    runs = (bj.bootstrap(data, S.ratio(y, "visits"), compare="g", **RUN) for y in ("y", "y * 700"))
    small, large = map(limits, runs)
    assert_allclose(small * 700, large)


def test_a_column_with_two_values_is_a_share():
    exact = stats.binomtest(0, 150).proportion_ci()
    assert_allclose(
        limits(WAYS["tuple"](1 + 30.0 * (SPENT > 0)), 1), 1 + 30 * np.array(exact), 1e-3
    )


@pytest.mark.parametrize("statistic", [S.correlation(), S.covariance(), S.auc()])
def test_two_rare_flags_with_an_empty_cell_may_be_independent(statistic):
    data = {"x": [1] * 16 + [0] * 184, "y": [0] * 184 + [1] * 16}
    fisher = stats.fisher_exact([[0, 16], [16, 168]]).pvalue
    assert bj.bootstrap(data, statistic, **RUN).p_value().item() == pytest.approx(fisher, abs=0.15)


def test_a_function_of_the_rows_order_is_centred_under_blocks_and_has_no_limits_without(tmp_path):
    y = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=300))[100:]
    block, case = (
        bj.bootstrap(y, lambda y: np.corrcoef(y[1:], y[:-1])[0, 1], scheme=scheme, **RUN)
        for scheme in ("block", "case")
    )
    assert limits(block).mean() == pytest.approx(block.estimate.item(), abs=0.04)
    case.save(tmp_path / "run.bj")
    for each in (case, bj.load(tmp_path / "run.bj")):
        assert np.isnan(limits(each)).all()
        assert ["order of the rows" in note for note in each.notes()] == [True]


def test_a_function_that_three_units_carry_is_as_uncertain_as_welch_says():
    y, treated = np.r_[1.0, 2, 3, scores(21)], np.arange(24) < 3

    def gap(rows):
        own = rows[:, 1] == 1
        return rows[own, 0].mean() - rows[~own, 0].mean() if own.any() else np.nan

    boot = bj.bootstrap(np.c_[y, treated], gap, **RUN)
    welch = stats.ttest_ind(y[treated], y[~treated], equal_var=False).confidence_interval()
    assert 1 < np.ptp(limits(boot)) / np.ptp(welch) < 1.6
    assert "range" not in " ".join(boot.notes())


def test_a_far_quantile_by_a_function_is_unbounded_but_a_rare_share_is_not():
    boot = bj.bootstrap(scores(40), lambda y: np.percentile(y, 95), **RUN)
    assert np.isinf(limits(boot)).tolist() == [False, True]
    assert np.isfinite(limits(bj.bootstrap(scores(40), lambda y: (y > 1.5).mean(), **RUN))).all()


def in_clusters(rng, clusters, size):
    g = np.repeat(np.arange(clusters), size)
    y = rng.normal(size=clusters)[g] + rng.normal(size=g.size)
    return {"y": y, "g": g, "pair": g // 2, "x": np.isin(g, [0, 5, 9])}


def few_orders(rng):
    return bj.bootstrap((rng.lognormal(size=60), rng.lognormal(size=5)), n_resamples=199, rng=rng)


def small_domain(rng):
    design = {"compare": "x", "cluster": "g", "strata": "pair", "weights": "g + 1"}
    return bj.bootstrap(in_clusters(rng, 30, 4), S.mean("y"), **design, n_resamples=199, rng=rng)


def clustered_tail(rng):
    data, tail = in_clusters(rng, 12, 50), S.quantile("y", q=0.9)
    return bj.bootstrap(data, tail, cluster="g", n_resamples=199, rng=rng)


@pytest.mark.parametrize(
    ("run", "truth"), [(few_orders, 0), (small_domain, 0), (clustered_tail, 1.812)]
)
def test_thin_groups_and_tails_cover(run, truth):
    assert misses(truth, run, 150) < 0.075


def test_a_small_group_borrows_the_dispersion_of_counts():
    y = np.r_[np.zeros(180), np.full(20, 10), np.zeros(12), 1, 1, 1]  # 0.9 ** 15 is 0.21
    boot = bj.poisson("y ~ g", {"y": y, "g": np.arange(215) >= 200}).bootstrap(**RUN)
    assert limits(boot)[1] > 0
