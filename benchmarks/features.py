"""The other schemes, the interval methods, tests, effects, choice, coverage and Bayes."""

import shutil
import subprocess
from functools import partial

import arch.bootstrap
import numpy as np
import pandas as pd
import resample.jackknife
import statsmodels.api as sm
from scipy import stats
from statsmodels.discrete.conditional_models import ConditionalLogit
from tsbootstrap import CircularBlock, MovingBlock, StationaryBlock
from wildboottest.wildboottest import wildboottest

import bootjack as bj
from benchmarks import model_peers, models, simple
from benchmarks.timing import Race

B = 9999
_READERS = ["default summary", "effect", "posterior"]
_READERS += [f"implied {each}" for each in ("prior", "likelihood", "statistic")]


def run_model(model, formula, data, scheme="case", method="percentile", count=B, **options):
    fit = getattr(bj, model)(formula, data, **options)
    boot = fit.bootstrap(scheme, count, rng=1, workers=1)
    boot.summary(method=method)
    return boot


def model_schemes(n, p):
    for model in ("linear", "logit", "poisson"):
        formula, data = models.simulate(model, n, p)
        x, y = models.arrays(formula, data)
        mean = getattr(bj, model)(formula, data).predict().to_numpy()
        simulate = {
            "linear": lambda rng, mean=mean: rng.normal(mean),
            "logit": lambda rng, mean=mean: 1.0 * (rng.random(n) < mean),
            "poisson": lambda rng, mean=mean: rng.poisson(mean),
        }[model]
        draws = {
            "bayesian": lambda rng: rng.standard_exponential(n),
            "parametric": lambda rng, simulate=simulate: (simulate(rng),),
            "subsample": lambda rng: np.bincount(
                rng.choice(n, round(n ** (2 / 3)), False), None, n
            ),
            "block": lambda rng: np.bincount(
                (rng.integers(n, size=(n // 10, 1)) + np.arange(10)).ravel() % n, None, n
            ),
        }
        if model == "linear":
            residuals = y - mean
            draws["residual"] = lambda rng, m=mean, r=residuals: (m + r[rng.integers(n, size=n)],)
            draws["wild"] = lambda rng, m=mean, r=residuals: (m + r * rng.choice([-1, 1], n),)
        for name, draw in draws.items():
            scheme = bj.schemes.Block(10) if name == "block" else name
            loops = model_peers.libraries(model, x, y, draw, whole=name != "bayesian")
            job = partial(run_model, model, formula, data, scheme)
            yield Race(f"{model}, {name}, {n:,} × {p}", job, loops, B)


def statistic_schemes(n):
    x, count = simple.simulate(n)["x"], models.resamples(n)
    ours = partial(simple.ours, x, "mean", count)
    kinds = {
        "circular": (arch.bootstrap.CircularBlockBootstrap, CircularBlock(block_length=10)),
        "moving": (arch.bootstrap.MovingBlockBootstrap, MovingBlock(block_length=10)),
        "stationary": (arch.bootstrap.StationaryBootstrap, StationaryBlock(avg_block_length=10)),
    }
    for kind, (theirs, method) in kinds.items():
        peers = {"arch": partial(theirs(10, x, seed=1).conf_int, np.mean, method="percentile")}
        job = partial(ours, scheme=bj.schemes.Block(10, kind))
        name = f"mean, {kind} blocks, n = {n:,}"
        yield Race(name, job, peers | simple.compiled(x, method), count, 2 if n <= 5000 else 1)
    rng, residuals = np.random.default_rng(0), x - x.mean()
    loops = {
        "bayesian": lambda: np.average(x, weights=rng.standard_exponential(n)),
        "smoothed": lambda: (x[rng.integers(n, size=n)] + 0.1 * rng.standard_normal(n)).mean(),
        "parametric": lambda: rng.normal(size=n).mean(),
        "subsample": lambda: rng.choice(x, round(n ** (2 / 3)), False).mean(),
        "residual": lambda: residuals[rng.integers(n, size=n)].mean(),
        "wild": lambda: (residuals * (2 * rng.integers(2, size=n) - 1)).mean(),
    }
    for scheme, step in loops.items():
        peer = {"NumPy loop": lambda count, step=step: [step() for _ in range(count)]}
        if n <= 5000 or scheme in ("smoothed", "parametric"):
            job, target = partial(ours, scheme=scheme), 2 if n <= 5000 else 3
            yield Race(f"mean, {scheme}, n = {n:,}", job, peer, count, target)
    if n <= 5000:
        job = partial(simple.ours, x, "mean", None, "jackknife", scheme="jackknife")
        peer = {"resample": lambda _: [resample.jackknife.variance(np.mean, x)]}
        yield Race(f"mean, jackknife, n = {n:,}", job, peer, target=2)


def interval_methods(n):
    x = simple.simulate(n)["x"]
    theirs = arch.bootstrap.IIDBootstrap(x, seed=1).conf_int

    def error(estimate, x):
        return np.array([x.std() / np.sqrt(n)])

    for method in ("basic", "normal", "bc", "bca", "auto", "studentized"):
        if method in ("bca", "auto"):  # their jackknife is a fixed cost, so they run in full
            peers = simple.peers((x,), np.mean, {"statistic": "mean"}, "bca")
        else:
            name = {"normal": "norm"}.get(method, method)
            peers = {"arch": partial(theirs, np.mean, method=name, std_err_func=error)}
        peers = {name: lambda _, peer=peer: [peer(B)] for name, peer in peers.items()}
        job = partial(simple.ours, x, "mean", B, method)
        yield Race(f"mean, {method} interval, n = {n:,}", job, peers)


def model_intervals(n, p):
    formula, data = models.simulate("linear", n, p)
    x, y = models.arrays(formula, data)

    def robust(x, y, w):
        return sm.WLS(y, x, w).fit(cov_type="HC0").bse

    peer = {"statsmodels": partial(model_peers.loop, robust, x, y, model_peers.case_counts(n))}
    job = partial(run_model, "linear", formula, data, method="studentized")
    yield Race(f"linear, studentized interval, {n:,} × {p}", job, peer, B)


def wild_tests():
    for n, clusters in ((2000, 40), (200_000, 500)):
        formula, data = models.simulate("linear", n, 6)
        data["c"] = np.arange(n) % clusters

        def theirs(_, formula=formula, data=data):
            model = sm.OLS.from_formula(formula, data)
            return wildboottest(model, B, data["c"], "x1", parallel=False, show=False)

        def ours(formula=formula, data=data):
            bj.linear(formula, data, cluster="c").wild_test("x1", rng=1)

        yield Race(
            f"wild test, {n:,} rows in {clusters} clusters", ours, {"wildboottest": theirs}, 1, 2
        )


def choice(sets=1000, alternatives=3, p=4):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sets, alternatives, p))
    best = (x @ np.linspace(-0.5, 0.5, p) + rng.gumbel(size=x.shape[:2])).argmax(axis=1)
    y, group = np.eye(alternatives, dtype=int)[best], np.arange(sets).repeat(alternatives)
    data = pd.DataFrame(x.reshape(-1, p), columns=[f"x{j}" for j in range(p)])
    formula, data = "y ~ " + " + ".join(data), data.assign(y=y.ravel(), set=group)
    start = bj.choice(formula, data, choice_set="set").coef.to_numpy()

    def theirs(count):
        for drawn in rng.integers(sets, size=(count, sets)):
            model = ConditionalLogit(y[drawn].ravel(), x[drawn].reshape(-1, p), groups=group)
            model.fit(start, method="bfgs", skip_hessian=True)

    job = partial(run_model, "choice", formula, data, choice_set="set")
    yield Race(f"choice, {sets:,} sets of {alternatives}", job, {"statsmodels": theirs}, B, 20)


def coverage(runs=1000):
    formula, data = models.simulate("logit", 200, 5)
    fit = bj.logit(formula, data)
    loops = model_peers.libraries(
        "logit", *models.arrays(formula, data), model_peers.case_counts(200)
    )
    job = partial(bj.coverage, fit, runs=runs, n_resamples=999, rng=1, workers=1)
    yield Race("coverage of a logit, 200 × 5, 1,000 data sets", job, loops, runs * 999, 20)


def readers(wanted, model, n, p):
    """What reads stored replicates, beside the bootstrap that it reads."""
    where = f"{model}, {n:,} × {p}"
    if not any(wanted(f"{job}, {where}") for job in _READERS):
        return
    formula, data = models.simulate(model, n, p)
    count = 10_000 if n == 10_000 else models.resamples(n)
    draw = partial(run_model, model, formula, data, count=count)
    boot = draw()
    peer, term = {"its bootstrap": lambda _: draw()}, boot.terms[1]
    prior = stats.norm(boot.estimate[term], 3 * boot.replicates[term].std())

    def afresh(call, *args, **options):
        boot._stored.likelihoods.clear()
        return str(call(boot, *args, **options))

    def default_summary():
        boot._stored.known.clear()
        boot.summary()

    yield Race(f"default summary, {where}", default_summary, peer, target=3 if n >= 2000 else 0)
    yield Race(f"effect, {where}", lambda: boot.effect("x1").summary(method="percentile"), peer)
    if (model, n) == ("logit", 10_000):
        yield Race(f"implied prior, {where}", partial(afresh, bj.implied_prior, term), peer)
        for call in (bj.implied_likelihood, bj.posterior, bj.implied_statistic):
            name = call.__name__.replace("_", " ")
            yield Race(f"{name}, {where}", partial(afresh, call, term, prior=prior), peer)


def separated_effect(wanted):
    if not wanted(name := "effect, separated multinomial, anes96, B = 999"):
        return
    model, _, formula = models.SPARSE[0]
    draw = partial(
        run_model, model, formula, pd.read_csv(models.EXAMPLES / "anes96.csv"), count=999
    )
    boot = draw()
    yield Race(
        name,
        lambda: boot.effect("age").summary(method="percentile"),
        {"its bootstrap": lambda _: draw()},
    )


_R_EXAMPLE = """
suppressMessages(library(mgcv)); y <- log1p(rexp(5804, 0.1)); n <- length(y)
run <- function() {
  means <- apply(matrix(sample(y, n * 1000, TRUE), n), 2, mean); h <- hist(means, 50, plot = FALSE)
  fitted(gam(h$counts ~ s(h$mids), family = poisson)) / dnorm(h$mids, mean(y), 0.05)
}
cat(min(replicate(4, system.time(run())[["elapsed"]])))
"""


def implied_likelihood_of_a_mean():
    y = np.log1p(np.random.default_rng(0).exponential(10, 5804))

    def ours():
        boot = bj.bootstrap(y, "mean", n_resamples=1000, rng=1, workers=1)
        return bj.implied_likelihood(boot, prior=prior).curve

    prior = stats.norm(y.mean(), 0.05)
    if shutil.which("Rscript"):
        peer = {"R, mgcv": lambda _: float(subprocess.check_output(["Rscript", "-e", _R_EXAMPLE]))}
        yield Race("implied likelihood of a mean, n = 5,804, B = 1,000", ours, peer, target=10)


def features(wanted):
    """Every other feature, beside a library that has it, a NumPy loop, or its own bootstrap."""
    parts = [
        partial(model_schemes, 2000, 10),
        *(partial(statistic_schemes, n) for n in (100, 5000, 100_000)),
        *(partial(interval_methods, n) for n in (100, 5000)),
        *(partial(model_intervals, *size) for size in ((250, 5), (2000, 10))),
        *(
            partial(readers, wanted, "logit", *size)
            for size in ((2000, 10), (10_000, 10), (100_000, 20))
        ),
        *(
            partial(readers, wanted, model, 2000, 10)
            for model in ("linear", "probit", "multinomial", "poisson")
        ),
        partial(separated_effect, wanted),
        wild_tests,
        choice,
        coverage,
        implied_likelihood_of_a_mean,
    ]
    yield from (race for part in parts for race in part() if wanted(race.name))
