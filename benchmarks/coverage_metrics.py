"""Designs of the coverage study for the metrics of predictions, and for ranks."""

from functools import cache, partial

import numpy as np
from coverage_designs import Design, frame, statistic
from scipy import special

import bootjack as bj

POPULATION = 10**6  # rows, whose metric stands for the truth


def scores(rng, n, *, slope=2.0, shift=-1.0):
    x = slope * rng.normal(size=n) + shift
    p = special.expit(x)
    y, rival = rng.random(n) < p, x + 0.15 * rng.normal(size=n)
    return frame(y=y, p=p, a=x > 0, b=rival > 0)


def classes(rng, n):
    y = rng.choice(4, n, p=[0.6, 0.25, 0.1, 0.05])
    return frame(y=y, a=np.where(rng.random(n) < 0.85, y, rng.integers(4, size=n)))


def design(name, metric, draw, n):
    whole = bj.bootstrap(draw(np.random.default_rng(0), POPULATION), metric, n_resamples=2, rng=0)
    return Design(
        f"{name}, n = {n}", whole.estimate.iloc[-1], statistic(metric, partial(draw, n=n))
    )


def near_ties(rng):
    matrix = rng.normal(np.linspace(0, 0.1, 10), size=(100, 10))
    return lambda **options: bj.bootstrap(matrix, **options).ranks()


@cache
def metrics():
    """Metrics of predictions, on small test sets."""
    own, sharp, rare = bj.stats, partial(scores, slope=30), partial(scores, shift=-4)
    return [
        design("Precision, rare events", own.precision("y", "a"), rare, 200),
        design("Kappa, rare events", own.kappa("y", "a"), rare, 200),
        design("Macro F1, a class of 5%", own.f1("y", "a", average="macro"), classes, 100),
        design("Average precision, rare events", own.average_precision("y", "p"), rare, 200),
        design("Brier, sharp forecasts", own.brier("y", "p"), sharp, 100),
        design("Difference in F1 of near twins", own.f1("y", ["a", "b"]), scores, 200),
        Design("Rank of the best of ten near ties", 1, near_ties),
    ]
