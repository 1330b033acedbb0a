"""Matrices that are mostly zeros, as those of a wide factor are. Either kind takes `@`."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from bootjack.arrays import Array, Codes

Matrix: TypeAlias = Array | sparse.csr_array

_SMALL = 2**14  # elements: up to here, a dense product takes no longer than a sparse one's set-up
_FILL = 1 / 24  # a sparse product's elements each cost about so many of BLAS's


def is_thin(size: int, filled: int) -> bool:
    return size > _SMALL and filled < _FILL * size


def thin(matrix: Array) -> Matrix:
    """The matrix in the form that multiplies faster."""
    if matrix.size <= _SMALL:
        return matrix
    filled = matrix != 0
    if not is_thin(matrix.size, int(np.count_nonzero(filled))):
        return matrix
    places = np.divmod(np.flatnonzero(filled), matrix.shape[1])
    return sparse.csr_array((matrix[places], places), matrix.shape)


def full(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def rows_of(matrix: Matrix, rows: Codes) -> Array:
    """A few rows, in a tenth of the time that SciPy's indexing takes."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows]
    out = np.zeros((len(rows), matrix.shape[1]))
    for own, start, stop in zip(out, matrix.indptr[rows], matrix.indptr[rows + 1], strict=True):
        own[matrix.indices[start:stop]] = matrix.data[start:stop]
    return out


def by_row(matrix: Matrix, factors: Array) -> Matrix:
    """Each row times its factor."""
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    data = matrix.data * factors.repeat(np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def row_products(a: Matrix, b: Matrix) -> Array:
    """The inner product of each row of a with that of b."""
    if isinstance(a, np.ndarray):
        return np.einsum("ij,ij->i", a, full(b))
    return np.asarray(a.multiply(b).sum(axis=1))


def cross(a: Matrix, b: Matrix) -> Array:
    """`a @ b.T`. Of sparse ones, the columns that both mostly fill are multiplied densely."""
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return a @ b.T
    in_a, in_b = (np.bincount(each.indices, minlength=a.shape[1]) for each in (a, b))
    filled = in_a * in_b > _FILL * a.shape[0] * b.shape[0]
    out = a[:, filled].toarray() @ b[:, filled].toarray().T
    rest = (a[:, ~filled] @ b[:, ~filled].T).tocoo()
    out[rest.coords] += rest.data
    return out


def times_lanes(matrix: Matrix, values: Array) -> Array:
    """The matrix times each block of values by (block, item, lane)."""
    if isinstance(matrix, np.ndarray):
        return matrix @ values
    return np.stack([matrix @ block for block in values])
