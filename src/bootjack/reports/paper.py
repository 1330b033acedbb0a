"""Several results side by side, as a paper shows them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from bootjack.display.text import View, accuracy, number, percentage
from bootjack.errors import BootjackError, unknown
from bootjack.reports.tables import ResultTable
from bootjack.run.provenance import Layout
from bootjack.run.selection import Patterns, as_patterns, matching
from bootjack.schemes.base import require_whole

_NUMBERS = ["estimate", "std_error", "conf_low", "conf_high"]
_BENEATH = {
    "std_error": "Standard errors in parentheses",
    "interval": "{:.10g}% intervals in brackets",
    "both": "Standard errors in parentheses, and {:.10g}% intervals in brackets",
}
_MOST_DIGITS = 15  # a double holds no more


class Column(NamedTuple):
    """A result's table, and its data's layout if that is known."""

    table: ResultTable
    layout: Layout | None


def side_by_side(
    columns: Mapping[str, Column],
    terms: Patterns | Mapping[str, str] | None,
    show: str,
    digits: int | None,
) -> ResultTable:
    """The arguments are those of `bj.table`."""
    if show not in _BENEATH:
        raise unknown("show=", show, _BENEATH)
    if digits is not None:
        require_whole("digits", digits, 0, _MOST_DIGITS)
    level, *others = {each.table._intervals.level for each in columns.values()}
    if others and show != "std_error":
        raise BootjackError("The results' intervals have different levels. Give them all one.")
    frames = {name: _numbers(name, each.table) for name, each in columns.items()}
    labels = _labels(list(dict.fromkeys(t for each in frames.values() for t in each.index)), terms)
    stored = filter(None, (each.table._stored for each in columns.values()))
    shares = {term.name for boot in stored for term in boot.terms if term.percent}
    rows: list[list[str]] = []
    for term, label in labels.items():
        blank = [""] * (3 if show == "both" else 2)
        cells = [
            _cells(each.loc[term], show, digits, term in shares) if term in each.index else blank
            for each in frames.values()
        ]
        rows += map(list, zip([label, *blank[1:]], *cells, strict=True))
    rows += _footer([each.layout for each in columns.values()])
    notes = [f"{name}: {note}" for name, each in columns.items() for note in each.table.notes()]
    view = View(_BENEATH[show].format(100 * level), [], ["", *columns], rows, notes)
    kept = {name: f.loc[[t for t in labels if t in f.index]] for name, f in frames.items()}
    return ResultTable(pd.concat(kept, names=["result", "term"]), view)


def _numbers(name: str, table: ResultTable) -> pd.DataFrame:
    frame = table.summary()
    by_term = frame.index.nlevels == 1 and set(_NUMBERS) <= set(frame.columns)
    tested = frame["p_value"].notna() if "p_value" in frame else False
    if not by_term or (frame["estimate"].isna() & tested).any():  # as in a joint test
        raise BootjackError(
            f"{name!r} does not have one estimate and interval for each term. Give a fit, a "
            "bootstrap or a wild test of one term."
        )
    return frame[_NUMBERS]


def _labels(names: list[str], terms: Patterns | Mapping[str, str] | None) -> dict[str, str]:
    """The terms to show, in order, and what to call each."""
    chosen = names if terms is None else [names[j] for j in matching(names, terms)]
    own = terms if isinstance(terms, Mapping) else {}
    for pattern in as_patterns(own) if own else ():
        if pattern not in names:
            raise BootjackError(f"A label is for one term, so name it in full, not as {pattern!r}.")
    return {name: str(own.get(name, name)) for name in chosen}


def _cells(numbers: pd.Series, show: str, digits: int | None, percent: bool) -> list[str]:
    estimate, error, low, high = numbers

    def text(value: float) -> str:
        if digits is None or not math.isfinite(value):
            return (percentage if percent else number)(value, accuracy(error, low, high))
        return f"{value:z.{digits}{'%' if percent else 'f'}}"

    beneath = {"std_error": f"({text(error)})", "interval": f"[{text(low)}, {text(high)}]"}
    return [text(estimate), *(cell for kind, cell in beneath.items() if show in (kind, "both"))]


def _footer(layouts: Sequence[Layout | None]) -> Iterator[list[str]]:
    known = [each for each in layouts if each is not None]

    def row(label: str, cells: Sequence[str]) -> list[str]:
        own = iter(cells)
        return [label, *("" if each is None else next(own) for each in layouts)]

    for name in dict.fromkeys(name for each in known for name in each.absorbed):
        yield row(f"{name} effects", ["yes" if name in each.absorbed else "no" for each in known])
    if any(each.clusters for each in known):
        yield row("clusters", [" and ".join(f"{n:,}" for n in each.clusters) for each in known])
    if known:
        yield row("n", [f"{each.n_obs:,}" for each in known])
