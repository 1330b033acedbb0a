"""A factor among a design's columns, whose structure makes many levels cheap.

With the other columns centred within its levels, the factor's columns are orthogonal to them and
each row has just one that is not zero. They come last in z, and in theta.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes

_MANY = 12  # levels
_FEW = 8  # rows of one kind in a level: fewer are often all missing from a resample


@dataclass(frozen=True)
class Groups:
    """The levels of the factor. Row i has `scale[codes[i]]` in the column of its level."""

    codes: Codes
    scale: Array
    columns: Codes  # by level, its column of the design; a base level takes the constant's
    based: bool  # whether the first level is a base: the rows that are in no other

    def __len__(self) -> int:
        return len(self.scale)

    def rows(self, which: slice | Codes) -> "Groups":
        return replace(self, codes=self.codes[which])

    def sums(self, values: Array) -> Array:
        """Totals by (level, column) of values by (row, column)."""
        totals = [np.bincount(self.codes, column, len(self)) for column in values.T]
        return np.array(totals, dtype=float).reshape(len(totals), len(self)).T


def constant_column(x: Array) -> int | None:
    candidates = np.flatnonzero((x[:16] == x[0]).all(axis=0) & (x[0] != 0))
    return next((int(j) for j in candidates if (x[:, j] == x[0, j]).all()), None)


@dataclass(frozen=True)
class Factor:
    """A run of a design's 0/1 columns that share no row."""

    columns: list[int]
    codes: AnyArray  # by row, the place from 1 up of the column that it is in, or else 0


def find_factors(x: Array) -> list[Factor]:
    sample = x[:: max(len(x) // 64, 1)]
    candidates = np.flatnonzero(((sample == 0) | (sample == 1)).all(axis=0))
    candidates = candidates[candidates != constant_column(x)]
    filled = np.ascontiguousarray((x != 0)[:, candidates].T if candidates.size else [])
    found: list[Factor] = []
    for j, column in zip(candidates, filled, strict=True):
        rows = np.flatnonzero(column)
        if not rows.size or (x[rows, j] != 1).any():
            continue
        if not found or found[-1].codes[rows].any():
            found.append(Factor([], np.zeros(len(x), np.uint16)))
        found[-1].columns.append(int(j))
        found[-1].codes[rows] = len(found[-1].columns)
    for before, after in pairwise(found):
        _give_back(before, after)
    return found


def _give_back(before: Factor, after: Factor) -> None:
    """The first levels of a wide factor may happen to share no row with the factor before it."""
    while 1 < len(before.columns) <= len(after.columns):
        rows = before.codes == len(before.columns)
        if after.codes[rows].any():
            break
        after.columns.insert(0, before.columns.pop())
        after.codes[:] += (after.codes > 0) | rows
        before.codes[rows] = 0


def find_groups(
    x: Array, factors: Sequence[Factor], weights: Array, kinds: Sequence[AnyArray]
) -> Groups | None:
    """The widest of the factors that have many levels, or one that resamples could empty.

    `kinds` holds, by row, counts of the outcomes that a level needs for a finite coefficient.
    """
    constant = constant_column(x)
    for factor in sorted(factors, key=lambda each: -len(each.columns)):
        based = not factor.codes.all()
        if based and constant is None:
            continue
        codes = factor.codes.astype(np.intp) - (not based)
        columns = np.array([constant, *factor.columns] if based else factor.columns)
        if len(columns) >= _MANY or any(np.bincount(codes, kind).min() < _FEW for kind in kinds):
            return Groups(codes, np.bincount(codes, weights).astype(float) ** -0.5, columns, based)
    return None
