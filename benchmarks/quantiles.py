"""Quantile regression, beside R's quantreg and loops over Python libraries."""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from scipy.optimize import linprog

import bootjack as bj
from benchmarks import model_peers as peers
from benchmarks.models import arrays, resamples, simulate
from benchmarks.timing import Race

SIZES = [(250, 5), (2000, 10), (10_000, 10), (100_000, 20)]
_SMALL = 10_000  # rows: from here, a peer that is slower at every size takes too long to time

# The time of a replicate, less the set-up. "xy" refits from nothing.
_QUANTREG = """
suppressMessages(library(quantreg)); a <- commandArgs(TRUE); n <- as.integer(a[2])
d <- matrix(readBin(a[1], "double", file.size(a[1]) / 8), n); y <- d[, 1]; x <- d[, -1]
coef <- rq.fit(x, y, 0.5, method = "fn")$coefficients
draw <- function(count) {
  if (a[3] == "pwxy") boot.rq.pwxy(x, y, 0.5, coef, R = count)
  else boot.rq(x, y, 0.5, count, bsmethod = a[3], coef = coef)
}
run <- function(count) system.time(suppressWarnings(draw(count)), FALSE)[["elapsed"]]
start <- min(run(2), run(2)); count <- 10
while ((time <- run(2 + count) - start) < 0.3) count <- count * 3
cat(time / count)
"""


def quantreg(x, y):
    """boot.rq by each of its exact methods, timed inside R; nothing if R is not installed."""
    if not shutil.which("Rscript"):
        return {}

    @cache
    def one_replicate(method):
        with tempfile.TemporaryDirectory() as folder:
            script, data = Path(folder, "boot.R"), Path(folder, "data")
            script.write_text(_QUANTREG)
            np.column_stack([y, x]).T.tofile(data)
            return float(subprocess.check_output(["Rscript", script, data, str(len(y)), method]))

    methods = ("pxy", "pwxy", "xy") if len(y) < _SMALL else ("pxy", "pwxy")
    return {f"quantreg {m}": lambda count, m=m: one_replicate(m) * count for m in methods}


def _dual_program(x, y, w):
    """The program behind scikit-learn's QuantileRegressor, in its smaller dual form."""
    bounds = np.column_stack([-w / 2, w / 2])
    return -linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds).eqlin.marginals


def _statsmodels(x, y, w):
    return sm.QuantReg(y * w, x * w[:, None]).fit().params


def python_loops(x, y):
    fits = {"statsmodels": _statsmodels} | ({"HiGHS": _dual_program} if len(y) < _SMALL else {})
    draw = peers.case_counts(len(y))
    return {name: partial(peers.loop, fit, x, y, draw) for name, fit in fits.items()}


def _ours(formula, data, count):
    bj.quantile_regression(formula, data).bootstrap(n_resamples=count, rng=1, workers=1).summary()


def quantiles(wanted):
    """The median, from the frame to the default summary. Against Python the target is 100×."""
    for n, p in SIZES:
        if wanted(name := f"quantile regression, {n:,} × {p}"):
            formula, data = simulate("linear", n, p)
            x, y = arrays(formula, data)
            count, in_r, in_python = resamples(n), quantreg(x, y), python_loops(x, y)
            ours = partial(_ours, formula, data, count)
            if in_r:
                yield Race(name, ours, in_r, count, 8, baselines=in_python)
            else:
                yield Race(name, ours, in_python, count, 100)
