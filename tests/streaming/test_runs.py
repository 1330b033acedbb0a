"""Where streamed rows come from and where they are read, and what is done with the run."""

import io
import os

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset as ds
import pytest
from streaming.events import N, agree, events, in_memory, written

import bootjack as bj
from bootjack import stats
from bootjack.cli.main import run
from bootjack.data.stores import base
from bootjack.streaming.estimator import Streamed

pytestmark = pytest.mark.usefixtures("streamed")
BOTH = pytest.mark.parametrize("cluster", [None, "user"])
RUN = {"n_resamples": 130, "rng": 1, "compare": "arm"}
MEANS = stats.mean(["y", "gappy"])


@pytest.fixture(scope="module")
def data():
    return events()[["user", "arm", "y", "gappy", "os"]]


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    return written(data, tmp_path_factory.mktemp("streamed") / "events")


def feather(data, folder):
    data.to_feather(path := folder.parent / "events.feather")
    return path


def dask_frame(data, folder):
    return pytest.importorskip("dask.dataframe").read_parquet(folder)


SOURCES = {
    "feather": feather,
    "polars": lambda data, folder: pl.scan_parquet(folder / "*.parquet"),
    "duckdb": lambda data, folder: duckdb.connect().read_parquet(str(folder / "*.parquet")),
    "arrow": lambda data, folder: ds.dataset(folder),
    "filtered": lambda data, folder: ds.dataset(folder).filter(ds.field("y") > 0),
    "dask": dask_frame,
}


@BOTH
@pytest.mark.parametrize("source", SOURCES)
def test_every_store_gives_the_same_run(data, folder, source, cluster):
    boot = bj.bootstrap(SOURCES[source](data, folder), MEANS, cluster=cluster, **RUN)
    agree(boot, in_memory(data, MEANS, cluster=cluster, **RUN))


@BOTH
def test_partitions_may_each_hold_one_label(data, tmp_path, cluster):
    data.astype({"os": "category"}).to_parquet(tmp_path / "by", partition_cols=["os", "arm"])
    whole, options = bj.read_table(tmp_path / "by"), {"cluster": cluster, "by": "os", **RUN}
    agree(bj.bootstrap(tmp_path / "by", MEANS, **options), in_memory(whole, MEANS, **options))


@pytest.mark.parametrize("blank", [None, " ", "NA"])
def test_ids_in_text_are_read_as_in_memory(data, tmp_path, blank):
    own = data.assign(user=data.user.astype(str).where(np.arange(N) != 30_000, blank))
    folder, options = written(own, tmp_path / "text"), {"cluster": "user", **RUN}
    agree(bj.bootstrap(folder, MEANS, **options), in_memory(own, MEANS, **options))


def test_a_long_frame_with_clusters_is_summed_in_pieces(data):
    boot, whole = (f(data, MEANS, cluster="user", **RUN) for f in (bj.bootstrap, in_memory))
    agree(boot, whole)
    assert boot.weights(3).equals(whole.weights(3))
    pd.testing.assert_frame_equal(boot.influence(boot.terms[0]), whole.influence(boot.terms[0]))
    own, theirs = (each.summary(method="studentized") for each in (boot, whole))
    pd.testing.assert_frame_equal(own, theirs)


@BOTH
def test_threads_change_nothing(folder, cluster):
    one, two = (bj.bootstrap(folder, MEANS, cluster=cluster, workers=k, **RUN) for k in (1, 2))
    assert one.summary().equals(two.summary())


@BOTH
def test_a_saved_run_is_joined_to_the_files_or_to_the_frame(data, folder, tmp_path, cluster):
    boot = bj.bootstrap(folder, MEANS, cluster=cluster, **RUN)
    whole = in_memory(data, MEANS, cluster=cluster, **RUN)
    longer = whole.extend(70).replicates
    for saved, given in ((boot, folder), (boot, dict(data)), (whole, folder), (whole, data)):
        saved.save(tmp_path / "run.bj")
        assert np.allclose(bj.load(tmp_path / "run.bj", given).extend(70).replicates, longer)
    boot.save(tmp_path / "run.bj")
    with pytest.raises(bj.BootjackError, match="not the data"):
        bj.load(tmp_path / "run.bj", written(data.assign(y=data.y[::-1].values), tmp_path / "b"))


@BOTH
def test_a_checkpoint_resumes(folder, tmp_path, cluster):
    options = {**RUN, "cluster": cluster, "n_resamples": 200}
    bj.bootstrap(folder, MEANS, checkpoint=tmp_path / "run", **options | {"n_resamples": 70})
    resumed = bj.bootstrap(folder, MEANS, checkpoint=tmp_path / "run", **options)
    assert resumed.replicates.equals(bj.bootstrap(folder, MEANS, **options).replicates)


@BOTH
def test_the_likelihood_is_that_of_all_the_rows(data, folder, cluster):
    options = {"cluster": cluster, "n_resamples": 999, "rng": 1}
    runs = (
        bj.bootstrap(folder, stats.mean("y"), **options),
        in_memory(data, stats.mean("y"), **options),
    )
    one, other = (str(bj.implied_prior(each)) for each in runs)
    assert one == other


@pytest.mark.parametrize(
    ("statistic", "options", "reason"),
    [
        (lambda d: np.mean(d["y"]), {}, "A function of yours"),
        (stats.mean("y"), {"scheme": "block"}, "The block scheme"),
        (stats.trimmed_mean("y"), {}, "'trimmed_mean' needs every row"),
        (stats.median("y"), {"cluster": "user"}, "With clusters, 'median'"),
        (stats.mean("y"), {"by": "y > y.median()"}, "may depend on all the rows"),
    ],
)
def test_the_rest_is_loaded_if_it_fits(data, folder, monkeypatch, statistic, options, reason):
    options = {**options, "n_resamples": 9, "rng": 1}
    boot = bj.bootstrap(folder, statistic, **options)
    assert not isinstance(boot._stored.estimator, Streamed)
    assert np.allclose(boot.replicates, in_memory(data, statistic, **options).replicates)
    monkeypatch.setattr(base, "memory_left", lambda: 1e6)
    with pytest.raises(bj.BootjackError, match=f"{reason}.*70,000 rows.*more than the memory"):
        bj.bootstrap(folder, statistic, **options)


def test_a_file_that_changes_or_is_damaged_is_named(data, tmp_path):
    folder = written(data, tmp_path / "events")
    boot, file = bj.bootstrap(folder, MEANS, **RUN), folder / "2.parquet"
    content = bytearray(file.read_bytes())
    content[4 : len(content) // 2] = bytes(len(content) // 2 - 4)
    file.write_bytes(content)
    os.utime(file, (0, 0))
    with pytest.raises(bj.BootjackError, match=r"2\.parquet' has changed"):
        boot.extend(10)
    with pytest.raises(bj.BootjackError, match=r"Cannot read .*2\.parquet"):
        bj.bootstrap(folder, MEANS, **RUN)


def test_a_query_whose_order_changes_is_refused_unless_that_is_harmless(data):
    shuffled = duckdb.connect().from_df(data).order("random()")
    with pytest.raises(bj.BootjackError, match="another order"):
        bj.bootstrap(shuffled, MEANS, **RUN)
    agree(
        *(
            f(d, MEANS, cluster="user", **RUN)
            for f, d in ((bj.bootstrap, shuffled), (in_memory, data))
        )
    )


def test_an_error_in_the_values_says_which_rows_it_counted(data, tmp_path):
    folder = written(data.assign(y=data.y.where(np.arange(N) != 40_000, np.inf)), tmp_path / "a")
    with pytest.raises(
        bj.BootjackError, match=r"^'y' is infinite .* row 40001.* sample of .* 70,000"
    ):
        bj.bootstrap(folder, MEANS, **RUN)
    with pytest.raises(bj.BootjackError, match="gappy"):
        bj.bootstrap(folder, stats.mean("gapy"))


def test_the_command_streams_a_folder_that_has_a_readme(data, tmp_path, capsys, monkeypatch):
    (folder := written(data, tmp_path / "events")).joinpath("README.md").write_text("# Events")
    expected = in_memory(data, stats.mean("y"), **RUN).summary()
    monkeypatch.setattr(base, "memory_left", lambda: 1e6)  # so that the rows cannot be loaded
    words = ["--compare", "ARM", "-B", "130", "--seed", "1", "--format", "csv"]
    assert run(["stat", str(folder), "mean", "y", *words]) == 0
    found = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert np.allclose(found.std_error, expected.std_error)
