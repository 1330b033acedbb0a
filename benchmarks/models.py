"""The models, from a data frame to a percentile summary, beside loops over other libraries."""

import itertools
from functools import partial
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
from scipy import special

import bootjack as bj
from benchmarks import model_peers as peers
from benchmarks.timing import Race

MODELS = ["linear", "linear_probability", "logit", "probit", "multinomial", "poisson"]
SIZES = [(250, 5), (2000, 10), (10_000, 10), (10_000, 50), (100_000, 20)]
GOALS = {"linear": 50, "linear_probability": 50, "all": 80}  # for geometric means over the sizes
CHECKOUT = Path(__file__).resolve().parents[1]
EXAMPLES, REFERENCE = CHECKOUT / "examples/data", CHECKOUT.parent / "shared/reference/data"


def resamples(n):
    return 9999 if n <= 5000 else 1999


def simulate(model, n, p, *, strength=0.7, intercept=0.2, levels=0, shape=None, coarse=False):
    """A formula and data with p coefficients, besides any factor's. `shape` over-disperses."""
    rng = np.random.default_rng([n, p])
    x = rng.integers(2, size=(n, p - 1)) * 2.0 - 1 if coarse else rng.normal(size=(n, p - 1))
    slopes = rng.normal(size=(p - 1, 2))
    eta = intercept + x @ (strength * slopes / np.linalg.norm(slopes, axis=0))
    data = pd.DataFrame(x, columns=[f"x{j}" for j in range(1, p)])
    if levels:
        group = rng.integers(levels, size=n)
        eta += rng.normal(scale=0.3, size=levels)[group, None]
        data["g"] = pd.Categorical(group)
    formula = "y ~ " + " + ".join(data.columns)
    if model == "linear":
        y = eta[:, 0] + rng.normal(size=n)
    elif model == "poisson":
        y = rng.poisson(np.exp(eta[:, 0]) * (rng.gamma(shape, 1 / shape, n) if shape else 1))
    elif model == "multinomial":
        y = (np.c_[eta, np.zeros(n)] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    else:
        y = rng.random(n) < (special.ndtr if model == "probit" else special.expit)(eta[:, 0])
    return formula, data.assign(y=y + 0)


def arrays(formula, data):
    response, terms = (side.strip() for side in formula.split("~"))
    x = formulaic.model_matrix(terms, data)
    y = data.loc[x.index, response]
    y = y if y.dtype.kind in "if" else y.astype("category").cat.codes
    return np.ascontiguousarray(x, dtype=float), y.to_numpy(float)


def race(name, model, formula, data, *, count=None, target=10, usual=False, **options):
    """A job of the `usual` sizes also meets R, and the batched baseline."""
    data = data.dropna()
    x, y = arrays(formula, data)
    count = count or resamples(len(y))

    def ours():
        fit = getattr(bj, model)(formula, data, **options)
        fit.bootstrap(n_resamples=count, rng=1, workers=1).summary(method="percentile")

    draw = peers.case_counts(len(y), **{key: data[at].to_numpy() for key, at in options.items()})
    loops = peers.libraries(model, x, y, draw, whole="frequency" not in options)
    loops |= peers.r_boot(model, x, y) if usual else {}
    by_hand = {"NumPy loop": peers.by_hand(model, x, y, draw)}
    if usual and model in ("linear", "linear_probability", "logit"):
        by_hand["batched NumPy"] = peers.batched(model, x, y, draw)
    return Race(f"{model}, {name}", ours, loops, count, target, model, by_hand)


def sizes(wanted):
    """Each model at five sizes."""
    for model, (n, p) in itertools.product(MODELS, SIZES):
        if wanted(f"{model}, {n:,} × {p}"):
            yield race(f"{n:,} × {p}", model, *simulate(model, n, p), target=30, usual=True)


def _rare(model):
    """A rare exposure with two events, and another with three: a fifth of resamples lose one."""
    formula, data = simulate(model, 1000, 4, intercept=-3)
    for name, start, events in (("a", 0, 2), ("b", 50, 3)):
        data[name] = ((data.index >= start) & (data.index < start + 50)).astype(float)
        data.loc[data[name] > 0, "y"] = (np.arange(50) < events).astype(int)
    return f"{formula} + a + b", data


def _with(model, n, p, **columns):
    formula, data = simulate(model, n, p)
    return formula, data.assign(**columns)


REAL = [
    ("poisson", EXAMPLES / "randhie.csv", "mdvis ~ lncoins + idp + physlm + disea"),
    ("linear", REFERENCE / "cps1985.csv", "wage ~ education + gender * union + occupation"),
    ("logit", REFERENCE / "birthwt.csv", "low ~ age + lwt + race + smoke + ht"),
    ("probit", REFERENCE / "titanic.csv", "survived ~ age + sex * passengerClass"),
    ("poisson", REFERENCE / "warpbreaks.csv", "breaks ~ wool * tension"),
    ("poisson", REFERENCE / "epil.csv", "y ~ period + C(subject)"),
    ("multinomial", REFERENCE / "chile.csv", "vote ~ statusquo * sex + age + education"),
]
SPARSE = [  # on anes96, whose small levels are lost or separated in most resamples
    ("multinomial", "one factor", "PID ~ age + C(educ) + selfLR"),
    ("multinomial", "two factors", "PID ~ age + C(educ) + C(selfLR)"),
    ("logit", "three factors", "vote ~ age + C(educ) + C(income) + C(PID)"),
    ("linear", "a 7 × 7 interaction", "TVnews ~ age + C(educ) * C(PID)"),
]
SIMULATED = [  # the model, a name, the arguments of `simulate`, and those of `race`
    ("logit", "strong effects", {"n": 2000, "p": 10, "strength": 6}, {}),
    ("poisson", "strong effects", {"n": 2000, "p": 10, "strength": 2}, {}),
    ("poisson", "over-dispersed", {"n": 2000, "p": 10, "shape": 0.2, "intercept": 2}, {}),
    ("linear", "200 levels, 20,000 rows", {"n": 20_000, "p": 4, "levels": 200}, {}),
    ("logit", "200 levels, 20,000 rows", {"n": 20_000, "p": 4, "levels": 200}, {}),
    ("logit", "200 levels, 4,000 rows", {"n": 4000, "p": 4, "levels": 200}, {}),
    ("multinomial", "100 levels, 3,000 rows", {"n": 3000, "p": 3, "levels": 100}, {"count": 1999}),
    ("logit", "heavy ties", {"n": 20_000, "p": 5, "coarse": True}, {}),
    ("linear", "n = 30, B = 10⁶", {"n": 30, "p": 3}, {"count": 10**6}),
    ("logit", "n = 30, B = 10⁶", {"n": 30, "p": 3}, {"count": 10**6}),
    ("logit", "10⁷ × 10, B = 512", {"n": 10**7, "p": 10}, {"count": 512}),
]


def shapes(wanted):
    """Data other than normal covariates of the five sizes."""
    jobs = [
        (model, name, partial(simulate, model, **shape), options)
        for model, name, shape, options in SIMULATED
    ]
    jobs += [
        (model, "a fifth separate", partial(_rare, model), {}) for model in ("logit", "poisson")
    ]
    for model in ("linear", "logit"):
        for clusters, n in ((10, 5000), (100_000, 300_000)):
            make = partial(_with, model, n, 6, c=np.arange(n) % clusters)
            jobs.append((model, f"{clusters:,} clusters", make, {"cluster": "c"}))
    make = partial(_with, "logit", 500, 5, f=2 * 10**6)
    jobs.append(("logit", "frequencies that sum to 10⁹", make, {"frequency": "f"}))
    for model, name, make, options in jobs:
        if wanted(f"{model}, {name}"):
            yield race(name, model, *make(), **options)
    files = [(model, path.stem, path, formula) for model, path, formula in REAL]
    files += [(model, f"anes96, {it}", EXAMPLES / "anes96.csv", f) for model, it, f in SPARSE]
    for model, name, path, formula in files:
        if path.exists() and wanted(f"{model}, {name}"):
            yield race(name, model, formula, pd.read_csv(path))
