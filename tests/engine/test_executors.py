"""Runs on process pools and on a real Dask cluster are those of a local run."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import simulated
from numpy.testing import assert_array_equal

import bootjack as bj

Y = np.random.default_rng(0).exponential(size=200)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(params=["client", "processes", "threads"])
def executor(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("scheme", ["case", "parametric"])
def test_models(executor, scheme):
    fit = simulated.fit("poisson", simulated.frame("poisson", 3000, 4))
    remote = fit.bootstrap(scheme, 3000, rng=1, executor=executor).extend(100)
    assert_array_equal(remote.replicates, fit.bootstrap(scheme, 3100, rng=1).replicates)


@pytest.mark.parametrize("statistic", ["mean", "median", lambda y: y.max() - y.mean()])
def test_statistics(executor, statistic):
    remote = bj.bootstrap(Y, statistic, n_resamples=1000, rng=1, executor=executor)
    local = bj.bootstrap(Y, statistic, n_resamples=1000, rng=1)
    assert remote.summary().equals(local.summary())


def test_coverage(executor):
    fit = simulated.fit("linear", simulated.frame("linear", 40, 2))
    options = {"runs": 20, "n_resamples": 99, "rng": 1}
    remote = bj.coverage(fit, executor=executor, **options)
    assert remote.summary().equals(bj.coverage(fit, **options).summary())


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    home, killed = os.getpid(), tmp_path / "killed"
    local = bj.bootstrap(Y, lambda y: y.mean() ** 2, n_resamples=4000, rng=1).replicates
    fatal = local.iloc[2000, 0]

    def statistic(y):
        value = y.mean() ** 2
        if value == fatal and os.getpid() != home and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    remote = bj.bootstrap(Y, statistic, n_resamples=4000, rng=1, executor=client)
    assert killed.exists()
    assert_array_equal(remote.replicates, local)


def test_what_is_no_executor_is_refused(threads):
    with pytest.raises(bj.BootjackError, match="Dask Client"):
        bj.bootstrap(Y, "mean", executor="dask")
    with pytest.raises(bj.BootjackError, match="not both"):
        bj.bootstrap(Y, "mean", executor=threads, workers=2)
