"""Containers, missing values, text in columns, and the units."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from selection import select_rows

from bootjack.data.design import build_design
from bootjack.data.frames import as_source
from bootjack.data.responses import binary
from bootjack.errors import BootjackError, BootjackWarning

COLUMNS = {
    "y": [1.5, 2.0, None, 4.0, 6.0, 3.0, 8.0, 1.0],
    "k": [2, None, 1, 1, 2, 1, 2, 1],
    "g": ["b", "a", "a", "b", "a", "a", None, "b"],
    "b": [True, False, True, False, True, False, True, True],
}


def pandas_frame():
    return pd.DataFrame(COLUMNS).astype({"k": "Int64"})


FRAMES = {
    "pandas": pandas_frame,
    "nullable": lambda: pandas_frame().convert_dtypes().set_axis(list("zzyyxxww")),
    "categorical": lambda: pandas_frame().astype({"g": "category"}),
    "multiindex": lambda: pandas_frame().set_index(["g", "b"], drop=False),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Categorical}),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "arrow dictionary": lambda: pa.table(
        COLUMNS | {"g": pa.array(COLUMNS["g"]).dictionary_encode()}
    ),
    "dict": lambda: {name: np.array(values) for name, values in COLUMNS.items()},
    "structured": lambda: np.rec.fromarrays(map(np.array, COLUMNS.values()), names=list(COLUMNS)),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_frame_gives_the_same_design(kind):
    design, matrix = build_design("y ~ C(k) + g + b", FRAMES[kind](), response="number")
    expected, _ = build_design("y ~ C(k) + g + b", pandas_frame(), response="number")
    assert design.terms == ("Intercept", "C(k)[T.2]", "g[T.b]", "b")
    assert_array_equal(matrix[:, 1:].T, [[1, 0, 1, 0, 0], [1, 1, 0, 0, 1], [1, 0, 1, 0, 1]])
    rows = pickle.loads(pickle.dumps(design)).rows
    assert rows.fingerprint() == expected.rows.fingerprint()
    assert_array_equal(design.encode(rows.frame)[0], matrix)


@pytest.mark.parametrize("kind", FRAMES)
def test_rows_come_back_in_the_users_type(kind):
    data = FRAMES[kind]()
    rows = select_rows(data, every_column=True)
    taken = rows.native(np.array([1, 1, 0]), {"g": np.array([7, 8, 9])})
    assert type(taken) is (pl.DataFrame if kind == "lazy" else type(data)) or kind == "structured"
    table = as_source(taken).table
    assert (table.y.tolist(), table.g.tolist()) == ([4, 4, 1.5], [7, 8, 9])
    assert table.index.tolist() == [0, 1, 2]
    assert as_source(data).table.equals(as_source(FRAMES[kind]()).table)
    assert rows.fingerprint() == select_rows(pandas_frame(), every_column=True).fingerprint()


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, None, 4, 6],
        np.array([1, 2, np.nan, 4, 6], dtype=np.float32),
        np.ma.array([1, 2, 99, 4, 6], mask=[0, 0, 1, 0, 0]),
        np.ma.masked_invalid([1, 2, np.inf, 4, 6]),
        pd.Series([1, 2, None, 4, 6], dtype="Int8", name=3),
        pl.Series([1, 2, None, 4, 6]),
        pl.Series([1, 2, np.nan, 4, 6], strict=False),
        pa.chunked_array([[1, 2, None, 4, 6]]),
    ],
)
def test_a_lone_column(data):
    rows = select_rows(data)
    assert (rows.numbers().mean(), rows.units.n_obs, rows.n_dropped) == (3.25, 4, 1)
    taken = rows.native(np.array([3, 2]))
    assert type(taken) is (np.ndarray if isinstance(data, list) else type(data))
    assert np.asarray(taken).tolist() == [6, 4]


def test_declared_levels_keep_their_order():
    frame = pd.DataFrame({"g": pd.Categorical(["a", "z"], ["z", "a"])})
    for data in (frame, pa.table(frame), pl.Series(["a", "z"], dtype=pl.Enum(["z", "a"]))):
        assert select_rows(data).labels()[1].tolist() == ["z", "a"]


def test_a_matrix_and_names_that_are_not_text():
    matrix = np.array([[1, 2], [np.nan, 3], [4, 5]])
    assert_array_equal(select_rows(matrix, every_column=True).native(np.array([1])), [[4, 5]])
    rows = select_rows(pd.DataFrame(matrix), numbers=[0], cluster=1)
    assert rows.numbers(0).tolist() == [1, 4]
    assert rows.native(np.array([1]), {"1": [0]}).to_dict("list") == {0: [4], 1: [0]}


def test_later_changes_do_not_reach_the_rows():
    frame, array, weights = pd.DataFrame({"x": [1.0, 2.0]}), np.array([1.0, 2.0]), np.ones(2)
    polars = pl.DataFrame({"x": [1.0, 2.0]})
    held = [select_rows(each, weights=weights) for each in (frame, array, {"x": array}, polars)]
    frame.loc[0, "x"] = array[0] = weights[0] = polars[0, "x"] = 9.0
    for rows in held:
        rows.numbers()[:] = 0
        assert rows.numbers().tolist() == rows.frame.x.tolist() == [1, 2]
        assert rows.units.weights.tolist() == [1, 1]


def test_fingerprint_sees_values_and_units_but_not_other_columns():
    data = pd.DataFrame({"y": [1.0, 2, 3, 4], "g": list("aabb"), "w": [1, 2, 1, 1]})

    def mark(frame=data, **options):
        return select_rows(frame, numbers=["y"], **options).fingerprint()

    assert mark() == mark(data.assign(w=0))
    marks = [mark(**{option: "w"}) for option in ("weights", "frequency", "cluster")]
    assert len({mark(), mark(data[::-1]), mark(cluster="g"), mark(strata="g"), *marks}) == 7


def test_one_mask_and_weightless_rows():
    data = pd.DataFrame({"y": [0, np.nan, 3, 7, 1], "w": [1, 1, 0, 2, 1], "unused": np.nan})
    rows = select_rows(data, numbers=["log(y + 1)"], frequency="w", cluster=[*"aabb", None])
    assert_allclose(rows.numbers("log(y + 1)"), np.log([1, 8]))
    assert (rows.n_dropped, rows.units.n_obs, rows.frame.index.tolist()) == (3, 3, [0, 3])
    assert rows.notes == (
        "Dropped 2 of 5 rows with missing values in 'y' (1), 'cluster' (1).",
        "Dropped 1 of the rows, where 'w' is zero.",
    )


def test_a_columns_name_wins_over_an_expression():
    rows = select_rows({"a": [1, 2], "b": [3, 4], "a-b": [5, 6]})
    assert (rows.numbers("a-b").tolist(), rows.numbers("a - b").tolist()) == ([5, 6], [-2, -2])


def test_clusters_numbered_within_strata_get_a_remedy_that_works():
    data = {"stratum": [1, 1, 2, 2], "psu": [1, 2, 1, 2]}
    with pytest.raises(BootjackError, match=r'cluster="10 \* stratum \+ psu"'):
        select_rows(data, cluster="psu", strata="stratum")
    assert select_rows(data, cluster="10 * stratum + psu", strata="stratum").units.count == 4


def test_strata_are_by_unit():
    rows = select_rows({"c": list("aabcdd"), "s": list("vvvuuu")}, cluster="c")
    units = rows.stratified("s")
    assert units.strata.tolist() == [1, 1, 0, 0]
    assert (units.stratum_labels.name, units.cluster_labels.name) == ("s", "c")
    for strata, message in [
        (list("uvvvuu"), "varies within 'a' of 'c'"),
        (list("uuvvvv"), "only one cluster"),
        ([*"vvvuu", None], "missing in 1 of 6 rows"),
    ]:
        with pytest.raises(BootjackError, match=message):
            rows.stratified(strata)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "no rows"),
        ([np.nan, np.nan], {}, "No rows are left"),
        ([1, np.inf], {}, r"infinite.*row 1"),
        ([1, np.nan], {"missing": "raise"}, r"row 1.*missing='drop'"),
        ([1, 2], {"missing": "omit"}, "Choose from 'drop', 'listwise', 'raise'"),
        ([1j, 2], {}, "complex"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.ones((2, 2, 2)), {}, "3 dimensions"),
        ("data.csv", {}, "Cannot use a str"),
        ({"a": [1], "b": [1, 2]}, {}, "differ in length"),
        ({"a": 1}, {}, "one value for each row"),
        ({"a": [1], "b": [1]}, {"numbers": [None]}, "Name a column"),
        ({"height": [1]}, {"numbers": ["heigth"]}, "Did you mean 'height'"),
        ({"my col": [1]}, {"numbers": ["my cool"]}, "Did you mean 'my col'"),
        ([1, 2], {"weights": [1, -1]}, r"negative.*row 1"),
        ([1, 2], {"weights": [0, 0]}, "zero in all"),
        ([1, 2], {"weights": [1]}, "1 values, but the data have 2"),
        ([1, 2], {"frequency": [1, 0.5]}, "use weights="),
        ([1, 2], {"cluster": ["a", "a"]}, "only one cluster"),
        ([1, 2, 3], {"strata": list("aab")}, "'b' of 'strata' has only one row"),
        (pd.Series([1, 2]), {"weights": pd.Series([1, 2], [1, 0])}, "another order"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(BootjackError, match=message):
        select_rows(data, **options)


def design_of(cells, formula="y ~ x"):
    return build_design(formula, {"y": np.arange(len(cells)), "x": cells}, response="number")


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("stray", ["<5", "1,5", "12%", "?", "1O"])
def test_a_stray_among_numbers_is_named(stray, dtype):
    cells = pd.Series([*map(str, range(12)), stray] * 2, dtype=dtype)
    with pytest.raises(BootjackError, match=r"'x'.* in row 12 and 1 more.*C\(\.\.\.\)") as caught:
        design_of(cells)
    assert repr(stray) in str(caught.value)
    assert len(design_of(cells, "y ~ C(x)")[0].terms) == 13


@pytest.mark.parametrize("form", ["{}%", "${}.50", "{},5", "{} kg", "2020-01-{:02}"])
def test_dressed_numbers_and_dates_do_not_become_a_factor(form):
    with pytest.raises(BootjackError, match=r"in row 0|holds dates"):
        design_of([form.format(i) for i in range(1, 13)] * 2)


def test_markers_among_numbers_are_missing():
    design, matrix = design_of([1, "NA", "2.5", " n/a", 4.0, "", "+1e1"])
    assert matrix[:, 1].tolist() == design.rows.frame.x.tolist() == [1, 2.5, 4, 10]
    assert design.rows.n_dropped == 3
    assert design_of([10, 9, "NA", 9], "y ~ C(x)")[0].terms == ("Intercept", "C(x)[T.10]")


@pytest.mark.parametrize("labels", [["None", "Some"], ["<5", ">5"], ["1", "2"], ["007", "7"]])
def test_labels_stay_labels(labels):
    assert design_of(labels * 2)[0].terms == ("Intercept", f"x[T.{labels[1]}]")


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_labels_that_differ_by_a_final_stop_are_named(dtype):
    with pytest.warns(BootjackWarning, match="'male', 'male.'"):
        design, _ = design_of(pd.Series(["male", "male ", "male.", "female"] * 2, dtype=dtype))
    assert len(design.terms) == 3
    assert "final stop" in design.rows.notes[0]


def test_dates_need_a_unit():
    dates = pd.to_datetime(["2020-01-01", "2020-01-03", "2020-02-01"])
    with pytest.raises(BootjackError, match=r"dates.*dt\.days"):
        design_of(dates)
    design, matrix = design_of(dates, "y ~ I((x - x.min()).dt.days)")
    assert matrix[:, 1].tolist() == [0, 2, 31]
    assert design.encode({"x": dates[1:]})[0][:, 1].tolist() == [2, 31]


@pytest.mark.parametrize(
    ("values", "event", "coded", "labels"),
    [
        ([1, 0], None, [1, 0], (0, 1)),
        ([1, 0], "0", [0, 1], (1, 0)),
        ([True, False], None, [1, 0], (False, True)),
        (["yes", "no"], None, [1, 0], ("no", "yes")),
        (pd.Categorical(["a", "z"], ["z", "a"]), None, [1, 0], ("z", "a")),
        ([0.0, 0.0], None, [0, 0], (0, 1)),
        ([True, True], None, [1, 1], (False, True)),
        (["no", "no"], "yes", [0, 0], ("no", "yes")),
        (["yes", "yes"], "yes", [1, 1], (None, "yes")),
    ],
)
def test_binary(values, event, coded, labels):
    for y, found in (binary(values, event), select_rows(values).binary(event=event)):
        assert (y.tolist(), found) == (coded, labels)


def test_one_label_needs_an_event():
    with pytest.raises(BootjackError, match="event="):
        binary(["no", "no"])
