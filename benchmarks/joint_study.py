"""Simulate two-way clusters, joint tests and wild tests, and write to docs/accuracy.md.

python -m benchmarks.joint_study
"""

import argparse
import re
import warnings
from functools import partial

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks import publish

B = 499


def covered(result):
    table = result.summary().iloc[-1]
    return table["conf_low"] <= 0 <= table["conf_high"]


def two_way(firms, years, by_firm, by_year, rng):
    firm, year = np.divmod(np.arange(firms * years), years)
    shocks = (
        by_firm * rng.normal(size=(firms, 2))[firm] + by_year * rng.normal(size=(years, 2))[year]
    )
    data = pd.DataFrame(shocks + rng.normal(size=shocks.shape), columns=["x", "y"])
    data, ways = data.assign(firm=firm, year=year), ["firm", "year"]
    fit, run = bj.linear("y ~ x", data, cluster=ways), {"n_resamples": B, "rng": rng}
    mean = bj.bootstrap(data, bj.stats.mean("y"), cluster=ways, workers=1, **run)
    slope = fit.bootstrap(workers=1, **run)
    return covered(mean), covered(slope), fit.wild_test("x", **run).p_value > 0.05


def rejected(fit, terms, rng):
    run = {"n_resamples": B, "rng": rng}
    tests = fit.bootstrap(workers=1, **run).test(terms), fit.wild_test(terms, **run)
    return [test.p_value <= 0.05 for test in tests]


def leads(units, treated, rng):
    """Four leads of an event study, with errors that are a random walk."""
    unit, period = np.divmod(np.arange(units * 5), 5)
    data = {f"lead{k}": (period == k) * (unit < treated) * 1.0 for k in range(4)}
    data |= {"unit": unit, "period": period, "y": rng.normal(size=(units, 5)).cumsum(1).ravel()}
    formula = "y ~ lead0 + lead1 + lead2 + lead3 | unit + period"
    return rejected(bj.linear(formula, data, cluster="unit"), "lead*", rng)


def slopes(model, clusters, size, rng):
    """Three slopes. A number's variance grows with the first."""
    cluster = np.arange(clusters).repeat(size)
    own = rng.normal(size=(len(cluster), 4)) + rng.normal(size=(clusters, 4))[cluster]
    x, error = own[:, :3], own[:, 3]
    y = {
        bj.linear: error * np.abs(x[:, 0]),
        bj.logit: error > 0.5,
        bj.poisson: rng.poisson(np.exp(error / 2)),
    }
    data = pd.DataFrame(x, columns=["x1", "x2", "x3"]).assign(y=y[model], cluster=cluster)
    fit = model("y ~ x1 + x2 + x3", data, cluster="cluster" if size > 1 else None)
    return rejected(fit, "x*", rng)


def weak(rng):
    """A first-stage F of about 3, in 20 clusters."""
    cluster = np.arange(20).repeat(10)
    z, error, other = (rng.normal(size=(200, 3)) + rng.normal(size=(20, 3))[cluster]).T
    data = {"y": error, "x": 0.2 * z + 0.9 * error + 0.4 * other, "z": z, "cluster": cluster}
    return rejected(bj.linear("y ~ 1 | x ~ z", data, cluster="cluster"), "x", rng)


TABLES = {
    ("Two-way clusters", "How often a 95% interval covers", "Mean", "Slope", "Slope, wild test"): {
        "25 firms × 25 years, independent": partial(two_way, 25, 25, 0, 0),
        "25 × 25, shocks to both": partial(two_way, 25, 25, 1, 1),
        "50 × 10, independent": partial(two_way, 50, 10, 0, 0),
        "50 × 10, shocks to firms": partial(two_way, 50, 10, 1, 0),
        "50 × 10, shocks to both": partial(two_way, 50, 10, 1, 1),
    },
    ("Joint tests", "How often a test at 5% rejects a true null", "`test`", "`wild_test`"): {
        "Four leads, 10 of 20 units treated": partial(leads, 20, 10),
        "Four leads, 25 of 50": partial(leads, 50, 25),
        "Four leads, 6 of 50": partial(leads, 50, 6),
        "Three slopes, 100 rows of unequal variance": partial(slopes, bj.linear, 100, 1),
        "Three slopes, 20 clusters": partial(slopes, bj.linear, 20, 10),
        "Three slopes of a logit, 12 clusters": partial(slopes, bj.logit, 12, 30),
        "Three slopes of a Poisson model, 12 clusters": partial(slopes, bj.poisson, 12, 30),
        "One weak instrument, 20 clusters": weak,
    },
}


def shares(design, runs):
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        return np.mean([design(np.random.default_rng(seed)) for seed in range(runs)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    options = publish.study_options(parser)
    for (title, what, *columns), designs in TABLES.items():
        chosen = {name: each for name, each in designs.items() if re.search(options.only, name)}
        work = partial(shares, runs=options.runs)
        found = publish.in_parallel(work, chosen.values(), options.jobs)
        rows = [[name, *(f"{x:.3f}" for x in own)] for name, own in zip(chosen, found, strict=True)]
        caption = (
            f"{what}, in {options.runs:,} data sets with {B} replicates each. From "
            "`python -m benchmarks.joint_study`."
        )
        table = publish.Table(publish.DOCS / "accuracy.md", title, caption, ("Design", *columns))
        table.report(rows, whole=not options.only, write=options.write)


if __name__ == "__main__":
    main()
