"""Coordinates in which a design is orthonormal, and the way back to the user's coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from bootjack.arrays import Array, Codes
from bootjack.models.solver.groups import Groups, constant_column

_EPSILON = float(np.finfo(float).eps)
_COLLINEAR = 1e-9  # a column is aliased if less than this share of it is new
NEGLIGIBLE = 1e-7  # a sum is zero if it is under this share of its terms


def chunks(rows: int, width: int) -> list[slice]:
    """Runs of rows that fit in cache, and are long enough for their products to be efficient."""
    step = max(2**16 // width, 4 * width, 256)
    return [slice(start, start + step) for start in range(0, rows, step)]


@dataclass(frozen=True)
class Basis:
    """The design X is `Z @ coordinates`, and X beta is Z theta for `coefficients @ theta`."""

    coefficients: Array  # (columns, rank)
    coordinates: Array  # (rank, columns)
    aliases: Array  # (columns, columns − rank): the changes of coefficients that change no fit
    rounding: float  # the relative error that Z may carry

    def functionals(self, rows: Array) -> Array:
        """Combinations of coefficients as combinations of theta; NaN if the data cannot tell."""
        changed = np.abs(rows @ self.aliases) > NEGLIGIBLE * (np.abs(rows) @ np.abs(self.aliases))
        return np.where(changed.any(axis=1, keepdims=True), np.nan, rows @ self.coefficients)

    def repeated(self, times: int) -> "Basis":
        """The basis of several coefficient vectors on one design, one after another."""
        if times == 1:
            return self
        parts = (self.coefficients, self.coordinates, self.aliases)
        coefficients, coordinates, aliases = (linalg.block_diag(*[part] * times) for part in parts)
        return Basis(coefficients, coordinates, aliases, self.rounding)


def orthonormalise(x: Array, weights: Array, groups: Groups | None = None) -> tuple[Array, Basis]:
    """Z with Z'WZ = I that spans the columns of x. It takes over the memory of x."""
    n, p = x.shape
    if groups is None:
        dense, centring, origins = x, _centre(x, weights), np.arange(p)
        r = _triangle(x, weights)
    else:
        dense, centring, origins = _centre_within(x, weights, groups)
        r = linalg.block_diag(_triangle(dense, weights), np.diag(1 / groups.scale))
    uncentring = np.linalg.inv(centring)
    centred, raw = np.linalg.norm(r, axis=0), np.linalg.norm(r @ uncentring, axis=0)
    floors = np.maximum(_COLLINEAR * centred, 64 * _EPSILON * raw[origins])
    kept = _independent(r, floors)
    coordinates = r if len(kept) == p else _in_columns(r, kept, dense.shape[1])
    triangle = np.triu(coordinates[:, kept])
    inverse = np.zeros((p, len(kept)))
    if len(kept):
        inverse[kept] = lapack.dtrtri(triangle)[0]
    aliases = np.empty((p, 0))
    if len(kept) < p:
        aliases = np.delete(np.eye(p) - inverse @ coordinates, kept, axis=1)
        sizes = np.abs(aliases) * np.maximum(centred, floors)[:, None]
        noise = np.maximum(NEGLIGIBLE * sizes.max(axis=0), np.delete(floors, kept))
        aliases[kept] *= sizes[kept] > noise
        bound = NEGLIGIBLE * (np.abs(centring) @ np.abs(aliases))
        aliases = centring @ aliases
        aliases *= np.abs(aliases) > bound

    z = x if len(kept) == p else np.empty((n, len(kept)))
    columns = kept[kept < dense.shape[1]]
    q = len(columns)
    for rows in chunks(n, p) if q else ():
        part = np.asfortranarray(dense[rows][:, columns])
        z[rows, :q] = blas.dtrsm(1.0, triangle[:q, :q], part, side=1, overwrite_b=True)
    if groups is not None:
        z[:, q:] = 0
        z[np.arange(n), q + groups.codes] = groups.scale[groups.codes]
    condition = float(np.abs(centred[:, None] * inverse).sum(axis=0).max(initial=1))
    return z, Basis(centring @ inverse, coordinates @ uncentring, aliases, _EPSILON * condition)


def _centre(x: Array, weights: Array) -> Array:
    """If x has a constant column, centre the others in place. Gives C, where the new x is x C."""
    centring, j = np.eye(x.shape[1]), constant_column(x)
    if j is not None:
        means = weights @ x / weights.sum()
        means[j] = 0
        centring[j] -= means / x[0, j]
        x -= means
    return centring


def _centre_within(x: Array, weights: Array, groups: Groups) -> tuple[Array, Array, Codes]:
    """The other columns less their means in each level.

    Also gives C, where x C is those and then the levels, and the column of x that each came from.
    """
    identity = np.eye(x.shape[1])
    levels = identity[:, groups.columns]
    if groups.based:
        levels[:, 0] = levels[:, 0] / x[0, groups.columns[0]] - levels[:, 1:].sum(axis=1)
    others = np.delete(np.arange(x.shape[1]), groups.columns)
    dense, means = x[:, others], np.zeros((len(groups), len(others)))
    for _ in range(2):  # the second time removes the rounding of the first
        more = groups.sums(weights[:, None] * dense) * groups.scale[:, None] ** 2
        dense -= more[groups.codes]
        means += more
    centring = np.hstack([identity[:, others] - levels @ means, levels])
    return dense, centring, np.concatenate([others, groups.columns])


def _in_columns(r: Array, kept: Codes, dense: int) -> Array:
    """R in an orthonormal basis of its kept columns. Those past the dense ones already are one."""
    top = np.linalg.qr(r[:dense, kept[kept < dense]])[0].T @ r[:dense]
    return np.vstack([top, r[dense:]])


def _triangle(x: Array, weights: Array) -> Array:
    """The square R of the weighted design's QR factors, built up a chunk at a time."""
    p = x.shape[1]
    r = np.zeros((p, p), order="F")
    for rows in chunks(len(x), p) if p else ():
        part = np.multiply(x[rows], np.sqrt(weights[rows])[:, None], order="F")
        r = lapack.dtpqrt(0, min(p, 8), r, part, overwrite_a=True, overwrite_b=True)[0]
    return r


def _independent(r: Array, floors: Array) -> Codes:
    """The columns that add more than their floor to the ones before."""
    if (np.abs(np.diag(r)) > floors).all():
        return np.arange(len(r))
    kept: list[int] = []
    directions = np.empty_like(r, order="C")
    for j, column in enumerate(r.T):
        found = directions[: len(kept)]
        for _ in range(2):  # Gram–Schmidt is accurate when done twice
            column = column - (found @ column) @ found
        if (size := np.linalg.norm(column)) > floors[j]:
            directions[len(kept)] = column / size
            kept.append(j)
    return np.array(kept, dtype=np.intp)
