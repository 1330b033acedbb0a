"""Ids of every type name the same clusters, in memory and in pieces."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import bootjack as bj

pytestmark = pytest.mark.usefixtures("streamed")
RUN = {"n_resamples": 70, "rng": 1}
SOURCES = {
    "path": str,
    "polars": pl.scan_parquet,
    "pandas": pd.read_parquet,
    "pyarrow dtypes": lambda path: pd.read_parquet(path, dtype_backend="pyarrow"),
}


def rows(n):
    rng = np.random.default_rng(0)
    user = pd.Series(rng.integers(256, size=n), dtype="Int64").mask(np.arange(n) == n // 2)
    return pd.DataFrame({"user": user, "x": rng.normal(size=n), "y": rng.normal(size=n)})


def replicates(data):
    mean = bj.bootstrap(data, bj.stats.mean("y"), cluster="user", **RUN)
    fit = bj.linear("y ~ x", data, cluster="user").bootstrap(**RUN)
    return np.column_stack([mean.replicates, fit.replicates])


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("n", [900, 25_000])
@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary()], ids=str)
def test_uuids_and_bytes_are_ids(tmp_path, source, n, kind):
    frame = rows(n)
    ids = [None if k is pd.NA else uuid.UUID(int=k).bytes for k in frame.user.tolist()]
    table = pa.table({"user": pa.array(ids, kind), "x": frame.x, "y": frame.y})
    parquet.write_table(table, path := tmp_path / "d.parquet")
    assert np.allclose(replicates(SOURCES[source](path)), replicates(frame), 0, 1e-6)


def test_bytes_are_text_only_if_all_are_printable():
    def terms(*labels):
        data = pd.DataFrame({"g": labels * 3, "y": np.arange(6.0)})
        return list(bj.bootstrap(data, bj.stats.mean("y"), by="g", **RUN).terms)

    assert terms(b"a", "é".encode()) == ["mean(y)[a]", "mean(y)[é]"]
    assert terms(b"a\t", b"a ") == ["mean(y)[0x6109]", "mean(y)[0x6120]"]


@pytest.mark.parametrize("n", [900, 25_000])
def test_long_ids_that_gaps_have_made_floats_are_refused(tmp_path, n):
    frame, read = rows(n), pytest.importorskip("dask.dataframe").read_parquet
    pl.from_pandas(frame.assign(user=frame.user + 2**60)).write_parquet(path := tmp_path / "d.pq")
    for data in (read(path), pd.read_parquet(path)):
        with pytest.raises(bj.BootjackError, match=r"'user' holds ids as floats.*dtype_backend"):
            bj.bootstrap(data, bj.stats.mean("y"), cluster="user", **RUN)
        with pytest.raises(bj.BootjackError, match="'user' holds ids as floats"):
            bj.linear("y ~ x", data, cluster="user")
    for backend in ("pyarrow", "numpy_nullable"):
        found = replicates(read(path, dtype_backend=backend))
        assert np.allclose(found, replicates(frame), 0, 1e-6)


@pytest.mark.parametrize(("kind", "bits"), [("float64", 53), ("float32", 24)])
def test_float_ids_serve_while_they_are_exact(kind, bits):
    frame = rows(900)
    exact = frame.assign(user=(frame.user + (2**bits - 256)).astype(kind))
    assert np.allclose(replicates(exact), replicates(frame))
    for user in (exact.user + 1, -exact.user - 1, (exact.user + 1).astype("category")):
        with pytest.raises(bj.BootjackError, match=rf"from 2\*\*{bits} on"):
            bj.linear("y ~ x | user", exact.assign(user=user))


@pytest.mark.parametrize("source", ["path", "polars"])
def test_categories_with_no_declared_order_are_sorted_as_in_memory(tmp_path, source):
    frame = pl.from_pandas(rows(25_000)).cast({"user": pl.String}).cast({"user": pl.Categorical})
    frame.write_parquet(path := tmp_path / "d.parquet")
    text = frame.cast({"user": pl.String}).to_pandas()
    assert np.allclose(replicates(SOURCES[source](path)), replicates(text), 0, 1e-6)
