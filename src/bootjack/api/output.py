"""Several results together: printed, as JSON or CSV, in one figure, or on one page."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bootjack.api.results import Bootstrap
from bootjack.display.formats import as_csv, strict_json
from bootjack.errors import BootjackError, unknown
from bootjack.interrupt import uninterrupted
from bootjack.reports.tables import ResultTable, of_result
from bootjack.saving.files import FilePath


def table(result: Any, **options: Any) -> ResultTable:
    """Any result as a `ResultTable`, with its options fixed.

    Args:
        result: A bootstrap, a fit, a test, a coverage check or a Bayes result.
        **options: Those of its `summary`, such as `level`.

    Returns:
        The table, which prints as the result would with those options.

    Examples:
        >>> fit = bj.linear("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]})
        >>> bj.table(fit, level=0.9).view().header[3]
        '90% interval'
    """
    if isinstance(result, ResultTable) and not options:
        return result
    return result.table(**options) if isinstance(result, Bootstrap) else of_result(result, options)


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
            name: [table(one) for one in (each if name in self._lists else [each])]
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
