"""A fit as weighted linear equations, which is all that the wild test reads of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from bootjack.arrays import Array
from bootjack.inference.wild import Sway

_COLLINEAR = 1e-10  # a singular value of columns of length 1 that is only rounding
_EXOGENOUS = 1e-7  # how near to the instruments' span such a column lies if it is one of them
_NEEDS_STRENGTH = (
    "This test needs strong instruments, since it estimates the effect of an endogenous regressor "
    "that it does not test."
)


@dataclass(frozen=True, eq=False)
class Equations:
    """The estimates solve Σ weight · instruments · residual = 0, or come as near as they can.

    A family other than the normal gives its last step of reweighted least squares.

    Attributes:
        x: The regressors by (row, term), net of any absorbed effects. An aliased one is ignored.
        residuals: By row. For instruments they are y − xb, and for a family the working ones.
        weights: By row, with frequencies; for a family, the working weights.
        instruments: By (row, instrument), net of absorbed effects, the exogenous regressors among
            them. None if the regressors are their own instruments.
        within: Takes columns by (row, column) to their residuals from the absorbed effects, under
            these weights. None if nothing is absorbed.
    """

    x: Array
    residuals: Array
    weights: Array
    instruments: Array | None = None
    within: Callable[[Array], Array] | None = None

    def sway(self, tested: Sequence[int]) -> Sway:
        """For a test of some terms. With instruments it is Anderson and Rubin's, if it can be."""
        root = np.sqrt(self.weights)[:, None]
        x = self.x * root
        lengths = _lengths(x)
        x /= lengths
        z = x if self.instruments is None else self.instruments * root
        basis = linalg.orth(z / _lengths(z), _COLLINEAR)
        moved, others = x[:, tested], np.delete(x, tested, axis=1)
        fitted = basis.T @ others
        moved = moved - others @ np.linalg.lstsq(fitted, basis.T @ moved, _COLLINEAR)[0]
        if np.abs(others - basis @ fitted).max(initial=0) < _EXOGENOUS:
            directions = linalg.null_space(fitted.T, _COLLINEAR)
            doubt = None
        else:
            directions, doubt = basis.T @ moved, _NEEDS_STRENGTH
        influence, residuals = basis @ directions, self.residuals * root[:, 0]
        if influence.shape[1] == 1:
            influence *= np.copysign(1, influence[:, 0] @ moved[:, 0])
        within = None if self.within is None else partial(_whitened, self.within, root)
        parts = influence, residuals, moved * lengths[tested], basis, basis, within
        return Sway(*parts, instrumented=self.instruments is not None, doubt=doubt)


@dataclass(frozen=True, eq=False)
class ScoreEquations:
    """A likelihood's score, Σ z · score = 0, taken as linear about the fit.

    A row with several predictors has a line in each array for each of them, in turn.

    Attributes:
        z: The predictors' slopes in theta, by (line, theta).
        scores: By line, the weighted log likelihood's slope in the predictor.
        slopes: Minus the slopes of `scores` in theta.
        bread: The inverse of the information in theta.
        functionals: Each term as a combination of theta.
    """

    z: Array
    scores: Array
    slopes: Array
    bread: Array
    functionals: Array

    def sway(self, tested: Sequence[int]) -> Sway:
        """For a test of some terms."""
        steps = self.bread @ self.functionals[tested].T
        moved = self.slopes @ np.linalg.solve(self.functionals[tested] @ steps, steps.T).T
        return Sway(self.z @ steps, self.scores, moved, self.slopes, self.z, bread=self.bread)


def _lengths(columns: Array) -> Array:
    lengths = np.linalg.norm(columns, axis=0)
    return np.where(lengths > 0, lengths, 1.0)


def _whitened(within: Callable[[Array], Array], root: Array, columns: Array) -> Array:
    return root * within(np.divide(columns, root, out=np.zeros(columns.shape), where=root > 0))
