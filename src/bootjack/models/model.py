"""The fit to the full data."""

import math
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.families import Family
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit, examine
from bootjack.models.solver.arrow import Arrow, inverse_root
from bootjack.models.solver.basis import Basis, orthonormalise
from bootjack.models.solver.cells import kinds_of, needed_kinds
from bootjack.models.solver.groups import find_factors, find_groups
from bootjack.models.solver.newton import Single, SingleWithLevels
from bootjack.models.thin import Matrix, cross, is_thin, thin

IRREGULAR = 1e7  # a condition number, or a predictor's variance, that calls for `examine`
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Model:
    """A maximised likelihood. Theta is in the basis; beta is in the user's coefficients."""

    problem: Problem
    basis: Basis
    limit: Limit
    information: Array  # minus the Hessian in theta at the maximum; for numbers, at unit variance
    n_obs: float  # rows, counting repeats
    factors: tuple[AnyArray, ...]  # the codes of each factor among the design's columns

    @cached_property
    def functionals(self) -> Array:
        """Each coefficient as a combination of theta; NaN for an aliased one."""
        return self.basis.functionals(np.eye(len(self.basis.coefficients)))

    @cached_property
    def to_coefficients(self) -> Matrix:
        """`functionals`, for products."""
        return thin(self.functionals)

    @cached_property
    def coef(self) -> Array:
        return self.without_rounding(self.limit.judge(self.functionals), self.functionals)

    @cached_property
    def _row_rounding(self) -> float:
        """The error that arithmetic can leave in a row's predictor."""
        problem = self.problem
        if not problem.quadratic:
            return 1e-12  # Newton's last step squares an error of at most 1e-6
        size = max(np.abs(problem.y).max(), np.abs(problem.offset).max())
        return float(8 * _EPSILON * size + 32 * self.basis.rounding * np.ptp(problem.y))

    @cached_property
    def exact_rows(self) -> Mask:
        """The rows whose number or positive count is fitted to within rounding."""
        problem, eta = self.problem, self.eta[:, 0]
        if problem.family.link is None:
            return np.zeros(len(eta), bool)
        with np.errstate(divide="ignore"):
            return np.abs(problem.family.link(problem.y) - eta) <= self._row_rounding

    def rests_on_exact_rows(self, gradients: Array) -> Mask:
        """By quantity, whether no other row has any influence on it."""
        if not self.exact_rows.any():
            return np.zeros(len(gradients), bool)
        problem, steps = self.problem, thin(gradients) @ self.bread
        others = problem.gram((problem.weights * ~self.exact_rows)[:, None, None])
        return np.einsum("ij,ij->i", steps @ thin(others), steps) < 1e-14 * (steps**2).sum(axis=1)

    def rounding(self, gradients: Array) -> Array:
        """The error that arithmetic can leave in each of some quantities."""
        return self._row_rounding * math.sqrt(self.n_obs) * np.linalg.norm(gradients, axis=1)

    def without_rounding(self, values: Array, gradients: Array) -> Array:
        """Estimates, with 0 for one that rests on exact rows and is nothing but rounding."""
        small = np.abs(values) <= self.rounding(gradients)
        return (
            np.where(small & self.rests_on_exact_rows(gradients), 0, values)
            if small.any()
            else values
        )

    @property
    def ruled_out(self) -> Codes:
        """The rows in which the fit rules out some outcome, with repeats."""
        return self.limit.separated

    def refitted(self, problem: Problem, n_obs: float) -> "Model":
        """The same model on other rows or responses, which are given in this one's basis."""
        basis = self.basis
        rank, columns = np.array(basis.coordinates.shape) // problem.parts
        x = problem.z @ basis.coordinates[:rank, :columns]
        x[np.abs(x) < 100 * basis.rounding * np.abs(x).max(axis=(0, 1))] = 0  # keeps dummies exact
        return estimate(problem.family, x, problem.y, problem.offset, problem.weights, n_obs)

    @property
    def rank(self) -> int:
        return self.problem.size

    @property
    def residual_df(self) -> float:
        return self.n_obs - self.rank

    @cached_property
    def eta(self) -> Array:
        """The fitted predictors: (rows, m)."""
        return self.problem.predictors(self.limit.theta)

    @cached_property
    def rss(self) -> float:
        """For numbers, the weighted sum of squared residuals; 0 if they are only rounding."""
        if self.exact_rows.all():
            return 0.0
        return float(self.problem.weights @ (self.problem.y - self.eta[:, 0]) ** 2)

    @property
    def dispersion(self) -> float:
        """The variance of a response of weight 1, over what the family gives it."""
        if not self.problem.quadratic:
            return 1.0
        return self.rss / self.residual_df if self.residual_df > 0 else math.nan

    @cached_property
    def bread(self) -> Array:
        """The inverse of the information, for quantities that are finite."""
        return cross(self.root, self.root)

    @cached_property
    def root(self) -> Matrix:
        """A root of `bread`."""
        free, problem = self.limit.free, self.problem
        scale = self.information.diagonal().max() if free.shape[1] < self.rank else 1.0
        firm = self.information + scale * free @ free.T
        filled = self.rank * (self.rank - problem.level_axes.size + problem.m)
        arrow = Arrow.within(problem, firm) if is_thin(firm.size, filled) else None
        return inverse_root(firm) if arrow is None else arrow.inverse_root()

    @cached_property
    def loadings(self) -> Array:
        """A root of theta's covariance under the model; NaN under separation."""
        spectrum, axes = np.linalg.eigh(self.bread)
        variance = math.nan if self.limit.separated.size else self.dispersion
        return axes * np.sqrt(variance * spectrum.clip(min=0))

    def by_predictor(self, beta: Array, columns: int) -> tuple[Array, Array | float]:
        """Coefficients by (term, lane) as slopes by (predictor, column, lane), and constants."""
        return beta.reshape(-1, columns, beta.shape[1]), 0.0

    def log_likelihood(self, betas: Array) -> Array:
        """At each row of coefficients. For numbers, at unit variance and less its constant."""
        return np.array([self.problem.log_likelihood(t) for t in betas @ self.basis.coordinates.T])

    def derivatives(self, beta: Array) -> tuple[Array, Array]:
        """The gradient, and minus the Hessian."""
        to_theta = self.basis.coordinates
        gradient, hessian = self.problem.derivatives(to_theta @ beta)
        return gradient @ to_theta, to_theta.T @ hessian @ to_theta


def estimate(
    family: Family, x: Array, y: Array, offset: Array, weights: Array, n_obs: float
) -> Model:
    """Maximise the likelihood. The design x is shaped as `Problem.z`, and is overwritten."""
    n, shared, p = x.shape
    x, groups = x.reshape(-1, p), None
    factors = find_factors(x) if shared == 1 else []
    if factors and family.outcome != "category":
        kinds, needed = kinds_of(family.outcome, y), needed_kinds(family.outcome, 1)
        groups = find_groups(x, factors, weights, [kinds == k for k in np.flatnonzero(needed)])
    elif factors and offset.shape[1] > 1:  # cells serve the small levels of a narrow factor
        groups = find_groups(x, factors, weights, [])
    z, basis = orthonormalise(x, weights.repeat(shared) if shared > 1 else weights, groups)
    if not z.shape[1]:
        raise BootjackError("Every term is zero in every row, so there is nothing to estimate.")
    problem = Problem(family, z.reshape(n, shared, -1), y, offset, weights, groups)
    theta, converged = maximum(problem)
    if not converged:
        raise BootjackError(
            "The likelihood could not be maximised. Look for absurd values in the response, the "
            "offset or the weights."
        )
    information = np.eye(problem.size) if problem.quadratic else problem.derivatives(theta)[1]
    limit = Limit.regular(theta)
    spectrum = np.linalg.eigvalsh(information)
    if spectrum[0] * IRREGULAR < max(spectrum[-1], problem.lengths.max()):
        limit = examine(problem, theta, basis.rounding)
    codes = tuple(factor.codes for factor in factors)
    return Model(problem, basis.repeated(problem.parts), limit, information, n_obs, codes)


def maximum(problem: Problem) -> tuple[Array, bool]:
    """Newton's method, from a least-squares guess where one helps."""
    family, offset = problem.family, problem.offset[:, 0]
    if family.least_squares:  # z is orthonormal, so two projections leave only rounding
        y = problem.y - offset
        with np.errstate(all="ignore"):
            theta = problem.total(problem.weights * y)
            theta += problem.total(problem.weights * (y - problem.shifts(theta)[:, 0]))
        return theta, bool(np.isfinite(theta).all())
    single = Single if problem.groups is None else SingleWithLevels
    start = np.zeros(problem.size)
    if family.start is not None:
        guess = family.start(problem.y, offset, problem.weights)
        start = problem.total(problem.weights * (guess - offset))
    return single(problem).maximise(start)
