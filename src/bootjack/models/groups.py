"""A factor among a design's columns, whose structure makes many levels cheap.

With the other columns centred within its levels, the factor's columns are orthogonal to them and
each row has just one that is not zero. They come last in z, and in theta.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
        return np.array(totals, dtype=float).reshape(-1, len(self)).T


def constant_column(x: Array) -> int | None:
    candidates = np.flatnonzero((x[:16] == x[0]).all(axis=0) & (x[0] != 0))
    return next((int(j) for j in candidates if (x[:, j] == x[0, j]).all()), None)


def find_groups(x: Array, weights: Array, kinds: Sequence[AnyArray]) -> Groups | None:
    """The design's widest factor that has many levels, or one that resamples could empty.

    `kinds` holds, by row, counts of the outcomes that a level needs for a finite coefficient.
    """
    found = (it for it in _factors(x, weights) if len(it) >= _MANY or _thin(it, kinds))
    return max(found, key=len, default=None)


def find_sparse_factor(x: Array, weights: Array, kinds: Sequence[AnyArray]) -> Groups | None:
    """The factor in whose levels resamples would most often lack one of the kinds, if any would."""
    found = (it for it in _factors(x, weights) if _thin(it, kinds))
    return max(found, key=lambda it: np.exp(-_counts(it, kinds)).sum(), default=None)


def _counts(factor: Groups, kinds: Sequence[AnyArray]) -> Array:
    return np.array([np.bincount(factor.codes, kind) for kind in kinds])


def _thin(factor: Groups, kinds: Sequence[AnyArray]) -> bool:
    return bool(_counts(factor, kinds).min() < _FEW)


def _factors(x: Array, weights: Array) -> Iterator[Groups]:
    """Each run of 0/1 columns that share no row, if the design also spans the other rows."""
    constant = constant_column(x)
    for run, codes in _exclusive_runs(x, constant):
        based = not codes.all()
        if run and not (based and constant is None):
            columns, codes = ([constant, *run], codes) if based else (run, codes - 1)
            scale = np.bincount(codes, weights).astype(float) ** -0.5
            yield Groups(codes, scale, np.array(columns), based)


def _exclusive_runs(x: Array, constant: int | None) -> Iterator[tuple[list[int], Codes]]:
    """The columns of each run, and by row the place from 1 up of the one that it is in, or 0."""
    sample = x[:: max(len(x) // 64, 1)]
    candidates = np.flatnonzero(((sample == 0) | (sample == 1)).all(axis=0))
    candidates = candidates[candidates != constant]
    filled = np.ascontiguousarray((x != 0)[:, candidates].T if candidates.size else [])
    run: list[int] = []
    codes = np.zeros(len(x), np.intp)
    for j, column in zip(candidates, filled, strict=True):
        rows = np.flatnonzero(column)
        if not rows.size or (x[rows, j] != 1).any():
            continue
        if codes[rows].any():
            yield run, codes
            run, codes = [], np.zeros(len(x), np.intp)
        run.append(int(j))
        codes[rows] = len(run)
    yield run, codes
