"""The maximum of the likelihood of all the rows, in a few passes."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from bootjack.arrays import Array, Codes
from bootjack.memo import cached_property
from bootjack.models.densities.law import LawProblem
from bootjack.models.densities.model import LawModel
from bootjack.models.model import IRREGULAR, Model
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.solver import newton
from bootjack.streaming.models.pieces import Piece, Sums, Table
from bootjack.streaming.models.records import extended
from bootjack.streaming.passes import Unstreamable

SEPARATED = "A model that can rule outcomes out, or all but can, needs every row at once"
_RIDGE = 1e-12
_MOST_PASSES = 12  # two or three are usual
# Standard errors. A step leaves its square times the abridged table's error in a third derivative,
# which is up to about 0.01.
_LAST_STEP = 0.005


@dataclass(frozen=True, eq=False)
class Tilted(Problem):
    """The abridged rows' log likelihood, plus the quadratic that makes its value, gradient and
    Hessian at one point those of all the rows."""

    plain: Problem = field(kw_only=True)
    origin: Array = field(kw_only=True)
    gaps: tuple[float, Array, Array] = field(kw_only=True)

    @staticmethod
    def of(abridged: Problem, theta: Array, exact: Sums) -> "Tilted":
        plain = abridged.rows(slice(None))
        value, gradient, hessian = (a - b for a, b in zip(exact, _at(theta, plain), strict=True))
        kind = _TiltedLaw if isinstance(plain, LawProblem) else Tilted
        return extended(plain, kind, plain=plain, origin=theta, gaps=(value, gradient, hessian))

    def rows(self, which: slice | Codes) -> Problem:
        return self.plain.rows(which)

    def remainder(self, thetas: Array) -> Array:
        (value, gradient, hessian), moves = self.gaps, thetas - self.origin
        return value + ((gradient - moves @ hessian / 2) * moves).sum(axis=-1)

    def log_likelihood(self, theta: Array) -> float:
        return self.plain.log_likelihood(theta) + float(self.remainder(theta))

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        (gradient, hessian), (_, slope, curvature) = self.plain.derivatives(theta), self.gaps
        return gradient + slope - curvature @ (theta - self.origin), hessian + curvature


@dataclass(frozen=True, eq=False)
class _TiltedLaw(Tilted, LawProblem):  # type: ignore[misc]
    pass


@dataclass(frozen=True, eq=False)
class StandIn(Model):
    """A fit whose rows only stand for those of the table. All but its `problem` is exact.

    Attributes:
        rescaling: Times the abridged rows' scores, it gives them the covariance of all the scores.
    """

    squares: float = field(kw_only=True)
    rescaling: Array = field(kw_only=True)

    @staticmethod
    def of(first: Model, table: Table, theta: Array, **exact: Any) -> "StandIn":
        kind = _LawStandIn if isinstance(first, LawModel) else StandIn
        known = {"limit": Limit.regular(theta), "n_obs": table.n_rows, "factors": ()}
        return extended(first, kind, **known, **exact)

    @cached_property
    def rss(self) -> float:
        return 0.0 if self.exact_rows.all() else self.squares

    def on(self, problem: Problem) -> "StandIn":
        """The same fit, with other rows at hand."""
        return replace(self, problem=problem)

    @property
    def bare(self) -> "StandIn":
        """With no rows, to be sent to workers."""
        return self.on(self.problem.rows(np.empty(0, np.intp)))


@dataclass(frozen=True, eq=False)
class _LawStandIn(StandIn, LawModel):
    pass


def _at(theta: Array, problem: Problem) -> Sums:
    return problem.log_likelihood(theta), *problem.derivatives(theta)


def _meat(theta: Array, problem: Problem, counts: Array | float = 1.0) -> Array:
    """The sum of the squares of the rows' scores, if each stands for so many rows."""
    weights = problem.weights / np.sqrt(counts)
    meat = np.zeros((problem.size, problem.size))
    for rows in problem.chunks():
        part = problem.rows(rows)
        scores = part.pull_back(part.slopes(theta)[0] * weights[rows, None])
        meat += scores.T @ scores
    return meat


def _rescaling(own: Array, exact: Array) -> Array:
    ridge = np.eye(len(own)) * (_RIDGE * np.trace(exact) + 1e-300)  # exact rows have no scores
    return linalg.solve_triangular(linalg.cholesky(own + ridge), linalg.cholesky(exact + ridge))


def _of_piece(theta: Array, piece: Piece) -> Sums:
    return *_at(theta, piece.problem), _meat(theta, piece.problem)


def tilted_at(table: Table, abridged: Problem, theta: Array) -> tuple[Tilted, Array]:
    """One pass, which also gives the meat of the sandwich there."""
    *exact, meat = table.total(partial(_of_piece, theta))
    return Tilted.of(abridged, theta, tuple(exact)), meat


def maximised(table: Table, first: Model, counts: Array) -> tuple[Table, StandIn]:
    """From the abridged rows' own maximum. Each pass tilts their likelihood at the latest."""
    abridged, theta = first.problem, first.limit.theta
    if abridged.quadratic:
        return _least_squares(table, first, counts)
    for _ in range(_MOST_PASSES):
        problem, meat = tilted_at(table, abridged, theta)
        theta, converged = newton.Single(problem).maximise(theta)
        if not converged:
            break
        information, step = problem.derivatives(theta)[1], theta - problem.origin
        spectrum = np.linalg.eigvalsh(information)
        if spectrum[0] * IRREGULAR < spectrum[-1]:
            break
        if step @ information @ step < _LAST_STEP**2 * _dispersion(problem, theta):
            rescaling = _rescaling(_meat(theta, abridged, counts), meat)
            exact = {"problem": problem, "information": information, "rescaling": rescaling}
            return table, StandIn.of(first, table, theta, squares=0.0, **exact)
    raise Unstreamable(SEPARATED)


def _dispersion(problem: Problem, theta: Array) -> float:
    """About the estimates' variance over the model's, where amounts may make that small."""
    if not problem.fractional:
        return 1.0
    score, curvature = problem.slopes(theta)
    ratio = problem.weights @ score[:, 0] ** 2 / (problem.weights @ curvature[:, 0, 0])
    return min(float(ratio), 1.0)


def _least_squares(table: Table, first: Model, counts: Array) -> tuple[Table, StandIn]:
    """One Newton step, and a turn to the basis in which all the rows are orthonormal."""
    abridged, theta, basis = first.problem, first.limit.theta, first.basis
    value, gradient, gram, meat = table.total(partial(_of_piece, theta))
    root = linalg.cholesky(gram)
    turn = linalg.solve_triangular(root, np.eye(len(root)))
    rescaling = _rescaling(*(turn.T @ m @ turn for m in (_meat(theta, abridged, counts), meat)))
    step, identity = gradient @ turn, np.eye(len(root))
    theta, squares = root @ theta + step, max(-2 * value - step @ step, 0.0)
    basis = replace(
        basis, coefficients=basis.coefficients @ turn, coordinates=root @ basis.coordinates
    )
    exact = -squares / 2, np.zeros(len(root)), identity
    problem = Tilted.of(replace(abridged, z=abridged.z @ turn), theta, exact)
    table = replace(
        table, coder=replace(table.coder, coordinates=table.coder.coordinates.turned(turn))
    )
    found = {"problem": problem, "basis": basis, "information": identity, "rescaling": rescaling}
    return table, StandIn.of(first, table, theta, squares=squares, **found)
