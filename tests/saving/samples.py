"""The runs behind the kept files, and the script that writes them.

`python tests/saving/samples.py 2` writes the folder version-2. The folder version-1 needs
bootjack 0.1.0. Once a version is released its files stay as they are: they stand for users' files.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bootjack as bj

HERE, S = Path(__file__).parent, bj.stats
K = {"n_resamples": 99, "rng": 1}


def table():
    frame = pd.read_csv(HERE.parents[1] / "examples/data/engel.csv")[:40]
    i = np.arange(40)
    x, y = frame["income"] / 1000, frame["foodexp"] / 100
    return pd.DataFrame(
        {
            **{"x": x, "y": y, "gap": y.where(i % 5 > 0), "w": 1.0 + i % 3, "w0": 1.0 * (i % 4)},
            **{"arm": np.where(i < 20, "a", "b"), "pair": i // 2, "firm": i % 8, "year": i // 8},
            **{"rare": 1 * (i % 13 == 0), "none": 0 * i, "count": i % 4, "few": 1 * (i < 3)},
            "month": pd.date_range("2001", periods=40, freq="MS").strftime("%b %Y"),
        }
    )


def mean_y(frame):
    return frame["y"].mean()


def total(frame):
    return frame["y"].sum()


def product(a, b):
    return np.mean(a * b)


def quotient(boot):
    return boot.derive(lift=lambda c: c["mean(y)[b - a]"] / c["mean(y)[a]"])


def at_ones(boot):
    return boot.predict(table().assign(few=1), average=True)


D = table()
PAIR = D["x"].to_numpy(), D["y"].to_numpy()
SEPARATED = pd.DataFrame({"y": [2, 3, 1, 0, 0, 0], "d": [0, 0, 0, 1, 1, 1]})

# By name: the run, the words of its note, and the arguments that join it to its data.
WRONG_RULES = {
    "strata": (lambda: bj.bootstrap(D, S.mean("y"), strata="pair", **K), "each stratum", {}),
    "model-strata": (
        lambda: bj.linear("y ~ x", D).bootstrap(strata="pair", **K),
        "each stratum",
        {},
    ),
    "sums": (lambda: bj.bootstrap(D, S.sum("y"), compare="arm", **K), "compared groups", {}),
    "weighted-groups": (
        lambda: bj.bootstrap(D, S.mean("y"), compare="arm", weights="w", **K),
        "compared groups",
        {},
    ),
    "weighted-median": (
        lambda: bj.bootstrap(D, S.median("y"), weights="w", **K),
        "weighted quantile",
        {},
    ),
    "gaps": (
        lambda **more: bj.bootstrap(D, [S.mean("x"), S.mean("gap")], **K | more),
        "every statistic",
        {},
    ),
    "function": (lambda: bj.bootstrap(D, mean_y, **K), "never read", {"statistic": mean_y}),
    "tuple": (
        lambda: bj.bootstrap(PAIR, product, **K),
        "were paired",
        {"data": PAIR, "statistic": product},
    ),
    "zero-weights": (lambda: bj.bootstrap(D, S.sum("y"), weights="w0", **K), "zero weight", {}),
    "months": (
        lambda: bj.bootstrap(D, S.mean("y"), cluster="month", scheme="block", **K),
        "order in time",
        {},
    ),
    "added": (
        lambda: bj.linear("y ~ x", D, cluster="firm + year").bootstrap(**K),
        "sum of two labels",
        {},
    ),
    "average": (
        lambda: at_ones(bj.linear("y ~ x + few", D, weights="w").bootstrap(**K)),
        "average prediction",
        {"then": at_ones},
    ),
}
VERSION_1 = {
    **{name: run for name, (run, _, _) in WRONG_RULES.items()},
    "mean": lambda **more: bj.bootstrap(D, S.mean("y"), **K | more),
    "linear": lambda: bj.linear("y ~ x", D).bootstrap(**K),
    "quotient": lambda: quotient(bj.bootstrap(D, S.mean("y"), compare="arm", **K)),
    "far-quantile": lambda: bj.bootstrap(D, S.quantile("y", q=[0.5, 0.99]), compare="arm", **K),
    "total": lambda: bj.bootstrap(D[["y", "arm"]], total, compare="arm", **K),
    "clusters": lambda: bj.linear("y ~ x", D, cluster="firm").bootstrap(**K),
    "maximum": lambda: bj.bootstrap(D["y"], np.max, **K),
    "zeros": lambda: bj.bootstrap(D, S.sum("none"), **K),
    "held-effect": lambda: bj.poisson("y ~ d", SEPARATED).bootstrap(**K).effect("d"),
}
VERSION_2 = {
    "proportions": lambda: bj.bootstrap(D, S.proportion("rare"), compare="arm", **K),
    "rate": lambda: bj.bootstrap(D, S.ratio("none", "x"), **K),
    "profile": lambda: bj.poisson("y ~ d", SEPARATED).bootstrap(**K),
    "mapped-profile": lambda: bj.poisson("y ~ d", SEPARATED).bootstrap(**K).ratios(),
    "no-limits": lambda: VERSION_2["profile"]().derive(z=lambda c: c["d"] * c["Intercept"]),
    "tabulated": lambda: VERSION_2["proportions"]().derive(z=lambda c: 2 * c.iloc[:, 0]),
    "few-treated": lambda: bj.linear("y ~ few", D).bootstrap(**K),
    "statistics": lambda: bj.bootstrap(D, [S.mean("y"), S.var("y"), S.correlation("x", "y")], **K),
    "stand-ins": lambda: bj.bootstrap(
        D.assign(**{f"r{k}": (D["year"] != k) * 1.25 for k in range(5)}),
        S.mean("y"),
        scheme=bj.schemes.Survey([f"r{k}" for k in range(5)], "jackknife"),
        rng=1,
    ),
    "elsewhere": lambda: bj.Bootstrap.from_replicates(D["y"], estimate=6.0),
    "closed-forms": lambda: closed_forms(),
    "ranks": lambda: bj.bootstrap(D, [S.mean("y"), S.mean("x")], **K).ranks(),
}


def closed_forms():
    """Likelihoods that a file can hold, and that no default gives here."""
    from bootjack.bayes.forms import Likelihood

    boot = bj.Bootstrap.from_replicates(D[["x", "y", "w"]], [1.0, 6.0, 2.0])
    boot._stored.likelihoods.update(
        {
            "x": Likelihood("normal", "normal", np.array([1.0, 0.3])),
            "y": Likelihood("Poisson", "poisson", np.array([6.0, 2.0]), (0.0, np.inf)),
            "w": Likelihood("normal in logarithms", "log", np.array([2.0, 0.2]), (0.0, np.inf)),
        }
    )
    return boot


def readings(boot):
    """What every boundary and likelihood of a run says."""
    found = boot.summary(method="normal")[["estimate", "std_error"]].to_numpy().ravel().tolist()
    for known in boot._stored.calibrations():
        for each in filter(None, (known.boundary, known.floor)):
            found += [each.limit(0.025, side) for side in (-1, 1)]
    for term, likelihood in boot._stored.likelihoods.items():
        found += likelihood(np.array([0.9, 0.99]) * np.nan_to_num(boot.estimate[term])).tolist()
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = HERE / f"version-{sys.argv[1]}"
    for name, run in {"1": VERSION_1, "2": VERSION_2}[sys.argv[1]].items():
        run().save(folder / f"{name}.bj")
    if sys.argv[1] == "1":
        for name in ("mean", "gaps"):
            VERSION_1[name](checkpoint=folder / f"{name}.checkpoint")
    else:
        answers = {name: readings(bj.load(folder / f"{name}.bj")) for name in VERSION_2}
        (folder / "readings.json").write_text(json.dumps(answers) + "\n")
