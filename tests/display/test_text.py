import csv
import io
import json
import math

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.display.formats import as_csv, strict_json
from bootjack.display.text import View, accuracy, as_text, interval, number, p_value
from bootjack.reports.views import header_facts


def run_named(*names):
    draws = np.random.default_rng(0).normal(-1, size=(200, len(names)))
    return bj.Bootstrap.from_replicates(
        pd.DataFrame(draws, columns=names), estimate=[-1.0] * len(names)
    )


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (1.23456, 0.0123, "1.2346"),
        (-0.00001, 0.5, "0.000"),
        (123456.7, 2500, "123457"),
        (1.23456e-20, 1e-21, "1.235e-20"),
        (0.123456789, math.nan, "0.1235"),
        (0.123456789, math.inf, "0.1235"),
        (1234567.0, 0, "1234567"),
        (0.1 + 0.2, 0, "0.3"),
        (-0.0, 0, "0"),
        (-math.inf, 1, "-inf"),
        (math.nan, 1, "NaN"),
    ],
)
def test_a_number_has_the_digits_that_its_error_supports(value, scale, text):
    assert number(value, scale) == text


def test_limits_set_the_digits_where_the_standard_error_cannot():
    assert interval(0.0, 0.308497, accuracy(0.0, 0.0, 0.308497)) == "(0.0000, 0.3085)"
    assert interval(1.234567, math.inf, accuracy(math.nan, 1.234567, math.inf)) == "(1.235, inf)"
    assert interval(math.nan, math.nan, math.nan) == "-"


def test_a_p_value_is_never_zero():
    assert [p_value(p) for p in (0.0, 3.2e-7, 0.1, 1.0)] == ["<1e-15", "3.20e-07", "0.100", "1.00"]


def test_labels_cannot_drive_the_terminal():
    text = repr(run_named("\x1b[2Jred", "two\nlines", "back\u202eward", "\x9bc", "é\u00a0ok"))
    assert not set(text) & {"\x1b", "\u202e", "\x9b"}
    assert all(shown in text for shown in (r"\x1b[2Jred", r"two\nlines", "é\u00a0ok"))


def test_columns_line_up_under_wide_and_combining_characters():
    view = View("t", [], ["term", "n"], [["体重", "1"], ["a\u0301ge", "22"]], [])
    assert as_text(view).splitlines()[2:] == ["term   n", "体重   1", "a\u0301ge   22"]


def test_the_heading_says_what_kind_of_intervals_they_are():
    view = run_named("a", "b").table(level=0.9999999, method="percentile").view()
    assert view.header[3] == "99.99999% interval"
    view = run_named("a", "b").table(alternative="less", simultaneous=True).view()
    assert view.lines[-1].startswith("Simultaneous one-sided intervals: ")


def test_a_notebook_gets_a_table_of_escaped_text():
    html = run_named("<script>alert(1)</script>", "$a$ & {{7*7}}")._repr_html_()
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert "$a$ &amp; {{7*7}}" in html
    assert "mathjax_ignore" in html
    assert html.count("<tr>") == 3


def test_a_fit_displays_in_a_notebook():
    data = pd.DataFrame({"<b>": [1.0, 2, 4, 3], "y": [1.0, 3, 4, 4]})
    html = bj.linear("y ~ `<b>`", data)._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_csv_neutralises_formulas_and_leaves_numbers_exact():
    names = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =x", "a;=b", "\t=x", "-1", 'a,"b"', "x[b - a]"]
    summary = run_named(*names).summary()
    text = as_csv(summary)
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["term", *summary.columns]
    assert [row[0] for row in rows] == [
        *("'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =x", "a;'=b", r"\t=x"),
        *names[-3:],
    ]
    read = pd.DataFrame(rows, columns=header)[["estimate", "conf_low"]].map(float)
    assert read["conf_low"].tolist() == summary["conf_low"].tolist()
    assert (read["estimate"] == -1).all()


def test_csv_neutralises_headers_and_every_column_of_labels():
    frame = pd.DataFrame({"=a": [1], "kind": pd.Categorical(["=b"])}, pd.Index(["t"], name="term"))
    assert as_csv(frame) == "term,'=a,kind\nt,1,'=b\n"


def test_json_is_strict_and_keeps_labels_as_they_are():
    boot = run_named("=é\x1b", "NaN")
    summary = boot.summary(alternative="less").assign(bias=np.nan)
    text = strict_json(
        header_facts(boot._stored) | {"results": summary.reset_index().to_dict("records")}
    )
    document = json.loads(text, parse_constant=pytest.fail)
    assert text.isascii()
    assert document["n_resamples"] == 200
    first = document["results"][0]
    assert list(first) == ["term", *summary.columns]
    assert (first["term"], first["conf_low"], first["bias"]) == ("=é\x1b", "-Infinity", "NaN")
    assert first["conf_high"] == summary["conf_high"].iloc[0]
