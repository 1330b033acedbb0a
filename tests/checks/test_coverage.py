import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj

WORLD = bj.Schedule(
    z=lambda rng, n: rng.normal(size=n),
    x=lambda z, rng, n: z + rng.normal(size=n),
    y=lambda x, z, rng, n: 2 * z - x / 2 + rng.normal(size=n),
)


def normal(rng, n):
    return rng.normal(0.5, 1, n)


def z_interval(y, rng):
    """Uses the sample SD with the normal quantile, so that it covers as the t law says."""
    mean, margin = y.mean(), 1.96 * y.std(ddof=1) / np.sqrt(len(y))
    columns = ["estimate", "conf_low", "conf_high"]
    return pd.DataFrame([[mean, mean - margin, mean + margin]], ["mean"], columns)


def boot(data, rng):
    return bj.linear("y ~ x + z", data).bootstrap(n_resamples=199, rng=rng)


def test_measures_and_their_errors_match_closed_forms():
    n, runs = 5, 3000
    row = bj.coverage(normal, z_interval, truth=0.5, n=n, runs=runs, rng=1).summary().loc["mean"]
    shifted = stats.nct(n - 1, 0.5 * np.sqrt(n))
    width = stats.chi(n - 1, scale=2 * 1.96 / np.sqrt(n * (n - 1)))
    cover, power = 1 - 2 * stats.t.sf(1.96, n - 1), shifted.sf(1.96) + shifted.cdf(-1.96)
    expected = {
        "coverage": (cover, np.sqrt(cover * (1 - cover))),
        "power": (power, np.sqrt(power * (1 - power))),
        "bias": (0, 1 / np.sqrt(n)),
        "width": (width.median(), 0.5 / width.pdf(width.median())),
    }
    for name, (value, sd) in expected.items():
        assert abs(row[name] - value) < 3.5 * sd / np.sqrt(runs)
        assert row[f"{name}_error"] == pytest.approx(sd / np.sqrt(runs), rel=0.25)
    assert row["coverage"] + row["too_low"] + row["too_high"] == pytest.approx(1)


def test_a_dict_compares_analyses_on_the_same_data():
    def both(data, rng):
        return {"adjusted": boot(data, rng), "naive": bj.linear("y ~ x", data)}

    table = bj.coverage(WORLD, both, truth={"x": -0.5}, n=50, runs=100, rng=1).summary().loc["x"]
    assert table.loc["adjusted", "coverage"] > 0.87
    assert table.loc["naive", "coverage"] < 0.05
    assert table.loc["naive", "bias"] == pytest.approx(1, abs=0.08)


def test_methods_read_the_same_replicates_and_a_run_can_be_repeated():
    methods = ["percentile", "bca"]
    check = bj.coverage(
        WORLD, boot, truth={"x": -0.5}, n=30, runs=4, methods=methods, level=0.8, rng=1
    )
    assert list(check.summary().index) == [("x", "percentile"), ("x", "bca")]
    for method in methods:
        again = check.result(2).summary(0.8, method).loc["x", check.intervals.columns]
        assert_allclose(check.intervals.sort_index().loc["x", method, 2], again.astype(float))
    assert bj.linear("y ~ x + z", check.data(2)).coef.equals(check.result(2).estimate)


def test_a_run_depends_only_on_the_seed_and_its_number():
    def intervals(runs=12, **options):
        check = bj.coverage(WORLD, boot, truth={"x": -0.5}, n=30, runs=runs, rng=5, **options)
        return check.intervals

    serial = intervals()
    assert serial.equals(intervals(workers=3))
    assert serial.equals(intervals(20).iloc[:12])


def test_processes_give_the_same_runs():
    fit = bj.linear("log(y + 20) ~ x", WORLD.sample(30, 1))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = bj.coverage(fit, runs=6, rng=1, executor=pool)
    assert there.intervals.equals(bj.coverage(fit, runs=6, rng=1).intervals)


def test_a_fit_checks_itself_and_its_t_interval_is_exact():
    data = WORLD.sample(12, 1)
    fit = bj.linear("y ~ center(x)", data, weights=np.exp(data["z"].to_numpy()))
    table = bj.coverage(fit, methods="model", runs=600, level=0.8, rng=1).summary()
    assert_allclose(table["truth"], fit.coef)
    assert (abs(table["coverage"] - 0.8) < 3.5 * table["coverage_error"]).all()
    mixed = bj.coverage(fit, methods=["hc3", "basic"], scheme="wild", runs=3, rng=1)
    assert mixed.methods == ("hc3", "basic")
    with pytest.raises(bj.BootjackError, match="centre, scale or knots"):
        bj.coverage(fit, n=50)


def test_a_base_level_that_is_not_drawn_fails_the_run():
    data = WORLD.sample(30, 1).assign(g=["a"] * 2 + ["b", "c"] * 14)
    with pytest.warns(bj.BootjackWarning, match="not drawn"):
        check = bj.coverage(bj.linear("y ~ g", data), n=20, methods="model", runs=20, rng=1)
    assert list(check.failures.index) == [i for i in range(20) if "a" not in set(check.data(i).g)]


def test_the_default_truth_is_not_used_for_other_quantities():
    def doubled(data, rng):
        return boot(data, rng).derive(x=lambda c: 2 * c["x"])

    with pytest.raises(bj.BootjackError, match="truth="):
        bj.coverage(bj.linear("y ~ x + z", WORLD.sample(30, 1)), doubled, runs=2)


@pytest.mark.parametrize("workers", [1, 3])
def test_failures_gaps_and_warnings_are_counted_and_named(workers):
    def fragile(y, rng):
        if y[0] > 1.5:
            raise ZeroDivisionError("too large")
        if y[1] > 1:
            warnings.warn(f"odd value {y[1]}", stacklevel=1)
        return z_interval(y, rng) * (np.nan if y[0] < 0 else 1)

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        before = warnings.showwarning, list(warnings.filters)
        check = bj.coverage(normal, fragile, truth=0.5, n=5, runs=60, rng=1, workers=workers)
        assert before == (warnings.showwarning, warnings.filters)
    first, second = np.array([check.data(i)[:2] for i in range(60)]).T
    failed, gaps, warned = first > 1.5, first < 0, (first <= 1.5) & (second > 1)
    assert [each.category for each in shown] == [bj.BootjackWarning]
    assert list(check.failures.index) == list(np.flatnonzero(failed))
    counts = check.summary().loc["mean", ["n_failed", "n_no_interval", "n_intervals"]]
    assert list(counts) == [failed.sum(), gaps.sum(), 60 - failed.sum() - gaps.sum()]
    for runs, text in [(failed, "too large"), (gaps, "no interval"), (warned, "odd value")]:
        start = f"{runs.sum()} of 60 runs (numbered {runs.argmax()}, "
        assert any(note.startswith(start) and text in note for note in check.notes())


def test_infinite_estimates_keep_their_intervals():
    fit = bj.logit("y ~ x", {"x": [0] * 6 + [1] * 6, "y": [0, 0, 0, 0, 1, 1, 0, 1, 1, 1, 1, 1]})
    check = bj.coverage(fit, runs=30, n_resamples=99, rng=1)
    row = check.summary().loc["x"]
    assert row["n_infinite"] > 0
    assert np.isfinite(row["bias"])
    assert "infinite" in repr(check)


def test_an_error_in_every_run_raises_early_with_its_cause():
    with pytest.raises(bj.BootjackError, match=r"first 100 runs failed.*ZeroDivision") as caught:
        bj.coverage(normal, lambda y, rng: 1 / 0, truth=0, n=5, runs=10**6)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_power_is_against_the_null():
    world = bj.dist.normal(0.5, 1)
    row = bj.coverage(world, z_interval, truth=0.5, null=0.5, n=5, runs=50, rng=1).summary().iloc[0]
    assert row["power"] == pytest.approx(1 - row["coverage"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": {"X": 0}}, "Did you mean 'x'"),
        ({"truth": 0}, "dict by term"),
        ({"truth": None}, "Give truth="),
        ({"truth": {"x": np.nan}}, "finite"),
        ({"n": None}, "Give n="),
        ({"null": {"w": 0}}, "null="),
        ({"runs": 0}, "runs must"),
        ({"methods": ["bcaa"]}, "Did you mean 'bca'"),
        ({"methods": ["hc3"]}, "covariances a Fit"),
        ({"n_resamples": 99}, "default analysis"),
        ({"analysis": None}, "function"),
        ({"analysis": lambda d, rng: 1.0}, "must return"),
        ({"world": [1, 2]}, "world must"),
    ],
)
def test_bad_input(options, message):
    usual = {"world": WORLD, "analysis": boot, "truth": {"x": 0}, "n": 20, "runs": 2}
    with pytest.raises(bj.BootjackError, match=message):
        bj.coverage(**usual | options)
