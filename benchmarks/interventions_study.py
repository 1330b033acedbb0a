"""Check interventions and mediation on known schedules, and write docs/accuracy.md.

python -m benchmarks.interventions_study
"""

import argparse
import re
from functools import partial

import numpy as np
from scipy import special, stats

import bootjack as bj
from benchmarks import publish
from bootjack import dist, mechanisms

B = 499
TWICE = bj.Schedule(
    frailty=dist.bernoulli(0.5),
    first=dist.bernoulli(0.5),
    ill=mechanisms.logit({"first": -2, "frailty": 2}),
    second=mechanisms.logit({"ill": 2}, intercept=-1),
    y=mechanisms.linear({"first": 1, "second": 1, "ill": -2, "frailty": -2}),
)
TWICE_TRUTH = 2 + special.expit(2) - special.expit(-2)


def by_g_formula(data, rng):
    fits = bj.together(
        ill=bj.logit("ill ~ first", data), y=bj.linear("y ~ first * ill + second", data)
    )
    plans = {"never": {"first": 0, "second": 0}, "always": {"first": 1, "second": 1}}
    return fits.bootstrap(n_resamples=B, rng=rng, workers=1).intervene("y", plans)


def by_regression(formula, data, rng):
    boot = bj.linear(formula, data).bootstrap(n_resamples=B, rng=rng, workers=1)
    return boot.derive({"always - never": lambda c: c["first"] + c["second"]})


def mediated(mediator, outcome, a, b):
    """A schedule in which x confounds all three, its analysis, and the truth by quadrature."""
    world = bj.Schedule(
        x=dist.bernoulli(0.5),
        t=mechanisms.logit({"x": 1}, intercept=-0.5),
        m=getattr(mechanisms, mediator)({"t": a, "x": 0.5}),
        y=getattr(mechanisms, outcome)({"t": 0.5, "m": b, "x": 0.5}, intercept=-1),
    )
    link = special.expit if outcome == "logit" else np.positive

    def mean(t, held):
        def given(x):
            eta = a * held + 0.5 * x
            law = stats.bernoulli(special.expit(eta)) if mediator == "logit" else stats.norm(eta)
            return law.expect(lambda m: link(0.5 * t + b * m + 0.5 * x - 1))

        return (given(0) + given(1)) / 2

    def analysis(data, rng):
        m = getattr(bj, mediator)("m ~ t + x", data)
        fits = bj.together(m=m, y=getattr(bj, outcome)("y ~ t * m + x", data))
        boot = fits.bootstrap(n_resamples=B, rng=rng, workers=1)
        return boot.mediation("y", treatment="t", mediator="m")

    direct, total = mean(1, 0) - mean(0, 0), mean(1, 1) - mean(0, 0)
    return world, analysis, {"direct": direct, "indirect": total - direct, "total": total}


def twice(analysis):
    return TWICE, analysis, {"always - never": TWICE_TRUTH}


DESIGNS = {
    "Two doses: the g-formula": partial(twice, by_g_formula),
    "Two doses: a regression on both": partial(twice, partial(by_regression, "y ~ first + second")),
    "Two doses: with the illness too": partial(
        twice, partial(by_regression, "y ~ first + second + ill")
    ),
    "Binary mediator, linear outcome": partial(mediated, "logit", "linear", 1, 1),
    "Linear mediator and outcome": partial(mediated, "linear", "linear", 0.5, 0.5),
    "The same, with no indirect effect": partial(mediated, "linear", "linear", 0, 0.5),
    "Linear mediator, binary outcome": partial(mediated, "linear", "logit", 0.5, 0.7),
}


def rows(runs, name):
    world, analysis, truth = DESIGNS[name]()
    table = bj.coverage(world, analysis, truth=truth, n=200, runs=runs, rng=1).summary()
    table = table.reset_index().set_index("term")
    return [
        [f"{name}, `{term}`", f"{truth[term]:.3f}", f"{own.bias:z.3f}", f"{own.coverage:.3f}"]
        for term, own in table.iterrows()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    options = publish.study_options(parser)
    names = [name for name in DESIGNS if re.search(options.only, name)]
    found = publish.in_parallel(partial(rows, options.runs), names, options.jobs)
    caption = (
        f"Default 95% intervals on {options.runs:,} data sets of 200 rows each, with {B} "
        "replicates. The two regressions are wrong by design. From "
        "`python -m benchmarks.interventions_study`."
    )
    columns = ("Design and term", "Truth", "Bias", "Coverage")
    page = publish.DOCS / "accuracy.md"
    table = publish.Table(page, "Interventions and mediation", caption, columns)
    table.report([row for own in found for row in own], whole=not options.only, write=options.write)


if __name__ == "__main__":
    main()
