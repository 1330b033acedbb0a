"""Estimates of several steps, beside the same steps in a loop on arrays that are built once."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from formulaic import model_matrix
from scipy import linalg, special
from sklearn import linear_model, metrics

import bootjack as bj
from benchmarks.timing import Race

NHEFS = Path(__file__).resolve().parents[2] / "shared" / "reference" / "data" / "nhefs.csv"


def _statsmodels(x, y, counts, start):
    rows = np.arange(len(y)).repeat(counts)
    return sm.Logit(y[rows], x[rows], check_rank=False).fit(start, disp=0, skip_hessian=True).params


def _scikit(x, y, counts, start):
    options = {"C": np.inf, "solver": "newton-cholesky", "fit_intercept": False, "warm_start": True}
    model, rows = linear_model.LogisticRegression(**options), counts > 0
    model.coef_ = start[None].copy()
    return model.fit(x[rows], y[rows], counts[rows]).coef_[0]


LOGITS = {"statsmodels": _statsmodels, "scikit-learn": _scikit}


def least_squares(x, y, counts):
    rows = counts > 0
    root = np.sqrt(counts[rows])
    x, y = x[rows] * root[:, None], y[rows] * root
    return linalg.lstsq(x, y, lapack_driver="gelsy", check_finite=False)[0]


def loops(x, treated, then):
    """By library, a loop that refits the logit from the fit's answer, and `then` does the rest."""
    start, n = _statsmodels(x, treated, np.ones(len(x), int), None), len(x)

    def loop(logit, count):
        rng = np.random.default_rng(0)
        for _ in range(count):
            counts = np.bincount(rng.integers(n, size=n), minlength=n)
            then(special.expit(x @ logit(x, treated, counts, start)), counts)

    return {name: partial(loop, logit) for name, logit in LOGITS.items()}


def simulate(n, p):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j}" for j in range(p)])
    score = data.sum(axis=1) / np.sqrt(p)
    terms, treated = " + ".join(data), (score + rng.logistic(size=n) > 0) * 1.0
    return data.assign(t=treated, y=treated + score + rng.normal(size=n)), terms


def doubly_robust(name, data, outcome, chance, size):
    t, y = data["t"].to_numpy(float), data["y"].to_numpy(float)
    matrix = model_matrix(outcome, data)
    x0, x1 = (np.array(matrix.model_spec.get_model_matrix(data.assign(t=k))) for k in (0, 1))
    x = np.array(matrix, float)

    def then(p, counts):
        beta = least_squares(x, y, counts)
        m0, m1 = x0 @ beta, x1 @ beta
        return counts @ (m1 - m0 + t * (y - m1) / p - (1 - t) * (y - m0) / (1 - p)) / len(y)

    def ours():
        fits = bj.linear(f"y ~ {outcome}", data), bj.logit(f"t ~ {chance}", data)
        bj.treatment_effect(*fits).bootstrap(n_resamples=size, rng=1, workers=1).summary()

    return Race(name, ours, loops(np.array(model_matrix(chance, data), float), t, then), size, 40)


def steps(wanted):
    """From the frame to the summary; B = 9,999, or 1,999 above 5,000 rows. Each loop starts its
    logit from the fit, on arrays that are built once."""
    if wanted(name := "Doubly robust effect, NHEFS") and NHEFS.exists():
        data = pd.read_csv(NHEFS).rename(columns={"qsmk": "t", "wt82_71": "y"})
        squares = (f"{x} + I({x}**2)" for x in ("age", "smokeintensity", "smokeyrs", "wt71"))
        terms = " + ".join(["sex + race + C(education) + C(exercise) + C(active)", *squares])
        yield doubly_robust(name, data, f"t + t:smokeintensity + {terms}", terms, 9999)
    if wanted(name := "Doubly robust effect, 100,000 × 20"):
        data, terms = simulate(100_000, 20)
        yield doubly_robust(name, data, f"t + {terms}", terms, 1999)

    data, terms = simulate(2000, 10)
    x, t, y = np.array(model_matrix(terms, data)), data["t"].to_numpy(), data["y"].to_numpy()
    running = {"rng": 1, "workers": 1}

    def generated():
        fitted = {"p": bj.logit(f"t ~ {terms}", data)}
        bj.linear(f"y ~ p + {terms} - x0", data, fitted=fitted).bootstrap(**running).summary()

    def second(p, counts):
        return least_squares(np.column_stack([x[:, :1], p, x[:, 2:]]), y, counts)

    def validated():
        bj.logit(f"t ~ {terms}", data).bootstrap(**running).validate(["auc", "brier"])

    def scores(p, counts):
        sets = counts, np.ones(len(p)), 1.0 * (counts == 0)
        return [(metrics.roc_auc_score(t, p, sample_weight=w), w @ (t - p) ** 2) for w in sets]

    if wanted(name := "Generated regressor, 2,000 × 10"):
        yield Race(name, generated, loops(x, t, second), 9999, 20)
    if wanted(name := "Validation by AUC and Brier score, 2,000 × 10"):
        yield Race(name, validated, loops(x, t, scores), 9999, 20)
