"""Bootstrap loops over other libraries' models, each used at its best.

Arrays are built once, fits start at the full-data estimate, rows that were not drawn are dropped
and the rest weighted where the library takes weights, and tolerances are the library's defaults.
"""

import contextlib
import shutil
import subprocess
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import sklearn
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression, PoissonRegressor


def case_counts(n, cluster=None, frequency=None):
    """A function that draws one replicate's count of each row."""
    if frequency is not None:
        return lambda rng: rng.multinomial(frequency.sum(), frequency / frequency.sum())
    units = n if cluster is None else cluster.max() + 1

    def counts(rng):
        drawn = np.bincount(rng.integers(units, size=units), minlength=units)
        return drawn if cluster is None else drawn[cluster]

    return counts


def loop(fit, x, y, draw, count):
    """`draw` gives weights, or a one-tuple that holds a new response."""
    rng, out, ones = np.random.default_rng(0), [], np.ones(len(y))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for _ in range(count):
            drawn = draw(rng)
            with contextlib.suppress(np.linalg.LinAlgError, ValueError):
                if isinstance(drawn, tuple):
                    out.append(fit(x, drawn[0], ones))
                else:
                    rows = np.flatnonzero(drawn)
                    part = x.take(rows, axis=0) if isinstance(x, np.ndarray) else x[rows]
                    out.append(fit(part, y.take(rows), drawn.take(rows).astype(float)))
    return out


def lstsq(x, y, w):
    root = np.sqrt(w)
    return np.linalg.lstsq(x * root[:, None], y * root)[0]


def warm(estimator, x, y):
    """A scikit-learn style estimator that starts each fit from the full data's."""
    start = estimator.fit(x, y).coef_.copy()

    def fit(x, y, w):
        estimator.coef_ = start.copy()
        return estimator.fit(x, y, sample_weight=w).coef_

    return fit


def discrete(model, x, y):
    """statsmodels' discrete models take no weights, so they get repeated rows."""
    start = np.ravel(model(y, x).fit(disp=0, method="lbfgs").params, order="F")

    def fit(x, y, w):
        rows = np.arange(len(y)).repeat(w.astype(int))
        fitting = model(y.take(rows), x.take(rows, axis=0), check_rank=False)
        return fitting.fit(start, disp=0, skip_hessian=True).params

    start = np.ravel(fit(x, y, np.ones(len(y))), order="F")
    return fit


def glm(family, x, y):
    start = sm.GLM(y, x, family).fit().params
    return lambda x, y, w: sm.GLM(y, x, family, var_weights=w).fit(start, wls_method="qr").params


def libraries(model, x, y, draw, *, whole=True):
    """Each library's loop, as a function of the number of replicates. x holds the intercept."""
    if model.startswith("linear"):
        fits = {"numpy lstsq": lstsq}
    else:
        fits = {}
        own = {"logit": sm.Logit, "probit": sm.Probit, "poisson": sm.Poisson}
        if whole:
            with contextlib.suppress(np.linalg.LinAlgError):
                fits["statsmodels"] = discrete(own.get(model, sm.MNLogit), x, y)
        shared = {"fit_intercept": False, "warm_start": True}
        if model == "probit":
            probit = sm.families.Binomial(sm.families.links.Probit())
            fits["statsmodels GLM"] = glm(probit, x, y)
        elif model == "poisson":
            learner = PoissonRegressor(alpha=0, solver="newton-cholesky", **shared)
            fits["scikit-learn"] = warm(learner, x, y)
        else:
            learner = LogisticRegression(C=np.inf, solver="newton-cholesky", **shared)
            fits["scikit-learn"] = warm(learner, x, y)
    if model in FAMILIES:
        learner = GeneralizedLinearRegressor(
            family=FAMILIES[model], alpha=0, fit_intercept=False, warm_start=True
        )
        with contextlib.suppress(np.linalg.LinAlgError):
            fits["glum"] = warm(learner, x, y)
    loops = {name: partial(loop, fit, x, y, draw) for name, fit in fits.items()}
    if (x != 0).mean() < 0.1:
        thin = sparse.csr_matrix(x)
        for name in {"scikit-learn", "glum"} & set(fits):
            loops[f"{name}, sparse"] = partial(loop, fits[name], thin, y, draw)
    return loops


FAMILIES = {"linear": "normal", "logit": "binomial", "poisson": "poisson"}


def by_hand(model, x, y, draw):
    """The Newton loop that a NumPy user would write, with no checks, to the same accuracy."""

    def derivatives(x, y, w, beta):
        if model == "multinomial":
            odds = np.exp(beta.reshape(-1, x.shape[1]) @ x.T)
            p, ks = odds / (1 + odds.sum(axis=0)), range(len(odds))
            blocks = [[(x.T * (w * p[k] * ((k == j) - p[j]))) @ x for j in ks] for k in ks]
            return ((w * ((y == np.array(ks)[:, None]) - p)) @ x).ravel(), np.block(blocks)
        eta = x @ beta
        if model == "probit":
            sign = 2 * y - 1
            score = sign * np.exp(-eta * eta / 2) / (2.5066282746310002 * special.ndtr(sign * eta))
            curvature = score * (score + eta)
        elif model == "logit":
            mu = 1 / (1 + np.exp(-eta))
            score, curvature = y - mu, mu * (1 - mu)
        else:
            curvature = np.exp(eta)
            score = y - curvature
        return (w * score) @ x, (x.T * (w * curvature)) @ x

    def fit(x, y, w):
        if model.startswith("linear"):
            weighted = x.T * w
            return np.linalg.solve(weighted @ x, weighted @ y)
        beta = start
        for _ in range(25):
            gradient, hessian = derivatives(x, y, w, beta)
            step = np.linalg.solve(hessian, gradient)
            beta = beta + step
            if gradient @ step < 1e-5:
                break
        return beta

    start = np.zeros(x.shape[1] * (int(y.max()) if model == "multinomial" else 1))
    if model == "poisson":
        start[0] = np.log(y.mean())
    start = fit(x, y, np.ones(len(y)))
    return partial(loop, fit, x, y, draw)


def batched(model, x, y, draw, batch=64):
    """The same for 64 replicates at once, by matrix products with the rows' cross-products."""
    n, p = x.shape
    upper = np.triu_indices(p)
    products, pair = x[:, upper[0]] * x[:, upper[1]], np.empty((p, p), int)
    pair[upper] = pair.T[upper] = np.arange(len(upper[0]))
    xy = x * y[:, None]

    def solve(curvature, gradient):
        return np.linalg.solve((curvature @ products)[:, pair], gradient[:, :, None])[:, :, 0]

    def fit(w, beta):
        if model != "logit":
            return solve(w, w @ xy)
        observed = w @ xy
        for _ in range(25):
            mu = 1 / (1 + np.exp(-beta @ x.T))
            expected = w * mu
            gradient = observed - expected @ x
            step = solve(expected * (1 - mu), gradient)
            beta = beta + step
            if (gradient * step).sum(axis=1).max() < 1e-5:
                break
        return beta

    start = fit(np.ones((1, n)), np.zeros((1, p)))

    def run(count):
        rng, batches, began = np.random.default_rng(0), -(-count // batch), time.perf_counter()
        for _ in range(batches):
            fit(np.array([draw(rng) for _ in range(batch)], float), start)
        return (time.perf_counter() - began) * count / (batches * batch)

    return run


_R_BOOT = """
library(boot); a <- commandArgs(TRUE)
d <- matrix(readBin(a[1], "double", file.size(a[1]) / 8), as.integer(a[3]))
y <- d[, 1]; x <- d[, -1]
family <- switch(a[2], logit = binomial(), probit = binomial("probit"), poisson = poisson(), NULL)
start <- if (!is.null(family)) glm.fit(x, y, family = family)$coefficients
refit <- function(d, f) {
  k <- f > 0
  if (is.null(family)) return(lm.wfit(x[k, ], y[k], f[k])$coefficients)
  glm.fit(x[k, ], y[k], f[k], start, family = family)$coefficients
}
count <- 2
repeat {
  time <- system.time(boot(y, refit, count, stype = "f"), FALSE)[["elapsed"]]
  if (time > 0.2) break
  count <- ceiling(count * min(10, 0.3 / time))
}
cat(time / (count + 1))
"""


def r_boot(model, x, y):
    """R's boot over glm.fit or lm.wfit, timed inside R; nothing if R is not installed."""
    if model == "multinomial" or not shutil.which("Rscript"):
        return {}

    @cache
    def one_replicate():
        with tempfile.TemporaryDirectory() as folder:
            script, data = Path(folder, "boot.R"), Path(folder, "data")
            script.write_text(_R_BOOT)
            np.column_stack([y, x]).T.tofile(data)
            return float(subprocess.check_output(["Rscript", script, data, model, str(len(y))]))

    return {"R boot": lambda count: one_replicate() * count}
