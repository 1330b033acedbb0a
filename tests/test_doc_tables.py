"""A benchmark changes only its own rows of the manual."""

import argparse
from dataclasses import replace

import pytest

from benchmarks import publish


@pytest.fixture
def table(tmp_path):
    (tmp_path / "page.md").write_text("# Page\n")
    return publish.Table(tmp_path / "page.md", "Speed", "A caption.", ("Job", "Time"))


def rows(table):
    lines = table.page.read_text().splitlines()
    return [line for line in lines if line.startswith("| ") and "Job" not in line]


def test_a_partial_run_keeps_other_rows_and_tables(table):
    table.write([["a", "1"], ["b", "2"]], whole=True)
    replace(table, title="Size").write([["a", "7"]], whole=True)
    table.write([["c", "4"], ["a", "3"]], whole=False)
    assert rows(table) == ["| a | 3 |", "| b | 2 |", "| c | 4 |", "| a | 7 |"]


def test_a_whole_run_drops_rows_that_are_gone(table):
    table.write([["a", "1"]], whole=True)
    once = table.page.read_text()
    table.write([["b", "2"]], whole=False)
    table.write([["a", "1"]], whole=True)
    assert table.page.read_text() == once
    assert once.startswith("# Page\n\n## Speed\n")


@pytest.mark.parametrize(
    ("words", "writes"), [("--jobs 2 --only a", True), ("--runs 5", False), ("--no-write", False)]
)
def test_a_study_writes_only_with_the_stated_settings(words, writes, monkeypatch):
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=2000)
    monkeypatch.setattr("sys.argv", ["study", *words.split()])
    assert publish.study_options(parser).write is writes
