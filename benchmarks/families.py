"""The models that are declared by a log density, beside loops over other libraries."""

import itertools
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special
from sklearn.linear_model import GammaRegressor, LogisticRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bootjack as bj
from benchmarks import model_peers as peers
from benchmarks.models import arrays, resamples, simulate
from benchmarks.timing import Race

SIZES = [(250, 5), (2000, 10), (10_000, 10), (100_000, 20)]
TRIALS = 10
_NEWTON = {"solver": "newton-cholesky", "fit_intercept": False, "warm_start": True}


def _repeated(make, x, y, **options):
    """A statsmodels fit that takes no weights, and so gets repeated rows."""
    start = make(y, x).fit(disp=0, method="lbfgs", skip_hessian=True).params

    def fit(x, y, w):
        rows = np.arange(len(y)).repeat(w.astype(int))
        model = make(y.take(rows), x.take(rows, axis=0))
        return model.fit(start, disp=0, skip_hessian=True, **options).params

    return fit


def _negative_binomial(eta, x, rng):
    y = rng.poisson(2 * np.exp(eta) * rng.gamma(2, 1 / 2, len(eta))).astype(float)
    make = partial(sm.NegativeBinomial, check_rank=False)
    fits = {f"statsmodels, {it}": _repeated(make, x, y, method=it) for it in ("newton", "bfgs")}
    return bj.negative_binomial, y, fits


def _gamma(eta, x, rng):
    """The peer fits the coefficients alone, and leaves out the shape."""
    y = np.exp(eta) * rng.gamma(3, 1 / 3, len(eta))
    return bj.gamma, y, {"scikit-learn": peers.warm(GammaRegressor(alpha=0, **_NEWTON), x, y)}


def _ordered(eta, x, rng):
    y = np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0, 1])
    fit = _repeated(lambda y, x: OrderedModel(y, x[:, 1:], distr="logit"), x, y, method="lbfgs")
    return bj.ordered, y, {"statsmodels": fit}


def _trials(eta, x, rng):
    y = rng.binomial(TRIALS, special.expit(eta)).astype(float)
    learner, outcomes = LogisticRegression(C=np.inf, **_NEWTON), np.array([1.0, 0.0])
    stacked = peers.warm(learner, np.vstack([x, x]), outcomes.repeat(len(y)))
    glm = peers.glm(sm.families.Binomial(), x, y / TRIALS)
    fits = {
        "statsmodels GLM": lambda x, y, w: glm(x, y / TRIALS, w * TRIALS),
        "scikit-learn": lambda x, y, w: stacked(
            np.vstack([x, x]), outcomes.repeat(len(y)), np.append(w * y, w * (TRIALS - y))
        ),
    }
    return partial(bj.logit, trials=np.full(len(y), TRIALS)), y, fits


FAMILIES = {
    "negative binomial": _negative_binomial,
    "gamma": _gamma,
    "ordered logit": _ordered,
    "logit with trials": _trials,
}


def _logit(y, odds):
    return special.log_expit((2 * y - 1) * odds)


def _job(fit, count, *_):
    fit().bootstrap(n_resamples=count, rng=1, workers=1).summary(method="percentile")


def families(wanted):
    """The families that are compiled from a log density, and a logit written as a user's."""
    for (name, make), (n, p) in itertools.product(FAMILIES.items(), SIZES):
        if wanted(title := f"{name}, {n:,} × {p}"):
            formula, data = simulate("linear", n, p)
            x, rng = arrays(formula, data)[0], np.random.default_rng(n)
            model, y, fits = make(0.2 + x[:, 1:].sum(axis=1) * 0.7 / np.sqrt(p - 1), x, rng)
            loops = {k: partial(peers.loop, f, x, y, peers.case_counts(n)) for k, f in fits.items()}
            ours = partial(_job, partial(model, formula, data.assign(y=y)), resamples(n))
            target = 60 if (n, p) == (2000, 10) else 20
            yield Race(title, ours, loops, resamples(n), target, name)
    for n, p in SIZES:
        if wanted(title := f"your own logit, {n:,} × {p}"):
            formula, data = simulate("logit", n, p)
            own = partial(bj.maximum_likelihood, _logit, data, {"odds": formula.split("~")[1]})
            built_in = {"bj.logit": partial(_job, partial(bj.logit, formula, data), resamples(n))}
            yield Race(title, partial(_job, own, resamples(n)), built_in, target=0.5)
