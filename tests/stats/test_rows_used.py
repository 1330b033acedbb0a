"""Which rows each statistic reads: gaps, weights of 0, pairs and durations."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootjack as bj

S, NAN = bj.stats, np.nan
GAPS = pd.DataFrame({"a": [1, 2, 3, 4, 50, 60], "b": [1, 2, 3, 5, NAN, NAN]})


def errors(boot):
    return boot.summary().std_error


def test_a_gap_in_one_statistic_leaves_the_others_alone():
    boot = bj.bootstrap(GAPS, [S.mean("a"), S.mean("b")], rng=1)
    assert boot.estimate.tolist() == [20, 2.75]
    assert "Dropped 2 of 6 rows from 'mean(b)', with missing values in 'b' (2)." in boot.notes()
    listwise = bj.bootstrap(GAPS, [S.mean("a"), S.mean("b")], missing="listwise", n_resamples=9)
    assert listwise.estimate.tolist() == [2.5, 2.75]
    with pytest.raises(bj.BootjackError, match="listwise"):
        bj.bootstrap(GAPS, [S.mean("a"), S.mean("b")], scheme="parametric")
    with pytest.raises(bj.BootjackError, match=r"No rows are left for 'mean\(b\)'"):
        bj.bootstrap(GAPS.assign(b=NAN), [S.mean("a"), S.mean("b")])


def gapped(n=90):
    rng, i = np.random.default_rng(1), np.arange(n)
    data = pd.DataFrame(rng.lognormal(size=(n, 3)), columns=["x", "y", "w"])
    data = data.assign(event=i % 5 < 2, g=i % 2, c=i // 3, s=i // 30, f=1 + i % 4)
    return data.assign(
        x=data.x.mask(i % 7 == 0), y=data.y.mask(i % 3 == 0), w=data.w * (i % 11 > 0)
    )


EVERY = {
    "mean": S.mean("x"),
    "sum": S.sum("y"),
    "sd": S.sd("log(y)"),
    "median": S.median("y"),
    "trimmed": S.trimmed_mean("x"),
    "r": S.correlation("x", "y"),
    "auc": S.auc("event", "x"),
    "share": S.proportion("event"),
}
DESIGNS = [{}, {"compare": "g"}, {"cluster": "c", "compare": "g"}, {"weights": "w", "strata": "s"}]


@pytest.mark.parametrize("options", [*DESIGNS, {"frequency": "f"}], ids=str)
def test_each_statistic_is_what_it_is_alone_on_the_data_and_on_a_resample(options):
    boot = bj.bootstrap(gapped(), EVERY, n_resamples=99, rng=1, **options)
    for data, values in [(gapped(), boot.estimate), (boot.resample(5), boot.replicates.iloc[5])]:
        for name, each in EVERY.items():
            given = options | {"strata": None, "missing": "listwise"}
            alone = bj.bootstrap(data, {name: each}, n_resamples=2, **given).estimate
            assert_allclose(values[alone.index], alone, rtol=1e-10)
    assert np.isfinite(boot.summary()[["conf_low", "conf_high"]]).all(axis=None)


@pytest.mark.parametrize("scheme", ["case", "bayesian", "block", "subsample"])
def test_a_group_with_no_rows_of_one_statistic_is_nan_in_that_one(scheme):
    data = gapped().assign(x=lambda d: d.x.mask(d.g == 1))
    boot = bj.bootstrap(data, EVERY, compare="g", scheme=scheme, n_resamples=99, rng=1)
    assert boot.estimate[["mean[1]", "trimmed[1]", "auc[1]", "r[1 - 0]"]].isna().all()
    assert boot.summary().loc[["mean[0]", "median[1]"]].notna().all(axis=None)


def test_gaps_among_many_equal_rows():
    i = np.arange(40_000)
    data = {"bought": i % 25 == 0, "value": np.where(i % 25 == 0, 10.0 * (i % 2), NAN)}
    boot = bj.bootstrap(data, [S.mean("bought"), S.mean("value")], rng=1)
    assert boot._stored.estimator.plan.cell is not None
    assert_allclose(boot.estimate, [0.04, 5])
    assert_allclose(errors(boot), [np.sqrt(0.04 * 0.96 / 40_000), 5 / 40], rtol=0.03)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_function_gets_a_frame_whole(kind):
    data = kind({"y": [1, 3, 2, 5, 4, 45], "text": [None, "a", None, "b", "c", None]})
    assert bj.bootstrap(data, lambda d: d["y"].mean(), n_resamples=9).estimate.item() == 10
    listwise = bj.bootstrap(data, lambda d: d["y"].mean(), missing="listwise", n_resamples=9)
    assert listwise.estimate.item() == 4


@pytest.mark.parametrize("function", [lambda m: m[:, 1].mean(), np.asarray_chkfinite])
def test_a_function_that_trips_on_gaps_is_told_the_remedy(function):
    with pytest.raises(bj.BootjackError, match=r"'1' \(2\).*missing='listwise'"):
        bj.bootstrap(GAPS.to_numpy(), function)
    assert bj.bootstrap(GAPS.b.to_numpy(), np.std, n_resamples=9).estimate.item() == GAPS.b.std(
        ddof=0
    )


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_a_row_that_adds_nothing_to_a_total_is_still_a_unit(scheme):
    y, w = np.tile([9.0, 11.0], 20), np.repeat([10.0, 0.0], 20)
    runs = [
        bj.bootstrap(y, "sum", weights=w, scheme=scheme, rng=1),
        bj.bootstrap(np.where(w, y * w, NAN), "sum", scheme=scheme, rng=1),
        bj.bootstrap(y, lambda y, weights: y @ weights, weights=w, scheme=scheme, rng=1),
    ]
    for boot in runs:
        assert boot.estimate.item() == 2000
        assert errors(boot).item() == pytest.approx(319, rel=0.04)
    jackknife = bj.bootstrap(y, "sum", weights=w, scheme="jackknife")
    assert errors(jackknife).item() == pytest.approx(323, rel=0.01)


def test_totals_of_groups_vary_with_their_sizes_unless_strata_fix_them():
    data = pd.DataFrame({"y": np.tile([9.0, 11.0], 20), "g": np.repeat(["a", "b"], 20)})
    free = errors(bj.bootstrap(data, [S.sum("y"), S.mean("y")], compare="g", rng=1))
    assert_allclose(free[["sum(y)[a]", "mean(y)[a]"]], [31.9, 20**-0.5], rtol=0.04)
    fixed = errors(bj.bootstrap(data, S.sum("y"), compare="g", strata="g", rng=1))
    assert fixed["sum(y)[a]"] == pytest.approx(20 / np.sqrt(19), rel=0.03)


TRUTH = np.arange(200) % 2
GUESS = np.where(np.arange(200) % 11 == 0, 1 - TRUTH, TRUTH)


def accuracy(truth, guess):
    return np.mean(truth == guess)


@pytest.mark.parametrize("options", [{}, {"cluster": np.arange(200) // 4}, {"scheme": "block"}])
def test_pairs_in_a_tuple_are_the_rows_of_a_frame(options):
    run = {"n_resamples": 199, "rng": 1, **options}
    pairs = bj.bootstrap((TRUTH, pd.Series(GUESS)), accuracy, **run)
    frame = bj.bootstrap({"a": TRUTH, "b": GUESS}, lambda d: accuracy(d["a"], d["b"]), **run)
    assert_array_equal(pairs.replicates, frame.replicates)
    assert "2 paired samples" in str(pairs)
    assert accuracy(*pairs.resample(3)) == pairs.replicates.iloc[3, 0]


def test_pairing_is_found_from_the_statistic_or_said():
    rng = np.random.default_rng(1)
    a = rng.normal(1e4, 1, 50).astype(np.float32)
    b = a + rng.normal(0, 0.1, 50)

    def heading(data, statistic, **options):
        return bj.bootstrap(data, statistic, n_resamples=9, **options)._stored.provenance.facts[1]

    assert (
        heading((a, b), lambda a, b: b.mean() - a.astype(float).mean()) == "2 independent samples"
    )
    assert heading((a, b), lambda a, b: np.median(b - a)) == "2 paired samples"
    assert heading((a, b), lambda a, b: np.median(b - a), paired=False) == "2 independent samples"
    assert heading((a, b), "correlation") == "2 paired samples"
    assert heading((np.c_[b, b], b), lambda x, y: x[:, 0] @ y) == "2 paired samples"
    with pytest.raises(bj.BootjackError, match="same number of rows"):
        heading((a, b[1:]), "mean", paired=True)
    with pytest.raises(bj.BootjackError, match="for a tuple"):
        heading(a, "mean", paired=True)


def test_paired_means_use_the_complete_pairs():
    before = np.random.default_rng(1).normal(size=60)
    after = before + np.sin(np.arange(60))
    before[3] = after[9] = NAN
    boot = bj.bootstrap((before, after), "mean", paired=True, rng=1)
    change = bj.bootstrap(after - before, "mean", rng=1)
    assert_allclose(boot.replicates["mean[1 - 0]"], change.replicates["mean"], atol=1e-12)
    assert "58 pairs" in str(boot)


def test_ordinary_functions():
    a, b = np.arange(20.0), np.arange(20.0) ** 2
    assert bj.bootstrap((a, b), np.mean, n_resamples=9).estimate.tolist() == [9.5, 123.5, 114]
    boot = bj.bootstrap((a, b), stats.pearsonr, n_resamples=9)
    assert boot.estimate["statistic"] == pytest.approx(np.corrcoef(a, b)[0, 1])
    with pytest.raises(bj.BootjackError, match="lambda a, b"):
        bj.bootstrap((a, b), np.std)
    with pytest.raises(bj.BootjackError, match="as a tuple"):
        bj.bootstrap(pd.DataFrame({"a": a, "b": b}), accuracy)


def test_a_warning_is_shown_once():
    def noisy(y):
        warnings.warn(f"Look at {y[0]}", stacklevel=1)
        return y.std()

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        bj.bootstrap(np.arange(20.0), noisy, n_resamples=99).summary()
    assert sum("Look at" in str(each.message) for each in shown) == 1


def test_durations_are_in_a_named_unit():
    waits = pd.Series(pd.to_timedelta([1, 2, 4, 5, 8, None], unit="h"), name="wait")
    boot = bj.bootstrap(waits, "mean", n_resamples=9)
    assert boot.estimate.item() == 4
    assert "wait in hours" in str(boot)
    assert bj.bootstrap((waits, waits / 60), "median", n_resamples=9).estimate.iloc[
        :2
    ].tolist() == [240, 4]
    data = pd.DataFrame({"wait": waits, "talk": waits / 60})
    boot = bj.bootstrap(data, [S.ratio("wait", "talk"), S.mean("wait")], n_resamples=9)
    assert_allclose(boot.estimate, [60, 4])


@pytest.mark.parametrize("expression", ["a > a.median()", "a.rank()", "center(a)"])
def test_an_expression_that_estimates_something_is_refused(expression):
    with pytest.raises(bj.BootjackError, match="depends on the other rows"):
        bj.bootstrap(GAPS, S.mean(expression))
    assert bj.bootstrap(GAPS, S.mean("a > np.log(10)"), n_resamples=9).estimate.item() == 4 / 6


@pytest.mark.parametrize(
    ("values", "weights", "median"),
    [
        ([1, 2, 100], [11, 1, 8], 1),
        ([3, 10, 20, 45, 90], [9, 1, 1, 1, 9], 20),
        ([1, 2], [10.4, 9.6], 1),
        ([1, 7, 7], [1.9, 1, 1], 7),
        ([1, 2, 3, 4], [0.1] * 4, 2.5),
    ],
)
@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_a_weighted_median(values, weights, median, scheme):
    boot = bj.bootstrap(values, "median", weights=weights, scheme=scheme, n_resamples=9)
    assert boot.estimate.item() == pytest.approx(median)


def test_weights_that_are_whole_multiples_of_the_least_act_as_repeats():
    rng, q = np.random.default_rng(1), [0, 0.1, 0.5, 0.83, 1]
    y, w = rng.normal(size=40), rng.integers(1, 6, 40)
    boot = bj.bootstrap(y, S.quantile(q=q), weights=w * 0.3, n_resamples=9)
    assert_allclose(boot.estimate, np.quantile(y.repeat(w), q))


def test_a_function_that_gives_a_total_is_treated_as_the_sum_is():
    y, g = np.tile([9.0, 11.0], 20), np.repeat(["a", "b"], 20)
    run = {"n_resamples": 1999, "rng": 1}
    assert errors(bj.bootstrap(y, np.sum, compare=g, **run)).iloc[0] == pytest.approx(
        31.9, rel=0.06
    )
    gaps = np.where(g == "a", y, NAN)
    assert errors(bj.bootstrap(gaps, np.sum, **run)).item() == pytest.approx(31.9, rel=0.06)
    both = bj.bootstrap(y, lambda y: [y.sum(), y.mean()], scheme="subsample", **run)
    assert_allclose(
        both.replicates, bj.bootstrap(y, ["sum", "mean"], scheme="subsample", **run).replicates
    )


@pytest.mark.parametrize("normalize", [True, False])
def test_a_level_that_is_not_drawn_has_a_count_of_zero(normalize):
    labels = pd.Series(list("a" * 28 + "bb"))
    boot = bj.bootstrap(labels, lambda x: x.value_counts(normalize), n_resamples=99, rng=1)
    assert boot.replicates["b"].min() == 0
    assert boot.replicates.notna().all(axis=None)
    data = pd.DataFrame({"g": labels, "y": 1.5})
    sums = bj.bootstrap(data, lambda d: d.groupby("g").y.sum(), n_resamples=99, rng=1)
    assert_allclose(sums.replicates, boot.replicates * (45 if normalize else 1.5))


def test_an_expression_sees_the_repeats_of_frequency():
    data = pd.DataFrame({"x": np.arange(1.0, 9), "n": [9, 9, 9, 1, 2, 2, 2, 2]})
    rows = data.loc[data.index.repeat(data.n)].reset_index(drop=True)
    run = partial(bj.bootstrap, statistic=bj.stats.mean("x"), compare="x > x.mean()", rng=1)
    assert run(data, frequency="n").estimate.tolist() == pytest.approx(run(rows).estimate.tolist())
    with pytest.raises(bj.BootjackError, match="repeats of frequency"):
        bj.bootstrap(data, bj.stats.mean("x.cumsum()"), frequency="n")
