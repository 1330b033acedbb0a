"""Many small normal equations, some of which are singular."""

import functools
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.compiled.jit import kernel

LOST = 1e-9  # a direction is gone if it keeps under this share of its information in the fit
_ALONG = 1e-6  # a cosine above this is no rounding


@functools.lru_cache(maxsize=16)
def _places(size: int) -> Codes:
    i, j = np.indices((size, size))
    return np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j)


def unpacked(triangles: Array, size: int) -> Array:
    """Symmetric matrices, from their lower triangles by (matrix, entry)."""
    return np.ascontiguousarray(triangles).take(_places(size), axis=1)


@kernel
def eliminate(grams: Any, floors: Any) -> None:
    """Cholesky's steps on the upper triangles, in place, for as many rows as have floors.

    A row whose pivot is under its floor becomes 0. The rest holds what those columns leave.
    """
    size = grams.shape[1]
    for gram in grams:
        for j in range(len(floors)):
            row = gram[j]
            scale = 0.0 if row[j] <= floors[j] else 1 / np.sqrt(row[j])
            for k in range(j):
                row[k] = 0.0
            for k in range(j, size):
                row[k] *= scale
            for i in range(j + 1, size):
                target, source, pull = gram[i, i:], row[i:], row[i]
                for k in range(size - i):
                    target[k] -= pull * source[k]


@kernel
def _substitute(rows: Any, out: Any) -> None:
    p = out.shape[1]
    for r in range(len(out)):
        for j in range(p - 1, -1, -1):
            total = rows[r, j, p]
            for k in range(j + 1, p):
                total -= rows[r, j, k] * out[r, k]
            out[r, j] = 0.0 if rows[r, j, j] == 0 else total / rows[r, j, j]


def least_squares(grams: Array, functionals: Array) -> tuple[Array, Mask]:
    """A regression of the last column on the others, and which functionals of it are undefined.

    The `grams` are overwritten, and are the identity in the fit.
    """
    p = grams.shape[1] - 1
    eliminate(grams, np.full(p, LOST))
    theta, lost = np.empty((len(grams), p)), np.zeros((len(grams), len(functionals)), bool)
    _substitute(grams, theta)
    gone = grams.diagonal(axis1=1, axis2=2)[:, :p] == 0
    if (short := gone.any(axis=1) & np.isfinite(theta).all(axis=1)).any():
        free = np.linalg.inv(grams[short, :p, :p] + gone[short, None] * np.eye(p))
        free *= gone[short, None] / np.linalg.norm(free, axis=1, keepdims=True)
        sizes = np.linalg.norm(functionals, axis=1)
        lost[short] = np.abs(functionals @ free).max(axis=2) > _ALONG * sizes
    return theta, lost
