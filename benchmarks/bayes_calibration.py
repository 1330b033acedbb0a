"""How often a default posterior covers the truth, and how often a verdict blames the model.

Every data set is simulated. A posterior has a flat prior, and its 95% interval should cover.
A verdict of "moderate" or "strong" blames the model: it should seldom do so for a correct one,
and often for a wrong one.
"""

import argparse
import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import bootjack as bj

SLOPE = 0.4

RESPONSES = {
    "linear": lambda rng, eta: eta + rng.normal(size=eta.shape),
    "logit": lambda rng, eta: (rng.random(eta.shape) < expit(eta)).astype(int),
    "probit": lambda rng, eta: (rng.random(eta.shape) < ndtr(eta)).astype(int),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
}


def regression(family, n, rng, options, *, others=0, intercept=0.3, respond=None):
    """A family's fit to a slope of x, beside some other columns that have no effect."""
    data = (
        pd.DataFrame(rng.normal(size=(n, others + 1))).add_prefix("z").rename(columns={"z0": "x"})
    )
    formula = "y ~ " + " + ".join(data.columns)
    data["y"] = (respond or RESPONSES[family])(rng, intercept + SLOPE * data["x"].to_numpy())
    return getattr(bj, family)(formula, data).bootstrap(rng=rng, **options), "x", SLOPE


def multinomial(n, rng, options):
    x = rng.normal(size=n)
    y = np.argmax(np.outer(x, [SLOPE, -SLOPE, 0]) + rng.gumbel(size=(n, 3)), axis=1)
    return bj.multinomial("y ~ x", {"x": x, "y": y}).bootstrap(rng=rng, **options), "0:x", SLOPE


def statistic(name, draw, truth, n, rng, options):
    return bj.bootstrap(draw(rng, n), name, rng=rng, **options), None, truth


def correlation(n, rng, options):
    x, noise = rng.normal(size=(2, n))
    data = pd.DataFrame({"x": x, "y": 0.6 * x + 0.8 * noise})
    return bj.bootstrap(data, bj.stats.correlation("x", "y"), rng=rng, **options), None, 0.6


def normal(rng, n):
    return rng.normal(size=n)


def events(chance):
    return lambda rng, n: (rng.random(n) < chance).astype(int)


def over_dispersed(rng, eta):
    return rng.poisson(np.exp(eta) * rng.gamma(1, size=eta.shape))


def unequal_variances(rng, eta):
    return eta + (eta - eta.mean()) * rng.normal(size=eta.shape)


def clustered_rows(rng, clusters=20, size=50):
    g = np.arange(clusters).repeat(size)
    x, shared = rng.normal(size=(2, clusters))[:, g]
    noise = 0.5 * shared + rng.normal(size=len(g))
    return pd.DataFrame({"g": g, "x": x, "noise": noise, "y": SLOPE * x + noise})


def clustered_mean(rng, options):
    mean = bj.stats.mean("noise")
    return bj.bootstrap(clustered_rows(rng), mean, cluster="g", rng=rng, **options), None, 0.0


def clustered_slope(rng, options):
    fit = bj.linear("y ~ x", clustered_rows(rng), cluster="g")
    return fit.bootstrap(rng=rng, **options), "x", SLOPE


def weighted_mean(rng, options):
    y, weights = rng.normal(size=200), rng.lognormal(size=200)
    return bj.bootstrap(y, "mean", weights=weights, rng=rng, **options), None, 0.0


def dependent_mean(rng, options):
    y = np.convolve(rng.normal(size=504), np.ones(5), "valid")
    return bj.bootstrap(y, "mean", scheme="block", rng=rng, **options), None, 0.0


CORRECT = {
    **{
        f"{family}, n = {n}": partial(regression, family, n)
        for family in RESPONSES
        for n in (30, 100, 1000)
    },
    **{
        f"{family}, 10 terms, n = 100": partial(regression, family, 100, others=8)
        for family in ("linear", "logit", "poisson")
    },
    "logit, rare events, n = 500": partial(regression, "logit", 500, intercept=-3.3),
    "poisson, rare events, n = 200": partial(regression, "poisson", 200, intercept=-2),
    "multinomial, n = 100": partial(multinomial, 100),
    **{f"mean, n = {n}": partial(statistic, "mean", normal, 0.0, n) for n in (10, 50)},
    **{f"variance, n = {n}": partial(statistic, "var", normal, 1.0, n) for n in (30, 200)},
    **{f"correlation, n = {n}": partial(correlation, n) for n in (30, 200)},
    "proportion 0.15, n = 20": partial(statistic, "mean", events(0.15), 0.15, 20),
    "proportion 0.02, n = 300": partial(statistic, "mean", events(0.02), 0.02, 300),
}
WRONG = {
    "mean, 20 clusters of 50": clustered_mean,
    "slope, 20 clusters of 50": clustered_slope,
    "mean, lognormal weights, n = 200": weighted_mean,
    "mean, moving average, n = 500": dependent_mean,
    **{
        f"poisson, over-dispersed, n = {n}": partial(
            regression, "poisson", n, respond=over_dispersed
        )
        for n in (100, 1000)
    },
    "linear, unequal variances, n = 200": partial(
        regression, "linear", 200, respond=unequal_variances
    ),
    "variance, Laplace data, n = 200": partial(
        statistic, "var", lambda rng, n: rng.laplace(size=n), 2.0, 200
    ),
}
GROUPS = {
    "Correct models": ("The model holds, so the verdict should seldom blame it.", CORRECT),
    "Wrong models": ("The model's variance is wrong, so the verdict should blame it.", WRONG),
}
COLUMNS = ("Design", "Blamed", "Covers", "The model's covers", "Has a posterior")


def blames(boot, term):
    """Whether the verdict finds against the model; NaN where there is no implied prior."""
    try:
        return bj.implied_prior(boot, term).verdict in ("moderate", "strong")
    except bj.BootjackError:
        return np.nan


def covers(boot, term, truth, log_likelihood=None):
    """Whether a flat prior's 95% interval holds the truth; NaN where there is no posterior."""
    try:
        found = bj.posterior(boot, term, prior=bj.priors.flat(), log_likelihood=log_likelihood)
    except bj.BootjackError:
        return np.nan
    row = found.summary().iloc[0]
    return row["conf_low"] <= truth <= row["conf_high"]


def study(design, runs, resamples, seed=0):
    """The shares of data sets that are blamed, covered, and given a posterior at all."""
    rng, options, rows = np.random.default_rng(seed), {"n_resamples": resamples, "workers": 1}, []
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        for _ in range(runs):
            boot, term, truth = design(rng, options)
            both = [covers(boot, term, truth, whose) for whose in (None, "model")]
            rows.append([blames(boot, term), *both])
    table = pd.DataFrame(rows, columns=["blamed", "covers", "model's covers"], dtype=float)
    return {**table.mean(), "has a posterior": table["covers"].notna().mean()}


def row(group, options, name):
    shares = study(GROUPS[group][1][name], options.runs, options.resamples)
    return [name, *(f"{share:.3f}" for share in shares.values())]


def main():
    import publish  # beside this script; the tests import only the designs

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=300, help="data sets for each design")
    parser.add_argument("--resamples", type=int, default=1999)
    options = publish.study_options(parser)
    for group, (caption, designs) in GROUPS.items():
        names = [name for name in designs if re.search(options.only, name)]
        rows = publish.in_parallel(partial(row, group, options), names, options.jobs)
        stated = f"{caption} {publish.size(options.runs, options.resamples)}"
        table = publish.Table(publish.DOCS / "bayes-accuracy.md", group, stated, COLUMNS)
        table.report(rows, whole=not options.only, write=options.write)


if __name__ == "__main__":
    main()
