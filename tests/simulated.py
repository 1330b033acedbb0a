"""Simulated regression data, and statsmodels' fits of it."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special

import bootjack as bj

MODELS = ["linear", "linear_probability", "logit", "probit", "multinomial", "poisson"]
FAMILIES = {
    "linear": sm.families.Gaussian(),
    "logit": sm.families.Binomial(),
    "probit": sm.families.Binomial(sm.families.links.Probit()),
    "poisson": sm.families.Poisson(),
}


def frame(model, n, p, seed=0, strength=0.5):
    """Columns x1 ... and y, from the model with p coefficients, the intercept among them."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p - 1))
    eta = 0.3 + x @ rng.normal(scale=strength / np.sqrt(p - 1), size=(p - 1, 2))
    if model == "linear":
        y = eta[:, 0] + rng.standard_t(5, size=n)
    elif model == "poisson":
        y = rng.poisson(np.exp(eta[:, 0]))
    elif model == "multinomial":
        y = (np.c_[eta, np.zeros(n)] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    else:
        y = (rng.random(n) < special.expit(eta[:, 0])).astype(int)
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(1, p)]).assign(y=y)


def fit(model, data, **options):
    formula = "y ~ " + " + ".join(name for name in data if name.startswith("x"))
    return getattr(bj, model)(formula, data, **options)


def oracle(model, data, weights=None):
    """statsmodels' coefficients, in bootjack's order. Multinomial weights must be whole."""
    x = sm.add_constant(data.filter(regex="^x").to_numpy())
    y, w = data["y"].to_numpy(), np.ones(len(data)) if weights is None else np.asarray(weights)
    if model.startswith("linear"):
        return sm.WLS(y, x, w).fit().params
    if model == "multinomial":
        rows = np.arange(len(y)).repeat(w.astype(int))
        last_first = (y[rows] + 1) % 3
        return sm.MNLogit(last_first, x[rows]).fit(disp=0, tol=1e-12).params.T.ravel()
    kept = w > 0
    glm = sm.GLM(y[kept], x[kept], FAMILIES[model], var_weights=w[kept])
    return glm.fit(tol=1e-12, tol_criterion="params").params


def logit_replicates(seed):
    """A run of several batches, for threads and other processes to repeat."""
    boot = fit("logit", frame("logit", 3000, 4)).bootstrap(n_resamples=3000, rng=seed)
    return boot.replicates.to_numpy()
