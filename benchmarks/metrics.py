"""Metrics of predictions, and wide data."""

import subprocess
import sys
from functools import cache, partial

import numpy as np
from scipy import special, stats
from sklearn import metrics as scikit

import bootjack as bj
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
# rapidstats sizes its pool of threads once, so it runs in a process of its own.
RAPID = """
import os, sys, time
os.environ["POLARS_MAX_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
import numpy as np, rapidstats
n, rng = int(sys.argv[1]), np.random.default_rng(0)
x, count = rng.normal(size=n), max(5 * 10**5 // n, 5)
p = 1 / (1 + np.exp(-x))
y, value = rng.random(n) < p, x + rng.normal(size=n)
pairs = {"confusion_matrix": (y, p > 0.5), "average_precision": (y, p), "brier_loss": (y, p)}
for method in sys.argv[2:]:
    start = time.process_time()
    getattr(rapidstats.Bootstrap(count, n_jobs=1), method)(*pairs.get(method, (value, x)))
    print(method, (time.process_time() - start) / count)
"""


@cache
def simulate(n):
    rng = np.random.default_rng(0)
    p = special.expit(x := rng.normal(size=n))
    y, value = (rng.random(n) < p) * 1, x + rng.normal(size=n)
    return {"x": x, "p": p, "y": y, "guess": (p > 0.5) * 1, "value": value}


@cache
def rapid_times(n):
    methods = dict.fromkeys(each[3] for each in METRICS.values() if each[3])
    words = subprocess.check_output([sys.executable, "-c", RAPID, str(n), *methods], text=True)
    return {method: float(time) for method, time in map(str.split, words.splitlines())}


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


def rapid(n, method, count):
    return count * rapid_times(n)[method]


def metrics(wanted):
    """Each metric beside a loop over scikit-learn's or SciPy's function, with rapidstats as a
    baseline where it has the metric. There are 9,999 replicates of 5,000 rows, and 1,999 of 10⁶."""
    for n, count in SIZES.items():
        for name, (truth, guess, function, method) in METRICS.items():
            if wanted(title := f"{name}, n = {n:,}"):
                pair = simulate(n)[truth], simulate(n)[guess]
                peers = {"loop": partial(loop, function, pair)}
                others = {"rapidstats": partial(rapid, n, method)} if method else {}
                yield Race(title, partial(ours, pair, name, count), peers, count, 100, "", others)


def wide(wanted):
    """Means of many columns, beside one matrix product for each 256 of 9,999 replicates."""
    if wanted(title := "2,000 columns, n = 5,000"):
        matrix = np.random.default_rng(0).normal(size=(5000, 2000))
        peers = {"NumPy product": lambda _: product(matrix, 9999)}
        yield Race(title, partial(ours, matrix, "mean", 9999), peers, target=2)
