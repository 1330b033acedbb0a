"""Tables as people lay them out in text files and spreadsheets: titles, units and footnotes."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bootjack.data.labelled import ATTRIBUTE
from bootjack.data.readers.cells import is_value, marks_in, typed
from bootjack.data.readers.totals import totals_in
from bootjack.data.text import DATE, MARKERS
from bootjack.errors import BootjackError, listing, warn

HEAD_ROWS = 100  # in which the header and the separator are looked for
_GAPS = frozenset(MARKERS.to_pylist()) - {""}
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
_FOOTNOTE = re.compile(r"```|[#*] |(sources?|notes?|quelle) ?:", re.I)


@dataclass(frozen=True)
class Grid:
    """A header, in `row` of its file, and the columns below it: Arrow text, or typed arrays."""

    header: list[str]
    columns: list[Any]
    row: int
    separator: str | None = None
    marks: frozenset[str] = frozenset()  # decimal marks of the columns that are numbers already


def is_words(row: Sequence[str]) -> bool:
    return not any(is_value(cell) or cell.strip().lower() in _GAPS for cell in row)


def names_in(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({cell.strip().casefold() for cell in row} & {name.casefold() for name in wanted})


def find_header(rows: list[list[str]], wanted: Collection[str], *, search: bool) -> int:
    """The first row as wide as the table, unless one of words below it is a better header."""
    filled = {i: n for i, row in enumerate(rows) if (n := sum(bool(c.strip()) for c in row))}
    if not filled:
        raise BootjackError("it is empty." if search else "nothing is left after --skip. Lower it.")
    if not search:
        return min(filled)
    half = np.quantile(list(filled.values()), 0.75, method="higher") / 2
    first, *others = (i for i in filled if filled[i] > half or names_in(rows[i], wanted))

    def may_head(i: int) -> bool:  # it has a wanted name, or stands above values but not amid them
        amid = all(filled.get(j, 0) >= filled[i] and not is_words(rows[j]) for j in (i - 1, i - 2))
        above = not all(map(is_words, rows[i + 1 : i + 2]))
        return is_words(rows[i]) and bool(names_in(rows[i], wanted) or (above and not amid))

    def merit(i: int) -> tuple[int, int, bool]:  # the first column may be unnamed row labels
        return names_in(rows[i], wanted), sum(map(bool, rows[i][1:])), is_words(rows[i])

    return max([first, *filter(may_head, others)], key=merit)


def tidy(grid: Grid, decimal: str | None) -> pd.DataFrame:
    """The rows and columns that hold data, each column in its type."""
    names = [unicodedata.normalize("NFC", name).strip() for name in grid.header]
    index = pd.RangeIndex(grid.row + 1, grid.row + 1 + len(grid.columns[0]))
    if index.empty:
        return pd.DataFrame()
    frame = _frame(grid, names, grid.columns, index, decimal)
    used = [i for i, name in enumerate(names) if name or frame[i].count()]
    _require_header([names[i] for i in used])
    if len(used) == 1:  # a lone column's empty cells are missing values, down to its last value
        frame = frame.loc[: frame[used[0]].last_valid_index() or 0]
    elif all(frame[i].hasnans for i in reversed(used)):
        frame = frame.dropna(how="all")
    for find in (_remarks, totals_in):
        if rows := find(frame[used]):
            index = frame.index.drop(rows)
            columns = [each.take(index.to_numpy() - grid.row - 1) for each in grid.columns]
            frame = _frame(grid, names, columns, index, decimal)
    return frame[used].set_axis([names[i] or f"column_{i + 1}" for i in used], axis=1)


def _frame(
    grid: Grid, names: list[str], columns: list[Any], index: pd.Index, decimal: str | None
) -> pd.DataFrame:
    """One column may show the decimal mark for the others."""
    texts = {i: cells for i, cells in enumerate(columns) if isinstance(cells, pa.ChunkedArray)}
    marks = marks_in(list(texts.values())) | grid.marks
    # Between commas, a quoted 1,2 may well be a list, and says nothing about 1.234.
    doubt = len(marks) > 1 or (grid.separator, marks) in ((";", set()), (",", {","}))
    mark = decimal or (None if doubt else "".join(marks))
    series, spellings = dict(enumerate(columns)), dict[str, Any]()
    for i, cells in texts.items():
        values, labels = typed(names[i], cells, mark, given=bool(decimal))
        series[i] = values.to_pandas(types_mapper=_NULLABLE.get if values.null_count else None)
        spellings |= {names[i] or f"column_{i + 1}": labels} if labels else {}
    frame = pd.DataFrame(series, copy=False)
    frame.index, frame.attrs = index, {ATTRIBUTE: spellings} if spellings else {}
    return frame


def _require_header(names: list[str]) -> None:
    named = [name for name in names if name]
    if names[1:].count("") >= max(len(named), 1):  # the first may be unnamed row labels
        raise BootjackError(
            f"the header names only {listing(named)} among {len(names)} columns. If that is a "
            "title, pass --skip with the number of rows above the header; otherwise name them all."
        )
    numbers = pd.to_numeric(named, errors="coerce")
    numbered = (np.diff(numbers) == 1).all() if len(named) > 1 else named == ["0"]
    if all(map(is_value, named)) and not numbered and not re.match(DATE, named[-1]):
        raise BootjackError(
            f"the first row holds numbers ({listing(named, 4)}), not column names. "
            "Add a header row, or check --skip."
        )


def _remarks(frame: pd.DataFrame) -> list[int]:
    """The rows of footnotes, and of units: words directly under the header, all above numbers."""
    rows: list[int] = []
    if frame.shape[1] < 2 or len(frame) < 3:
        return rows
    last = frame.iloc[-HEAD_ROWS:]
    tail = last.index[last.index > (last.iloc[:, 1:].last_valid_index() or last.index[-1])]
    for row in reversed(tail):
        apart, text = row - 1 not in frame.index, str(frame.at[row, frame.columns[0]])
        if _FOOTNOTE.match(text) or (apart and " " in text and not is_value(text)):
            rows = tail[tail >= row].tolist()
    units = frame.iloc[0].dropna()
    below = frame.iloc[1:HEAD_ROWS].drop(rows, errors="ignore")[units.index]
    if is_words(list(map(str, units))) and not any(re.match(r"\W*\d", str(u)) for u in units):
        columns = [[str(cell) for cell in cells.dropna()] for _, cells in below.items()]
        if all(2 * sum(map(is_value, cells)) > len(cells) for cells in columns):
            warn(f"Row {frame.index[0]} ({listing(units, 4)}) was taken for units, and left out.")
            rows.append(frame.index[0])
    return rows
