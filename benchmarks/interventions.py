"""Mediation, against loops that refit both models and then average."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special
from sklearn.linear_model import LogisticRegression

import bootjack as bj
from benchmarks import model_peers
from benchmarks.timing import Race

N, B, OTHERS = 900, 9999, "x1 + x2 + x3"


def simulate(model):
    causes = dict.fromkeys(["x1", "x2", "x3"], 0.3)
    return bj.Schedule(
        dict.fromkeys(causes, bj.dist.normal()),
        t=bj.dist.bernoulli(0.5),
        m=getattr(bj.mechanisms, model)(causes | {"t": 0.5}),
        y=bj.mechanisms.linear(causes | {"t": 0.5, "m": 0.5}),
    ).sample(N, rng=0)


def ours(model, data):
    fits = bj.together(
        m=getattr(bj, model)(f"m ~ t + {OTHERS}", data), y=bj.linear(f"y ~ t * m + {OTHERS}", data)
    )
    boot = fits.bootstrap(n_resamples=B, rng=1, workers=1)
    boot.mediation("y", treatment="t", mediator="m").summary()


def both(fit, mean, x, responses, w):
    """x has the mediator's five columns, and then m and t × m."""
    a = np.ravel(fit(x[:, :5], x[:, 5], w))
    b = model_peers.lstsq(x, responses, w)
    eta = x[:, :5] @ a - x[:, 1] * a[1]
    without, under = (w @ mean(eta + t * a[1]) / w.sum() for t in (0, 1))
    return b[1] + b[6] * without, (b[5] + b[6]) * (under - without)


def peers(model, data):
    x = np.column_stack([np.ones(N), data[["t", "x1", "x2", "x3", "m"]], data.t * data.m])
    fits, mean = {"numpy lstsq": model_peers.lstsq}, np.positive
    if model == "logit":
        learner = LogisticRegression(
            C=np.inf, solver="newton-cholesky", fit_intercept=False, warm_start=True
        )
        fits, mean = {}, special.expit
        fits["statsmodels"] = model_peers.discrete(sm.Logit, x[:, :5], x[:, 5])
        fits["scikit-learn"] = model_peers.warm(learner, x[:, :5], x[:, 5])
    loop = x, data.y.to_numpy(), model_peers.case_counts(N)
    return {k: partial(model_peers.loop, partial(both, f, mean), *loop) for k, f in fits.items()}


def mediation(wanted):
    """From the frame to the summary, with 900 rows, three covariates and B = 9,999."""
    for model in ("logit", "linear"):
        if wanted(name := f"A {model} mediator and a linear outcome"):
            data = simulate(model)
            yield Race(name, partial(ours, model, data), peers(model, data), B, target=20)
