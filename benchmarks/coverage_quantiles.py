"""The coverage study's designs for quantile regression."""

from functools import partial

import numpy as np
from coverage_designs import Design, frame, model
from scipy import stats

import bootjack as bj


def normal(rng, n):
    x = rng.normal(size=n)
    return frame(x=x, y=x + rng.normal(size=n))


def fanning(rng, n):
    x = rng.lognormal(0, 0.7, n)
    return frame(x=x, y=x + (1 + x) * rng.exponential(size=n))


def counts(rng, n):
    x = rng.integers(2, size=n)
    return frame(x=x, y=rng.poisson(2.6 + 1.1 * x))


def quantile_regression():
    """Slopes of quantile regressions."""
    shift = stats.poisson.median(3.7) - stats.poisson.median(2.6)
    kinds = [  # a name, the data, the quantile, and the slope there
        ("normal errors", normal, 0.5, 1),
        ("skewed, fanning out", fanning, 0.9, 1 - np.log(0.1)),
        ("tied counts", counts, 0.5, shift),
    ]
    return [
        Design(
            f"q = {q}, {name}, n = {n}",
            truth,
            model(bj.quantile_regression, partial(draw, n=n), q=q),
        )
        for name, draw, q, truth in kinds
        for n in (100, 400)
    ]
