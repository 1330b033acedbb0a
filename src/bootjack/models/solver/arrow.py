"""The Hessian of a design that has a factor set apart, which is solved in linear time."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bootjack.arrays import Array
from bootjack.models.problem import Problem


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
