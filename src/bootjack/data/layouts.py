"""Tables as people lay them out in text files and spreadsheets: titles, padding and totals."""

import re
import unicodedata

import numpy as np
import pandas as pd

from bootjack.data.text import Text
from bootjack.errors import BootjackError, listing

_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|mean|average|all)\b", re.I)


def tidy(cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Name the columns, drop empty rows and columns, and refuse a table that is not plain data."""
    names = [unicodedata.normalize("NFC", name).strip() for name in header]
    frame = pd.DataFrame({i: _unpadded(column) for i, column in cells.items()}, copy=False)
    used = [i for i, name in enumerate(names) if name or frame[i].count()]
    _require_header([names[i] for i in used])
    frame = frame[used].set_axis([names[i] or f"column_{i + 1}" for i in used], axis=1)
    if len(used) == 1:  # a lone column's empty cells are missing values, down to its last value
        frame = frame.loc[: frame.last_valid_index() or 0]
    elif all(column.hasnans for _, column in frame.items()):
        frame = frame.dropna(how="all")
    _refuse_totals(frame)
    return frame


def _unpadded(column: pd.Series) -> pd.Series:
    """Text without the spaces around it, unless they are all that tells two labels apart."""
    if column.dtype != "str" or not column.head(1_000).str.contains("^ | $").any():
        return column
    stripped = column.str.strip()
    blank = stripped == ""
    column, stripped = column.mask(blank), stripped.mask(blank)
    return stripped if stripped.nunique() == column.nunique() else column


def _require_header(names: list[str]) -> None:
    named = [name for name in names if name]
    if names[1:].count("") >= max(len(named), 1):  # the first may be unnamed row labels
        raise BootjackError(
            f"the header names only {listing(named)} among {len(names)} columns. If that is a "
            "title, pass --skip with the number of rows above the header; otherwise name them all."
        )
    text = Text(pd.Series(named).str.replace(",", "."))
    if text.is_numbers():
        numbers = text.numbers().to_numpy(float, na_value=np.nan)
        numbered = (np.diff(numbers) == 1).all() if len(named) > 1 else named == ["0"]
        if not numbered:
            raise BootjackError(
                f"the first row holds numbers ({listing(named, 4)}), not column names. "
                "Add a header row, or check --skip."
            )


def _refuse_totals(frame: pd.DataFrame) -> None:
    """Refuse a row near the end whose numbers are the sums or means of those above it."""
    numeric = [column for _, column in frame.items() if column.dtype.kind in "iuf"]
    for end in range(max(len(frame) - 3, 2), len(frame)):
        cells = frame.iloc[end].tolist()
        labelled = any(isinstance(cell, str) and _SUMMARY.match(cell) for cell in cells)
        if not labelled and (end < max(len(frame) - 1, 5) or not any(map(pd.isna, cells))):
            continue
        filled = [column.iloc[: end + 1] for column in numeric if pd.notna(column.iloc[end])]
        matches = [_sums_up(column, roughly=labelled) for column in filled]
        if any(matches) and (labelled or all(matches)):
            raise BootjackError(
                f"row {frame.index[end]} is a total or an average of the rows above it, and would "
                "be counted as an observation. Delete that row."
            )


def _sums_up(column: pd.Series, *, roughly: bool) -> bool:
    values = column.to_numpy(float, na_value=np.nan)
    above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
    if np.count_nonzero(above) < 2 or last in above:
        return False
    if roughly:  # as rounded for display
        return bool(np.isclose(last, [above.sum(), above.mean()], rtol=5e-3, atol=0).any())
    return bool(np.isclose(last, above.sum(), rtol=1e-9, atol=0))
