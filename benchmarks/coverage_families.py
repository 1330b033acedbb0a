"""Designs for the models that are declared by a log density."""

from functools import partial

import numpy as np
from coverage_designs import Design, frame
from scipy import special

import bootjack as bj


def sample(rng, n):
    x, z = rng.normal(size=n), rng.integers(2, size=n)
    eta, trials = 0.3 + 0.5 * x - 0.4 * z, rng.integers(1, 11, n)
    return frame(
        x=x,
        z=z,
        trials=trials,
        count=rng.poisson(2 * np.exp(eta) * rng.gamma(2, 1 / 2, n)),
        cost=np.exp(eta) * rng.gamma(2, 1 / 2, n),
        logistic=np.digitize(eta + rng.logistic(size=n), [-1, 0.2, 1.3]),
        normal=np.digitize(eta + rng.normal(size=n), [-0.7, 0.2, 1]),
        events=rng.binomial(trials, special.expit(eta)),
        deaths=rng.binomial(trials, special.ndtr(eta)),
        capped=np.minimum(eta + rng.normal(size=n), 0.7),
    )


def tobit(capped, mean, log_sd):
    z = (capped - mean) / np.exp(log_sd)
    return np.where(capped < 0.7, -z * z / 2 - log_sd, special.log_ndtr(-z))


FITS = {  # each with the true values of the terms that are judged
    "Negative binomial": (
        partial(bj.negative_binomial, "count ~ z + x"),
        {"x": 0.5, "log_alpha": -np.log(2)},
    ),
    "Gamma": (partial(bj.gamma, "cost ~ z + x"), {"x": 0.5, "log_shape": np.log(2)}),
    "Ordered logit": (partial(bj.ordered, "logistic ~ z + x"), {"x": 0.5}),
    "Ordered probit": (partial(bj.ordered, "normal ~ z + x", link="probit"), {"x": 0.5}),
    "Logit with trials": (partial(bj.logit, "events ~ z + x", trials="trials"), {"x": 0.5}),
    "Probit with trials": (partial(bj.probit, "deaths ~ z + x", trials="trials"), {"x": 0.5}),
    "Poisson of amounts": (partial(bj.poisson, "cost ~ z + x"), {"x": 0.5}),
    "Your own tobit": (
        partial(bj.maximum_likelihood, tobit, predictors={"mean": "z + x", "log_sd": "1"}),
        {"mean:x": 0.5},
    ),
}


def simulate(fit, n, term, rng):
    fitted = fit(sample(rng, n))
    return lambda **run: fitted.bootstrap(**run).select(term)


def families():
    """Models of a normal covariate and a binary one, on data that follow them."""
    return [
        Design(f"{name}, {term}, n = {n}", truth, partial(simulate, fit, n, term))
        for name, (fit, truths) in FITS.items()
        for term, truth in truths.items()
        for n in (100, 400)
    ]


GROUPS = {"families": families}
