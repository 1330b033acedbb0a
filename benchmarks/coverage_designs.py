"""The simulated designs of the coverage study. In each, the last term is the one judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal, special, stats

import bootjack as bj


@dataclass(frozen=True)
class Design:
    name: str
    truth: float
    simulate: Callable  # from a generator to a function that takes the bootstrap's options
    scheme: object = "case"


def statistic(name, draw, **options):
    return lambda rng: partial(bj.bootstrap, draw(rng), name, **options)


def model(fit, draw, **options):
    return lambda rng: fit("y ~ x", draw(rng), **options).bootstrap


def frame(**columns):
    return pd.DataFrame(columns)


def correlated(rng, n, rho):
    x = rng.normal(size=n)
    return frame(x=x, y=rho * x + np.sqrt(1 - rho**2) * rng.normal(size=n))


def fanning(rng, n=30):
    x = rng.exponential(size=n)
    return frame(x=x, y=x + (0.5 + x) * rng.normal(size=n))


def skewed_errors(rng, n=15):
    x = rng.normal(size=n)
    return frame(x=x, y=x + rng.exponential(size=n))


def frail_counts(rng, clusters=12, size=10):
    """Half the clusters are treated; the frailty has mean 1 and variance 1/4."""
    g = np.repeat(np.arange(clusters), size)
    rate = 2 * rng.gamma(4, 1 / 4, clusters)[g] * np.exp(0.4 * (g % 2))
    return frame(g=g, x=g % 2, y=rng.poisson(rate))


def two_by_two(rng, n=80):
    x = rng.integers(2, size=n)
    return frame(x=x, y=rng.binomial(1, special.expit(x - 1)))


def logistic(rng, n=50):
    x = rng.normal(size=n)
    return frame(x=x, y=rng.binomial(1, special.expit(x)))


def counts(rng, n=25):
    x = rng.normal(size=n)
    return frame(x=x, y=rng.poisson(np.exp(0.5 + 0.5 * x)))


def spending(rng, n=20):
    x = rng.gamma(2, size=n)
    return frame(x=x, y=x * rng.gamma(2, size=n))


def unequal_clusters(rng, clusters):
    """Lognormal sizes with median 8; x and the error each have a cluster's part."""
    g = np.repeat(np.arange(clusters), np.ceil(rng.lognormal(2, 1, clusters)).astype(int))
    x = rng.normal(size=clusters)[g] + rng.normal(size=g.size)
    return frame(g=g, x=x, y=x + rng.normal(size=clusters)[g] + rng.normal(size=g.size))


def small_strata(rng, strata=10, size=3):
    s = np.repeat(np.arange(strata), size)
    return frame(s=s, y=s + (1 + s / 5) * rng.normal(size=s.size))


def rare_arms(rng, n=100):
    arm = np.repeat(["a", "b"], n)
    return frame(arm=arm, y=rng.binomial(1, np.where(arm == "a", 0.01, 0.04)))


def scored(rng):
    y = np.repeat([1, 0], [15, 25])
    return frame(y=y, x=1.2 * y + rng.normal(size=40))


def autoregression(rng, n, phi):
    return signal.lfilter([1], [1, -phi], rng.normal(size=n + 200))[200:]


def serial_regression(rng, n=200):
    x = autoregression(rng, n, 0.5)
    return frame(x=x, y=x + autoregression(rng, n, 0.5))


def core():
    """Eight small samples on which the textbook intervals are known to fall short."""
    correlation = bj.stats.correlation("x", "y")
    return [
        Design("Mean, normal, n = 10", 0, statistic("mean", lambda r: r.normal(size=10))),
        Design("Mean, exponential, n = 20", 1, statistic("mean", lambda r: r.exponential(size=20))),
        Design(
            "Mean, lognormal, n = 30",
            np.exp(0.5),
            statistic("mean", lambda r: r.lognormal(size=30)),
        ),
        Design("SD, normal, n = 20", 1, statistic("sd", lambda r: r.normal(size=20))),
        Design(
            "Correlation 0.6, n = 15", 0.6, statistic(correlation, lambda r: correlated(r, 15, 0.6))
        ),
        Design("Slope, exponential x, error SD 0.5 + x, n = 30", 1, model(bj.linear, fanning)),
        Design(
            "Poisson rate ratio, 12 clusters, gamma frailty",
            0.4,
            model(bj.poisson, frail_counts, cluster="g"),
        ),
        Design("Log odds ratio, n = 80", 1, model(bj.logit, two_by_two)),
    ]


def further():
    """Other statistics and samples, under case resampling."""
    p90, p99 = bj.stats.quantile(q=0.9), bj.stats.quantile(q=0.99)
    z90, z99 = stats.norm.ppf([0.9, 0.99])
    return [
        Design("Mean, normal, n = 4", 0, statistic("mean", lambda r: r.normal(size=4))),
        Design(
            "Mean, lognormal, n = 2,000",
            np.exp(0.5),
            statistic("mean", lambda r: r.lognormal(size=2000)),
        ),
        Design(
            "Variance, exponential, n = 50", 1, statistic("var", lambda r: r.exponential(size=50))
        ),
        Design("Median, lognormal, n = 15", 1, statistic("median", lambda r: r.lognormal(size=15))),
        Design("Median, normal, n = 100", 0, statistic("median", lambda r: r.normal(size=100))),
        Design(
            "Median, Poisson(4), n = 40 (heavy ties)",
            4,
            statistic("median", lambda r: r.poisson(4, 40)),
        ),
        Design(
            "90th percentile, lognormal, n = 50",
            np.exp(z90),
            statistic(p90, lambda r: r.lognormal(size=50)),
        ),
        Design(
            "99th percentile, lognormal, n = 200",
            np.exp(z99),
            statistic(p99, lambda r: r.lognormal(size=200)),
        ),
        Design("Ratio of means, gamma, n = 20", 2, statistic(bj.stats.ratio("y", "x"), spending)),
        Design(
            "AUC 0.80, 15 cases and 25 controls",
            stats.norm.cdf(1.2 / np.sqrt(2)),
            statistic(bj.stats.auc("y", "x"), scored),
        ),
        Design(
            "Proportion 0.03, n = 60",
            0.03,
            statistic("proportion", lambda r: r.binomial(1, 0.03, 60)),
        ),
        Design(
            "Difference of proportions 0.04 − 0.01, 100 an arm",
            0.03,
            statistic(bj.stats.proportion("y"), rare_arms, compare="arm"),
        ),
        Design(
            "Mean, 10 strata of 3", 4.5, statistic(bj.stats.mean("y"), small_strata, strata="s")
        ),
        Design(
            "Slope, 15 unequal clusters",
            1,
            model(bj.linear, lambda r: unequal_clusters(r, 15), cluster="g"),
        ),
        Design(
            "Slope, 6 unequal clusters",
            1,
            model(bj.linear, lambda r: unequal_clusters(r, 6), cluster="g"),
        ),
    ]


def schemes():
    """The schemes other than case resampling."""
    return [
        Design(
            "Block: mean, AR(1) 0.5, n = 200",
            0,
            statistic("mean", lambda r: autoregression(r, 200, 0.5)),
            "block",
        ),
        Design(
            "Block: mean, AR(1) 0.9, n = 100",
            0,
            statistic("mean", lambda r: autoregression(r, 100, 0.9)),
            "block",
        ),
        Design(
            "Block: slope, x and errors AR(1) 0.5, n = 200",
            1,
            model(bj.linear, serial_regression),
            "block",
        ),
        Design(
            "Residual: slope, exponential errors, n = 15",
            1,
            model(bj.linear, skewed_errors),
            "residual",
        ),
        Design("Wild: slope, error SD 0.5 + x, n = 30", 1, model(bj.linear, fanning), "wild"),
        Design(
            "Wild: slope, 15 unequal clusters",
            1,
            model(bj.linear, lambda r: unequal_clusters(r, 15), cluster="g"),
            "wild",
        ),
        Design("Parametric: Poisson slope, n = 25", 0.5, model(bj.poisson, counts), "parametric"),
        Design("Parametric: logit slope, n = 50", 1, model(bj.logit, logistic), "parametric"),
        Design(
            "Subsample: mean, exponential, n = 100",
            1,
            statistic("mean", lambda r: r.exponential(size=100)),
            "subsample",
        ),
        Design(
            "Subsample: maximum, uniform, n = 200",
            1,
            statistic(bj.stats.quantile(q=1), lambda r: r.random(200)),
            bj.schemes.Subsample(rate=1),
        ),
        Design(
            "Bayesian: mean, exponential, n = 20",
            1,
            statistic("mean", lambda r: r.exponential(size=20)),
            "bayesian",
        ),
    ]


GROUPS = {"core": core, "further": further, "schemes": schemes}
