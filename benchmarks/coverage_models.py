"""Designs in which few units or few events carry a model's term. The last term is judged."""

import numpy as np
from coverage_designs import Design, frame, logistic, model
from coverage_hard import revenue
from scipy import special, stats

import bootjack as bj


def effect(fit, draw, scale="difference", formula="y ~ x", **options):
    def simulate(rng):
        fitted = fit(formula, draw(rng), **options)
        return lambda **run: fitted.bootstrap(**run).effect("x", scale=scale)

    return simulate


def prediction(fit, draw, at, **options):
    def simulate(rng):
        fitted = fit("y ~ x", draw(rng), **options)
        return lambda **run: fitted.bootstrap(**run).predict({"x": [at]})

    return simulate


def treated_clusters(treated, clusters=30, size=10):
    """Half the error's variance is the cluster's."""

    def draw(rng):
        g = np.repeat(np.arange(clusters), size)
        x = (g < treated).astype(int)
        return frame(g=g, x=x, y=x + rng.normal(size=clusters)[g] + rng.normal(size=g.size))

    return draw


def treated_counts(rng, treated=3, clusters=30, size=10):
    """The frailty has mean 1 and variance 1/4."""
    g = np.repeat(np.arange(clusters), size)
    x = (g < treated).astype(int)
    return frame(g=g, x=x, y=rng.poisson(2 * rng.gamma(4, 1 / 4, clusters)[g] * np.exp(0.4 * x)))


def treated_rows(rng, treated=3, n=100):
    x = (np.arange(n) < treated).astype(int)
    return frame(x=x, y=x + rng.normal(size=n), w=rng.lognormal(size=n))


def exposed(risk, unexposed_risk=0.05, n_exposed=20, n=200):
    def draw(rng):
        x = (np.arange(n) < n_exposed).astype(int)
        y = rng.binomial(1, np.where(x, risk, unexposed_risk))
        if not y.any():  # there would be no fit
            return draw(rng)
        return frame(x=x, y=y, z=rng.normal(size=n), w=rng.lognormal(size=n))

    return draw


def exposed_clusters(rng, treated=4, clusters=30, size=10):
    """Each cluster has its own risk, with mean 0.05, whether or not it is exposed."""
    g = np.repeat(np.arange(clusters), size)
    y = rng.binomial(1, rng.beta(0.5, 9.5, clusters)[g])
    return frame(g=g, x=(g < treated).astype(int), y=y) if y.any() else exposed_clusters(rng)


def confounded_counts(rng):
    """The exposed rows lie in three clusters, and have lower values of z. Exposure does nothing."""
    g = np.arange(400) // 4
    z = rng.normal(size=400) - (g < 3)
    y = rng.poisson(0.5 * rng.gamma(2, 1 / 2, 100)[g] * np.exp(0.6 * z))
    return frame(g=g, x=(g < 3).astype(int), z=z, y=y)


def in_trials(rng):
    return frame(x=(np.arange(200) < 6).astype(int), n=3, y=rng.binomial(3, 0.09, 200))


def small_arm(draw, n_treated, n):
    return lambda rng: frame(x=(np.arange(n) < n_treated).astype(int), y=draw(rng, n))


def tiny(rng, n):
    """A logit with slope 1. Data with one outcome throughout have no fit, and are drawn again."""
    while (data := logistic(rng, n)).y.nunique() < 2:
        pass
    return data


def few_units():
    """Models in which two or three units are treated."""
    two, three = treated_clusters(2), treated_clusters(3)
    return [
        Design("2 treated clusters of 30", 1, model(bj.linear, two, cluster="g")),
        Design("3 treated clusters of 30", 1, model(bj.linear, three, cluster="g")),
        Design("Wild: 3 treated clusters of 30", 1, model(bj.linear, three, cluster="g"), "wild"),
        Design("A dummy on 3 rows of 100", 1, model(bj.linear, treated_rows)),
        Design(
            "A dummy on 3 rows, lognormal weights", 1, model(bj.linear, treated_rows, weights="w")
        ),
        Design("Bayesian: a dummy on 3 rows of 100", 1, model(bj.linear, treated_rows), "bayesian"),
        Design(
            "Poisson effect, 3 treated clusters of 30",
            2 * np.expm1(0.4),
            effect(bj.poisson, treated_counts, cluster="g"),
        ),
        Design(
            "Poisson ratio, 3 treated clusters of 30",
            np.exp(0.4),
            effect(bj.poisson, treated_counts, "ratio", cluster="g"),
        ),
    ]


def few_events():
    """Models that are often separated. Unless said, 20 of 200 are exposed and the risk is 0.05."""
    null, raised = exposed(0.05), exposed(0.15)
    slope = stats.norm.expect(stats.logistic.pdf)
    return [
        Design("Logit effect", 0, effect(bj.logit, null)),
        Design("Logit effect, exposed risk 0.15", 0.1, effect(bj.logit, raised)),
        Design("Probit effect, with a covariate", 0, effect(bj.probit, null, formula="y ~ z + x")),
        Design("Logit effect, lognormal weights", 0, effect(bj.logit, null, weights="w")),
        Design("Risk ratio, exposed risk 0.15", 3, effect(bj.logit, raised, "ratio")),
        Design("Predicted risk of the exposed", 0.05, prediction(bj.logit, null, 1)),
        Design("Log odds ratio, both risks 0.13", 0, model(bj.logit, exposed(0.13, 0.13))),
        Design("Linear probability", 0, model(bj.linear_probability, null)),
        Design("Wild: linear probability", 0, model(bj.linear_probability, null), "wild"),
        Design(
            "Linear: revenue, 2% buy, 150 of 3,150",
            0,
            model(bj.linear, small_arm(revenue, 150, 3150)),
        ),
        Design(
            "Linear: counts of mean 0.06, 30 of 1,030",
            0,
            model(bj.linear, small_arm(lambda r, n: r.poisson(0.06, n), 30, 1030)),
        ),
        Design(
            "Poisson: variance 11 times the mean, 15 of 215",
            0,
            model(bj.poisson, small_arm(lambda r, n: r.negative_binomial(0.1, 1 / 11, n), 15, 215)),
        ),
        Design("Poisson effect", 0, effect(bj.poisson, null)),
        Design("Bayesian: logit effect", 0, effect(bj.logit, null), "bayesian"),
        Design("Parametric: logit effect", 0, effect(bj.logit, null), "parametric"),
        Design(
            "Logit effect, 4 exposed clusters of 30",
            0,
            effect(bj.logit, exposed_clusters, cluster="g"),
        ),
        Design(
            "Log odds ratio, 4 exposed clusters of 30",
            0,
            model(bj.logit, exposed_clusters, cluster="g"),
        ),
        *(
            Design(
                f"{name} effect with a confounder, 3 exposed clusters of 100",
                0,
                effect(fit, confounded_counts, formula="y ~ z + x", cluster="g"),
            )
            for name, fit in (("Poisson", bj.poisson), ("Negative binomial", bj.negative_binomial))
        ),
        Design(
            "Logit effect, 6 exposed rows of 3 trials", 0, effect(bj.logit, in_trials, trials="n")
        ),
        Design("Logit slope, n = 8", 1, model(bj.logit, lambda r: tiny(r, 8))),
        Design("Logit slope, n = 15", 1, model(bj.logit, lambda r: tiny(r, 15))),
        Design("Logit effect of a number, n = 25", slope, effect(bj.logit, lambda r: tiny(r, 25))),
        Design(
            "Logit prediction, n = 15",
            special.expit(1),
            prediction(bj.logit, lambda r: tiny(r, 15), 1),
        ),
    ]


GROUPS = {"few units": few_units, "few events": few_events}
