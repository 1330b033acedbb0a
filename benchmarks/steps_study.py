"""Simulate confounded studies, and write how often their intervals cover to docs/accuracy.md.

python -m benchmarks.steps_study
"""

import argparse

import numpy as np
import pandas as pd
from scipy import special

import bootjack as bj
from benchmarks import publish

N, B = 400, 499
ADJUSTED = ("regression", "weighting", "doubly_robust")
IPW = "t / p + (1 - t) / (1 - p)"


def world(rng, n):
    """The treatment adds 1 + x to y, and 0.7 to the log odds of b. x and z confound both."""
    x, z = rng.normal(size=(2, n))
    t = 1 * (0.6 * x + 0.5 * z + rng.logistic(size=n) > 0)
    y = t * (1 + x) + x + z + rng.normal(size=n)
    b = 1 * (0.7 * t + x - 1 + rng.logistic(size=n) > 0)
    w = 2 * special.expit(0.6 * x + 0.5 * z) + rng.normal(0, 0.3, n)
    return pd.DataFrame({"x": x, "z": z, "t": t, "y": y, "b": b, "w": w})


def truths():
    """The effect on the treated and the risk ratio, by Gauss–Hermite quadrature."""
    x, weights = np.polynomial.hermite_e.hermegauss(60)
    treated = special.expit(0.6 * x[:, None] + 0.5 * x) @ weights * weights
    risks = [weights @ special.expit(0.7 * t + x - 1) for t in (0, 1)]
    return 1 + treated @ x / treated.sum(), risks[1] / risks[0]


def effect(outcome="y ~ t * x + z", chance="t ~ x + z", model=bj.linear, **options):
    return lambda d: bj.treatment_effect(model(outcome, d), bj.logit(chance, d), **options)


def chained(formula, **options):
    return lambda d: bj.linear(formula, d, fitted={"p": bj.logit("t ~ x + z", d)}, **options)


ON_TREATED, RATIO = truths()
DESIGNS = {
    "Both models right": (effect(), dict.fromkeys(ADJUSTED, 1)),
    "Outcome model wrong": (effect(outcome="y ~ t + z"), dict.fromkeys(ADJUSTED, 1)),
    "Treatment model wrong": (effect(chance="t ~ z"), dict.fromkeys(ADJUSTED, 1)),
    "On the treated": (effect(target="treated"), dict.fromkeys(ADJUSTED, ON_TREATED)),
    "Risk ratio": (
        effect("b ~ t + x", model=bj.logit, scale="ratio"),
        dict.fromkeys(ADJUSTED, RATIO),
    ),
    "Fitted weights": (chained("y ~ t", weights=IPW), {"t": 1}),
    "Generated regressor": (chained("w ~ p"), {"p": 2}),
}


def covered(task):
    name, runs = task
    make, truth = DESIGNS[name]

    def analysis(data, rng):
        return make(data).bootstrap(n_resamples=B, rng=rng, workers=1)

    found = bj.coverage(world, analysis, truth=truth, n=N, runs=runs, rng=1, progress=False)
    shares = found.summary()["coverage"]
    return [
        name,
        ", ".join(f"`{term}` {share:.3f}" for term, share in zip(truth, shares, strict=True)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    options = publish.study_options(parser)
    rows = publish.in_parallel(covered, [(name, options.runs) for name in DESIGNS], options.jobs)
    caption = (
        f"Coverage of default 95% intervals in {options.runs:,} confounded studies of {N} rows; "
        f"{B} replicates. An estimate whose own model is wrong should fail. From "
        "`python -m benchmarks.steps_study`."
    )
    page, title = publish.DOCS / "accuracy.md", "Treatment effects and fitted columns"
    table = publish.Table(page, title, caption, ("Design", "Coverage"))
    table.report(list(rows), whole=True, write=options.write)


if __name__ == "__main__":
    main()
