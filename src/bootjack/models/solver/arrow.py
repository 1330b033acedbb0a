"""The Hessian of a design that has a factor set apart, which is solved in linear time."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from bootjack.arrays import Array
from bootjack.models.problem import Problem

LEAST_EIGENVALUE = 1e-16  # as a share of the largest: anything less is rounding
_UNLINKED = 1e-12


def inverse_root(matrices: Array, floor: float | None = None) -> Array:
    """R, where R R' is the inverse of a symmetric matrix whose eigenvalues are held to a floor."""
    spectrum, axes = np.linalg.eigh(matrices)
    least = LEAST_EIGENVALUE * spectrum[..., -1:] if floor is None else floor
    return axes / np.sqrt(np.maximum(spectrum, least))[..., None, :]


@dataclass(frozen=True)
class Arrow:
    """A symmetric matrix in which no level is linked to another, for m predictors."""

    corner: Array  # (m × columns, m × columns), of the other columns
    edge: Array  # (level, m, m × columns)
    blocks: Array  # (level, m, m)

    @classmethod
    def of(cls, problem: Problem, curvature: Array) -> "Arrow":
        """`problem.gram(curvature)`, without its zeros."""
        groups, dense, (n, m, _) = problem.groups, problem.dense[:, 0], curvature.shape
        assert groups is not None
        q, scale = dense.shape[1], groups.scale[:, None, None]
        weighted = (curvature[..., None] * dense[:, None, None]).reshape(n, m * m * q)
        corner = (dense.T @ weighted).reshape(q, m, m * q).swapaxes(0, 1).reshape(m * q, m * q)
        edge = groups.sums(weighted).reshape(len(groups), m, m * q) * scale
        return cls(corner, edge, groups.sums(curvature.reshape(n, -1)).reshape(-1, m, m) * scale**2)

    @classmethod
    def within(cls, problem: Problem, matrix: Array) -> "Arrow | None":
        """A matrix in the problem's theta, unless it links levels by more than rounding."""
        own = problem.level_axes.reshape(problem.parts, -1).T
        others = np.delete(np.arange(problem.size), own.ravel())
        blocks = own[:, :, None], own[:, None]
        links = np.abs(matrix)
        largest = links.max()
        links[others] = links[:, others] = links[blocks] = 0
        if links.max() > _UNLINKED * largest:
            return None
        return cls(matrix[np.ix_(others, others)], matrix[own[:, :, None], others], matrix[blocks])

    def inverse_root(self) -> sparse.csr_array:
        """R, where R R' is the inverse."""
        levels, m, size = self.edge.shape
        floor = LEAST_EIGENVALUE * max(self.corner.max(initial=0), self.blocks.max())
        own = inverse_root(self.blocks, floor)
        half = own.mT @ self.edge
        flat = half.reshape(levels * m, size)
        others = inverse_root(self.corner - flat.T @ flat, floor)
        links = -(own @ half).reshape(levels * m, size) @ others
        diagonal = sparse.bsr_array((own, np.arange(levels), np.arange(levels + 1)))
        root = sparse.hstack(
            [
                np.vstack([others, links]),
                sparse.vstack([sparse.csr_array((size, levels * m)), diagonal]),
            ],
            format="csr",
        )
        places = (
            np.arange(size).reshape(m, size // m),
            size + np.arange(levels * m).reshape(-1, m).T,
        )
        return sparse.csr_array(root[np.hstack(places).ravel()])

    def solve(self, right: Array, ridge: float) -> Array:
        """For columns by (coefficient, column), with that share of the largest element added to
        the diagonal."""
        (levels, m, size), count = self.edge.shape, right.shape[1]
        floor = ridge * max(self.corner.max(initial=0), self.blocks.max()) + 1e-100
        right, blocks = right.reshape(m, -1, count), self.blocks + floor * np.eye(m)
        both = np.concatenate([self.edge, right[:, -levels:].swapaxes(0, 1)], axis=2)
        both = both / blocks if m == 1 else np.linalg.solve(blocks, both)
        taken = self.edge.reshape(levels * m, size).T @ both.reshape(levels * m, -1)
        schur = self.corner + floor * np.eye(size) - taken[:, :size]
        rest = right[:, :-levels].reshape(size, count) - taken[:, size:]
        others = lapack.dgesv(schur, rest)[2] if size else rest
        both = both.reshape(levels * m, -1)
        own = (both[:, size:] - both[:, :size] @ others).reshape(levels, m, count)
        parts = others.reshape(m, size // m, count), own.swapaxes(0, 1)
        return np.concatenate(parts, axis=1).reshape(-1, count)
