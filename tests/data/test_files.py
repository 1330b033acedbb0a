"""Files as people save them give the clean file's result, or a message that settles the matter."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bootjack.data import files
from bootjack.data.design import build_design
from bootjack.data.files import read_table
from bootjack.data.rows import select_rows
from bootjack.errors import BootjackError, BootjackWarning

CLEAN = pd.DataFrame(
    {
        "y": [1.5, 2.25, -3.0, 1234.5, 5.5, 0.125, 7.0, 3.5],
        "âge moyen": [20, 31, 42, 53, 64, 75, 18, 29],
        "g": ["None", "some", "all", "None", "some", "all", "some", "all"],
    }
)
CSV = CLEAN.to_csv(index=False)
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",")


def result(frame):
    design, matrix = build_design("y ~ `âge moyen` + g", frame, response="number")
    return design.terms, design.y.tolist(), matrix.tolist(), design.rows.fingerprint()


@pytest.fixture
def read(tmp_path):
    def read(content, name="d[1].csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV, {}),
        ("\ufeff" + CSV.replace("\n", "\r\n"), {}),
        (CSV.replace("\n", "\r"), {}),
        (CSV.replace(",", "\t"), {}),
        (CSV.replace(",", "|"), {}),
        (CSV.replace(",", " , ").replace("\n", " \n"), {}),
        (CSV.replace("\n", ",,\n"), {}),
        ("\n,,\n" + CSV.replace("\n5.5", "\n\n,,\n  \n5.5") + ",,\n\n", {}),
        (CLEAN.to_csv(quoting=1), {}),
        (CSV.replace("â", "a\u0302"), {}),
        (GERMAN, {}),
        (GERMAN.replace("-", "−"), {}),
        (CSV.replace("-", "−"), {}),
        (CSV.replace("1234.5", '"1,234.5"'), {}),
        (GERMAN.replace("1234", "1.234"), {}),
        (GERMAN.replace(";", "\t"), {"decimal": ","}),
        (CLEAN.to_csv(index=False, decimal=","), {"decimal": ","}),
        (CSV.replace("1234.5", '"1,234.5"'), {"decimal": "."}),
        ('A "title, here\n\n' + CSV, {"skip": 1}),
        (CSV.replace(",", ":"), {"sep": ":"}),
        (CSV.replace(",", "\t"), {"sep": r"\t"}),
        (CSV.replace("âge moyen", '"âge moyen"').replace(",", "   "), {"sep": " "}),
        (CSV.encode("cp1252"), {"encoding": "cp1252"}),
        (CSV.encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_text_files_give_the_clean_result(read, content, options):
    assert result(read(content, **options)) == result(CLEAN)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed(tmp_path, suffix):
    CLEAN.to_csv(path := tmp_path / f"d.csv.{suffix}", index=False)
    assert result(read_table(path)) == result(CLEAN)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert result(read_table("-")) == result(CLEAN)


def test_parquet_with_a_saved_index(tmp_path):
    CLEAN.set_index("g").to_parquet(path := tmp_path / "d.parquet")
    assert result(read_table(path)) == result(CLEAN)


def test_stata_keeps_the_order_of_levels(tmp_path):
    data = pd.DataFrame({"y": CLEAN.y, "g": pd.Categorical(CLEAN.g, ["some", "None", "all"])})
    data.to_stata(path := tmp_path / "d.dta", write_index=False)
    design, _ = build_design("y ~ g", read_table(path), response="number")
    assert design.terms == ("Intercept", "g[T.None]", "g[T.all]")


def test_stata_numbers_with_one_labelled_value(tmp_path):
    data = pd.DataFrame({"y": 1.0, "age": [*range(20, 40), 99] * 2})
    data.to_stata(path := tmp_path / "d.dta", value_labels={"age": {99: "refused"}})
    with pytest.raises(BootjackError, match="'refused' in row 21"):
        build_design("y ~ age", read_table(path), response="number")


def test_excel_sheets_and_titles(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="plain", index=False, startrow=1, startcol=1)
        CLEAN.to_excel(book, sheet_name="titled", index=False, startrow=2)
        book.sheets["titled"]["A1"] = "A title"
        CLEAN.to_excel(book, sheet_name="stray", index=False, startrow=1)
        book.sheets["stray"]["B5"] = "<5"
    with pytest.warns(BootjackWarning, match="--sheet"):
        assert result(read_table(path)) == result(CLEAN)
    assert result(read_table(path, sheet="titled", skip=1)) == result(CLEAN)
    with pytest.raises(BootjackError, match=r"'A title'.*--skip"):
        read_table(path, sheet="2")
    with pytest.raises(BootjackError, match="'<5' in row 5"):
        result(read_table(path, sheet="stray"))
    with pytest.raises(BootjackError, match="Did you mean 'titled'"):
        read_table(path, sheet="title")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        ("y,x\n", {}, "no rows"),
        ("A title\n" + CSV, {}, "--skip"),
        ("A title\n" + GERMAN, {}, "--skip"),
        ("A title\n" + CSV.replace(",", "\t"), {}, "--skip"),
        ("A title,,\n" + CSV, {}, "--skip"),
        (CSV, {"skip": 99}, "--skip"),
        (CSV, {"skip": -1}, "--skip"),
        ("1.5,2\n3,4\n", {}, "Add a header"),
        ("y x\n1 2\n3 4\n", {}, "--sep"),
        ("y\n1,5\n2,5\n", {}, "--decimal"),
        ("y;x\n1.234;1\n987;2\n", {}, "'1.234' in column 'y'.*--decimal"),
        (GERMAN.replace(";", "\t"), {}, "'1,5' in row 2.*--decimal"),
        (CSV.replace("1234.5", '"1,234"'), {}, "'1,234' in row 5.*--decimal"),
        (GERMAN.replace("5,5", "<5"), {}, "'<5' in row 6"),
        ("t\n\n" + CSV.replace("\n5.5", "\n\n12%"), {"skip": 1}, "'12%' in row 9"),
        (CSV + "1,2,a,4\n", {}, "row 10 has 4 fields"),
        (CSV.replace("1.5,", "1,5,"), {}, "row 2 has 4 fields"),
        (CSV.replace("5.5,", ""), {}, "row 6 has 2 fields"),
        (CSV.replace("5.5,", "").replace("None", '"a\nb"'), {}, "row 6 has 2 fields"),
        (CSV + '1,2,"a\n', {}, "quote in row 10"),
        (CSV + "1251.375,332,Total\n", {}, "row 10 is a total"),
        (CSV + "1251.375,332,\n", {}, "row 10 is a total"),
        (pd.concat([CLEAN, CLEAN.y], axis=1).to_csv(), {}, "Several columns are named 'y'"),
        (CSV.encode("cp1252"), {}, "--encoding"),
        (CSV.encode("utf-16"), {}, "--encoding"),
        (bytes(range(128)), {}, "binary data"),
        (CSV, {"encoding": "martian"}, "--encoding 'martian'"),
        (CSV, {"sep": ";;"}, "--sep is one character"),
        (CSV, {"decimal": ";"}, "--decimal is"),
        (CSV, {"sheet": "a"}, "--sheet does not apply"),
        (CSV, {"name": "d.xlsx", "sep": ";"}, "--sep does not apply"),
        (CSV, {"name": "d.parquet", "skip": 1}, "--skip does not apply"),
        (CSV, {"name": "d.xlsx"}, "intact Excel file"),
        (CSV, {"name": "d.parquet"}, "intact Parquet file"),
        (CSV, {"name": "d.dta"}, "intact Stata file"),
        (CSV, {"name": "d.csv.gz"}, "intact text file"),
    ],
)
def test_messages_name_the_cause(read, content, options, message):
    with pytest.raises(BootjackError, match=message):
        result(read(content, **options))


def test_only_local_files_are_read(tmp_path):
    (tmp_path / "d.csv").write_text(CSV)
    with pytest.raises(BootjackError, match="a folder"):
        read_table(tmp_path)
    with pytest.raises(BootjackError, match="no such file"):
        read_table((tmp_path / "d.csv").as_uri())


def test_a_file_that_unpacks_past_the_memory_is_refused(tmp_path, monkeypatch):
    pd.DataFrame({"x": np.zeros(10_000)}).to_csv(path := tmp_path / "d.csv.gz", index=False)
    monkeypatch.setattr(files, "memory_limit", lambda: 80_000)
    with pytest.raises(BootjackError, match="eighth of the memory"):
        read_table(path)


def test_a_lone_column(read):
    assert_array_equal(read("weight\n1.5\n\n2\n\n\n").weight, [1.5, np.nan, 2])
    assert read("weight\n1,5\n2\n", decimal=",").weight.tolist() == [1.5, 2]


def test_decimal_settles_an_unclear_number(read):
    assert select_rows(read("y;x\n1.234;1\n", decimal=",")).numbers("y") == [1234]
    assert select_rows(read("y;x\n1.234;1\n", decimal=".")).numbers("y") == [1.234]


def test_na_is_missing_only_among_numbers(read):
    frame = read("k,region\n1,NA\nNA,EU\nn/a,EU\n2,EU\n2,None\n")
    with pytest.warns(BootjackWarning, match="'NA' counts as a label"):
        rows = select_rows(frame, labels=["k", "region"])
    assert rows.n_dropped == 2
    assert [str(level) for level in rows.labels("k")[1]] == ["1", "2"]
    assert rows.labels("region")[1].tolist() == ["EU", "NA", "None"]


def test_values_past_the_first_rows_are_read_as_carefully(read):
    start = "x,z\n" + "1,1\n" * 3000
    assert_array_equal(read(start + "2.7,1\nNA,1\n").x[-2:], [2.7, np.nan])
    with pytest.raises(BootjackError, match="'<5' in row 3002"):
        select_rows(read(start + "<5,1\n"), numbers=["x"])
    with pytest.raises(BootjackError, match="row 3002 has 3 fields"):
        read(start + "1,1,1\n")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("2,5;b\n\n", None),
        ("<5;b", "'<5' in row 300002"),
        ("1;b;c", "row 300002 has 3"),
        ("1", "has 1"),
    ],
)
def test_a_large_file_is_read_in_chunks_with_the_same_checks(read, last, message):
    content = "x;g\n" + "1,5;abcdefghijklmnop\n" * 300_000 + last
    if message is None:
        assert select_rows(read(content)).numbers("x")[-2:].tolist() == [1.5, 2.5]
    else:
        with pytest.raises(BootjackError, match=message):
            select_rows(read(content), numbers=["x"])


def test_long_ids_stay_distinct(read):
    frame = read("id,y\n90071992547409921,1\n90071992547409922,2\n,3\n")
    assert select_rows(frame, cluster="id").units.count == 2


def test_a_label_called_total_is_data(read):
    assert len(read("brand,y\nShell,3\nEsso,9\nBP,4\nTotal,7\n")) == 4


@pytest.mark.parametrize(("name", "writer"), [("d.csv", "to_csv"), ("d.xlsx", "to_excel")])
def test_the_gaps_in_a_lone_column_are_counted(tmp_path, name, writer):
    getattr(pd.DataFrame({"y": [None, 1, 2, None, 4]}), writer)(tmp_path / name, index=False)
    assert "Dropped 2 of 5 rows" in select_rows(read_table(tmp_path / name)).notes[0]
