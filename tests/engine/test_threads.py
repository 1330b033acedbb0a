"""Threads, forks, interrupts and the compile cache."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import simulated
from numpy.testing import assert_allclose, assert_array_equal
from simulated import logit_replicates as replicates
from threadpoolctl import threadpool_info, threadpool_limits

import bootjack as bj
from bootjack.engine import blas

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@contextlib.contextmanager
def two_blas_threads():
    """Set by a thread that then ends, since OpenBLAS would heed no other while it lived."""
    with ThreadPoolExecutor(1) as setter:
        limits = setter.submit(threadpool_limits, 2, "blas").result()
    with limits:
        yield


def test_a_user_can_limit_blas_after_a_run():
    with two_blas_threads():
        replicates(0)
        with threadpool_limits(1, "blas"):
            assert set(blas_threads()) == {1}


def test_eight_threads_get_their_own_answers_and_leave_blas_as_it_was():
    with two_blas_threads():
        before = blas_threads()
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(replicates, range(8)))
        assert blas_threads() == before
    for seed, found in enumerate(together):
        assert_array_equal(found, replicates(seed))


def test_blas_is_held_to_one_thread_and_restored_after_an_error():
    def overlap(_):
        with blas.one_thread():
            time.sleep(0.001)
            return max(blas_threads())

    with two_blas_threads():
        before = blas_threads()
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(overlap, range(40))) == {1}
        with pytest.raises(bj.BootjackError):
            bj.linear("y ~ x", {"y": [1, 2]})
        assert blas_threads() == before


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gives_the_same_answer():
    expected = replicates(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(replicates, (1,)).get(60), expected)


@posix
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_run(workers):
    script = f"""
import numpy as np, bootjack as bj
x = np.random.default_rng(0).normal(size=(3, 500_000))
fit = bj.logit("y ~ a + b", dict(a=x[0], b=x[1], y=x[2] > 0))
fit.bootstrap(n_resamples=64)
print(flush=True)
fit.bootstrap(n_resamples=10**7, workers={workers})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        try:  # the run would take hours, so this asks only that it stops
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_two_first_runs_compile_at_once_and_a_third_reads_their_cache(tmp_path):
    script = "import bootjack as bj; print(bj.bootstrap(range(50), 'mean', rng=1).replicates.sum())"

    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes)

    first, second = (process.communicate() for process in [start(), start()])
    third = start().communicate()
    assert "compiling" in first[1] + second[1]
    assert third[1] == ""
    expected = f"{bj.bootstrap(range(50), 'mean', rng=1).replicates.sum()}\n"
    assert first[0] == second[0] == third[0] == expected


@pytest.mark.parametrize("scheme", ["case", "bayesian", "parametric"])
def test_memory_grows_with_b_only_by_the_stored_replicates(scheme):
    fit = simulated.fit("logit", simulated.frame("logit", 5000, 3))

    def peak(count):
        tracemalloc.start()
        fit.bootstrap(scheme, count, rng=1, workers=1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    fit.bootstrap(scheme, 64)
    assert peak(10_000) - peak(2000) < 8000 * 3 * 8 + 300_000


def test_progress_shows_when_asked_and_not_in_a_pipe(capsys):
    y = np.arange(100.0)
    bj.bootstrap(y, "mean", progress=True)
    assert "9999" in capsys.readouterr().err
    bj.bootstrap(y, "mean")
    assert capsys.readouterr().err == ""


def test_importing_loads_nothing_heavy():
    script = "import sys, bootjack; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_processor_without_wide_vectors_gives_the_same_answers(tmp_path):
    script = """
import sys, numpy, simulated, bootjack as bj
order = {"mean": "mean", "trimmed": bj.stats.trimmed_mean()}
statistics = bj.bootstrap(numpy.arange(300.0) ** 2, order, scheme="bayesian", n_resamples=99, rng=1)
numpy.savez(sys.argv[1], simulated.logit_replicates(1), statistics.replicates)
"""

    def run(name, **environment):
        call = [sys.executable, "-c", script, tmp_path / name]
        subprocess.run(
            call, check=True, cwd=Path(simulated.__file__).parent, env=os.environ | environment
        )
        return np.load(tmp_path / name).values()

    for plain, own in zip(run("a.npz", NUMBA_CPU_NAME="generic"), run("b.npz"), strict=True):
        assert_allclose(plain, own, rtol=1e-12, atol=1e-6)
