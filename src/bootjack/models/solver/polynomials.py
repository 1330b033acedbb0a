"""For each row, a polynomial for the change from 0 in smooth functions of u, or of u and v.

The change is written u P(u) + v Q(u, v), so that its error vanishes with it. P and Q interpolate
at Chebyshev's nodes between −1 and 1, and keep only the terms that matter to a sum over the rows.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.polynomial import chebyshev
from scipy import linalg

from bootjack.arrays import AnyArray, Array, Codes

_MOST_NODES, _MOST_TERMS = 18, 64  # a longer polynomial is no quicker than a family's formula
_PROBES = 64  # rows from which the degrees are guessed
_CELLS = 2**15  # values on a grid at once, so that a formula's steps stay in cache

Grid: TypeAlias = Callable[[slice, Array, Array], Array]
"""Given some rows and the values of u and of v, the functions by (v, u, function, row)."""


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Coefficients in the order of Horner's rule: Q's for each power of v, and then P's."""

    terms: AnyArray  # by (row, term, function)
    lengths: Codes  # the number of terms for each of those powers, and in P

    @classmethod
    def fit(cls, grid: Grid, variables: int, sway: Array, tolerance: float) -> "Polynomials | None":
        """The omitted terms, times their rows' `sway`, add up to about the tolerance at most."""

        def interpolate(rows: slice, counts: tuple[int, int]) -> tuple[Array, Array]:
            with np.errstate(all="ignore"):
                series = _series(grid, rows, *counts)
                return series.astype(np.float32), (np.abs(series) @ sway[rows]).sum(axis=2)

        most, stride = (_MOST_NODES, _MOST_NODES * (variables - 1)), -(-len(sway) // _PROBES)
        tolerance /= variables**2  # several powers of v each take a share
        lengths = _lengths(interpolate(slice(None, None, stride), most)[1] * stride, tolerance)
        counts = _counts(lengths, variables)
        while max(counts) <= _MOST_NODES and lengths.sum() <= _MOST_TERMS:
            step = _CELLS // ((counts[0] + 1) * (counts[1] + 1))
            runs = (slice(start, start + step) for start in range(0, len(sway), step))
            parts, sizes = zip(*(interpolate(rows, counts) for rows in runs), strict=True)
            lengths = _lengths(np.sum(sizes, axis=0), tolerance)
            enough = np.maximum(_counts(lengths, variables), counts)
            if (enough == counts).all():
                return cls(_to_powers(parts, lengths), lengths[::-1].copy())
            counts = tuple(enough.tolist())
        return None


def _series(grid: Grid, rows: slice, in_u: int, in_v: int) -> Array:
    """Chebyshev coefficients by (P and then Q's degree in v, degree in u, function, row)."""
    (u, along_u), (v, along_v) = _nodes(in_u), _nodes(in_v)
    values = grid(rows, np.append(u, 0), np.append(v, 0))
    shape, values = values.shape[2:], values.reshape(in_v + 1, in_u + 1, -1)
    series = np.empty((in_v + 1, in_u, values.shape[2]))
    np.matmul(along_u / u, values[-1, :-1] - values[-1, -1], out=series[0])
    np.matmul(along_u, np.tensordot(along_v / v, values[:-1, :-1] - values[-1, :-1], 1), series[1:])
    return series.reshape(in_v + 1, in_u, *shape)


@functools.cache
def _nodes(count: int) -> tuple[AnyArray, AnyArray]:
    """Chebyshev's nodes, and the map from values there to coefficients. An even count omits 0."""
    if not count:
        return np.empty(0), np.empty((0, 0))
    nodes = chebyshev.chebpts1(count)
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, count - 1))


def _lengths(sizes: Array, tolerance: float) -> Codes:
    """The terms to keep in P and in each part of Q, which must not lengthen with the degree."""
    kept = np.sum(~(np.cumsum(sizes[:, ::-1], axis=1) < tolerance), axis=1)
    in_q = np.maximum.accumulate(kept[:0:-1])[::-1]
    return np.append(max(kept[0], 1), in_q[in_q > 0])


def _counts(lengths: Codes, variables: int) -> tuple[int, int]:
    """The nodes that show two terms past those: one alone might vanish by symmetry."""
    return (int(lengths.max()) + 3) // 2 * 2, (len(lengths) + 2) // 2 * 2 * (variables - 1)


def _to_powers(parts: Sequence[Array], lengths: Codes) -> AnyArray:
    v, u = (each[::-1] for each in np.nonzero(np.arange(lengths.max()) < lengths[:, None]))
    powers = _powers()
    change = linalg.block_diag(1, powers)[np.ix_(v, v)] * powers[np.ix_(u, u)]
    converted = (np.tensordot(change, part[v, u], (0, 0)).transpose(2, 0, 1) for part in parts)
    return np.concatenate([each.astype(np.float32, order="C") for each in converted])


@functools.cache
def _powers() -> AnyArray:
    """Each Chebyshev polynomial's coefficients, from the constant up."""
    nodes, to_series = _nodes(_MOST_NODES)
    return np.linalg.inv(to_series @ np.vander(nodes, increasing=True)).T.round()
