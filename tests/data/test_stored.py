"""Files, folders and queries give the replicates of the same rows in memory."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import dataset, parquet

import bootjack as bj
from bootjack import BootjackError
from bootjack.data import stream
from bootjack.data.stored import opened


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(120, 3)).round(3), columns=["y", "x", "spare"])
    frame.loc[5, "y"] = np.nan
    return frame.assign(user=np.arange(120) // 4, day=np.repeat(["Fri", "Mon", "Tue"], 40))


@pytest.fixture
def folder(frame, tmp_path):
    frame.to_parquet(tmp_path / "events", partition_cols=["day"], index=False)
    (tmp_path / "events" / "_SUCCESS").touch()
    return tmp_path / "events"


def as_texts(frame, folder):
    for day, rows in frame.groupby("day"):
        rows.to_csv(folder.parent / f"{day}.csv", index=False)
    return str(folder.parent / "*.csv")


def as_relation(frame, folder):
    return pytest.importorskip("duckdb").read_parquet(f"{folder}/*/*", hive_partitioning=True)


FORMS = {
    "folder": lambda frame, folder: folder,
    "pattern": lambda frame, folder: f"{folder}/*/*.parquet",
    "text files": as_texts,
    "polars": lambda frame, folder: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame, folder: dataset.dataset(folder, partitioning="hive"),
    "duckdb": as_relation,
}
RUNS = {
    "statistic": lambda data: bj.bootstrap(
        data, bj.stats.mean("y"), by="day", cluster="user", n_resamples=50, rng=1
    ),
    "model": lambda data: bj.linear("y ~ x", data, cluster="user").bootstrap(
        n_resamples=50, strata="day", rng=1
    ),
    "dot": lambda data: bj.linear("y ~ .", data).bootstrap(n_resamples=50, rng=1),
}


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("form", FORMS)
def test_the_replicates_are_those_in_memory(frame, folder, form, run):
    found, expected = RUNS[run](FORMS[form](frame, folder)), RUNS[run](frame)
    pd.testing.assert_frame_equal(found.replicates, expected.replicates)


def test_only_the_columns_in_use_are_computed(frame):
    failing = pl.col("day").cast(pl.Int64).alias("broken")
    query = pl.from_pandas(frame).lazy().with_columns(failing)
    for run in (RUNS["statistic"], RUNS["model"]):
        pd.testing.assert_frame_equal(run(query).summary(), run(frame).summary())


def test_effects_and_saved_runs_reach_the_other_columns(frame, folder, tmp_path):
    boot, expected = RUNS["model"](folder), RUNS["model"](frame)
    effects = [each.effect("x").estimate for each in (boot, expected)]
    pd.testing.assert_series_equal(*effects)
    assert boot.resample(3)["spare"].equals(expected.resample(3)["spare"])
    boot.save(tmp_path / "run.bj")
    again = bj.load(tmp_path / "run.bj", data=folder)
    pd.testing.assert_frame_equal(again.replicates, expected.replicates)
    assert len(pickle.loads(pickle.dumps(opened(folder, ["x"]))).table) == len(frame)


def test_a_file_that_changes_between_readings_is_refused(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "d.parquet")
    fit = bj.linear("y ~ x", path)
    frame[::-1].to_parquet(path, index=False)
    with pytest.raises(BootjackError, match=r"changed|d\.parquet"):
        fit.bootstrap(strata="day")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows, path: rows.drop(columns="x").to_parquet(path), "differ in the columns 'x'"),
        (lambda rows, path: rows.astype({"x": str}).to_parquet(path), "odd.parquet"),
        (lambda rows, path: path.write_bytes(b"PAR1"), "odd.parquet"),
    ],
)
def test_a_file_that_does_not_belong_is_named(frame, folder, spoil, message):
    spoil(frame.drop(columns="day"), folder / "day=Tue" / "odd.parquet")
    with pytest.raises(BootjackError, match=message):
        bj.bootstrap(folder, bj.stats.mean("y"))


def test_text_files_must_agree_on_what_a_column_holds(tmp_path):
    (tmp_path / "a.csv").write_text("id,y\n1,2\n2,3\n")
    (tmp_path / "b.csv").write_text("id,y\n1,2\nx7,3\n")
    with pytest.raises(BootjackError, match=r"'id' holds text in .*b.csv"):
        bj.read_table(tmp_path)


def test_whole_numbers_in_one_file_join_decimals_in_another(tmp_path):
    for name, values in {"a": [1, 2], "b": [0.5]}.items():
        parquet.write_table(pa.table({"y": values}), tmp_path / f"{name}.parquet")
    assert bj.read_table(tmp_path)["y"].tolist() == [1, 2, 0.5]


HARMLESS = {
    "a saved index": lambda rows: rows.set_axis(rows.index.to_numpy() ** 2),
    "text for categories": lambda rows: rows.astype({"day": str}),
    "floats for no labels": lambda rows: rows.assign(note=np.nan),
    "floats for no categories": lambda rows: rows.assign(day=np.nan),
    "text for no numbers": lambda rows: rows.assign(spare=pd.array([None] * len(rows), "string")),
}


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("odd", [0, 1])
@pytest.mark.parametrize("difference", HARMLESS)
def test_files_may_differ_harmlessly(frame, tmp_path, monkeypatch, difference, odd, long):
    whole = frame.astype({"day": "category"}).assign(note=["a", "b"] * 60)
    parts = [whole[k : k + 40].reset_index(drop=True) for k in (0, 40, 80)]
    parts[odd] = HARMLESS[difference](parts[odd])
    for k, rows in enumerate([pd.DataFrame(), *parts, pd.DataFrame({"other": []})]):
        rows.to_parquet(tmp_path / f"{k}.parquet")
    stacked = pd.concat(parts, ignore_index=True)
    stacked["spare"] = stacked.spare.astype("Float64")
    monkeypatch.setattr(stream, "LONG_ROWS", 10 if long else 1000)
    found, expected = (
        bj.bootstrap(data, bj.stats.mean(["y", "spare"]), by=["day", "note"], n_resamples=50, rng=1)
        for data in (tmp_path, stacked)
    )
    pd.testing.assert_frame_equal(found.replicates, expected.replicates)
    assert bj.read_table(tmp_path)["spare"].dtype == float


def test_ordered_categories_do_not_join_text(frame, tmp_path):
    days = pd.CategoricalDtype(["Mon", "Tue", "Fri"], ordered=True)
    frame.astype({"day": days}).to_parquet(tmp_path / "a.parquet")
    frame.to_parquet(tmp_path / "b.parquet")
    with pytest.raises(BootjackError, match=r"b\.parquet.*day"):
        bj.read_table(tmp_path)


def test_a_saved_run_in_the_folder_is_skipped_and_another_stray_file_is_named(folder):
    (boot := RUNS["statistic"](folder)).save(folder / "run.bj")
    pd.testing.assert_frame_equal(RUNS["statistic"](folder).replicates, boot.replicates)
    (folder / "run.bj").rename(folder / "run")
    with pytest.raises(BootjackError, match=r"run'.*no part of the table"):
        RUNS["statistic"](folder)


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_files_may_hold_the_keys_of_their_folders(frame, tmp_path, monkeypatch, kind, long):
    monkeypatch.setattr(stream, "LONG_ROWS", 1 if long else 10**6)
    table = pl.from_pandas(frame).cast({"day": kind}).with_columns(late=pl.col("user") > 24)
    table.write_parquet(tmp_path / "site=1", partition_by=["day", "late"])
    found, expected = RUNS["statistic"](tmp_path), RUNS["statistic"](frame)
    pd.testing.assert_frame_equal(found.replicates, expected.replicates)
    assert set(bj.read_table(tmp_path)) == {*frame, "late", "site"}


@pytest.mark.parametrize("formula", ["y ~ x + day", "y ~ x | user"])
def test_effects_read_no_more_columns(frame, formula):
    def results(data):
        fit = bj.linear(formula, data, cluster="user")
        boot = fit.bootstrap(n_resamples=50, rng=1)
        curves = [] if "|" in formula else [boot.curve("x").replicates]
        return [fit.predict(), boot.effect().replicates, *curves]

    query = pl.from_pandas(frame).lazy().with_columns(broken=pl.col("day").cast(pl.Int64))
    for found, expected in zip(results(query), results(frame), strict=True):
        np.testing.assert_allclose(found, expected)
