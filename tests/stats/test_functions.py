"""Users' functions as statistics."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootjack as bj
from bootjack.engine.jobs import Job
from bootjack.notes import private

Y = np.random.default_rng(0).exponential(size=30)
FRAME = pd.DataFrame(
    {"y": Y, "g": list("ab") * 15, "site": np.arange(30) // 3, "half": np.arange(30) // 15},
    index=np.arange(30) + 100,
)


def run(data, statistic, **options):
    return bj.bootstrap(data, statistic, **({"n_resamples": 70, "rng": 1} | options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strata": "half"},
        {"cluster": "site", "strata": "half"},
        {"frequency": np.arange(30) % 3 + 1},
        {"scheme": "block"},
    ],
)
@pytest.mark.parametrize("mixed", [False, True])
def test_the_function_sees_the_resample(options, mixed):
    def ordered(d):
        assert isinstance(d.index, pd.RangeIndex)
        return d.y @ np.arange(len(d))

    asked = {"f": ordered, "own": lambda d: d.y.mean()} | (
        {"m": bj.stats.mean("y")} if mixed else {}
    )
    boot = run(FRAME, asked, **options)
    assert ordered(boot.resample(67)) == boot.replicates.f[67]
    assert np.average(Y, weights=boot.weights(67)) == pytest.approx(boot.replicates.own[67])
    assert_allclose(boot.replicates.iloc[:, -1], boot.replicates.own)


@pytest.mark.parametrize("also", [{}, {"mean": "mean"}])
@pytest.mark.parametrize("strata", [None, [0, 0, 1, 1, 1, 1]])
def test_rows_come_in_random_order(also, strata):
    boot = run(np.arange(6), {"first": lambda y: y[0]} | also, strata=strata, n_resamples=3000)
    assert stats.chisquare(np.bincount(boot.replicates["first"].astype(int))).pvalue > 1e-3


def test_blocks_stay_intact():
    steps = run(np.arange(30), lambda y: np.diff(y) % 30, scheme=bj.schemes.Block(5)).replicates
    assert (steps.to_numpy()[:, np.arange(29) % 5 < 4] == 1).all()


def test_copies_of_a_cluster_have_their_own_ids():
    boot = run(FRAME, lambda d: [d.site.nunique(), d.groupby("site").size().max()], cluster="site")
    assert (boot.replicates == [10, 3]).all(axis=None)


def test_returns_and_their_names():
    asked = {"a": lambda d: d.y.to_numpy()[:2], "d": lambda d: {"low": d.y.min(), "n": len(d)}}
    assert run(FRAME, asked).terms == ("a[0]", "a[1]", "d[low]", "d[n]")
    shares = run(pd.Series(list("aabbbbbc")), lambda s: s.value_counts())
    assert shares.terms == ("b", "a", "c")
    expected = [shares.resample(i).value_counts().get("c", 0) for i in range(70)]
    assert_array_equal(shares.replicates.c, expected)
    means = run(
        pd.DataFrame({"g": list("aabbbbbc"), "y": Y[:8]}), lambda d: d.groupby("g").y.mean()
    )
    assert_array_equal(means.replicates.c.isna(), shares.replicates.c == 0)


def test_groups_and_samples():
    by_group = run(FRAME, lambda d: d.y.mean() + 100 * (d.g == "b").mean(), compare="g")
    drawn = by_group.resample(3).groupby("g").y.mean()
    assert_allclose(by_group.replicates.iloc[3], [drawn.a, drawn.b + 100, drawn.b + 100 - drawn.a])
    both = run((Y[:10], FRAME.y.iloc[10:]), lambda a, b: a.mean() - b.mean())
    a, b = both.resample(5)
    assert (type(a), type(b), len(a), len(b)) == (np.ndarray, pd.Series, 10, 20)
    assert set(a) <= set(Y[:10])
    assert both.replicates.iloc[5, 0] == a.mean() - b.mean()
    welch = np.hypot(stats.sem(Y[:10]), stats.sem(Y[10:]))
    assert both._stored.calibrations("bca")[0].jackknife_se == pytest.approx(welch)


@pytest.mark.parametrize("options", [{"scheme": "bayesian"}, {"weights": Y}, {}])
def test_a_weights_parameter(options):
    boot = run(Y, [lambda y, weights: np.average(y, weights=weights), "mean"], **options)
    assert_allclose(boot.replicates.iloc[:, 0], boot.replicates["mean"])
    assert_allclose(*boot.summary(method="bca").conf_low)


@pytest.mark.parametrize("data", [Y, pd.Series(Y)])
@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_a_function_may_change_its_argument(data, scheme):
    def spoil(y, weights):
        value = np.average(y, weights=weights)
        y[:], weights[:] = 0, 0
        return value

    boot = run(data, {"a": spoil, "b": spoil}, scheme=scheme)
    assert_array_equal(boot.replicates.a, boot.replicates.b)
    assert (boot.replicates.a > 0).all()
    assert (data > 0).all()


def fussy(y):
    if y.max() < Y.max():
        raise ValueError("the largest is absent")
    return y.mean()


def test_failures_are_counted_and_the_first_is_shown():
    boot = run(Y, fussy)
    failed = [i for i in range(70) if boot.resample(i).max() < Y.max()]
    assert boot.summary().n_undefined.item() == len(failed)
    note = f"'fussy' first failed in replicate {failed[0]}. ValueError: the largest is absent"
    assert note in boot.notes()
    assert "largest" not in " ".join(map(private, boot.notes()))
    calls = boot._stored.estimator.plan.evaluator.calls[0]
    calls.failure = None  # as after a run in other processes
    assert note in boot.notes()
    with pytest.raises(ValueError, match="largest is absent"):
        run(Y / 2, fussy)


def test_calls_are_few_and_on_one_thread():
    threads = []

    def counted(y):
        threads.append(threading.get_ident())
        return y.mean()

    boot = run(np.arange(5000.0), counted, n_resamples=130)
    assert threads == [threading.get_ident()] * (130 + 2)  # the data, and the data twice: a total?
    boot.summary(method="bca")
    assert len(threads) == 130 + 2 + 200


def test_an_axis_parameter_is_used_only_if_it_agrees():
    plain = run(Y, lambda y: np.quantile(y, [0.2, 0.7])).replicates
    shapes = set()

    def stacked(y, axis=None):
        shapes.add(y.ndim)
        return np.quantile(y, [0.2, 0.7], axis=axis)

    def careless(y, axis=None):
        return np.mean(y / y.max(), axis=axis)

    assert_array_equal(run(Y, stacked, n_resamples=3).extend(67).replicates, plain)
    assert shapes == {1, 2}
    assert_array_equal(run(Y, careless).replicates, run(Y, lambda y: careless(y)).replicates)


def test_studentized_by_a_given_error_or_an_inner_jackknife():
    options = {"compare": FRAME.g.to_numpy()}
    given = run(Y, lambda y: y.mean(), std_error=lambda y: y.std(ddof=1) / len(y) ** 0.5, **options)
    inner = run(Y, lambda y: y.mean(), **options)
    limits = [b.summary(method="studentized")[["conf_low", "conf_high"]] for b in (given, inner)]
    assert_allclose(*limits)


@pytest.mark.parametrize(
    "scheme", ["case", "bayesian", "block", "subsample", "smoothed", "parametric", "jackknife"]
)
@pytest.mark.parametrize("statistic", ["median", ["sd", lambda y, weights: weights @ y]])
def test_the_work_can_be_sent_to_another_process(scheme, statistic):
    statistic = "mean" if (scheme, statistic) == ("jackknife", "median") else statistic
    with ThreadPoolExecutor(2) as pool:
        source = run(Y, statistic, scheme=scheme, n_resamples=30, executor=pool)._stored.estimator
        job = Job(source.run.sampler.draw, source.plan.estimator)
        sent = cloudpickle.loads(cloudpickle.dumps(job))
        assert_array_equal(sent(3, 20), source.replicates(0, 30, None)[3:20])


def test_other_containers():
    polars = pytest.importorskip("polars")
    frame = run(polars.from_pandas(FRAME), lambda d: d.get_column("y").mean(), cluster="site")
    matrix = run(FRAME[["y"]].to_numpy(), lambda m: m[:, 0].mean(), cluster=FRAME.site.to_numpy())
    assert_allclose(frame.replicates, matrix.replicates)


def test_the_inner_jackknife_ignores_the_levels_of_strata():
    strata, y = np.arange(500) % 3, np.random.default_rng(0).normal(size=500)
    errors = [
        run(each, lambda y: y.mean(), strata=strata)._stored.estimator.errors(3)[1]
        for each in (y, y + 100 * strata)
    ]
    assert_allclose(*errors, rtol=0.03)


@pytest.mark.parametrize(("n", "count"), [(900, 200), (1100, 60)])
def test_printing_calls_a_function_at_most_twice_as_often_as_asked(n, count):
    x, calls = np.random.default_rng(n).lognormal(size=n), []

    def statistic(x):
        calls.append(None)
        return x.sum() / len(x)

    boot = bj.bootstrap(x, statistic, n_resamples=count, rng=1)
    str(boot)
    assert len(calls) <= 2 * count
    longer, first = bj.bootstrap(x, statistic, n_resamples=1000, rng=1), boot.summary()
    assert boot.extend(1000 - count).summary().equals(longer.summary())
    named = boot.summary(method="jackknife")
    assert named.conf_low.equals(longer.summary(method="jackknife").conf_low)
    assert boot.summary().equals(first)
