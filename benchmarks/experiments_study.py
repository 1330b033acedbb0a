"""Simulate A/A experiments, and write how often their tests reject to docs/accuracy.md.

python -m benchmarks.experiments_study
"""

import argparse

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks import publish

USERS, ARMS, B = 2000, ("control", "blue", "red"), 999
METRICS = {
    "revenue": bj.stats.mean("revenue"),
    "revenue, adjusted": bj.stats.mean("revenue", adjust="before"),
    "revenue, winsorized": bj.stats.winsorized_mean("revenue", trim=0.01),
    "conversion": bj.stats.proportion("revenue > 0"),
    "clicks a view": bj.stats.ratio("clicks", "views"),
}


def events(rng):
    """About three rows a user. One in ten has revenue, which is lognormal with a log SD of 1.3."""
    taste, user = rng.normal(size=USERS), np.arange(USERS).repeat(1 + rng.poisson(2, USERS))
    n, before = len(user), np.exp(0.7 * taste + rng.normal(0, 0.5, USERS))
    buys = rng.random(n) < 1 / (1 + np.exp(2.5 - taste[user]))
    views = 1 + rng.poisson(3, n)
    columns = {
        "user": user,
        "arm": pd.Categorical.from_codes(rng.integers(len(ARMS), size=USERS)[user], ARMS),
        "os": rng.integers(2, size=USERS)[user],
        "before": np.where(rng.random(USERS) < 0.2, np.nan, before)[user],
        "revenue": buys * rng.lognormal(0.5 * taste[user], 1.2),
        "views": views,
        "clicks": rng.binomial(views, rng.beta(2, 8, USERS)[user]),
    }
    return pd.DataFrame(columns)


def rejections(seed):
    """By row of the table and then term, whether each test rejects at 5%."""
    data, found = events(np.random.default_rng(seed)), {}
    options = {"compare": "arm", "contrast": "lift", "cluster": "user", "workers": 1}
    for by in (None, "os"):
        boot = bj.bootstrap(data, METRICS, by=by, n_resamples=B, rng=seed, **options)
        table = boot.summary(adjust="stepdown").query("contrast == 'lift'")
        for name, own in table.groupby("statistic", sort=False):
            found[f"Lift in {name}", by] = own["p_value"].to_numpy() < 0.05
        found["Any lift, unadjusted", by] = [table["p_value"].min() < 0.05]
        found["Any lift, by the step-down", by] = [table["p_adjusted"].min() < 0.05]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    options = publish.study_options(parser)
    runs = publish.in_parallel(rejections, range(options.runs), options.jobs)

    def rates(*key):
        shares = np.mean([run[key] for run in runs], axis=0)
        return " to ".join(dict.fromkeys(f"{share:.1%}" for share in (min(shares), max(shares))))

    names = dict.fromkeys(name for name, _ in runs[0])
    rows = [[name, rates(name, None), rates(name, "os")] for name in names]
    caption = (
        f"How often a test at 5% rejects in {options.runs:,} experiments with no effect: "
        f"{USERS:,} users in three arms, clustered rows, and revenue that is mostly 0 and "
        f"heavy-tailed; {B} replicates. From `python -m benchmarks.experiments_study`."
    )
    columns = ("Test", "All users", "In two segments")
    table = publish.Table(publish.DOCS / "accuracy.md", "A/A experiments", caption, columns)
    table.report(rows, whole=True, write=options.write)


if __name__ == "__main__":
    main()
