"""Coordinates in which a design is orthonormal, and the way back to the user's coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from bootjack.arrays import Array, Codes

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
        coefficients, coordinates, aliases = (np.kron(np.eye(times), part) for part in parts)
        return Basis(coefficients, coordinates, aliases, self.rounding)


def orthonormalise(x: Array, weights: Array) -> tuple[Array, Basis]:
    """Z with Z'WZ = I that spans the columns of x. It takes over the memory of x."""
    p = x.shape[1]
    centring = _centre(x, weights)
    r = _triangle(x, weights)
    uncentring = 2 * np.eye(p) - centring
    centred, raw = np.linalg.norm(r, axis=0), np.linalg.norm(r @ uncentring, axis=0)
    floors = np.maximum(_COLLINEAR * centred, 64 * _EPSILON * raw)
    kept = _independent(r, floors)
    coordinates, aliases = r, np.empty((p, 0))
    if len(kept) < p:
        coordinates = np.linalg.qr(r[:, kept])[0].T @ r
    triangle = np.asfortranarray(np.triu(coordinates[:, kept]))
    inverse = np.zeros((p, len(kept)))
    if len(kept):
        inverse[kept] = lapack.dtrtri(triangle)[0]
    if len(kept) < p:
        aliases = np.delete(np.eye(p) - inverse @ coordinates, kept, axis=1)
        sizes = np.abs(aliases) * np.maximum(centred, floors)[:, None]
        noise = np.maximum(NEGLIGIBLE * sizes.max(axis=0), np.delete(floors, kept))
        aliases[kept] *= sizes[kept] > noise
        bound = NEGLIGIBLE * (np.abs(centring) @ np.abs(aliases))
        aliases = centring @ aliases
        aliases *= np.abs(aliases) > bound
    z = x if len(kept) == p else np.empty((len(x), len(kept)))
    for rows in chunks(len(x), p) if len(kept) else ():
        z[rows] = blas.dtrsm(1.0, triangle, np.asfortranarray(x[rows][:, kept]), side=1)
    condition = float(np.abs(centred[:, None] * inverse).sum(axis=0).max(initial=1))
    return z, Basis(centring @ inverse, coordinates @ uncentring, aliases, _EPSILON * condition)


def _centre(x: Array, weights: Array) -> Array:
    """If x has a constant column, centre the others in place. Gives C, where the new x is x C."""
    centring = np.eye(x.shape[1])
    for j in np.flatnonzero((x[:16] == x[0]).all(axis=0) & (x[0] != 0)):
        if (x[:, j] == x[0, j]).all():
            means = weights @ x / weights.sum()
            means[j] = 0
            centring[j] -= means / x[0, j]
            x -= means
            break
    return centring


def _triangle(x: Array, weights: Array) -> Array:
    """The square R of the weighted design's QR factors, built up a chunk at a time."""
    p = x.shape[1]
    r = np.zeros((p, p), order="F")
    for rows in chunks(len(x), p):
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
