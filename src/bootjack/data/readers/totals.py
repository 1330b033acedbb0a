"""Rows of a table that are totals or averages of other rows, known by their arithmetic."""

import re
from functools import partial
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.readers.cells import as_text
from bootjack.errors import BootjackError, warn

_TOTAL = r"(?:grand|sub|sous|zwischen)?[ -]?(?:totals?|totale|totaal|sum|summe|gesamt|ergebnis)"
_SUMMARY = rf"(?:{_TOTAL}|mean|average|avg|overall|all)"
_LABEL = rf"(?i)^\W*{_SUMMARY}\b|\b{_SUMMARY}\W*$"
_ROUNDING = 5e-3  # how far off a total may be, when it or its parts were rounded for display
_FEW = 4  # numbers, whose sum the next one may well be by chance


def totals_in(frame: pd.DataFrame) -> list[int]:
    """The rows that both a label and their numbers show to be totals. Doubtful ones are refused."""
    if not (numbers := [column for _, column in frame.items() if column.dtype.kind in "iuf"]):
        return []
    labelled, named, echoes = np.zeros((3, len(frame)), bool)
    suspects = []  # sets of rows that no word marks: those without a label, or with the last one
    for _, column in frame.items():
        if column.dtype.kind in "OM":
            suspects.append(np.flatnonzero(column.isna()))
        if infer_dtype(column) == "string":
            if found := _labels(cells := as_text(column)):
                labelled |= column.isin(found).to_numpy()
                named |= column.isin([x for x in found if re.fullmatch(_TOTAL, x, re.I)]).to_numpy()
            echoes |= _echoes(cells)
            if len(alike := np.flatnonzero(pc.equal(cells, cells[-1]).fill_null(False))) > 2:
                suspects.append(alike)
    most = len(frame) / 2 + echoes.any()
    for marked in (echoes | labelled, echoes, labelled, named):  # "all" may also be a label
        rows = np.flatnonzero(marked)
        adds_up = partial(_add_up, numbers, rows, labelled=True, counts_too=marked is echoes)
        if 0 < len(rows) <= most and adds_up().all():
            _require_no_grand_total([column[~marked] for column in numbers])
            warn(f"Left out {_rows(frame.index[rows])}: the total or average of other rows.")
            return frame.index[rows].tolist()
    for doubtful, fewest in ((rows, 1), (np.flatnonzero(echoes), _FEW)):
        if len(doubtful) >= fewest and _add_up(numbers, doubtful, labelled=True).mean() >= 0.5:
            raise _refusal(frame.index[doubtful])
    if len(rows) and all(frame.iloc[row].hasnans for row in rows[:100]):
        raise _refusal(frame.index[rows])
    for each in suspects:
        enough = 0 < len(each) <= len(frame) / 3 and (len(each) > 1 or each[0] > _FEW)
        if enough and _add_up(numbers, each[:10], labelled=False).all():
            raise _refusal(frame.index[each])
    _require_no_grand_total(numbers)
    if len(rows):
        where = _rows(frame.index[rows])
        warn(f"The label in {where} says total, but the numbers do not: read as data.")
    return []


def _labels(cells: pa.ChunkedArray) -> list[str]:
    """A column's words for a total. One search of all its bytes rules them out of most columns."""
    joined = pa.array(bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)
    if not pc.any(pc.match_substring_regex(joined, f"(?i){_SUMMARY}")).as_py():
        return []
    levels = cells.unique()
    return list(levels.filter(pc.match_substring_regex(levels, _LABEL)).to_pylist())


def _echoes(cells: pa.ChunkedArray) -> Mask:
    """Labels such as "Somme north", each under its "north", and a last row below them."""
    marked, last = np.zeros(len(cells), bool), cells[-3:].to_pylist()
    for i, (group, label) in enumerate(pairwise(last), len(cells) + 1 - len(last)):
        if group and label and group in label and group != label:
            for word in (label.removeprefix(group), label.removesuffix(group)):
                rows = np.flatnonzero(pc.match_substring(cells[: i + 1], word).fill_null(False))
                groups = pc.replace_substring(cells.take(rows), word, "", max_replacements=1)
                if len(groups.unique()) > 1 and rows[0] and groups.equals(cells.take(rows - 1)):
                    marked[rows] = marked[i:] = any(map(str.isalpha, word))
    return marked


def _require_no_grand_total(numbers: list[pd.Series]) -> None:
    """Whatever its label, a grand total is the sum above it, or below subtotals a part of that."""
    filled = [column for column in numbers if pd.notna(column.iloc[-1])]
    with np.errstate(all="ignore"):
        shares = np.array(
            [np.divide(float(each.iloc[:-1].sum()), each.iloc[-1]) for each in filled]
        )
    for times in (1, 2, 3):
        agree = compress(filled, np.isclose(shares, times, 1e-9, 0))
        parts = [((each.fillna(0) != 0).sum() - 1) / times for each in agree]
        fewest = _FEW if len(parts) == len(filled) else _FEW**2
        if parts and max(parts) > fewest and sum(parts) > _FEW * times:
            raise _refusal(numbers[0].index[-1:])


def _rows(rows: pd.Index) -> str:
    return f"row {rows[0]}" + f" and {len(rows) - 1:,} more such" * (len(rows) > 1)


def _refusal(rows: pd.Index) -> BootjackError:
    return BootjackError(
        f"{_rows(rows)} may be a total of other rows, and would be counted as data. "
        "Delete it, or if it is data, give it a label of its own and move it up."
    )


def _last_place(values: Array) -> Any:
    """By column, the unit to which its numbers are rounded, if that is 1 or less."""
    return 0.1 ** sum((abs(values.round(places) - values) > 0).any(0) for places in range(9))


def _add_up(
    numbers: list[pd.Series], rows: Codes, *, labelled: bool, counts_too: bool = False
) -> Mask:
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

    def throughout(agrees: Mask) -> Any:
        return (agrees | ~filled).all(1) & agrees.any(1)

    # A rounded mean is near a value by chance, unless there are several or it stands out.
    place, usual = _last_place(own), _last_place(np.where(data, values, 0)[:100])
    trusted = (place != usual) | ((place < 1) & (filled.sum() > 2))
    slack = trusted * np.minimum(place / 2, np.maximum(abs(own), 1) / 20)
    spans: list[Any] = [(edges[:-2], rows), ([0], rows), (rows, edges[2:]), ([0], [-1])]
    for start, stop in spans if labelled else spans[:2]:
        total, n = sums[stop] - sums[start], counts[stop] - counts[start]
        enough = n >= (1 if labelled and len(rows) > 1 else 2)
        is_sum = np.isclose(own, total, _ROUNDING if labelled else 1e-9, 0) & enough & (own != 0)
        is_mean = (abs(own * n - total) <= _ROUNDING * abs(total) + slack * n) & enough
        is_count = (own == n) & counts_too  # small numbers match by chance, so labels must be sure
        if labelled:  # a column of years has the same mean throughout, and one of rates no sum
            found |= is_sum.any(1) | throughout(is_mean) | throughout(is_count)
        else:
            found |= throughout(is_sum)
    as_a_whole = np.isclose(np.nansum(own, 0), sums[-1], 1e-9, 0) & (sums[-1] != 0)
    return found | (labelled and len(rows) > 1 and as_a_whole.all())
