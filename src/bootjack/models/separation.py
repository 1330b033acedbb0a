"""Where a likelihood has no single finite maximum, and what each quantity comes to there.

Each observed outcome beats each alternative by a margin that is linear in theta. A direction
along which no margin falls never lowers the likelihood. If it changes no margin, it is aliased;
the margins that it raises are separated. A quantity is finite if no such direction moves it,
infinite if they all move it one way, and otherwise undefined.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from bootjack.arrays import Array, Codes, Mask, distinct_rows
from bootjack.interrupt import uninterrupted
from bootjack.models.problem import ABSENT, Problem
from bootjack.models.solver.basis import NEGLIGIBLE

_FIRM = 1e-5  # at a near maximum, a margin that still pulls this hard cannot be separated
_HEAVIEST = 1e5  # a margin's weight in a sum, for each margin in it
_TIE = 1e-9  # a cosine this small is a right angle
_SQUARE = 1e-12  # and this one, whatever the weights of a sum of margins


@dataclass(frozen=True)
class Limit:
    """The end of a maximisation."""

    theta: Array  # a point at which the likelihood is within rounding of its supremum
    free: Array  # (size, q), orthonormal: spans the directions that never lower the likelihood
    cone: Array  # (k, q): the separated margins, as unit vectors in those coordinates
    separated: Codes  # by row of the cone, its row of the data
    faint: bool = False  # whether some other direction is too weakly determined to trust
    dual: Array | None = None  # if the margins are independent, `dual @ cone.T` is the identity

    @classmethod
    def regular(cls, theta: Array) -> "Limit":
        return cls(theta, np.empty((len(theta), 0)), np.empty((0, 0)), np.empty(0, np.intp))

    def beside(self, other: "Limit") -> "Limit":
        """With another's free directions too, which are at right angles to its own."""
        if not self.free.size:
            return replace(other, theta=self.theta)
        free, cone = np.hstack([self.free, other.free]), block_diag(self.cone, other.cone)
        dual = None if self.dual is None else block_diag(self.dual, other.dual)
        return Limit(self.theta, free, cone, np.append(self.separated, other.separated), dual=dual)

    def judge(self, functionals: Array) -> Array:
        """`functionals @ theta` in the limit: finite, ±inf or NaN."""
        values = functionals @ self.theta
        parts = functionals @ self.free
        sizes = _lengths(parts)
        loose = np.flatnonzero(sizes > NEGLIGIBLE * _lengths(functionals))
        values[loose] = self._limits(parts[loose] / sizes[loose, None])
        return values

    def _limits(self, parts: Array) -> Array:
        """By Farkas' lemma, a quantity never falls if it is a positive sum of the margins."""
        if not len(self.cone) or not len(parts):
            return np.full(len(parts), np.nan)
        if self.dual is not None:
            amounts = parts @ self.dual.T
            rises, falls = (amounts > NEGLIGIBLE).any(axis=1), (amounts < -NEGLIGIBLE).any(axis=1)
            aliased = _lengths(parts - amounts @ self.cone) > NEGLIGIBLE
            return np.where(aliased | (rises == falls), np.nan, np.where(rises, np.inf, -np.inf))
        cosines = parts @ self.cone.T
        nearest = cosines[np.arange(len(parts)), np.abs(cosines).argmax(axis=1)]
        limits = np.copysign(np.inf, nearest)
        oblique = np.flatnonzero(np.abs(nearest) < 1 - 1e-14)
        limits[oblique] = np.nan
        # A unit vector that is a positive sum of the margins leans towards one of them.
        if not (oblique := oblique[np.abs(nearest[oblique]) > _SQUARE]).size:
            return limits
        first, which = distinct_directions(parts[oblique])  # a lost base level moves all alike
        cone = self.cone[distinct_directions(self.cone)[0]]
        for j in oblique[first]:
            signs = (1, -1) if nearest[j] > 0 else (-1, 1)
            sums = (s for s in signs if _shortfall(cone, s * parts[j])[1] < NEGLIGIBLE)
            limits[j] = next(sums, np.nan) * np.inf
        limits[oblique] = limits[oblique[first]][which]
        return limits


def distinct_directions(directions: Array) -> tuple[Codes, Codes]:
    """The first of each kind among some unit vectors, and each one's kind."""
    return distinct_rows(np.rint(directions * 2.0**30).astype(np.int32))


def examine(problem: Problem, theta: Array, rounding: float) -> Limit:
    """The limit that a converged theta stands for. Rows of weight 0 are absent.

    Margins that still pull on theta are certainly not separated, which leaves a small space and
    few margins to settle exactly. `rounding` is the relative error of the design.
    """
    contrasts, pulls = problem.family.margins(problem.family, problem.y, problem.predictors(theta))
    present = (problem.weights > 0)[:, None] & (problem.offset > ABSENT / 2)
    firm = present & (pulls > _FIRM / np.maximum(problem.weights, 1e-100)[:, None])
    held = contrasts * (firm * problem.weights[:, None])[:, :, None]
    spectrum, axes = np.linalg.eigh(problem.gram(_inner(held, contrasts)))
    free = axes[:, spectrum <= 1e-9 * spectrum[-1]]
    if not free.size:
        return Limit.regular(theta)

    shifts = np.stack([problem.shifts(direction) for direction in free.T], axis=-1)
    margins = contrasts * shifts if problem.m == 1 else contrasts @ shifts
    margins /= np.sqrt(np.maximum(problem.lengths, 1e-300))[:, None, None]
    # Error in the eigenvectors grows as the next eigenvalue shrinks.
    gap = spectrum[min(free.shape[1], len(spectrum) - 1)] / max(spectrum[-1], 1e-300)
    tie = max(1e-12, 100 * rounding, 1e-15 / gap if gap else 0)
    moved = present & (np.einsum("icq,icq->ic", margins, margins) > tie**2)
    rows, faint = np.nonzero(moved)[0], bool(firm[moved].any())
    margins = margins[moved] / _lengths(margins[moved])[:, None]
    separated = np.zeros(len(rows), bool)
    if len(rows):
        equalities = margins[firm[moved]]
        candidates = np.vstack([margins, -equalities])
        separated = _separable(candidates, theta @ free)[: len(rows)]
    if not separated.all():
        _, values, axes = np.linalg.svd(np.linalg.qr(margins[~separated], mode="r"))
        within = axes[(values > _TIE * values[0]).sum() :].T
        free, margins = free @ within, margins[separated] @ within
        margins /= _lengths(margins)[:, None]
    return Limit(theta, free, margins, rows[separated], faint)


def _inner(a: Array, b: Array) -> Array:
    """By row, a'b."""
    return a * b if a.shape[1] == 1 else a.transpose(0, 2, 1) @ b


def _separable(margins: Array, guess: Array) -> Mask:
    """The margins that one direction can raise while it lowers none."""
    if (margins @ guess > _TIE * np.linalg.norm(guess)).all():
        return np.ones(len(margins), bool)
    separated = np.zeros(len(margins), bool)
    while not separated.all():
        # The shortest sum with all weights at least 1 is zero, or else is such a direction.
        rest = np.flatnonzero(~separated)
        direction, length = _shortfall(margins[rest], -margins[rest].sum(axis=0))
        rises = margins[rest] @ direction  # small ones may be error: leave them to a later round
        raised = rises > max(
            1e-3 * rises.max(), -10 * rises.min(), _TIE * length, 1e-14 * len(rest)
        )
        if length < _TIE * len(rest) or not raised.any():
            break
        separated[rest[raised]] = True
    return separated


def _shortfall(margins: Array, target: Array) -> tuple[Array, float]:
    """The nearest positive sum of the margins less the target, and the length of that."""
    with uninterrupted():
        from scipy.optimize import lsq_linear, nnls

    # Where margins depend on each other, nnls can fail, stop short or magnify rounding errors.
    try:
        weights = nnls(margins.T, target, maxiter=100 * sum(margins.shape))[0]
    except (RuntimeError, np.linalg.LinAlgError):
        weights = np.zeros(len(margins))
    difference = weights @ margins - target
    slopes = margins @ difference
    optimal = max(-slopes.min(), np.abs(slopes[weights > 0]).max(initial=0)) < 1e-11 * len(slopes)
    if not optimal or weights.max() > _HEAVIEST * len(slopes):
        bounds = (0, _HEAVIEST * len(slopes))
        difference = lsq_linear(margins.T, target, bounds, method="bvls", tol=1e-13).fun
    return difference, float(np.linalg.norm(difference))


def _lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
