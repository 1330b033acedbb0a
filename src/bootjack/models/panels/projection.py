"""Least squares in one or two stages, on columns that are net of the absorbed effects."""

from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.panels import Instruments
from bootjack.memo import cached_property
from bootjack.models.panels.factors import Factors, squares
from bootjack.models.solver.basis import Basis, chunks, orthonormalise

_ROUNDING = 1e-10  # a column that keeps less of its spread is explained in full
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class FirstStage:
    """The design in theta is `instruments @ fitted + errors @ unexplained`."""

    instruments: Array  # (rows, a), orthonormal, with the exogenous regressors
    errors: Array  # (rows, m): the endogenous regressors' residuals, of length 1 or 0
    fitted: Array  # (a, rank), orthonormal
    unexplained: Array  # (m, rank)
    endogenous: Codes  # their places among the terms


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear fit. `z` is the design in theta, or its first stage's fit, and is orthonormal."""

    z: Array
    weights: Array
    residuals: Array
    theta: Array
    basis: Basis
    swallowed: Mask  # by term, whether the absorbed effects alone explain it
    stage: FirstStage | None = None

    @cached_property
    def functionals(self) -> Array:
        """Each coefficient as a combination of theta; NaN for an aliased one."""
        return self.basis.functionals(np.eye(len(self.swallowed)))

    @cached_property
    def rss(self) -> float:
        return squares(self.residuals, self.weights)

    @property
    def design(self) -> Array:
        """The regressors themselves, in theta."""
        stage = self.stage
        return self.z if stage is None else self.z + stage.errors @ stage.unexplained


def project(
    x: Array,
    y: Array,
    weights: Array,
    factors: Factors | None,
    terms: tuple[str, ...] = (),
    instruments: Instruments | None = None,
) -> Projection:
    """Fit y to x, and overwrite both. The `terms` that are not instruments are endogenous."""
    noise = noise_in(y, weights)
    swallowed = absorb(x, weights, factors)
    absorb(y[:, None], weights, factors)
    if instruments is None:
        (z, basis), stage = orthonormalise(x, weights), None
    else:
        stage, basis = _first_stage(x, weights, factors, terms, instruments)
        z = stage.instruments @ stage.fitted
    theta = np.zeros(z.shape[1])
    for _ in range(2):  # the second time removes the rounding of the first
        step = sum(z[rows].T @ (weights[rows] * y[rows]) for rows in chunks(*x.shape))
        y -= z @ step
        if stage is not None:
            y -= stage.errors @ (stage.unexplained @ step)
        theta += step
    if squares(y, weights) <= noise:
        y[:] = 0
    return Projection(z, weights, y, theta, basis, swallowed, stage)


def noise_in(column: Array, weights: Array) -> float:
    """A sum of squares that rounding alone could leave of a column."""
    spread = squares(column - weights @ column / weights.sum(), weights)
    return max(_ROUNDING**2 * spread, (64 * _EPSILON) ** 2 * squares(column, weights))


def absorb(x: Array, weights: Array, factors: Factors | None) -> Mask:
    """Take the effects out of each column, and say of which nothing is left."""
    gone = np.zeros(x.shape[1], bool)
    if factors is not None:
        for j in range(x.shape[1]):
            column = np.ascontiguousarray(x[:, j])
            noise = noise_in(column, weights)
            factors.take_out(column, weights)
            gone[j] = squares(column, weights) <= noise
            x[:, j] = 0 if gone[j] else column
    return gone


def _first_stage(
    x: Array, weights: Array, factors: Factors | None, terms: tuple[str, ...], given: Instruments
) -> tuple[FirstStage, Basis]:
    matrix = given.matrix.copy()
    absorb(matrix, weights, factors)
    q, own = orthonormalise(matrix, weights)
    endogenous = np.flatnonzero([term not in given.names for term in terms])
    places = [given.names.index(term) if term in given.names else 0 for term in terms]
    fitted, errors = own.coordinates[:, places], x[:, endogenous]
    noise = np.array([noise_in(column, weights) for column in errors.T])
    slopes = q.T @ (weights[:, None] * errors)
    slopes[slopes**2 <= noise] = 0  # so that instruments with no bearing at all leave a term NaN
    errors -= q @ slopes
    fitted[:, endogenous] = slopes
    sizes = np.array([squares(column, weights) for column in errors.T])
    sizes = np.sqrt(sizes * (sizes > noise))
    errors /= np.where(sizes > 0, sizes, np.inf)
    rows = np.vstack([fitted, np.zeros(len(terms))])  # the zeros keep a column from being constant
    rows, basis = orthonormalise(rows, np.ones(len(rows)))
    unexplained = sizes[:, None] * basis.coefficients[endogenous]
    return FirstStage(q, errors, rows[:-1], unexplained, endogenous), basis
