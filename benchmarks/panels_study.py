"""Simulate panels and instruments, and write how often the default covers to docs/accuracy.md.

python -m benchmarks.panels_study
"""

import argparse
import re
import warnings
from functools import partial

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks import publish

B, YEARS, ROWS = 499, 8, 500


def panel(rng, units, treated):
    """Staggered adoption, and errors that follow one another within a unit."""
    errors = rng.normal(size=(units, YEARS))
    for year in range(1, YEARS):
        errors[:, year] = 0.6 * errors[:, year - 1] + 0.8 * errors[:, year]
    unit, year = np.divmod(np.arange(units * YEARS), YEARS)
    start = np.where(np.arange(units) < treated, rng.integers(2, YEARS - 1, units), YEARS)
    columns = {"unit": unit, "year": year, "x": 1.0 * (year >= start[unit]), "e": errors.ravel()}
    return pd.DataFrame(columns).assign(level=rng.normal(size=units)[unit] + year / 4)


def differences(units, treated, rng):
    data = panel(rng, units, treated).eval("y = x + level + e")
    return bj.linear("y ~ x | unit + year", data, cluster="unit")


def counts(units, treated, rng):
    data = panel(rng, units, treated)
    data["y"] = rng.poisson(np.exp(data.x + (data.level + data.e) / 3))
    return bj.poisson("y ~ x | unit + year", data, cluster="unit")


def instrumented(f, instruments, rng, clusters=None):
    """The first stage's F averages about `f`, and the two errors have a correlation of 0.6."""
    n = clusters or ROWS
    group = np.arange(ROWS) % n
    z = rng.normal(size=(n, instruments))[group]
    u, v = (rng.normal(size=(2, n))[:, group] + rng.normal(size=(2, ROWS))) / 2**0.5
    slope = ((f - 1) * (1 + ROWS / n) / 2 / ROWS) ** 0.5
    data = pd.DataFrame(z).add_prefix("z").assign(group=group, w=rng.normal(size=ROWS))
    data["x"] = slope * z.sum(axis=1) + data.w / 2 + v
    data["y"] = data.x + data.w + 0.6 * v + 0.8 * u
    formula = "y ~ w | x ~ " + " + ".join(data.columns[:instruments])
    return bj.linear(formula, data, cluster=clusters and "group")


DESIGNS = {
    **{
        f"Difference in differences, {k} of {n} clusters treated": partial(differences, n, k)
        for n, k in ((20, 10), (50, 25), (30, 3))
    },
    "The same for counts, 15 of 30": partial(counts, 30, 15),
    **{f"One instrument, F = {f}": partial(instrumented, f, 1) for f in (3, 10, 50)},
    **{f"Three instruments, F = {f}": partial(instrumented, f, 3) for f in (3, 10, 50)},
    "One instrument in 20 clusters, F = 10": partial(instrumented, 10, 1, clusters=20),
}


def outcome(name, seed):
    """Whether the interval covers the coefficient of 1, and whether it is unbounded."""
    with warnings.catch_warnings(action="ignore"):
        boot = DESIGNS[name](np.random.default_rng(seed)).bootstrap("case", B, rng=seed, workers=1)
    low, high = boot.summary().loc["x", ["conf_low", "conf_high"]]
    return low <= 1 <= high, high - low == np.inf


def row(runs, name):
    shares = np.mean([outcome(name, seed) for seed in range(runs)], axis=0)
    return [name, *(f"{share:.3f}" for share in shares)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    options = publish.study_options(parser)
    names = [name for name in DESIGNS if re.search(options.only, name)]
    rows = publish.in_parallel(partial(row, options.runs), names, options.jobs)
    caption = (
        f"The default 95% interval on {options.runs:,} data sets each, with {B} replicates. Panels "
        f"have {YEARS} years, with unit and year effects; instruments have {ROWS} rows. From "
        "`python -m benchmarks.panels_study`."
    )
    columns = ("Design", "Coverage", "Unbounded")
    table = publish.Table(publish.DOCS / "accuracy.md", "Panels and instruments", caption, columns)
    table.report(rows, whole=not options.only, write=options.write)


if __name__ == "__main__":
    main()
