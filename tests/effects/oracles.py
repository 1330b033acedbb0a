"""Effects by brute force: refit in statsmodels, change the data, predict and average."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from formulaic import model_matrix
from scipy import special

FAMILIES = {
    "linear": sm.families.Gaussian(),
    "logit": sm.families.Binomial(),
    "probit": sm.families.Binomial(sm.families.links.Probit()),
    "poisson": sm.families.Poisson(),
}
RESPONSES = {"linear": "size", "logit": "ill", "probit": "ill", "poisson": "visits"}
RIGHT = "np.log(x) * d + g + z + I(z**2)"


def people(n=150, seed=0):
    """Simulated data with a response of every kind."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.lognormal(size=n), "z": rng.normal(size=n)})
    data["d"], data["g"] = rng.integers(2, size=n), rng.choice(list("abc"), n)
    eta = 0.4 * np.log(data.x) + 0.5 * data.d - 0.3 * data.z + 0.3 * (data.g == "b") - 0.3
    return data.assign(
        size=5 + eta + rng.normal(size=n),
        ill=(eta + rng.logistic(size=n) > 0).astype(int),
        visits=rng.poisson(np.exp(eta)),
        party=np.array(list("lmr"))[np.digitize(eta + rng.logistic(size=n), [-0.6, 0.6])],
        site=rng.integers(max(n // 5, 1), size=n),
        w=rng.uniform(0.5, 3, n),
        f=rng.integers(1, 4, n),
    )


def predictor(kind, data, weights, right=RIGHT):
    """A function from data to expected responses, fitted with these weights."""
    x = model_matrix(right, data)

    def design(new):
        return x.model_spec.get_model_matrix(new).to_numpy(float)

    if kind == "multinomial":
        rows = np.repeat(np.arange(len(data)), np.rint(weights).astype(int))
        fit = sm.MNLogit(data.party.to_numpy()[rows], design(data)[rows]).fit(disp=0, tol=1e-12)
        return lambda new: special.softmax(np.pad(design(new) @ fit.params, ((0, 0), (1, 0))), 1)
    kept = np.asarray(weights) > 0
    y, w = data[RESPONSES[kind]].to_numpy(float)[kept], np.asarray(weights, float)[kept]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = sm.GLM(y, design(data)[kept], FAMILIES[kind], var_weights=w)
        fit = model.fit(tol=1e-13, maxiter=200)
    return lambda new: fit.predict(design(new))


def effects(kind, data, weights, scale="difference"):
    """The effects of x, d, g and z, category by category."""
    predict = predictor(kind, data, weights)

    def mean(**new):
        return np.average(predict(data.assign(**new)), axis=0, weights=weights)

    def number(name):
        if scale == "ratio":
            return mean(**{name: data[name] + 1}) / mean()
        h = 1e-6
        return (mean(**{name: data[name] + h}) - mean(**{name: data[name] - h})) / (2 * h)

    compare = np.divide if scale == "ratio" else np.subtract
    levels = [compare(mean(g=level), mean(g="a")) for level in "bc"]
    found = [number("x"), compare(mean(d=1), mean(d=0)), *levels, number("z")]
    return np.array(found).T.ravel()
