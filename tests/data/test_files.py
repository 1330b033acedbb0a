"""Files as people save them give the clean file's result, or a message that settles the matter."""

import io
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from pyarrow import feather, parquet
from selection import select_rows

import bootjack as bj
from bootjack.data.design import build_design
from bootjack.data.readers import files
from bootjack.data.readers.files import read_table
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
        (GERMAN.replace(";", "\t"), {}),
        (GERMAN.replace("1234", "1\u202f234"), {}),
        ("sep=;\n" + GERMAN, {}),
        (CLEAN.to_csv(index=False, decimal=","), {}),
        (CSV.replace("-3.0", "(3.0)").replace("2.25", "２.２５"), {}),
        (CSV.replace("-3.0", "3.0-"), {}),
        ("A title\n" + CSV, {}),
        ('A "title\nExported,2026-03-01\n\n' + GERMAN, {}),
        ("A title,,\nNumbers,,Labels\n" + CSV, {}),
        ("```csv\n" + CSV + "```\n", {}),
        (CSV + "\nMeasured by the office\nin March\n", {}),
        (CLEAN.to_csv(sep=" ", index_label=False, quoting=2), {}),
        (CSV.encode("cp1252"), {}),
        (CSV.encode("utf-16"), {}),
        (CSV.upper().partition("\n")[0] + CSV[CSV.index("\n") :], {"columns": list(CLEAN)}),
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


@pytest.fixture(params=["dta", "sav"])
def survey(request, tmp_path):
    data = pd.DataFrame({"y": [1.0, 5, 7, 2, 6, 9], "female": [0, 1, 1, 0, 1, 1]})
    data = data.assign(age=[20, 30, 40, 50, 60, 89], job=[1, 2, 3] * 2)
    labels = {"female": {0: "male", 1: "female"}, "age": {89: "89 or older"}}
    labels["job"] = {1: "clerk", 2: "other", 3: "other"}
    path = tmp_path / f"d.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(data, path, variable_value_labels=labels)
    return read_table(path)


def test_expressions_see_codes_and_factors_see_labels(survey):
    rows = select_rows(survey, numbers=["female == 1", "female == 'female'", "female"])
    for spec in ("female == 1", "female == 'female'", "female"):
        assert rows.numbers(spec).tolist() == [0, 1, 1, 0, 1, 1]
    fit = bj.linear("y ~ female + age", survey)
    assert fit.coef.index.tolist() == ["Intercept", "female[T.female]", "age"]
    assert "89 or older" in " ".join(fit.notes())
    assert rows.labels("job")[1].tolist() == ["clerk", "other (2)", "other (3)"]


def test_effects_of_a_labelled_factor(survey):
    boot = bj.linear("y ~ female", survey).bootstrap(n_resamples=9, rng=1)
    assert boot.effect("female").estimate.tolist() == pytest.approx([5.25])
    fit = bj.linear("y ~ female + I((female == 1) * age)", survey)
    assert fit.predict(survey.assign(female="female")).tolist() == pytest.approx(
        fit.predict(survey.assign(female=1)).tolist()
    )


@pytest.mark.parametrize("writer", [parquet.write_table, feather.write_feather])
def test_arrow_files_keep_ids_and_sort_undeclared_levels(tmp_path, writer):
    ids = pa.array([Decimal(10**17 + i // 2) for i in range(4)], pa.decimal128(38, 0))
    votes = pa.array(["yes", "no", "no", "yes"]).dictionary_encode()
    path = tmp_path / ("d.parquet" if writer is parquet.write_table else "d.feather")
    writer(pa.table({"id": ids, "vote": votes}), path)
    rows = select_rows(read_table(path), cluster="id")
    assert (rows.units.count, rows.binary("vote")[1]) == (2, ("no", "yes"))


def test_excel_sheets_and_titles(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
        CLEAN.assign(y=0.5).to_excel(book, sheet_name="hidden", index=False)
        book.sheets["hidden"].sheet_state = "hidden"
        pd.DataFrame({"Read me": ["Notes"]}).to_excel(book, sheet_name="notes", index=False)
        CLEAN.to_excel(book, sheet_name="plain", index=False, startrow=1, startcol=1)
        CLEAN.to_excel(book, sheet_name="titled", index=False, startrow=2)
        book.sheets["titled"]["A1"] = "A title"
        CLEAN.to_excel(book, sheet_name="stray", index=False, startrow=1)
        book.sheets["stray"]["B5"] = "<5"
    with pytest.warns(BootjackWarning, match="sheets 'plain', 'titled', 'stray'.*--sheet"):
        assert result(read_table(path)) == result(CLEAN)
    assert read_table(path, columns=["Read me"]).shape == (1, 1)
    assert read_table(path, sheet="hidden").y.mean() == 0.5
    assert result(read_table(path, sheet="4")) == result(CLEAN)
    assert result(read_table(path, sheet="titled", skip=1)) == result(CLEAN)
    with pytest.raises(BootjackError, match="'<5' in row 5"):
        result(read_table(path, sheet="stray"))
    with pytest.raises(BootjackError, match="Did you mean 'titled'"):
        read_table(path, sheet="title")


def test_excel_merged_cells_and_numbers_beside_text(tmp_path):
    data = pd.DataFrame({"g": list("aabb"), "x": [1.234, "n/a", 2, 3], "z": ["0,5", 1, 2, 3]})
    with pd.ExcelWriter(path := tmp_path / "d.xlsx") as book:
        data.to_excel(book, index=False)
        book.sheets["Sheet1"].merge_cells("A4:A5")
    frame = read_table(path)
    assert (frame.g.tolist(), frame.x.iloc[0], frame.z.iloc[0]) == (list("aabb"), 1.234, 0.5)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        ("y,x\n", {}, "no rows"),
        ("A title,,\n" + CSV, {"skip": 0}, "--skip"),
        (CSV, {"skip": 99}, "--skip"),
        (CSV, {"skip": -1}, "--skip"),
        ("1.5,2\n3,4\n", {}, "Add a header"),
        ("y;x\n1.234;1\n987;2\n", {}, "'1.234' in column 'y'.*--decimal"),
        ('y,âge moyen,g\n"1,234",1,a\n7,2,b\n', {}, "'1,234' in row 2.*--decimal"),
        (GERMAN.replace("5,5", "<5"), {}, "'<5' in row 6"),
        ("t\n\n" + CSV.replace("\n5.5", "\n\n12%"), {"skip": 1}, "'12%' in row 9"),
        (CSV + "1,2,a,4\n", {}, "row 10 has 4 fields"),
        (CSV.replace("1.5,", "1,5,"), {}, "row 2 has 4 fields"),
        (CSV.replace("5.5,", ""), {}, "row 6 has 2 fields"),
        (CSV.replace("5.5,", "").replace("None", '"a\nb"'), {}, "row 6 has 2 fields"),
        (CSV + '1,2,"a\n', {}, "quote in row 10"),
        (CSV + "1251.375,332,\n", {}, "row 10 may be a total"),
        (CSV + "99,,Total\n", {}, "row 10 may be a total"),
        (CSV.encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (pd.concat([CLEAN, CLEAN.y], axis=1).to_csv(), {}, "Several columns are named 'y'"),
        (bytes(range(128)) * 2 + bytes(9), {}, "binary data"),
        (CSV, {"encoding": "martian"}, "martian.*--encoding"),
        (CSV, {"sep": ";;"}, "--sep is one character"),
        (CSV, {"decimal": ";"}, "--decimal is"),
        (CSV, {"sheet": "a"}, "--sheet does not apply"),
        (CSV, {"name": "d.xlsx", "sep": ";"}, "--sep does not apply"),
        (CSV, {"name": "d.parquet", "skip": 1}, "--skip does not apply"),
        (CSV, {"name": "d.xlsx"}, "intact Excel file"),
        (CSV, {"name": "d.parquet"}, "intact Parquet file"),
        (CSV, {"name": "d.sav"}, "intact SPSS file"),
        (CSV, {"name": "d.dta"}, "intact Stata file"),
        (CSV, {"name": "d.csv.gz"}, "intact text file"),
    ],
)
def test_messages_name_the_cause(read, content, options, message):
    with pytest.raises(BootjackError, match=message):
        result(read(content, **options))


def test_only_local_files_are_read(tmp_path):
    (tmp_path / "d.csv").write_text(CSV)
    assert (
        read_table(tmp_path).to_numpy().tolist()
        == read_table(tmp_path / "d.csv").to_numpy().tolist()
    )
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
    start = "x,z\n" + "1,1\n" * 6000
    assert_array_equal(read(start + "2.7,1\nNA,1\n").x[-2:], [2.7, np.nan])
    with pytest.raises(BootjackError, match="'<5' in row 6002"):
        select_rows(read(start + "<5,1\n"), numbers=["x"])
    with pytest.raises(BootjackError, match="row 6002 has 3 fields"):
        read(start + "1,1,1\n")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("2,5;b\n\n", None),
        ("<5;b", "'<5' in row 30002"),
        ("1;b;c", "row 30002 has 3"),
        ("1", "has 1"),
    ],
)
def test_a_large_file_is_read_with_the_same_checks(read, last, message):
    content = "x;g\n" + "1,5;abcdefghijklmnop\n" * 30_000 + last
    if message is None:
        assert select_rows(read(content)).numbers("x")[-2:].tolist() == [1.5, 2.5]
    else:
        with pytest.raises(BootjackError, match=message):
            select_rows(read(content), numbers=["x"])


def test_long_ids_stay_distinct(read):
    frame = read("id,y\n90071992547409921,1\n90071992547409922,2\n,3\n")
    assert select_rows(frame, cluster="id").units.count == 2


def test_a_label_called_total_is_data(read):
    with pytest.warns(BootjackWarning, match="row 5 says total"):
        assert len(read("brand,y\nShell,3\nEsso,9\nBP,4\nTotal,7\n")) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "a,1 a,2 b,4 b,8 Total,15",
        "a,1 a,2 b,4 b,8 Average,3.75 Total,15",
        "Total,15 a,1 a,2 b,4 b,8",
        "a,1 a,2 Subtotal,3 b,4 b,8 Subtotal,12 Total,15",
        "a,1 a,2 a-total,3 b,4 b,8 b-total,12",
        "a,1 b,2 c,4 d,8 Total,5 Total,10",
    ],
)
def test_totals_are_left_out(read, rows):
    with pytest.warns(BootjackWarning, match="Left out row"):
        assert read("g,y\n" + rows.replace(" ", "\n")).y.tolist() == [1, 2, 4, 8]


@pytest.mark.parametrize(
    "rows", ["a,1 a,2 ,3 b,4 b,8 ,12", "a,1 a,2 Subtotal,3 b,4 b,8 Subtotal,99"]
)
def test_doubtful_subtotals_are_refused(read, rows):
    with pytest.raises(BootjackError, match="row 4 and 1 more such may be a total"):
        read("g,y\n" + rows.replace(" ", "\n"))


def test_rows_of_data_are_not_taken_for_totals(read):
    rng = np.random.default_rng(0)
    for _ in range(40):
        labels = rng.choice(["all", "average", "some", "none", ""], 30)
        data = pd.DataFrame({"g": labels, "y": rng.integers(0, 6, 30)})
        assert len(read(data.to_csv(index=False))) == 30


def test_labels_that_contain_each_other_are_data(read):
    rng = np.random.default_rng(1)
    for _ in range(40):
        labels = rng.choice(["low", "very low", "high", "very high"], 12)
        data = pd.DataFrame({"g": labels, "y": rng.integers(0, 6, 12)})
        assert len(read(data.to_csv(index=False))) == 12


def test_a_row_of_units_is_left_out(read):
    with pytest.warns(BootjackWarning, match="Row 2 .* units"):
        assert result(read(CSV.replace("g\n", "g\nkg,years,\n", 1))) == result(CLEAN)


def test_the_names_in_use_find_the_header(read):
    assert read("Weights\nweight\n1\n2\n", columns=["weight"]).weight.tolist() == [1, 2]
    assert read("by,Ann\ng,h\na,b\nc,d\n", columns=["g"]).g.tolist() == ["a", "c"]


@pytest.mark.parametrize("repeats", [1, 3_000])
@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.2"], ["001", "01", "1"], ["01", "02", "10"]])
def test_labels_keep_their_text(read, labels, repeats):
    rows = select_rows(read("k,y\n" + "".join(f"{k},1\n" for k in labels) * repeats))
    assert rows.labels("k")[1].tolist() == labels
    assert rows.numbers("k")[:3].tolist() == list(map(float, labels))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_lone_odd_character_keeps_its_form(read, encoding):
    assert read("g,y\nabc€,1\nb,2\n".encode(encoding)).g.iloc[0] == "abc€"


def test_rows_that_only_resemble_a_header_or_a_sum(read):
    assert len(read("country,2019,2020\nChad,1,2\nMali,x,y\nPeru,3,4\n")) == 3
    assert len(read("y,g\n0,a\n1,a\n1,\n0,b\n1,b\n1,\n")) == 6
    assert read("0,1\n5,2\n3,4\n").columns.tolist() == ["0", "1"]


def test_a_signed_zero_or_a_bare_point_zero_is_no_second_label(read):
    assert read("x,y\n-0.0,2\n0.0,2.0\n").to_numpy().tolist() == [[0, 2], [0, 2]]


def test_one_column_shows_the_decimal_mark_for_another(read):
    assert read("income\trate\n1.234\t0,5\n980\t2\n").income.tolist() == [1234, 980]
    assert read('n,x\n"1,200",0.5\n980,2\n').n.tolist() == [1200, 980]
    assert read("weight\n1,5\n2,5\n").weight.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", '"%B %d, %Y"']
)
def test_dates_in_an_expression(read, form):
    days = pd.to_datetime(["2026-01-30", "2026-01-31", "2026-02-01", "2026-02-03"])
    frame = read("day,x\n" + "".join(f"{day:{form}},1\n" for day in days))
    assert select_rows(frame).numbers("(day - day.min()).dt.days").tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ("01/01/2026 01/02/2026", "day cannot be told from the month: '01/02/2026' in row 3"),
        ("03/25/85 04/26/55", "year of two digits.*'04/26/55' in row 3"),
        ("82-01-03 82-01-04", "year of two digits.*'82-01-03' in row 2"),
        ("29954 29955", "count of days.*Format the cells as dates"),
        ("13/01/2026 01/14/2026", "not a date like the others: '01/14/2026' in row 3"),
    ],
)
def test_unclear_dates(read, days, message):
    with pytest.raises(BootjackError, match=message):
        select_rows(read("day\n" + days.replace(" ", "\n"))).numbers("day.dt.month")


@pytest.mark.parametrize("dtype", [object, "category"])
def test_labels_that_differ_in_case_or_spaces(dtype):
    labels = pd.Series(["sí", "Sí", "si\u0301 ", "no", " no", None], dtype=dtype)
    frame = pd.DataFrame({"y": range(6), "g": labels})
    with pytest.raises(BootjackError, match=r"'Sí', 'sí'.*g\.str\.lower\(\).*C\(g\)"):
        bj.linear("y ~ g", frame)
    assert len(bj.linear("y ~ g.str.lower()", frame).coef) == 2
    assert len(bj.linear("y ~ C(g)", frame).coef) == 3
    assert select_rows(frame, cluster="g").units.count == 3


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "encoding": "utf-16"}]
)
def test_a_long_file_is_read_as_a_short_one(tmp_path, options):
    rng, n = np.random.default_rng(0), 6_000
    data = pd.DataFrame({"x": rng.normal(size=n).round(4), "dose": rng.choice([0.5, 1.25], n)})
    data = data.assign(k=pd.array(rng.choice([1, 2, None], n), "Int64"), b=rng.random(n) < 0.5)
    data["g"] = rng.choice(["é", "a, b", None], n)
    data.to_csv(path := tmp_path / "d.csv", index=False, **options)
    found = read_table(path).reset_index(drop=True)
    pd.testing.assert_frame_equal(found.fillna({"g": ""}), data.fillna({"g": ""}))


@pytest.mark.parametrize(("name", "writer"), [("d.csv", "to_csv"), ("d.xlsx", "to_excel")])
def test_the_gaps_in_a_lone_column_are_counted(tmp_path, name, writer):
    getattr(pd.DataFrame({"y": [None, 1, 2, None, 4]}), writer)(tmp_path / name, index=False)
    assert "Dropped 2 of 5 rows" in select_rows(read_table(tmp_path / name)).notes[0]


@pytest.mark.parametrize("levels", [3, 3_000])
def test_a_late_leading_zero_is_another_label(read, levels):
    frame = read("k,y\n" + "".join(f"{i % levels},1.5\n" for i in range(20_000)) + "01,2\n")
    assert select_rows(frame, cluster="k").units.count == levels + 1


@pytest.mark.parametrize(("n_rows", "marks"), [(20, (3, 4)), (20, (3, 9)), (9_000, (8_000, 8_500))])
def test_ditto_marks_do_not_swallow_rows(read, n_rows, marks):
    rows = "".join(f"{i % 7},{i},{chr(34) if i in marks else 'ok'}\n" for i in range(n_rows))
    with pytest.raises(BootjackError, match=f"quote in row {marks[0] + 2} runs on"):
        read("y,x,note\n" + rows)


@pytest.mark.parametrize("repeats", [1, 5_000])
def test_a_cell_may_hold_several_lines(read, repeats):
    rows = '1,"12 High St\nLeeds, UK"\n\n2,b\n' * repeats
    frame = read('A "title\n\nof "sorts\ny,address\n' + rows)
    assert frame.y.tolist() == [1, 2] * repeats
    assert frame.index[:2].tolist() == [5, 7]


def summarised(label, last, summary, size=3):
    """Three groups, each above its summary, and then the summary of them all."""
    values = np.random.default_rng(0).uniform(1, 9, (3, size, 2)).round(2)
    rows = []
    for group, block in zip("abc", values, strict=True):
        rows += [(group, *each) for each in block]
        rows += [(label.format(group), *map(summary, block.T))] if label else []
    rows += [(last, *map(summary, values.reshape(-1, 2).T))] if last else []
    return pd.DataFrame(rows, columns=["g", "x", "y"]).to_csv(index=False)


@pytest.mark.parametrize(
    ("label", "last", "summary"),
    [
        ("{} Ergebnis", "Gesamtergebnis", sum),
        ("Totaal {}", "Eindtotaal", sum),
        ("Somme {}", "Total général", sum),
        ("{} 集計", None, sum),
        ("{} Mittelwert", "Gesamtmittelwert", np.mean),
        ("Average", "Average", lambda block: block.mean().round(1)),
        ("{} Count", "Grand Count", len),
    ],
)
def test_subtotals_in_any_language_are_left_out(read, label, last, summary):
    with pytest.warns(BootjackWarning, match="Left out row 5"):
        assert read(summarised(label, last, summary)).g.tolist() == list("aaabbbccc")


@pytest.mark.parametrize(
    ("label", "last"), [(None, "Итого"), ("小计", "总计"), ("小计", None), ("Subtotal", "Итого")]
)
def test_totals_that_only_their_numbers_show_are_refused(read, label, last):
    with pytest.raises(BootjackError, match="may be a total"):
        read(summarised(label, last, sum))


def test_a_subtotal_is_found_far_from_both_ends(read):
    with pytest.warns(BootjackWarning, match="Left out row 30002"):
        frame = read("g,y\n" + "a,1\n" * 30_000 + "Subtotal,30000\n" + "b,1\n" * 30_000)
    assert frame.y.max() == 1


@pytest.mark.parametrize("form", ["%d%b%Y", "%d-%b-%y", "%m/%d/%y", "%m/%d/%y 10:30"])
def test_the_century_does_not_depend_on_the_calendar(read, form):
    days = pd.to_datetime(["1969-01-30", "1999-12-31", "2029-02-01"])
    frame = read("day,x\n" + "".join(f"{day:{form}},1\n" for day in days))
    assert select_rows(frame).numbers("day.dt.year").tolist() == [1969, 1999, 2029]


def test_no_columns_may_be_named(read):
    assert result(read(CSV, columns=None)) == result(CLEAN)


def test_a_recoded_column_does_not_keep_its_labels(survey):
    some = survey.sort_values("y").iloc[1:]
    for same in (some, some.reset_index(drop=True)):
        assert bj.linear("y ~ female", same).coef["female[T.female]"] == pytest.approx(4.75)
    with pytest.raises(BootjackError, match="'female' has been recoded"):
        bj.linear("y ~ female", some.assign(female=1 - some.female))
    assert bj.linear("y ~ male", some.assign(male=1 - some.female)).coef["male"] < 0
