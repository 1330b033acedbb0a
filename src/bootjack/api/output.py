"""Several results together: printed, as JSON or CSV, in one figure, or on one page."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bootjack.api.fit import Fit, layout_of
from bootjack.api.results import Bootstrap, stored_in
from bootjack.display.formats import as_csv, strict_json
from bootjack.display.shown import Shown
from bootjack.errors import BootjackError, unknown
from bootjack.interrupt import uninterrupted
from bootjack.reports.paper import Column, side_by_side
from bootjack.reports.tables import ResultTable, of_result
from bootjack.run.provenance import Layout
from bootjack.run.selection import Patterns
from bootjack.saving.files import FilePath


def table(
    results: Any,
    terms: Patterns | Mapping[str, str] | None = None,
    *,
    show: str | None = None,
    digits: int | None = None,
    **options: Any,
) -> ResultTable:
    """Results side by side, as in a paper; or one result in full, with its options fixed.

    Args:
        results: A dict or a list of fits, bootstraps or wild tests, for a column each. Any one
            result keeps its own rows and columns, unless one of the next three is given.
        terms: Those to show, as for `Bootstrap.select`, or a dict from terms to their labels.
        show: What stands under each estimate: "std_error" (the default), "interval" or "both".
        digits: Decimal places. By default there are enough for three digits of a standard error.
        **options: Those of each result's `summary`, such as `level`.

    Returns:
        A table that prints, and has `to_latex`, `to_markdown` and `to_html`.

    Examples:
        >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}
        >>> fits = {"short": bj.linear("y ~ 1", data), "long": bj.linear("y ~ x", data)}
        >>> bj.table(fits, "x", digits=2).view().rows
        [['x', '', '1.10'], ['', '', '(0.52)'], ['n', '4', '4']]
    """
    if not isinstance(results, Mapping | list | tuple):
        if terms is None and show is None and digits is None:
            return _in_full(results, options)
        results = [results]
    if not isinstance(results, Mapping):
        results = {f"({i})": each for i, each in enumerate(results, 1)}
    if not results:
        raise BootjackError("Give a result, as in bj.table({'OLS': fit}).")
    columns = {
        str(k): Column(_in_full(each, options), _layout(each)) for k, each in results.items()
    }
    return side_by_side(columns, terms, show or "std_error", digits)


def _in_full(result: Any, options: Mapping[str, Any]) -> ResultTable:
    if not isinstance(result, Shown):
        raise BootjackError(
            f"A table takes fits, bootstraps or tests, not {type(result).__name__}."
        )
    if isinstance(result, ResultTable) and not options:
        return result
    taken = inspect.signature(result.table if isinstance(result, Bootstrap) else result.view)
    for name in options.keys() - taken.parameters.keys():
        raise BootjackError(f"A {type(result).__name__} has no option {name!r}. Leave it out.")
    return result.table(**options) if isinstance(result, Bootstrap) else of_result(result, options)


def _layout(result: Any) -> Layout | None:
    if isinstance(result, Fit):
        return layout_of(result)
    stored = (
        stored_in(result) if isinstance(result, Bootstrap) else getattr(result, "_stored", None)
    )
    return getattr(result, "_layout", None) if stored is None else stored.provenance.layout


class Report:
    """Named results, of which the first is the main one.

    Args:
        **results: Each is a `ResultTable`, anything that `bj.table` takes, or a list of those.

    Examples:
        >>> boot = bj.bootstrap([1, 4, 2, 8], rng=1)
        >>> logs = boot.derive(log=lambda c: np.log(c["mean"]))
        >>> report = bj.Report(summary=boot.table(0.9), logs=logs)
        >>> report.to_csv("logs")[:23]
        'term,estimate,std_error'
    """

    def __init__(self, **results: Any) -> None:
        self._lists = {name for name, each in results.items() if isinstance(each, list)}
        self._named = {
            name: [_in_full(one, {}) for one in (each if name in self._lists else [each])]
            for name, each in results.items()
        }
        self._tables = [one for each in self._named.values() for one in each]
        if not self._tables:
            raise BootjackError("Give a result, as in bj.Report(summary=boot).")

    def __repr__(self) -> str:
        return "\n\n\n".join(map(repr, self._tables))

    def to_json(self) -> str:
        """Strict JSON: the first result's fields, and each other result under its name."""
        fields: Mapping[str, Any] = {
            name: [one.to_dict() for one in each] if name in self._lists else each[0].to_dict()
            for name, each in self._named.items()
        }
        first, *others = fields
        document = fields if first in self._lists else fields[first]
        return strict_json({**document, **{name: fields[name] for name in others}}, indent=2)

    def to_csv(self, name: str) -> str:
        """The rows of the named result as CSV, in which no label can be a spreadsheet's formula."""
        if name not in self._named:
            raise unknown("result", name, self._named)
        return as_csv(pd.concat([each.summary() for each in self._named[name]]))

    def plot(self, path: FilePath, term: str | None = None) -> None:
        """Write a figure, in the format that the file's ending names.

        It has the Bayes results; or else the intervals of the later bootstraps, or of the main
        one. Given a `term`, it has that term's replicates.
        """
        with uninterrupted():
            from bootjack.reports.figure import write_figure

        write_figure(self._tables, path, term)

    def to_html(
        self,
        path: FilePath | None = None,
        *,
        implied_prior: str | Sequence[str] | None = None,
        command: Sequence[str] | None = None,
        title: str | None = None,
    ) -> str:
        """`Bootstrap.report` of the main result, with a section for each other one.

        `command` holds the words of a command line that repeats it, to show in place of Python.
        """
        with uninterrupted():
            from bootjack.reports.report import report

        return report(self._tables, path, implied_prior, command, title)
