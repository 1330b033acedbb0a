"""Rows of a table that are totals or averages of other rows, known by their arithmetic."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from bootjack.arrays import Codes, Mask
from bootjack.data.cells import as_text
from bootjack.errors import BootjackError, warn

_TOTAL = r"(?:grand|sub|sous|zwischen)?[ -]?(?:totals?|totale|totaal|sum|summe|gesamt|ergebnis)"
_AVERAGE = r"mean|average|avg|overall|all"
_LABEL = rf"^\W*(?:{_TOTAL}|{_AVERAGE})\b|\b(?:{_TOTAL}|{_AVERAGE})\W*$"
_ENDS = 25_000  # rows; a table with subtotals has one this near to its start or its end
_ROUNDING = 5e-3  # how far off a total may be, when it or its parts were rounded for display


def totals_in(frame: pd.DataFrame) -> list[int]:
    """The rows that both a label and their numbers show to be totals. Doubtful ones are refused."""
    numbers = [column for _, column in frame.items() if column.dtype.kind in "iuf"]
    labelled, named, gaps = np.zeros(len(frame), bool), np.zeros(len(frame), bool), []
    for _, column in frame.items():
        if column.dtype.kind in "OM" and 0 < (empty := column.isna()).sum() <= len(frame) / 3:
            gaps.append(np.flatnonzero(empty))
        if infer_dtype(column) == "string" and (found := _labels(column).to_pylist()):
            labelled |= column.isin(found).to_numpy()
            named |= column.isin([x for x in found if re.fullmatch(_TOTAL, x, re.I)]).to_numpy()
    if len(frame) > 5 and frame.iloc[-1].hasnans:
        gaps.append(np.array([len(frame) - 1]))
    if not numbers:
        return []
    for rows in (np.flatnonzero(labelled), np.flatnonzero(named)):  # "all" may also be a label
        if 0 < len(rows) <= len(frame) / 2 and _add_up(numbers, rows, labelled=True).all():
            warn(f"Left out {_rows(frame, rows)}: the total or average of other rows.")
            return frame.index[rows].tolist()
    if len(rows) and (2 * _add_up(numbers, rows, labelled=True).sum() >= len(rows)):
        raise _refusal(frame, rows)
    if len(rows) and all(frame.iloc[row].hasnans for row in rows[:100]):
        raise _refusal(frame, rows)
    for empty in gaps:  # one small sum may be chance
        if (len(empty) > 1 or empty[0] > 4) and _add_up(numbers, empty[:10], labelled=False).all():
            raise _refusal(frame, empty)
    if len(rows):
        warn(f"The label in {_rows(frame, rows)} says total, but the numbers do not: read as data.")
    return []


def _labels(column: pd.Series) -> pa.Array:
    """A column's words for a total. A long one is searched whole only if its ends have any."""
    cells = as_text(column)
    for part in (pa.chunked_array(cells[:_ENDS].chunks + cells[-_ENDS:].chunks), cells):
        levels = part.unique()
        if not (found := levels.filter(pc.match_substring_regex(levels, f"(?i){_LABEL}"))):
            break
    return found


def _rows(frame: pd.DataFrame, rows: Codes) -> str:
    return f"row {frame.index[rows[0]]}" + f" and {len(rows) - 1:,} more such" * (len(rows) > 1)


def _refusal(frame: pd.DataFrame, rows: Codes) -> BootjackError:
    return BootjackError(
        f"{_rows(frame, rows)} may be a total of other rows, and would be counted as data. "
        "Delete it, or if it is data, give it a label of its own."
    )


def _add_up(numbers: list[pd.Series], rows: Codes, *, labelled: bool) -> Mask:
    """For each row, whether it sums up its block above or below, all above, or all the data."""
    end = None if labelled else rows[-1] + 1
    values = np.column_stack([c.iloc[:end].to_numpy(float, na_value=np.nan) for c in numbers])
    data = np.isfinite(values)
    data[rows] = False
    data &= labelled | (values != 0)  # one event among zeros is no sum
    parts = (np.where(data, values, 0), data)
    sums, counts = (np.pad(part.cumsum(0), ((1, 0), (0, 0))) for part in parts)
    own, edges = values[rows], np.concatenate([[0], rows, [len(values)]])
    filled, found = np.isfinite(own), np.zeros(len(rows), bool)
    spans: list[Any] = [(edges[:-2], rows), ([0], rows), (rows, edges[2:]), ([0], [-1])]
    for start, stop in spans if labelled else spans[:2]:
        total, n = sums[stop] - sums[start], counts[stop] - counts[start]
        enough = n >= (1 if labelled and len(rows) > 1 else 2)
        is_sum = np.isclose(own, total, _ROUNDING if labelled else 1e-9, 0) & enough & (own != 0)
        is_mean = np.isclose(own * n, total, _ROUNDING, 0) & enough
        if labelled:  # a column of years has the same mean throughout, and one of rates no sum
            found |= is_sum.any(1) | ((is_mean | ~filled).all(1) & is_mean.any(1))
        else:
            found |= (is_sum | ~filled).all(1) & is_sum.any(1)
    as_a_whole = np.isclose(np.nansum(own, 0), sums[-1], 1e-9, 0) & (sums[-1] != 0)
    return found | (labelled and len(rows) > 1 and as_a_whole.all())
