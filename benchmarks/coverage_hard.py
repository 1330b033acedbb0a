"""Designs in which resampling alone cannot see the uncertainty."""

from functools import partial

import numpy as np
from coverage_designs import Design, autoregression, frame, model, statistic
from scipy import stats

import bootjack as bj

S = bj.stats


def derived(name, draw, function, **options):
    def simulate(rng):
        run = partial(bj.bootstrap, draw(rng), name, **options)
        return lambda **given: run(**given).derive(value=function)

    return simulate


def far_quantile(q, n):
    draw = statistic(S.quantile(q=q), lambda r: r.lognormal(size=n))
    return Design(f"Quantile {q}, lognormal, n = {n:,}", np.exp(stats.norm.ppf(q)), draw)


def person_time(rng, rate, n=40):
    time = rng.uniform(0.5, 2, n)
    return frame(events=rng.poisson(rate * time), time=time, arm=np.arange(n) % 2)


def weak(rng, denominator, n=30):
    return frame(a=rng.normal(1, 0.3, n), b=rng.normal(denominator, 1, n))


def rare_weighted(rng, n=200):
    return frame(y=rng.binomial(1, 0.05, n), w=rng.lognormal(0, 1.5, n))


def two_scores(rng, n=12):
    y = np.tile([0, 1], n)
    return frame(y=y, a=3.3 * y + rng.normal(size=2 * n), b=2.8 * y + rng.normal(size=2 * n))


def predictions(rng, n=12):
    return frame(truth=rng.binomial(1, 0.9, n), predicted=np.ones(n))


def two_rates(rng, n=60):
    arm = np.repeat(["a", "b"], n)
    return frame(arm=arm, y=rng.binomial(1, np.where(arm == "a", 0.1, 0.025)))


def normal_errors(rng, n=20):
    x = rng.normal(size=n)
    return frame(x=x, y=x + rng.normal(size=n))


def revenue(rng, n):
    return (rng.random(n) < 0.02) * rng.lognormal(3, 1, n)


def ratings(rng, n):
    return 5.0 - (rng.random(n) < 0.05) * rng.integers(1, 4, n)


def flags(rng, n=200):
    return frame(x=rng.binomial(1, 0.08, n), y=rng.binomial(1, 0.08, n))


def clustered(rng, clusters, size, treated=()):
    """Half the variance is the cluster's. Clusters pair off into strata."""
    g = np.repeat(np.arange(clusters), size)
    y, w = rng.normal(size=clusters)[g] + rng.normal(size=g.size), rng.lognormal(0, 0.7, g.size)
    return frame(g=g, pair=g // 2, x=np.isin(g, treated), y=y, w=w)


def gap_of_means(data):
    x, y = data["x"].to_numpy(), data["y"].to_numpy()
    return y[x].mean() - y[~x].mean() if x.any() else np.nan


def autocorrelation(y):
    return np.corrcoef(y[1:], y[:-1])[0, 1]


def thin():
    """A group, a cell or a tail that holds too little to show its own uncertainty."""

    def equal(name, what, draw, *sizes):
        return Design(name, 0, statistic(what, lambda r: tuple(draw(r, n) for n in sizes)))

    survey = {"compare": "x", "cluster": "g", "strata": "pair", "weights": "w"}
    return [
        equal("Equal revenue, 2% buy, 3,000 and 50", "mean", revenue, 3000, 50),
        equal("Equal revenue, 2% buy, 3,000 and 150", "mean", revenue, 3000, 150),
        equal("Equal ratings, 95% at the top, 400 and 25", "mean", ratings, 400, 25),
        equal("Equal lognormal means, 60 and 5", "mean", lambda r, n: r.lognormal(size=n), 60, 5),
        equal(
            "Equal shares 0.03 by a function, 400 and 40",
            lambda a, b: b.mean() - a.mean(),
            lambda r, n: r.binomial(1, 0.03, n),
            400,
            40,
        ),
        Design("Correlation of two 8% flags, n = 200", 0, statistic(S.correlation(), flags)),
        Design("AUC of two 8% flags, n = 200", 0.5, statistic(S.auc(), flags)),
        Design(
            "3 treated clusters of 24, by a function",
            0,
            statistic(gap_of_means, lambda r: clustered(r, 24, 5, [0, 1, 2]), cluster="g"),
        ),
        Design(
            "A domain in 3 of 30 sampling units",
            0,
            statistic(S.mean("y"), lambda r: clustered(r, 30, 20, [0, 5, 9]), **survey),
        ),
        Design(
            "Quantile 0.9, 12 clusters of 50",
            stats.norm.ppf(0.9) * np.sqrt(2),
            statistic(S.quantile("y", q=0.9), lambda r: clustered(r, 12, 50), cluster="g"),
        ),
        Design(
            "Quantile 0.95 by a function, normal, n = 40",
            stats.norm.ppf(0.95),
            statistic(partial(np.quantile, q=0.95), lambda r: r.normal(size=40)),
        ),
        Design(
            "Block: autocorrelation 0.7, n = 200",
            0.7,
            statistic(autocorrelation, lambda r: autoregression(r, 200, 0.7)),
            "block",
        ),
    ]


def hard():
    """Samples that lie on an edge, or whose replicates miss the uncertainty."""
    rate, means = S.ratio("events", "time"), {"a": S.mean("a"), "b": S.mean("b")}
    aucs = {"a": S.auc("y", "a"), "b": S.auc("y", "b")}
    gap = np.subtract(*stats.norm.cdf(np.array([3.3, 2.8]) / np.sqrt(2)))
    return [
        *(far_quantile(*each) for each in [(0.99, 30), (0.99, 100), (0.95, 30), (0.99, 400)]),
        far_quantile(0.999, 5000),
        Design("Maximum, uniform, n = 50", 1, statistic(np.max, lambda r: r.random(50))),
        Design("Range, uniform, n = 50", 1, statistic(np.ptp, lambda r: r.random(50))),
        Design(
            "Distinct values of 100, n = 60",
            100,
            statistic(lambda y: len(set(y)), lambda r: r.integers(100, size=60)),
        ),
        Design(
            "Rate, 1.25 events expected", 0.025, statistic(rate, lambda r: person_time(r, 0.025))
        ),
        Design("Rate, 5 events expected", 0.1, statistic(rate, lambda r: person_time(r, 0.1))),
        Design(
            "Equal rates, 2 events expected an arm",
            0,
            statistic(rate, lambda r: person_time(r, 0.08), compare="arm"),
        ),
        Design("Sum of 50, 1.25 expected", 1.25, statistic("sum", lambda r: r.poisson(0.025, 50))),
        Design(
            "Share above 3 by a function, exponential, n = 30",
            np.exp(-3),
            statistic(lambda y: (y > 3).mean(), lambda r: r.exponential(size=30)),
        ),
        Design(
            "Precision 0.9, 12 predictions",
            0.9,
            statistic(S.ratio("truth", "predicted"), predictions),
        ),
        Design(
            "Difference of AUCs 0.99 and 0.98, 12 a class",
            gap,
            derived(aucs, two_scores, lambda c: c["a"] - c["b"]),
        ),
        Design(
            "Risk ratio 0.025 / 0.1, 60 an arm",
            0.25,
            derived({"p": S.mean("y")}, two_rates, lambda c: c["p[b]"] / c["p[a]"], compare="arm"),
        ),
        Design(
            "Root of a mean of 0.05, n = 40",
            np.sqrt(0.05),
            derived("mean", lambda r: r.normal(0.05, 1, 40), lambda c: np.sqrt(c["mean"])),
        ),
        *(
            Design(
                f"Ratio of means 1 / {b}, n = 30",
                1 / b,
                statistic(S.ratio(), partial(weak, denominator=b)),
            )
            for b in (0.05, 0.5)
        ),
        Design(
            "The same by derive, 1 / 0.05",
            20,
            derived(means, lambda r: weak(r, 0.05), lambda c: c["a"] / c["b"]),
        ),
        Design(
            "The same by a function, 1 / 0.05",
            20,
            statistic(lambda d: np.divide(*d.mean(axis=0)), lambda r: weak(r, 0.05).to_numpy()),
        ),
        Design(
            "Share 0.05, lognormal weights, n = 200",
            0.05,
            statistic(S.proportion("y"), rare_weighted, weights="w"),
        ),
        Design(
            "Bayesian: mean, normal, n = 5",
            0,
            statistic("mean", lambda r: r.normal(size=5)),
            "bayesian",
        ),
        Design("Bayesian: slope, n = 20", 1, model(bj.linear, normal_errors), "bayesian"),
        Design(
            "Blocks of 3: mean, AR(1) 0.8, n = 300",
            0,
            statistic("mean", lambda r: autoregression(r, 300, 0.8)),
            bj.schemes.Block(3),
        ),
        *thin(),
    ]
