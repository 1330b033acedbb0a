"""Small files from ../shared, each read by the command and by `read_table` with no option."""

import io
import shlex

import pandas as pd
import pytest
from reference import FOLDER

import bootjack as bj
from bootjack.cli.main import run

FILES = FOLDER.parent / "files"
CITIES = (
    "utf16.txt cp1252.csv title.csv upper-header.csv sep-line.csv spaces.txt merged.xlsx "
    "tab-decimal-comma.txt trailing-comma.csv r-write-table.txt"
)

pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="../shared is absent")


@pytest.fixture
def estimates(capsys, monkeypatch):
    monkeypatch.chdir(FILES)

    def estimates(line):
        status = run(shlex.split(f"{line} -B 20 --seed 1 --format csv"))
        out, err = capsys.readouterr()
        return err if status else pd.read_csv(io.StringIO(out), index_col="term").estimate

    return estimates


@pytest.mark.parametrize("name", CITIES.split())
def test_the_means_by_city(estimates, name):
    expected = {"mean(x)[Genève]": 6, "mean(x)[Zürich]": 2, "mean(x)[Zürich - Genève]": -4}
    assert estimates(f"stat {name} mean x --compare city").to_dict() == pytest.approx(expected)
    boot = bj.bootstrap(bj.read_table(name), bj.stats.mean("x"), compare="city", n_resamples=9)
    assert boot.estimate.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stat thousands.txt mean income", {0: 4178.5}),
        ("stat versions.csv mean x --compare version", {0: 1.5, 1: 11.5, 2: 3.5}),
        ("logit dictionary.parquet 'vote ~ x'", {1: 2.197225}),
        ("stat labels.dta mean 'female == 1' age", {0: 2 / 3, 1: 289 / 6}),
        ("stat repeated-label.dta mean age", {0: 289 / 6}),
        ("linear dates.csv 'x ~ I((day - day.min()).dt.days)'", {1: 2}),
        ("stat label-case.csv mean x --compare 'answer.str.lower()'", {0: 6, 1: 2}),
        ("linear upper-header.csv 'x ~ city' --effect city", {0: -4}),
    ],
)
def test_estimates(estimates, line, expected):
    assert estimates(line).iloc[list(expected)].tolist() == pytest.approx(list(expected.values()))


def test_decimal_ids_are_four_clusters():
    fit = bj.linear("x ~ 1", bj.read_table(FILES / "long-ids.parquet"), cluster="id")
    assert "4 clusters" in str(fit)


def test_labels_that_differ_in_case_are_refused(estimates):
    message = estimates("stat label-case.csv mean x --compare answer")
    assert all(part in message for part in ("'Yes', 'yes'", "answer.str.lower()", "C(answer)"))
