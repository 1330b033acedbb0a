"""A weighted log likelihood and its derivatives, for one vector of coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bootjack.arrays import Array, Codes, Mask
from bootjack.memo import cached_property
from bootjack.models.families import Family
from bootjack.models.solver.basis import chunks
from bootjack.models.solver.groups import Groups
from bootjack.models.thin import Matrix, is_thin

ABSENT = -1e30  # the offset of an alternative that a choice set does not have
WHOLE = 1e-11  # the share of a vector that its projection may lack by rounding


@dataclass(frozen=True, eq=False)
class Problem:
    """Row i has m predictors. The k-th is `offset[i, k] + z[i, k] @ theta[k]`.

    Most models have one. A multinomial model has one z for all its predictors, and a part of
    theta for each; a choice model has a z for each, and one theta.
    """

    family: Family
    z: Array  # (rows, 1 or m, columns)
    y: Array  # (rows,)
    offset: Array  # (rows, m)
    weights: Array  # (rows,)
    groups: Groups | None = None  # the factor in the last columns of z, if one was set apart

    @property
    def m(self) -> int:
        return self.offset.shape[1]

    @property
    def parts(self) -> int:
        """The number of coefficient vectors in theta."""
        return self.m // self.z.shape[1]

    @property
    def size(self) -> int:
        return self.parts * self.z.shape[2]

    @property
    def quadratic(self) -> bool:
        return self.family.least_squares

    @cached_property
    def fractional(self) -> bool:
        """Whether a law of counts is fitted to amounts, whose unit means nothing."""
        return self.family.outcome == "count" and bool((self.y != np.floor(self.y)).any())

    @property
    def counts_events(self) -> bool:
        """Whether the responses are single events, or counts of them."""
        return not (self.quadratic or self.fractional)

    @property
    def ignores_dispersion(self) -> bool:
        """Whether it takes the variance of a count of several events to follow from its mean."""
        return self.family.outcome == "count"

    @property
    def trials(self) -> Array | float:
        """By row, how many outcomes its response counts."""
        return 1.0

    @cached_property
    def lengths(self) -> Array:
        """By row, the squared length of its z."""
        return np.einsum("ikj,ikj->i", self.z, self.z)

    @cached_property
    def dense(self) -> Array:
        """z without the factor that is set apart."""
        return self.z if self.groups is None else self.z[:, :, : -len(self.groups)].copy()

    @property
    def level_axes(self) -> Codes:
        """The places in theta of that factor's levels."""
        if self.groups is None:
            return np.empty(0, np.intp)
        return np.arange(self.size).reshape(self.parts, -1)[:, -len(self.groups) :].ravel()

    @property
    def movable(self) -> tuple[str, int]:
        """The kind of outcome, and the number of predictors, that a factor's level moves."""
        return self.family.outcome, self.m

    @cached_property
    def tops(self) -> Array:
        """For an outcome with two kinds, a response under its row's top is of the first kind, and
        one over 0 is of the second. Some are of both."""
        return np.full(len(self.y), 1e-300)

    def axis(self, rows: Mask) -> Array | None:
        """The change of one predictor's theta that adds 1 in these rows alone, if there is one."""
        weights = self.weights * rows
        axis = weights @ self.z[:, 0]  # z is orthonormal, so this is a projection
        return axis if abs(axis @ axis / weights.sum() - 1) < WHOLE else None

    def rows(self, which: slice | Codes) -> "Problem":
        arrays = self.z[which], self.y[which], self.offset[which], self.weights[which]
        return Problem(self.family, *arrays, self.groups and self.groups.rows(which))

    def chunks(self) -> list[slice]:
        columns = self.z.shape[2] - len(self.groups or ())
        return chunks(len(self.y), self.z.shape[1] * columns + self.m**2)

    def shifts(self, theta: Array) -> Array:
        """What theta adds to the predictors: (rows, m)."""
        n, _, p = self.z.shape
        if (groups := self.groups) is not None:
            theta, q = theta.reshape(-1, p), p - len(groups)
            shifts = (theta[:, q:] * groups.scale).take(groups.codes, axis=1)
            shifts += theta[:, :q].dot(self.dense[:, 0].T)
            return np.ascontiguousarray(shifts.T)
        return (self.z.reshape(-1, p) @ theta.reshape(-1, p).T).reshape(n, self.m)

    def predictors(self, theta: Array) -> Array:
        return self.offset + self.shifts(theta)

    def for_family(self, eta: Array) -> Array:
        """Predictors in the shape that the family takes."""
        return eta if self.family.outcome == "category" else eta[..., 0]

    def log_likelihood(self, theta: Array) -> float:
        eta = self.for_family(self.predictors(theta))
        return float(self.weights @ self.family.log_density(self.y, eta))

    def remainder(self, thetas: Array) -> Array | float:
        """At each row of coefficients, what any rows that it does not hold add to that."""
        return 0.0

    def slopes(self, theta: Array) -> tuple[Array, Array]:
        """Unweighted scores (rows, m) and curvatures (rows, m, m) in the predictors."""
        score, curvature = self.family.slopes(self.y, self.for_family(self.predictors(theta)))
        return score.reshape(-1, self.m), curvature.reshape(-1, self.m, self.m)

    @property
    def designs(self) -> list[Array]:
        """One design for all the predictors, or one for each; none if they share coefficients."""
        return [self.z[:, 0]] if self.z.shape[1] == 1 else []

    def scores(self, *eta: Array) -> Array:
        """Unweighted, by (…, row, predictor), given each predictor's values by (…, row)."""
        stacked = np.stack(np.broadcast_arrays(*eta), axis=-1)
        return self.family.slopes(self.y, self.for_family(stacked))[0].reshape(stacked.shape)

    def pull_back(self, values: Array) -> Array:
        """By row, slopes in the predictors (rows, m) as slopes in theta (rows, size)."""
        if self.z.shape[1] > 1:
            return np.einsum("ik,ikj->ij", values, self.z)
        return (values[:, :, None] * self.z).reshape(len(values), self.size)

    def thin_pull_back(self, values: Array) -> Matrix:
        """`pull_back`, without the zeros of a wide factor."""
        groups, (n, m), q = self.groups, values.shape, self.dense.shape[2]
        if groups is None or not is_thin(n * self.size, n * m * (q + 1)):
            return self.pull_back(values)
        z = np.column_stack([self.dense[:, 0], groups.scale[groups.codes]])
        columns = np.column_stack([np.tile(np.arange(q), (n, 1)), q + groups.codes])
        columns = columns[:, None] + self.z.shape[2] * np.arange(m)[:, None]
        parts = (values[:, :, None] * z[:, None]).ravel(), columns.ravel()
        return sparse.csr_array((*parts, np.arange(n + 1) * m * (q + 1)), (n, self.size))

    def total(self, values: Array) -> Array:
        """The sum of `pull_back` over the rows."""
        if (groups := self.groups) is not None:
            values = values.reshape(-1, self.m)
            own = groups.sums(values).T * groups.scale
            return np.hstack([values.T @ self.dense[:, 0], own]).ravel()
        return (values.reshape(-1, self.parts).T @ self.z.reshape(-1, self.z.shape[2])).ravel()

    def gram(self, curvature: Array) -> Array:
        """The sum over rows of curvatures in the predictors, as a curvature in theta."""
        z, p = self.z, self.z.shape[2]
        if z.shape[1] > 1:
            return z.reshape(-1, p).T @ (curvature @ z).reshape(-1, p)
        if self.m == 1:
            return self._square(curvature[:, 0])
        out = np.empty((self.m, p, self.m, p))
        for k in range(self.m):
            for j in range(k + 1):
                out[k, :, j] = out[j, :, k] = self._square(curvature[:, k, j, None])
        return out.reshape(self.size, self.size)

    def _square(self, weights: Array) -> Array:
        """z'Wz, for a column of weights."""
        dense, groups = self.dense[:, 0], self.groups
        weighted = weights * dense
        if groups is None:
            return dense.T @ weighted
        edge = groups.sums(weighted) * groups.scale[:, None]
        diagonal = np.diag(groups.sums(weights)[:, 0] * groups.scale**2)
        return np.block([[dense.T @ weighted, edge.T], [edge, diagonal]])

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        """The gradient, and minus the Hessian."""
        gradient, hessian = np.zeros(self.size), np.zeros((self.size, self.size))
        runs = self.chunks()
        for part in [self] if len(runs) == 1 else map(self.rows, runs):
            score, curvature = part.slopes(theta)
            gradient += part.total(part.weights[:, None] * score)
            hessian += part.gram(part.weights[:, None, None] * curvature)
        return gradient, hessian
