"""How far an expression reaches across rows, which decides what it can mean for new data.

Summaries such as x.mean() are remembered from the fit, and then a row's value depends on that row
alone. Whether anything else is left, as in x.rank() or x.cumsum(), is found by trying the
expression on rearrangements and parts of the fitted rows.
"""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Codes
from bootjack.data.columns import Values, is_numbers
from bootjack.errors import BootjackError

_ROUNDING = 1e-9  # of a column's largest value: sums in another order may differ by less


class Reach(enum.Enum):
    ROW = "the row alone"
    SET = "the other rows"
    ORDER = "the order of the rows"


def find_reach(compute: Callable[[list[Values]], Any], inputs: Sequence[Values]) -> Reach:
    """What a row's value depends on. `compute` gives one row of values for each row of inputs."""
    n, whole = len(inputs[0]), np.asarray(compute(list(inputs)))

    def agrees(rows: Codes, *, alone: bool = True) -> bool:
        part = [values[rows] for values in inputs]
        if alone:  # new data need not list the levels that they lack
            part = [
                v.remove_unused_categories() if isinstance(v, pd.Categorical) else v for v in part
            ]
        try:
            return _same(np.asarray(compute(part)), whole[rows])
        except BootjackError:
            return False

    shuffled = np.random.default_rng(0).permutation(n)
    if not (agrees(np.arange(n)[::-1], alone=False) and agrees(shuffled, alone=False)):
        return Reach.ORDER
    ends = {0, n - 1, *(f(v) for v in inputs if is_numbers(v) for f in (np.argmin, np.argmax))}
    parts = [*np.array_split(shuffled, min(n, 2)), np.tile(shuffled, 2)]
    return Reach.ROW if all(map(agrees, parts + [np.array([i]) for i in ends])) else Reach.SET


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape:
        return False
    if one.dtype.kind == other.dtype.kind == "f":
        size = np.abs(other[np.isfinite(other)]).max(initial=0)
        return np.allclose(one, other, rtol=0, atol=_ROUNDING * size, equal_nan=True)
    known = ~pd.isna(one)
    return np.array_equal(known, ~pd.isna(other)) and np.array_equal(one[known], other[known])


def matching_rows(new: Sequence[Values], fitted: Sequence[Values], reach: Reach) -> Codes | None:
    """For each new row, a fitted row that has its inputs, and so its value; None if any has none.

    Where order matters, only the same rows in the same order match.
    """
    if all(np.array_equal(*pair) for pair in zip(new, fitted, strict=True)):
        return np.arange(len(fitted[0]))
    if reach is Reach.ORDER:
        return None
    seen, asked = (pd.MultiIndex.from_arrays(list(map(np.asarray, v))) for v in (fitted, new))
    first = np.flatnonzero(~seen.duplicated())
    found = seen[first].get_indexer(asked)
    return None if (found < 0).any() else first[found]
