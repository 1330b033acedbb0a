"""A Dask cluster that goes wrong: workers with other code, and a scheduler that is lost."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bootjack as bj
from bootjack.engine import build, pools

distributed = pytest.importorskip("distributed")
Y = np.arange(200.0)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "change",
    [
        "import bootjack.engine.build as build; build.BUILD = 'another'",
        "import sys; sys.modules['bootjack.engine.build'] = None",
    ],
    ids=["other code", "too old to tell"],
)
def test_a_worker_with_another_version_is_refused(client, change):
    odd = max(client.nthreads())
    client.run(exec, change, {}, workers=[odd])
    try:
        with pytest.raises(bj.BootjackError, match=rf"{odd} has another version.*Install the same"):
            bj.bootstrap(Y, "mean", executor=client)
    finally:
        client.run(exec, "import sys; del sys.modules['bootjack.engine.build']", {}, workers=[odd])


def test_each_task_checks_its_worker_too(monkeypatch):
    pool = ThreadPoolExecutor(1, initializer=monkeypatch.setattr, initargs=(build, "BUILD", ""))
    with pool, pytest.raises(bj.BootjackError, match="another version"):
        list(pools.on_executor(range, 0, 1, 1, pool))


SCHEDULER = f"""
import os, time, distributed
cluster = distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **{LOOPBACK})
print(cluster.scheduler_address, flush=True)
while cluster.workers[0].state.executed_count < 3:
    time.sleep(0.01)
os._exit(0)
"""


@pytest.fixture
def doomed():
    """The address of a cluster that dies once it has begun to work."""
    with subprocess.Popen([sys.executable, "-c", SCHEDULER], stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.kill()


def test_a_lost_scheduler_is_one_error(doomed):
    with distributed.Client(doomed, timeout=2, set_as_default=False) as client:
        for _ in range(2):  # during a run, and before the next
            with pytest.raises(bj.BootjackError, match="scheduler is lost"):
                bj.bootstrap(Y, "mean", n_resamples=10**7, executor=client)


def test_the_command_reports_it_in_one_line(doomed, tmp_path):
    np.savetxt(tmp_path / "y.csv", Y, header="y", comments="")
    words = ["stat", tmp_path / "y.csv", "mean", "y", "-B", "10000000", "--scheduler", doomed]
    done = subprocess.run(
        [sys.executable, "-m", "bootjack", *words], capture_output=True, text=True, timeout=120
    )
    lines = [line for line in done.stderr.splitlines() if "compiling" not in line]
    assert (done.returncode, len(lines)) == (2, 1), done.stderr
    assert "scheduler is lost" in lines[0]
