"""Streams on a local cluster of processes."""

import os
import threading
import time

import pytest
from streaming.events import agree, events, in_memory, written

import bootjack as bj
from bootjack import stats

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("streamed")
RUN = {"n_resamples": 130, "rng": 1, "compare": "arm"}
MEANS = stats.mean(["y", "gappy"])


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    return events()[["user", "arm", "y", "gappy"]]


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    return written(data, tmp_path_factory.mktemp("streamed") / "events")


@pytest.mark.parametrize("cluster", [None, "user"])
def test_workers_read_the_files_and_give_the_same_run(client, folder, cluster, monkeypatch):
    here = bj.bootstrap(folder, MEANS, cluster=cluster, **RUN).summary()
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", None)  # so that this process cannot read
    there = bj.bootstrap(folder, MEANS, cluster=cluster, executor=client, **RUN)
    assert there.summary().equals(here)


def test_a_dask_frame_is_read_where_its_partitions_are(client, data):
    frame = client.persist(pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=5))
    with client.as_current():
        boot = bj.bootstrap(frame, MEANS, executor=client, **RUN)
    agree(boot, in_memory(data, MEANS, **RUN))


def test_the_run_survives_a_lost_worker(client, folder):
    options = {**RUN, "n_resamples": 4000}
    victim = next(iter(client.run(os.getpid).items()))

    def kill_once_it_has_work():
        while not client.processing().get(victim[0]):
            time.sleep(0.002)
        os.kill(victim[1], 9)

    boot = bj.bootstrap(folder, MEANS, executor=client, **RUN)
    (killer := threading.Thread(target=kill_once_it_has_work, daemon=True)).start()
    longer = boot.extend(4000 - 130)
    killer.join(5)
    assert victim[1] not in client.run(os.getpid, on_error="ignore").values()
    assert longer.replicates.equals(bj.bootstrap(folder, MEANS, **options).replicates)


@pytest.mark.parametrize("cluster", [None, "user"])
def test_workers_refit_a_model(client, folder, cluster, monkeypatch):
    fit = bj.logit("I(y > 1) ~ arm + gappy", folder, cluster=cluster)
    here = fit.bootstrap(n_resamples=70, rng=1).effect().replicates
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", None)
    there = fit.bootstrap(n_resamples=70, rng=1, executor=client).effect().replicates
    assert (there - here).abs().max(axis=None) < 1e-4 * here.std().min()


def test_workers_notice_that_a_dask_frame_has_changed(client, data, tmp_path):
    folder = written(data, tmp_path / "events")
    frame = pytest.importorskip("dask.dataframe").read_parquet(folder)
    boot = bj.bootstrap(frame, MEANS, executor=client, **RUN)
    data[:5].assign(y=1.0).to_parquet(folder / "0.parquet", index=False)
    with pytest.raises(bj.BootjackError, match="have changed"):
        boot.extend(10)
