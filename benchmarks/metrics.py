"""Metrics of predictions, and wide data."""

from functools import cache, partial

import numpy as np
from scipy import special, stats
from sklearn import metrics as scikit

import bootjack as bj
from benchmarks.simple import rapid
from benchmarks.timing import Race

SIZES = {5000: 9999, 10**6: 1999}  # rows, and replicates
METRICS = {  # the columns, the function to loop over, and the method of rapidstats
    "accuracy": ("y", "guess", scikit.accuracy_score, "confusion_matrix"),
    "precision": ("y", "guess", scikit.precision_score, "confusion_matrix"),
    "recall": ("y", "guess", scikit.recall_score, "confusion_matrix"),
    "f1": ("y", "guess", scikit.f1_score, "confusion_matrix"),
    "kappa": ("y", "guess", scikit.cohen_kappa_score, None),
    "average_precision": ("y", "p", scikit.average_precision_score, "average_precision"),
    "log_loss": ("y", "p", scikit.log_loss, None),
    "brier": ("y", "p", scikit.brier_score_loss, "brier_loss"),
    "rmse": ("value", "x", scikit.root_mean_squared_error, "root_mean_squared_error"),
    "mae": ("value", "x", scikit.mean_absolute_error, None),
    "r2": ("value", "x", scikit.r2_score, "r2"),
    "spearman": ("value", "x", stats.spearmanr, None),
}
_COMPILED = ("brier", "rmse", "r2")  # rapidstats has these in Rust, and the rest as polars queries


@cache
def simulate(n):
    rng = np.random.default_rng(0)
    p = special.expit(x := rng.normal(size=n))
    y, value = (rng.random(n) < p) * 1, x + rng.normal(size=n)
    return {"x": x, "p": p, "y": y, "guess": (p > 0.5) * 1, "value": value}


def ours(data, name, count):
    bj.bootstrap(data, name, n_resamples=count, rng=1, workers=1).summary()


def loop(function, pair, count):
    rng = np.random.default_rng(1)
    for _ in range(count):
        rows = rng.integers(len(pair[0]), size=len(pair[0]))
        function(pair[0][rows], pair[1][rows])


def product(matrix, count):
    """Weights and percentiles too, 256 replicates at a time."""
    rng, n, means = np.random.default_rng(1), len(matrix), []
    for start in range(0, count, 256):
        drawn = rng.integers(n, size=(min(256, count - start), n))
        means.append(np.array([np.bincount(each, minlength=n) for each in drawn]) / n @ matrix)
    np.quantile(np.concatenate(means), [0.025, 0.975], axis=0)


def metrics(wanted):
    """Each metric beside a loop over scikit-learn's or SciPy's function, and rapidstats where it
    has the metric. There are 9,999 replicates of 5,000 rows, and 1,999 of 10⁶."""
    for n, count in SIZES.items():
        for name, (truth, guess, function, method) in METRICS.items():
            if wanted(title := f"{name}, n = {n:,}"):
                pair = simulate(n)[truth], simulate(n)[guess]
                peers = {"loop": partial(loop, function, pair)}
                peers |= rapid(method, *pair) if method else {}
                target = 20 if name in _COMPILED else 100
                yield Race(title, partial(ours, pair, name, count), peers, count, target)


def wide(wanted):
    """Means of many columns, beside one matrix product for each 256 of 9,999 replicates."""
    if wanted(title := "2,000 columns, n = 5,000"):
        matrix = np.random.default_rng(0).normal(size=(5000, 2000))
        peers = {"NumPy product": lambda _: product(matrix, 9999)}
        yield Race(title, partial(ours, matrix, "mean", 9999), peers, target=2)
