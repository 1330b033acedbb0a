"""The change in each row's scores near the fit, as a short series.

A replicate moves a row's predictors only a little. Over that reach the change in its scores is a
polynomial, which is quicker than the family's formula. In single precision, the rounding of a sum
of changes grows with the distance from the fit, and not with the number of rows.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.models.problem import Problem
from bootjack.models.solver.polynomials import Polynomials

_REACH = 6.5  # standard deviations of a row's predictor: a normal one passes it once in 10¹⁰
# The omitted terms' sum over the rows, divided by _REACH, is the error in standard errors if they
# all pull one way at the end of their reach.
_TRUNCATION = 2e-6 * _REACH
_MOST_BYTES = 2**27  # longer data are left to passes that keep no copy of them
_USUAL_TERMS = 6  # for each predictor, in data that long
# The replicates' variance in any direction, over the model's. Rounding is up to 10⁻⁶ of their
# largest standard deviation, and must be small beside the model's and beside their least.
_LEAST_SPREAD, _MOST_SPREAD = 0.05, 20.0
_MOST_INFLATION = 10.0  # of a variance by the other predictors, against which its sums cancel


@dataclass(frozen=True, eq=False)
class ScoreSeries:
    """With theta whitened, `u = z[i] @ theta` is the move of row i's predictor over its reach.

    While |u| <= 1, the row adds z[i] times its score and that score's change to the gradient. For
    categories, the polynomial is the relative change in a category's odds.
    """

    whiten: Array  # takes theta to coordinates in which the information is near the identity
    z: AnyArray
    spans: Codes  # by predictor: its first column of z, the end of them, and its start in theta
    scores: AnyArray  # by (row, predictor)
    changes: Polynomials
    shares: AnyArray | None  # by row, each category's chance but the last, and then the row's scale
    total: Array  # the gradient of the data themselves, which is all but 0

    @classmethod
    def of(cls, problem: Problem, information: Array, units: Units) -> "ScoreSeries | None":
        """For a problem with its fit at 0, and weights of mean 1. None if it would not serve."""
        designs, (n, m) = problem.designs, problem.offset.shape
        edges = np.cumsum([0, *(each.shape[1] for each in designs)])
        held = 4 * n * (edges[-1] + m + _USUAL_TERMS ** len(designs))
        if len(designs) not in (1, 2) or units.copies is not None or held > _MOST_BYTES:
            return None
        owner = np.arange(m) % len(designs)  # by predictor, its design
        ends = np.cumsum([0, *np.diff(edges)[owner]])
        runs = np.array([*map(slice, ends, ends[1:])])
        scores = problem.weights[:, None] * problem.scores(*problem.offset.T)
        variance = _variance(information, _meat(problem, scores, units), runs)
        if variance is None:
            return None
        spans = np.column_stack([edges[owner], edges[owner + 1], ends[:-1]])
        z, total = np.empty((n, edges[-1]), np.float32), problem.total(scores)
        if problem.quadratic:  # the information is the identity, and one term has any reach
            root = np.sqrt(problem.weights)[:, None]
            np.multiply(designs[0], root, out=z)
            line = Polynomials(np.full((n, 1, 1), -1, np.float32), np.ones(1, np.intp))
            residuals = problem.scores(*problem.offset.T) * root
            return cls(information, z, spans, residuals.astype(np.float32), line, None, total)
        reach, whiten = np.empty((len(designs), n)), []
        for j, design in enumerate(designs):
            within = np.mean([information[run, run] for run in runs[owner == j]], axis=0)
            own = np.sum([variance[run, run] for run in runs[owner == j]], axis=0)
            # On these axes the information is the identity, and the replicates' variance diagonal.
            spread, axes = linalg.eigh(own, np.linalg.inv(within))
            whiten.append(axes.T)
            colour = np.linalg.inv(axes.T)
            for rows in problem.chunks():
                white = design[rows] @ colour
                reach[j, rows] = _REACH * np.sqrt(white**2 @ spread) + 1e-100
                white *= 1 / reach[j, rows, None]
                z[rows, edges[j] : edges[j + 1]] = white
        changes, shares = _changes(problem, reach)
        if changes is None:
            return None
        together = linalg.block_diag(*(whiten[j] for j in owner))
        scaled = (scores * reach.T).astype(np.float32, order="C")
        return cls(together, z, spans, scaled, changes, shares, total)


def _meat(problem: Problem, scores: Array, units: Units) -> Array:
    """The variance of the gradient at the fit, under weights of variance 1."""
    meat = np.zeros((problem.size, problem.size))
    for rows in problem.chunks() if units.cluster is None else [slice(None)]:
        pulls = units.totals(problem.rows(rows).pull_back(scores[rows]))
        meat += pulls.T @ pulls
    return meat


def _variance(information: Array, meat: Array, runs: AnyArray) -> Array | None:
    """The replicates' variance, unless single precision could not follow them."""
    spread, bread = linalg.eigvalsh(meat, information), np.linalg.inv(information)
    if not _LEAST_SPREAD < spread[0] <= spread[-1] < _MOST_SPREAD:
        return None
    for run in runs if len(runs) > 1 else ():
        alone = np.linalg.inv(information[run, run])
        if linalg.eigvalsh(bread[run, run], alone)[-1] > _MOST_INFLATION:
            return None
    return bread @ meat @ bread


def _changes(problem: Problem, reach: Array) -> tuple[Polynomials | None, AnyArray | None]:
    """The polynomials, and for categories their shares."""
    if len(reach) == problem.m:
        grid = partial(_scores, problem, reach)
        return Polynomials.fit(grid, problem.m, np.ones(len(problem.y)), _TRUNCATION), None

    def odds(rows: slice, u: Array, v: Array) -> Array:
        return np.expm1(u[None, :, None, None] * reach[:, rows])

    chances, scale = problem.family.mean(problem.offset), problem.weights * reach[0]
    sway = scale * (1 - np.einsum("ik,ik->i", chances, chances)) / problem.m
    shares = np.column_stack([chances[:, :-1], scale]).astype(np.float32, order="C")
    return Polynomials.fit(odds, 1, sway, _TRUNCATION), shares


def _scores(problem: Problem, reach: Array, rows: slice, u: Array, v: Array) -> Array:
    """A `Grid` of the rows' weighted scores, each times its reach."""
    part, reach = problem.rows(rows), reach[:, rows]
    moves = zip(part.offset.T, (u[None, :, None], v[:, None, None]), reach, strict=False)
    scores = part.scores(*(eta + move * far for eta, move, far in moves))
    return np.multiply(scores.swapaxes(2, 3), part.weights * reach, order="C")
