"""What a default summary costs, beside the run that it summarises."""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import bootjack as bj
from benchmarks import models
from benchmarks.timing import Race

A_CALL = 1e-3  # seconds that each call of a user's function counts for


def small_levels(levels):
    """Six rows a level, so that about one level in thirty has a single outcome."""
    rng = np.random.default_rng(levels)
    x = rng.normal(size=6 * levels)
    y = (rng.random(len(x)) < special.expit(x / 2)).astype(int)
    groups = pd.Categorical(np.arange(len(x)) % levels)
    return "y ~ x + g", pd.DataFrame({"y": y, "x": x, "g": groups})


def stages(model, formula, data, count):
    """The seconds of a fit with its bootstrap, of the fit's summary, and of the bootstrap's."""
    clock = [time.perf_counter()]

    def timed(result):
        clock.append(time.perf_counter())
        return result

    with warnings.catch_warnings(action="ignore"):
        fit = timed(getattr(bj, model)(formula, data))
        timed(fit.summary())
        timed(fit.bootstrap(n_resamples=count, rng=1, workers=1)).summary()
    timed(None)
    fitting, own, drawing, summary = np.diff(clock).tolist()
    return fitting + drawing, own, summary


def race(name, seconds, run, target):
    return Race(name, lambda: seconds, {"its run": lambda _: run}, target=target)


def printing(n, count):
    calls = []

    def statistic(x):
        calls.append(None)
        return np.log(np.mean(x))

    x = np.random.default_rng(n).lognormal(size=n)
    str(bj.bootstrap(x, statistic, n_resamples=count, rng=1))
    return (len(calls) - count) * A_CALL, count * A_CALL


def summaries(wanted):
    """A default summary beside its run, from the frame to the replicates. Each is timed once. A
    call of your function counts as 1 ms, and its run is the calls that were asked for."""
    jobs = [
        ("logit, 400 levels of 6 rows", "logit", small_levels, 400, 9999),
        ("logit, 1,900 levels of 6 rows", "logit", small_levels, 1900, 9999),
        (
            "linear, 10,000 × 600, B = 128",
            "linear",
            partial(models.simulate, "linear", 10_000),
            600,
            128,
        ),
    ]
    for name, model, make, size, count in jobs:
        if wanted(name):
            stages(model, *make(200), 64)  # to compile
            run, own, summary = stages(model, *make(size), count)
            yield race(f"{name}: the fit's summary", own, run, 3)
            yield race(f"{name}: the bootstrap's", summary, run, 3)
    for n, count in ((900, 200), (5000, 100)):
        if wanted(name := f"printing your function of {n:,} rows, B = {count}"):
            yield race(name, *printing(n, count), 1)
