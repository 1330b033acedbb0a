"""Statistics, from an array to a percentile interval, beside every library that has them."""

import itertools
import sys
from functools import cache, partial

import arch.bootstrap
import numpy as np
import pandas as pd
import rapidstats
import resample.bootstrap
import tsbootstrap
from foostrap import foostrap
from scipy import stats

import bootjack as bj
from benchmarks.models import resamples
from benchmarks.timing import Race

SIZES = [100, 5000, 10**6]


def covariance(x, y, axis=-1):
    return ((x - x.mean(axis, keepdims=True)) * y).sum(axis) / (x.shape[axis] - 1)


def correlation(x, y, axis=-1):
    return covariance(x, y, axis) / (x.std(axis, ddof=1) * y.std(axis, ddof=1))


def auc(label, score, axis=-1):
    events = label.sum(axis)
    ranks = (stats.rankdata(score, axis=axis) * label).sum(axis)
    return (ranks - events * (events + 1) / 2) / (events * (label.shape[axis] - events))


def geometric(x, axis=-1):
    return np.exp(np.log(x).mean(axis))


# By name: our statistic, its columns, the same for NumPy, and foostrap's options if it has it.
STATISTICS = {
    "mean": ("mean", "x", np.mean, {"statistic": "mean"}),
    "sum": ("sum", "x", np.sum, None),
    "proportion": ("proportion", "b", np.mean, {"statistic": "mean"}),
    "mean of tied counts": ("mean", "k", np.mean, {"statistic": "mean"}),
    "variance": ("var", "x", partial(np.var, ddof=1), None),
    "SD": ("sd", "x", partial(np.std, ddof=1), {"statistic": "std"}),
    "median": ("median", "x", np.median, {"statistic": "quantile"}),
    "90th percentile": (
        bj.stats.quantile(q=0.9),
        "x",
        partial(np.quantile, q=0.9),
        {"statistic": "quantile", "q": 0.9},
    ),
    "trimmed mean": (
        bj.stats.trimmed_mean(),
        "x",
        partial(stats.trim_mean, proportiontocut=0.1),
        None,
    ),
    "ratio": (
        bj.stats.ratio("x", "y"),
        "xy",
        lambda x, y, axis=-1: x.sum(axis) / y.sum(axis),
        {"statistic": "ratio"},
    ),
    "covariance": (bj.stats.covariance("x", "y"), "xy", covariance, None),
    "correlation": (bj.stats.correlation("x", "y"), "xy", correlation, {"statistic": "pearson"}),
    "AUC": (bj.stats.auc("b", "x"), "bx", auc, None),
    "user's function": (geometric, "x", geometric, None),
}


def peers(columns, function, native, method="percentile"):
    batch = max(2**17 // len(columns[0]), 1)  # SciPy is fastest when a batch fits in cache
    found = {
        "SciPy": lambda count: stats.bootstrap(
            columns, function, n_resamples=count, batch=batch, paired=True, method=method, rng=1
        ),
        "arch": lambda count: arch.bootstrap.IIDBootstrap(*columns, seed=1).conf_int(
            function, count, method=method
        ),
        "resample": lambda count: resample.bootstrap.confidence_interval(
            function, *columns, size=count, ci_method=method, random_state=1
        ),
    }
    if native:
        data = columns[0] if len(columns) == 1 else np.column_stack(columns)
        name = {"bca": "BCa"}.get(method, method)
        found["foostrap"] = lambda count: foostrap(
            data, boot_samples=count, ci_method=name, parallel=False, random_state=1, **native
        )
    return found


def compiled(x, method, statistic="mean"):
    """tsbootstrap's fused kernels."""
    options = {"method": method, "statistic": statistic, "random_state": 1, "backend": "compiled"}
    draw = partial(tsbootstrap.bootstrap_reduce, x, **options)
    return {"tsbootstrap": lambda count: draw(n_bootstraps=count).quantile([0.025, 0.975])}


def rapid(metric, *columns):
    """rapidstats, with counts and with the Poisson weights that stand in for them."""

    def run(weights, count):
        boot = rapidstats.Bootstrap(count, sampling_method=weights, seed=1, n_jobs=1)
        return getattr(boot, metric)(*columns)

    return {
        "rapidstats": partial(run, "multinomial"),
        "rapidstats, Poisson": partial(run, "poisson"),
    }


def binomial_ranks(x, q):
    """fastbootstrap's shortcut for a quantile. Its releases from 1.8 need Python 3.12."""
    if sys.version_info < (3, 12):
        return {}
    from fastbootstrap import spotify_one_sample_bootstrap as draw

    return {"fastbootstrap": lambda count: draw(x, q=q, number_of_bootstrap_samples=count)}


def specialists(name, x, *others):
    """The peers that have only a few statistics."""
    if q := {"median": 0.5, "90th percentile": 0.9}.get(name):
        return binomial_ranks(x, q) | compiled(x, tsbootstrap.IID(), ("quantile", q))
    if name == "AUC":
        return rapid("roc_auc", x > 0, *others)
    means = dict.fromkeys(["mean", "proportion", "mean of tied counts"], "mean")
    reducer = (means | {"variance": "var", "SD": "std"}).get(name)
    return compiled(x, tsbootstrap.IID(), reducer) if reducer else {}


@cache
def simulate(n):
    rng = np.random.default_rng(n)
    x = rng.lognormal(size=n)
    others = {"y": x + rng.lognormal(size=n), "b": 1.0 * (rng.random(n) < x / (1 + x))}
    return {"x": x, **others, "k": 1.0 * rng.poisson(3, n)}


def ours(data, statistic, count, method="percentile", **options):
    boot = bj.bootstrap(data, statistic, n_resamples=count, rng=1, workers=1, **options)
    boot.summary(method=method)


def target(name, n):
    if name == "mean":
        return {100: 3, 5000: 4, 10**6: 20}[n]
    if name in ("median", "90th percentile", "proportion"):  # a peer has a shortcut too
        return 2
    return 1 if name == "user's function" else 3


def statistics(wanted):
    """Every built-in statistic and a user's function, at three sizes."""
    for (name, (statistic, used, function, native)), n in itertools.product(
        STATISTICS.items(), SIZES
    ):
        if wanted(title := f"{name}, n = {n:,}"):
            everything = simulate(n)
            columns = {column: everything[column] for column in used}
            data = columns if len(used) > 1 else columns[used]
            count = 199 if name == "user's function" and n > 5000 else resamples(n)
            others = peers(tuple(columns.values()), function, native)
            others |= specialists(name, *columns.values())
            yield Race(title, partial(ours, data, statistic, count), others, count, target(name, n))
    if wanted(title := "ratio and 90th percentile by arm, 10⁶ rows of 50,000 users"):
        yield experiment(title)


def experiment(title, n=10**6, users=50_000):
    rng = np.random.default_rng(0)
    user, views, ms = rng.integers(users, size=n), 1.0 + rng.poisson(3, n), rng.lognormal(size=n)
    events = pd.DataFrame({"user": user, "arm": user % 2, "views": views, "ms": ms})
    events["clicks"] = 1.0 * rng.binomial(views.astype(int), 0.1)

    def by_hand(count):
        for _, arm in events.groupby("arm"):
            arm = arm.sort_values("ms")
            who, values, size = arm["user"].to_numpy() // 2, arm["ms"].to_numpy(), users // 2
            sums = np.array([np.bincount(who, arm[column], size) for column in ("clicks", "views")])
            for _ in range(count):
                weights = np.bincount(rng.integers(size, size=size), minlength=size)
                running = weights.take(who).cumsum()
                np.divide(*sums @ weights), values[running.searchsorted(0.9 * running[-1])]

    both = {"ctr": bj.stats.ratio("clicks", "views"), "p90": bj.stats.quantile("ms", q=0.9)}
    job = partial(ours, events, both, 9999, compare="arm", cluster="user")
    return Race(title, job, {"NumPy loop": by_hand}, 9999, 5)
