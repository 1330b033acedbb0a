"""Absorbed effects and instruments, beside loops over fixest and pyfixest."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks.timing import Race

YEARS = 10
_R_LOOP = """
library(fixest)
setFixest_nthreads(1)
given <- commandArgs(TRUE)
d <- read.csv(given[1])
fit <- if (given[3] == "poisson") fepois else feols
unit <- d[[given[4]]] + 1
bare <- !grepl("~.*~", given[2])  # only.coef fails with instruments
refit <- function() {
  w <- tabulate(sample.int(max(unit), replace = TRUE), max(unit))[unit]
  fit(as.formula(given[2]), d, "iid", weights = w, only.coef = bare, notes = FALSE, warn = FALSE)
}
for (i in 1:2) invisible(refit())
start <- Sys.time()
count <- 0
while (count < 3 || difftime(Sys.time(), start, units = "secs") < 0.3) {
  refit()
  count <- count + 1
}
cat(as.numeric(difftime(Sys.time(), start, units = "secs")) / count)
"""
_MEMORY = r"""
import re, bootjack as bj
from benchmarks.panels import simulate
def status(field):
    return 1024 * int(re.search(field + r":\s*(\d+)", open("/proc/self/status").read())[1])
def run(data):
    fit = bj.linear("y ~ a + b + c | unit + year", data, cluster="unit")
    fit.bootstrap(n_resamples=128, workers=1).summary()
run(simulate(5000, more=False))
data = simulate(10**6, more=False)
before = status("VmRSS")
run(data)
print((status("VmHWM") - before) / data.memory_usage().sum())
"""


def simulate(units, *, more=True):
    """A balanced panel. With `more`, a fifth of the rows are at a firm that is not the unit's."""
    rng, n = np.random.default_rng(0), units * YEARS
    unit, year = np.divmod(np.arange(n), YEARS)
    columns = {"unit": unit, "year": year} | {name: rng.normal(size=n) for name in "abcy"}
    if more:
        effect, firms = rng.normal(size=units)[unit] / 2, max(units // 3, 1)
        columns["firm"] = np.where(rng.random(n) < 0.2, rng.integers(firms, size=n), unit % firms)
        columns["count"] = rng.poisson(np.exp(1 + columns["a"] / 3 + effect))
        columns |= {"x": columns["c"] + columns["y"] + rng.normal(size=n), "row": np.arange(n)}
    return pd.DataFrame(columns, copy=False)


def ours(model, formula, data, unit, count):
    fit = getattr(bj, model)(formula, data, cluster=None if unit == "row" else unit)
    fit.bootstrap(n_resamples=count, rng=1, workers=1).summary()


def pyfixest_loop(model, formula, data, unit, count):
    import pyfixest

    fit = pyfixest.fepois if model == "poisson" else pyfixest.feols
    rng, codes = np.random.default_rng(0), data[unit].to_numpy()
    size = codes.max() + 1
    for _ in range(count):
        w = np.bincount(rng.integers(size, size=size), minlength=size)[codes]
        fit(formula, data.assign(w=w)[w > 0], weights="w", vcov="iid", lean=True, copy_data=False)


def fixest_loop(model, formula, data, unit):
    """The loop, timed inside R; nothing if R or fixest is not installed."""
    check = ["Rscript", "-e", "library(fixest)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        return {}

    @cache
    def one_replicate():
        with tempfile.TemporaryDirectory() as folder:
            script, file = Path(folder, "loop.R"), Path(folder, "data.csv")
            script.write_text(_R_LOOP)
            data[[c for c in data if c in formula.split() or c == unit]].round(5).to_csv(file)
            return float(subprocess.check_output(["Rscript", script, file, formula, model, unit]))

    return {"fixest": lambda count: one_replicate() * count}


_TWO_WAY = "y ~ a + b + c | unit + year"
JOBS = {  # the model, formula, units, what is resampled, and the target
    "Unit and year effects, 1,000 units": ("linear", _TWO_WAY, 1000, "unit", 100),
    "Unit and year effects, 100,000 units": ("linear", _TWO_WAY, 100_000, "unit", 100),
    "3,000 units crossed with 1,000 firms": (
        "linear",
        "y ~ a + b + c | unit + firm",
        3000,
        "unit",
        5,
    ),
    "Poisson, unit and year effects, 1,000 units": (
        "poisson",
        "count ~ a + b + c | unit + year",
        1000,
        "unit",
        5,
    ),
    "An instrument, 3,000 rows": ("linear", "y ~ a + b | x ~ c", 300, "row", 40),
}


def panels(wanted):
    """Ten rows a unit. B = 9,999, or 1,999 above 5,000 rows. Peers refit with weights."""
    for name, (model, formula, units, unit, target) in JOBS.items():
        if wanted(name):
            job, count = (model, formula, simulate(units), unit), 1999 if units > 500 else 9999
            peers = {"pyfixest": partial(pyfixest_loop, *job)} | fixest_loop(*job)
            yield Race(name, partial(ours, *job, count), peers, count, target)


def panel_memory():
    peak = float(subprocess.check_output([sys.executable, "-c", _MEMORY]))
    yield (
        "Peak memory: unit and year effects, 10⁷ rows, 10⁶ units",
        f"{peak:.2f}× the data",
        "under 3",
    )
