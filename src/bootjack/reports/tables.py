"""One result in each form that it can take: printed, as a frame, as JSON fields and drawn."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from bootjack.display.bayes_text import Page
from bootjack.display.shown import Shown
from bootjack.display.text import View, number, p_value
from bootjack.errors import BootjackError, Message
from bootjack.inference.row import Row
from bootjack.interrupt import uninterrupted
from bootjack.reports.views import Intervals, header_facts, view_of_rows
from bootjack.run.facets import facet_columns, in_summary
from bootjack.run.families import Adjustment
from bootjack.run.influence import most_influential
from bootjack.run.replicates import Replicates, as_frame
from bootjack.saving.files import FilePath, replacing


@dataclass(frozen=True, eq=False, repr=False)
class ResultTable(Shown):
    """A result with its options fixed, ready to print or to go in a `Report`.

    Make one with `Bootstrap.table` or `bj.table`.

    Examples:
        >>> table = bj.bootstrap([1, 4, 2, 8], rng=1).table(0.9)
        >>> table.replace(unit="cm").to_dict()["unit"]
        'cm'
    """

    _frame: pd.DataFrame
    _page: View | Page
    _fields: Mapping[str, Any] = field(default_factory=dict)
    _stored: Replicates | None = None  # with `_intervals`, what a plot of it draws
    _intervals: Intervals = field(default_factory=Intervals)
    _reading: Any = None  # or else a Bayes result, which draws itself
    _panel: tuple[Callable[..., Any], tuple[float, float]] | None = None  # or draws it, at a size

    @property
    def in_words(self) -> bool:
        """Whether it prints as a reading in words, as Bayes results do."""
        return self._reading is not None

    def summary(self) -> pd.DataFrame:
        """Its numbers."""
        return self._frame.copy()

    def view(self) -> View | Page:
        """What is printed, in parts."""
        return self._page

    def notes(self) -> list[str]:
        """The notes that are printed under it."""
        return list(self._page.notes)

    def to_dict(self) -> dict[str, Any]:
        """Its `title`, its own fields, its rows as `results`, and its `notes`."""
        rows = self._frame.reset_index().to_dict("records")
        return {"title": self._page.title, **self._fields, "results": rows, "notes": self.notes()}

    def to_latex(self, path: FilePath | None = None) -> str:
        """Its printed rows as a `tabular`, for the booktabs package; written to any `path`."""
        return self._as("latex", path)

    def to_markdown(self, path: FilePath | None = None) -> str:
        """Its printed rows as a Markdown table; written to any `path`."""
        return self._as("markdown", path)

    def to_html(self, path: FilePath | None = None) -> str:
        """Its printed rows as a `<table>`; written to any `path`."""
        return self._as("html", path)

    def _as(self, form: str, path: FilePath | None) -> str:
        with uninterrupted():
            from bootjack.display.markup import FORMS

        if not isinstance(self._page, View):
            raise BootjackError("A Bayes result prints in words. Its summary() is a frame.")
        text = FORMS[form](self._page)
        if path is not None:
            with replacing(path) as file:
                file.write(text.encode())
        return text

    def replace(
        self,
        *,
        title: str | None = None,
        notes: Sequence[str] | None = None,
        columns: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> "ResultTable":
        """A copy with another title or notes, more `columns` of numbers, or more JSON fields."""
        notes = self.notes() if notes is None else notes
        page = replace(self._page, title=title or self._page.title, notes=notes)
        frame = self._frame.assign(**columns or {})
        return replace(self, _frame=frame, _page=page, _fields={**self._fields, **fields})


def of_result(result: Any, options: Mapping[str, Any]) -> ResultTable:
    """The table of anything whose `summary` and `view` take the same options."""
    frame, page = result.summary(**options), result.view(**options)
    if isinstance(page, View):
        return ResultTable(frame, page, _intervals=Intervals(_level_of(result, options)))
    with uninterrupted():
        from bootjack.reports.readings import form_of

    return ResultTable(frame, page, form_of(result).fields(result, page), _reading=result)


def _level_of(result: Any, options: Mapping[str, Any]) -> float:
    return options.get("level", getattr(result, "level", Intervals().level))


def summary_of(
    boot: Replicates,
    rows: Sequence[Row],
    asked: Intervals,
    nulls: Sequence[float] | None,
    adjustment: Adjustment | None,
) -> pd.DataFrame:
    """The rows; given nulls, the p-values; and then what each term is of."""
    more: dict[str, Any] = {}
    if nulls is not None:
        how = asked.method, asked.alternative
        more = {"null": nulls, "p_value": boot.p_values(nulls, *how)}
        if adjustment:
            more["p_adjusted"] = adjustment.p_values(boot, more["p_value"], nulls, *how)
    more |= facet_columns(boot.terms) if in_summary(boot.terms) else {}
    frame = as_frame(rows, boot.index)
    return frame.assign(**more) if more else frame


def of_intervals(
    boot: Replicates,
    asked: Intervals,
    nulls: Sequence[float] | None,
    adjustment: Adjustment | None = None,
) -> ResultTable:
    """A bootstrap's intervals and, given nulls, its p-values."""
    rows = asked.rows(boot)
    frame, view = summary_of(boot, rows, asked, nulls, adjustment), view_of_rows(boot, rows, asked)
    if nulls is not None:
        view = _with_tests(view, boot, frame, asked.simultaneous, adjustment)
    fields = {name: getattr(asked, name) for name in ("level", "alternative", "simultaneous")}
    fields |= {"adjust": adjustment.method} if adjustment else {}
    return ResultTable(frame, view, header_facts(boot) | fields, boot, asked)


def _with_tests(
    view: View, boot: Replicates, frame: pd.DataFrame, joint: bool, adjustment: Adjustment | None
) -> View:
    """The view with p-values just after the bootstrap's interval."""
    nulls, values, notes = frame["null"].tolist(), frame["p_value"].tolist(), list(view.notes)
    cells = [["null", "p-value"]]
    for term, null, p in zip(boot.terms, nulls, values, strict=True):
        shown = f"{100 * null:.10g}%" if term.percent else f"{null:.10g}"
        cells.append(["", ""] if math.isnan(null) else [shown, p_value(p)])
    if adjustment:
        adjusted = frame["p_adjusted"].to_numpy()
        texts = ["adjusted", *("" if math.isnan(p) else p_value(p) for p in adjusted)]
        cells = [[*row, text] for row, text in zip(cells, texts, strict=True)]
        notes += adjustment.notes(boot, values, adjusted)
    elif joint:
        notes.append("Each p-value is for its term alone; only the intervals are simultaneous.")
    lines = zip([view.header, *view.rows], cells, strict=True)
    header, *rows = ([*row[:4], *more, *row[4:]] for row, more in lines)
    if any(map(math.isnan, nulls)):
        how = "⟦null={term: value}|--null TERM=VALUE⟧"
        notes.append(Message(f"A term with no natural null has no p-value. Give one with {how}."))
    return replace(view, header=header, rows=rows, notes=notes)


def of_influence(boot: Replicates, j: int, top: int | None) -> ResultTable:
    """The units whose deletion would move a term most."""
    term, frame = boot.names[j], most_influential(boot, j, top)
    frame = frame.set_axis(frame.index.to_flat_index()).rename_axis("unit")
    scale = float(frame["change"].abs().max())
    rows = [
        [str(unit), number(without, scale), number(change, scale), number(errors, 1)]
        for unit, without, change, errors in frame.itertuples()
    ]
    line = "The units whose deletion would move it most."
    units = boot.live("influence").run.units
    if units.cluster is None or units.rows_as_clusters:
        line += " Rows have their numbers in the file."
    header = ["unit", "estimate without it", "change", "in std errors"]
    frame = frame.assign(term=term).set_index("term", append=True).swaplevel()
    return ResultTable(frame, View(f"Influence on {term}", [line], header, rows, ()))
