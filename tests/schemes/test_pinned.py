"""The replicates of every sampler, at one seed.

If one of these fails, users can no longer extend their saved runs or resume their checkpoints.
To pin a new run, add it to RUNS and run this file with its name as the argument.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootjack as bj

S, schemes = bj.stats, bj.schemes
PINS = Path(__file__).with_name("pinned.json")


def table(n):
    """Columns that rest on no random generator."""
    i = np.arange(n)
    x, noise = np.sin(1.7 * i), np.cos(i * i * 0.37)
    columns = {"x": x, "y": x + noise, "event": (x + 2 * noise > 0) * 1, "count": i * 7 % 5}
    design = {"arm": i % 2, "g": i // 4, "s": i % 3, "w": 1 + i % 7, "f": 1 + i % 4}
    return pd.DataFrame(columns | design)


SMALL, LONG = table(120), table(40_000)
SURVEY = SMALL.assign(**{f"r{k}": SMALL.w * (1 + np.sin(k * SMALL.index) / 2) for k in (1, 2, 3)})


def statistic(given=None, data=SMALL, **options):
    return lambda **run: bj.bootstrap(data, given or S.mean("y"), **options, **run)


def model(scheme="case", fit=bj.linear, formula="y ~ x", strata=None, **options):
    return lambda **run: fit(formula, SMALL, **options).bootstrap(scheme, strata=strata, **run)


def spread(frame):
    return frame.y.std()


RUNS = {
    "case": statistic(),
    "case in sections": statistic(data=LONG),
    "case of clusters": statistic(cluster="g"),
    "case of copies": statistic(frequency="f"),
    "case with weights": statistic(weights="w"),
    "case in groups": statistic(compare="arm"),
    "case in strata": statistic(strata="s"),
    "tied": statistic(S.proportion("event"), LONG),
    "tied bayesian": statistic(S.proportion("event"), LONG, scheme="bayesian"),
    "ranked": statistic(S.quantile("y", q=[0.5, 0.9])),
    "ranked in groups": statistic(S.median("y"), compare="arm"),
    "picks": statistic(spread),
    "picks of clusters": statistic(spread, cluster="g"),
    "picks in groups": statistic(spread, compare="arm"),
    "picks beside a built-in": statistic([spread, S.mean("y")]),
    "bayesian": statistic(scheme="bayesian"),
    "bayesian in sections": statistic(data=LONG, scheme="bayesian"),
    "bayesian of copies": statistic(scheme="bayesian", frequency="f"),
    "own weights": statistic(scheme=schemes.Weights(lambda rng, n: rng.poisson(1, n))),
    **{
        f"{kind} blocks": statistic(scheme=schemes.Block(5, kind))
        for kind in ("circular", "moving", "stationary")
    },
    "chosen blocks": statistic(S.mean("x"), scheme="block"),
    "subsample": statistic(scheme="subsample"),
    "m out of n": statistic(scheme=schemes.Subsample(30, replace=True)),
    "subsample of copies": statistic(scheme="subsample", frequency="f"),
    "jackknife": lambda rng, **_: statistic(scheme="jackknife")(rng=rng),
    "survey": lambda rng, **_: statistic(
        data=SURVEY, weights="w", scheme=schemes.Survey(["r1", "r2", "r3"], "bootstrap")
    )(rng=rng),
    "smoothed": statistic(scheme="smoothed"),
    "normal": statistic(scheme="parametric"),
    "bernoulli": statistic(S.proportion("event"), scheme="parametric"),
    "own distribution": statistic(scheme=schemes.Parametric(bj.dist.normal(0, 1))),
    "own data sets": statistic(
        scheme=schemes.Parametric(lambda data, rng: data.assign(y=rng.normal(size=len(data))))
    ),
    "model": model(),
    "model of clusters": model(cluster="g"),
    "model in strata": model(strata="s"),
    "model bayesian": model("bayesian"),
    "residual": model("residual"),
    "residual with leverage": model(schemes.Residual(leverage=True)),
    **{
        f"wild {law}": model(schemes.Wild(law), cluster="g")
        for law in ("rademacher", "mammen", "webb")
    },
    "parametric linear": model("parametric"),
    "parametric logit": model("parametric", bj.logit, "event ~ x"),
    "parametric probit": model("parametric", bj.probit, "event ~ x"),
    "parametric poisson": model("parametric", bj.poisson, "count ~ x"),
    "parametric multinomial": model("parametric", bj.multinomial, "s ~ x"),
}


def pinned(name):
    """The last term's first two replicates and last two, in standard errors from the estimate."""
    boot = RUNS[name](rng=7, n_resamples=130)
    values = boot.replicates.iloc[:, -1]
    return ((values - boot.estimate.iloc[-1]) / values.std()).iloc[[0, 1, -2, -1]].tolist()


@pytest.mark.parametrize("name", RUNS)
def test_the_replicates_are_as_pinned(name):
    # The solver promises 1e-5 standard errors.
    assert_allclose(pinned(name), json.loads(PINS.read_text())[name], atol=2e-5)


if __name__ == "__main__":
    pins = json.loads(PINS.read_text())
    pins |= {name: np.round(pinned(name), 7).tolist() for name in sys.argv[1:]}
    lines = (f"  {json.dumps(name)}: {json.dumps(values)}" for name, values in pins.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
