"""Queries and Dask frames whose rows change, or come in another order, from pass to pass."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from streaming.events import agree, events, in_memory, written

import bootjack as bj
from bootjack import stats
from bootjack.streaming.imprints import Imprint

pytestmark = pytest.mark.usefixtures("streamed")
SOURCES = pytest.mark.parametrize("source", ["duckdb", "dask"])
RUN = {"n_resamples": 70, "rng": 1}
MODEL = "truth ~ gappy + os"


@pytest.fixture(scope="module")
def data():
    return events()[["user", "truth", "gappy", "os"]]


def read(folder, source):
    if source == "duckdb":
        return duckdb.connect().read_parquet(str(folder / "*.parquet"))
    return pytest.importorskip("dask.dataframe").read_parquet(folder)


def shuffled(data, source):
    """The same rows in a new order each time, and with other rounding, as a parallel sum has."""
    if source == "duckdb":
        rounded = "* replace (gappy * (1 + 4e-16 * random()) as gappy)"
        return duckdb.connect().from_df(data).project(rounded).order("random()")
    rng = np.random.default_rng(0)

    def mixed(rows):
        rows = rows.assign(gappy=rows.gappy * (1 + 4e-16 * rng.random(len(rows))))
        return rows.sample(frac=1, random_state=rng)

    frame = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)
    return frame.map_partitions(mixed, meta=frame.head(0))


@SOURCES
@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize(("name", "value"), [("gappy", 0.5), ("os", "new"), ("user", 10**6)])
def test_one_cell_that_changes_after_the_fit_is_refused(
    data, tmp_path, source, cluster, name, value
):
    folder = written(data, tmp_path / "events")
    fit = bj.logit(MODEL + " + user" * (cluster is None), read(folder, source), cluster=cluster)
    rows = pd.read_parquet(folder / "2.parquet")
    rows.loc[rows.gappy.idxmax(), name] = value
    rows.to_parquet(folder / "2.parquet", index=False, row_group_size=7000)
    with pytest.raises(bj.BootjackError, match="have changed"):
        fit.bootstrap(**RUN)


@SOURCES
def test_without_clusters_the_order_must_stay(data, source):
    with pytest.raises(bj.BootjackError, match="another order"):
        bj.logit(MODEL, shuffled(data, source)).bootstrap(**RUN)
    with pytest.raises(bj.BootjackError, match="another order"):
        bj.bootstrap(shuffled(data, source), stats.mean("gappy"), **RUN)


@SOURCES
def test_statistics_with_clusters_take_any_order(data, source, tmp_path):
    options = {"cluster": "user", **RUN}
    boot = bj.bootstrap(shuffled(data, source), stats.mean("gappy"), **options)
    agree(boot, in_memory(data, stats.mean("gappy"), **options))
    boot.save(tmp_path / "run.bj")  # one more pass


def test_an_imprint_does_not_depend_on_the_types_that_gaps_give_a_piece():
    narrow = pd.DataFrame({"n": np.int32([-1, 2]), "b": [True, False], "t": ["a", "b"]})
    gap = pd.DataFrame({"n": [None], "b": [None], "t": [None]}, [2])
    types = {"n": "Int64", "b": "boolean", "t": "string"}
    narrow, gap = narrow.astype({"t": "string"}), gap.astype(types)
    whole = Imprint.of(pd.concat([narrow.astype(types), gap]))
    assert np.allclose((Imprint.of(narrow) + Imprint.of(gap)).content, whole.content)


@SOURCES
@pytest.mark.parametrize(
    ("model", "formula"), [(bj.linear, MODEL), (bj.logit, MODEL), (bj.linear, f"{MODEL} | user")]
)
def test_models_with_clusters_take_any_order(data, source, model, formula):
    fits = [model(formula, each, cluster="user") for each in (shuffled(data, source), data)]
    runs = [fit.bootstrap(**RUN) for fit in fits]
    for ours, theirs in [runs] if "|" in formula else [runs, [each.effect() for each in runs]]:
        expected = theirs.summary(0.8)
        error, ends = expected.std_error, ["conf_low", "conf_high"]
        assert ((ours.replicates - theirs.replicates).abs() < 1e-4 * error).all(axis=None)
        assert (ours.summary(0.8)[ends] - expected[ends]).abs().max(axis=1).lt(error / 20).all()
