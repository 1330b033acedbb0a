import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bootjack as bj

D = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["y", "x", "z"])
D["g"] = np.arange(60) % 12
SHORT, LONG = bj.linear("y ~ x", D), bj.linear("y ~ x + z", D, cluster="g")
LABEL = r"[a](b) <i>50% & $1_ | *c* \input{d}"


def test_cells_are_the_results_own_numbers(tmp_path):
    LONG.bootstrap(n_resamples=199, rng=1).save(tmp_path / "run.bj")
    boot = bj.load(tmp_path / "run.bj")
    table = bj.table({"one": SHORT, "two": boot}, {"z": "Z"}, show="both", digits=2, level=0.9)
    value, error, low, high = boot.summary(0.9).loc["z"].iloc[:4]
    assert table.view().rows == [
        ["Z", "", f"{value:.2f}"],
        ["", "", f"({error:.2f})"],
        ["", "", f"[{low:.2f}, {high:.2f}]"],
        ["clusters", "", "12"],
        ["n", "60", "60"],
    ]
    assert "90% intervals" in repr(table)
    assert table.summary().loc[("two", "z"), "conf_low"] == low


def test_a_wild_test_says_what_its_fit_used():
    fit = bj.linear("y ~ x | g", D, cluster="g")
    rows = bj.table([fit.wild_test("x", n_resamples=99, rng=1)]).view().rows
    assert rows[2:] == [["g effects", "yes"], ["clusters", "12"], ["n", "60"]]


def test_a_fit_says_why_one_treated_cluster_has_no_error():
    data = D.assign(treated=((D["g"] == 3) & (D.index > 30)).astype(int))
    fit = bj.linear("y ~ x + treated | g", data, cluster="g")
    assert "'treated' rests on one unit ('3')" in repr(fit)
    assert any("rests on one unit" in note for note in bj.table([fit]).notes())
    assert "rests on" not in repr(bj.table(fit, vcov="model"))


def test_labels_stay_text():
    table = bj.table({LABEL: SHORT}, {"x": LABEL})
    page = BeautifulSoup(table.to_html(), "html.parser")
    assert page.td.text.strip() == page.find_all("th")[1].text.strip() == LABEL
    assert (
        r" {}[a](b) \ensuremath{<}i\ensuremath{>}50\% \& \$1\_ \textbar{} *c* "
        r"\textbackslash{}input\{d\}"
    ) in table.to_latex()
    text = table.to_markdown()
    assert r"[a]\(b) &lt;i&gt;50% &amp; &#36;1\_ &#124; \*c\* \\input{d}" in text
    assert {line.count("|") for line in text.splitlines()} == {3}


def test_one_result_keeps_its_own_columns():
    assert r"95\% interval" in bj.table(SHORT).to_latex()
    assert bj.table([SHORT, LONG]).view().header == ["", "(1)", "(2)"]


@pytest.mark.parametrize(
    ("results", "options", "words"),
    [
        ({}, {}, "Give a result"),
        ([D], {}, "not DataFrame"),
        ([LONG.wild_test(["x", "z"], n_resamples=99, rng=1)], {}, "wild test of one term"),
        ([SHORT], {"terms": "w"}, "Unknown term"),
        ([SHORT], {"terms": {"x*": "X"}}, "in full"),
        ([SHORT], {"show": "stars"}, "Unknown show"),
        ([SHORT], {"method": "bca"}, "no option 'method'"),
        ([SHORT, bj.table(SHORT, level=0.5)], {"show": "interval"}, "different levels"),
    ],
)
def test_bad_input_is_refused(results, options, words):
    with pytest.raises(bj.BootjackError, match=words):
        bj.table(results, **options)
