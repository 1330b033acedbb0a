"""A small confounded study, and its first step in statsmodels."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit

IPW = "t / p + (1 - t) / (1 - p)"


def study(n=300, seed=1):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    d["t"] = (rng.random(n) < expit(0.8 * d.x + 0.7 * d.z)).astype(int)
    d["y"] = 1 + d.t + 2 * d.x + rng.normal(size=n)
    d["b"], d["k"] = (d.y > 1.5).astype(int), rng.poisson(np.exp(0.3 * d.x + 0.5))
    return d.assign(g=rng.permutation(n) // 3, f=rng.integers(1, 4, n), a=rng.choice([*"uvw"], n))


def with_chance(d):
    return d.assign(p=smf.logit("t ~ x + z", d).fit(disp=0, tol=1e-12).predict(d))
