"""Start-up and the command, each in a new process, beside the imports that they cannot avoid."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import bootjack as bj
from benchmarks import models, simple
from benchmarks.timing import Race

_SCRIPT = """
import sys, numpy as np, pandas as pd, statsmodels.formula.api as smf, statsmodels.api as sm
fit = smf.logit(sys.argv[2], pd.read_csv(sys.argv[1])).fit(disp=0)
y, x = fit.model.endog, fit.model.exog
rows = (np.random.randint(len(y), size=len(y)) for _ in range(int(sys.argv[3])))
models = (sm.Logit(y[r], x[r], check_rank=False) for r in rows)
fits = [model.fit(fit.params, disp=0, skip_hessian=True).params for model in models]
print(np.quantile(fits, [0.025, 0.975], axis=0))
"""


def python(*arguments, **environment):
    call = [sys.executable, *map(str, arguments)]
    subprocess.run(call, check=True, capture_output=True, env=os.environ | environment)


def importing(modules):
    return {f"import {modules}": lambda _: python("-c", f"import {modules}")}


def first_run(*arguments):
    with tempfile.TemporaryDirectory() as empty:
        python(*arguments, NUMBA_CACHE_DIR=empty)


def races(folder):
    light, heavy = importing("numpy"), importing("pandas, numba, formulaic")
    yield Race("import bootjack", partial(python, "-c", "import bootjack"), light, target=1 / 2)
    yield Race("bootjack --help", partial(python, "-m", "bootjack", "--help"), light, target=1 / 2)

    def logit(n, p):
        formula, data = models.simulate("logit", n, p)
        data.to_csv(path := folder / f"{n}.csv", index=False)
        return path, formula

    path, formula = logit(200, 5)
    small = ("-m", "bootjack", "logit", path, formula, "--workers", 1)
    yield Race("bootjack logit, 200 rows", partial(python, *small), heavy, target=1 / 1.5)
    mean = partial(python, "-m", "bootjack", "stat", path, "mean", "x1")
    yield Race("bootjack stat mean, 200 rows", mean, heavy, target=1 / 1.5)
    yield Race(
        "bootjack logit, 200 rows, first run ever", partial(first_run, *small), heavy, target=1 / 4
    )

    readme = (
        "poisson",
        models.EXAMPLES / "randhie.csv",
        models.REAL[0][2],
        "--implied-prior",
        "idp",
    )
    first = partial(first_run, "-m", "bootjack", *readme)
    yield Race("the README's command, first run ever", first, heavy, target=1 / 4)

    path, formula = logit(10_000, 10)
    large = partial(python, "-m", "bootjack", "logit", path, formula, "-B", 1999, "--workers", 1)
    script = {"a statsmodels script": lambda _: python("-c", _SCRIPT, path, formula, 1999)}
    yield Race("bootjack logit, 10,000 × 10", large, script)

    table = pd.DataFrame(simple.simulate(10**6)).round(6).assign(arm=["a", "b"] * 500_000)
    table.to_csv(big := folder / "big.csv", index=False)
    reader = {"pandas.read_csv": lambda _: pd.read_csv(big)}
    yield Race("reading 10⁶ rows of CSV", partial(bj.read_table, big), reader, target=1 / 1.5)


def command(wanted):
    """Start-up and the command. A target under 1 allows that share of the peer's speed."""
    with tempfile.TemporaryDirectory() as folder:
        for race in races(Path(folder)):
            if wanted(race.name):
                if "first run" not in race.name:
                    race.ours()  # another process compiles unseen
                yield race
