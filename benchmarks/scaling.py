"""How time and memory grow with threads, rows, replicates and machines."""

import subprocess
import sys
from functools import partial

import numpy as np
from scipy.linalg import blas

import bootjack as bj
from benchmarks import models, simple
from benchmarks.panels import panel_memory
from benchmarks.timing import best, duration, in_turn, once
from bootjack.models.solver.sweeps import Sweeps

_MEMORY = r"""
import re, sys, numpy as np, pandas as pd, bootjack as bj
def status(field):
    return 1024 * int(re.search(field + r":\s*(\d+)", open("/proc/self/status").read())[1])
rng, n = np.random.default_rng(0), 10**7
data = pd.DataFrame({f"x{j}": rng.normal(size=n) for j in range(9)}, copy=False)
data["y"] = rng.random(n) < 0.4
formula = "y ~ " + " + ".join(data.columns[:-1])
bj.logit(formula, data[:50_000]).bootstrap(n_resamples=64).summary()
before = status("VmRSS")
bj.logit(formula, data).bootstrap(n_resamples=int(sys.argv[1])).summary()
print((status("VmHWM") - before) / (80 * n))
"""


def model_run(model, n, p, count, **options):
    formula, data = models.simulate(model, n, p)
    options = {"n_resamples": count, "rng": 1} | options
    return lambda: getattr(bj, model)(formula, data).bootstrap(**options).summary()


def mean_run(n, count, **options):
    x = simple.simulate(n)["x"]
    return lambda: bj.bootstrap(x, "mean", n_resamples=count, rng=1, **options).summary()


def threads():
    jobs = {
        "logit, 250 × 5, B = 2×10⁶": partial(model_run, "logit", 250, 5, 2 * 10**6),
        "logit, 10,000 × 10, B = 99,999": partial(model_run, "logit", 10_000, 10, 99_999),
        "linear, 100,000 × 20, B = 9,999": partial(model_run, "linear", 100_000, 20, 9999),
        "mean, n = 10⁶, B = 19,999": partial(mean_run, 10**6, 19_999),
    }
    for name, job in jobs.items():
        one, two = in_turn(job(workers=1), job(workers=2))
        yield f"Two threads against one: {name}", f"{one / two:.2f}× as fast", "at least 1.7"


def growth():
    jobs = {"logit with 10 terms": lambda n, b: model_run("logit", n, 10, b, workers=1)}
    jobs["mean"] = lambda n, b: mean_run(10 * n, b, workers=1)
    for name, job in jobs.items():
        base, *longer = in_turn(job(100_000, 999), job(10**6, 999), job(100_000, 9990))
        for what, seconds in zip(("rows", "replicates"), longer, strict=True):
            yield f"Ten times the {what}: {name}", f"{seconds / base:.1f}× the time", "at most 12"


def memory():
    for count in (128, 512):
        peak = float(subprocess.check_output([sys.executable, "-c", _MEMORY, str(count)]))
        yield f"Peak memory: logit, 10⁷ × 10, B = {count}", f"{peak:.2f}× the design", "under 3"


def dask():
    from distributed import Client, LocalCluster

    job = partial(model_run, "logit", 100_000, 20)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as pool,
        Client(pool) as client,
    ):
        job(999, executor=client)()  # the workers import and load the kernels
        remote = once(job(120_000, executor=client))
    local = once(job(120_000, workers=2))
    name = f"Dask, two workers against two threads, a run of {duration(local)}"
    yield name, f"{100 * (remote / local - 1):+.0f}%", "under 15%"


def kernels():
    """The matrix products' share of each pass, as a rate, over that of a large BLAS product."""
    peaks = {}
    for precise, real, product in ((False, np.float32, blas.sgemm), (True, np.float64, blas.dgemm)):
        a = np.ones((1500, 1500), real, order="F")
        peaks[precise] = 2 * 1500**3 / best(product, 1, a, a)
        yield f"BLAS product, {real.__name__}", f"{peaks[precise] / 1e9:.0f} GFLOP/s", ""
    for model in ("linear", "logit", "probit", "poisson", "multinomial"):
        for p in (10, 50):
            fit = getattr(bj, model)(*models.simulate(model, 10_000, p))
            estimator = fit.bootstrap("case", 64)._stored.estimator
            refits, batch = estimator.refits, estimator.run.sampler.draw(0, 4).kept(10_000)
            problem, every = refits.centred, np.ones((4, 64), bool)
            sweeps = Sweeps(problem, None, batch, refits.model.bread)
            theta, work = np.full(sweeps.shape, 0.1), 4 * 256 * 10_000 * problem.size
            shares = [
                work / best(sweeps.gradient, theta, every, ~every, np.full(4, precise)) / peak
                for precise, peak in peaks.items()
            ]
            figure = "{:.0%} and {:.0%} of those".format(*shares)
            yield f"Gradient kernel, {model}, 10,000 × {p}", figure, ""


PARTS = [threads, growth, memory, panel_memory, dask, kernels]
