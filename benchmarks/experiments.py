"""What segments add to the time of an experiment."""

from functools import partial

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks.timing import Race

USERS, METRICS, SEGMENTS, B = 10**6, 10, 20, 1999


def simulate():
    """Revenue that is mostly 0, flags and amounts, in turn."""
    rng = np.random.default_rng(0)
    kinds = (
        lambda: (rng.random(USERS) < 0.1) * rng.lognormal(size=USERS),
        lambda: rng.random(USERS) < 0.2,
        lambda: rng.gamma(2, size=USERS),
    )
    data = pd.DataFrame({f"m{k}": kinds[k % 3]() for k in range(METRICS)})
    return data.assign(arm=rng.integers(3, size=USERS), segment=rng.integers(SEGMENTS, size=USERS))


def lifts(data, _=None, **options):
    metrics = {name: bj.stats.mean(name) for name in data.columns[:METRICS]}
    options |= {"compare": "arm", "contrast": "lift", "n_resamples": B, "rng": 1, "workers": 1}
    bj.bootstrap(data, metrics, **options).summary()


def experiments(wanted):
    """From the frame to the summary, B = 1,999. Segments may take 1.5 times as long as none."""
    if wanted(name := f"Ten lifts, 10⁶ users, three arms, {SEGMENTS} segments"):
        job = partial(lifts, simulate())
        yield Race(name, partial(job, by="segment"), {"no segments": job}, target=1 / 1.5)
