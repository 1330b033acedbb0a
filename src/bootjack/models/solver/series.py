"""The change in each row's score near the fit, as a short series.

A replicate moves a row's predictor only a little. Over that reach the change in its score is a
polynomial, which is quicker than the family's formula. In single precision, the rounding of a sum of
changes grows with the distance from the fit, and not with the number of rows.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev
from scipy import linalg

from bootjack.arrays import AnyArray, Array
from bootjack.data.units import Units
from bootjack.models.problem import Problem

_REACH = 6.5  # standard deviations of a row's predictor: a normal one passes it once in 10¹⁰
_MOST_TERMS = 18  # a longer series is no quicker than the family's formula
_PROBES = 256  # rows from which the length of the series is guessed
_TRUNCATION = 1e-6  # about the most, in standard errors, that the omitted terms may add up to
_MOST_BYTES = 2**28  # longer data are left to passes that keep no copy of them
# The replicates' variance in any direction, over the model's. Rounding is up to 10⁻⁶ of their
# largest standard deviation, and must be small beside the model's and beside their least.
_LEAST_SPREAD, _MOST_SPREAD = 0.05, 9.0
_MOST_INFLATION = 10.0  # of a variance by the other categories, against which its sums cancel


@dataclass(frozen=True, eq=False)
class Series:
    """With theta whitened, `u = z[i] @ theta` is the move of row i's predictor over its reach.

    While |u| <= 1, the row adds `z[i] * (scores[i] + u * polyval(terms[i], u))` to the gradient.
    For categories, that polynomial is the relative change in a category's odds.
    """

    whiten: Array  # takes theta to coordinates in which the information is near the identity
    z: AnyArray
    scores: AnyArray  # by (row, predictor)
    terms: AnyArray  # by (row, power), the highest first
    shares: AnyArray | None  # by row, each category's chance but the last, and then the row's scale
    total: Array  # the gradient of the data themselves, which is all but 0

    @classmethod
    def of(cls, problem: Problem, information: Array, units: Units) -> "Series | None":
        """For a problem with its fit at 0, and weights of mean 1. None if it would not serve."""
        (n, own, p), m = problem.z.shape, problem.m
        if own > 1 or units.copies is not None or 4 * n * (p + 2 * m + 4) > _MOST_BYTES:
            return None
        scores = problem.weights[:, None] * _scores(problem, problem.offset)
        meat, bread = _meat(problem, scores, units), np.linalg.inv(information)
        spread = linalg.eigvalsh(meat, information)
        if not _LEAST_SPREAD < spread[0] <= spread[-1] < _MOST_SPREAD:
            return None
        within, between, variance = (
            np.einsum("kikj->kij", each.reshape(m, p, m, p))
            for each in (information, bread, bread @ meat @ bread)
        )
        if np.linalg.eigvals(within @ between).real.max() > _MOST_INFLATION if m > 1 else False:
            return None
        # On these axes the information is the identity, and the replicates' variance diagonal.
        spread, axes = linalg.eigh(variance.sum(axis=0), np.linalg.inv(within.mean(axis=0)))
        colour = np.linalg.inv(axes.T)
        z, reach = np.empty((n, p), np.float32), np.empty(n)
        for rows in problem.chunks():
            white = problem.z[rows, 0] @ colour
            reach[rows] = _REACH * np.sqrt(white**2 @ spread) + 1e-100
            np.multiply(white, 1 / reach[rows, None], out=z[rows], casting="same_kind")
        scale, shares = problem.weights * reach, None
        if problem.quadratic:
            terms: AnyArray | None = (-scale * reach).astype(np.float32)[:, None]
        elif problem.family.outcome == "category":
            chances = problem.family.mean(problem.offset)
            shares = np.column_stack([chances[:, :-1], scale]).astype(np.float32)
            sway = scale * (1 - (chances**2).sum(axis=1)) / m
            terms = _shortest(problem, lambda rows, u: np.expm1(u * reach[rows]), sway)
        else:
            terms = _shortest(problem, partial(_score_change, problem, reach), np.ones(n))
        if terms is None:
            return None
        scaled = (scores * reach[:, None]).astype(np.float32)
        return cls(np.kron(np.eye(m), axes.T), z, scaled, terms, shares, problem.total(scores))


def _scores(problem: Problem, eta: Array) -> Array:
    return problem.family.slopes(problem.y, problem.for_family(eta))[0].reshape(eta.shape)


def _meat(problem: Problem, scores: Array, units: Units) -> Array:
    """The variance of the gradient at the fit, under weights of variance 1."""
    meat = np.zeros((problem.size, problem.size))
    for rows in problem.chunks() if units.cluster is None else [slice(None)]:
        pulls = units.totals(problem.rows(rows).pull_back(scores[rows]))
        meat += pulls.T @ pulls
    return meat


def _score_change(problem: Problem, reach: Array, rows: slice, u: Array) -> Array:
    part, reach = problem.rows(rows), reach[rows]
    scores = _scores(part, part.offset + (np.vstack([u, [0]]) * reach)[..., None])[..., 0]
    return (scores[:-1] - scores[-1]) * (part.weights * reach)


def _shortest(
    problem: Problem, change: Callable[[slice, Array], Array], sway: Array
) -> AnyArray | None:
    """The shortest series that is accurate for `change(rows, u) / u`, which is by (u, row).

    An error in it, times the row's `sway`, is one in the row's term of the gradient.
    """

    def interpolate(rows: slice, count: int) -> tuple[Array, Array]:
        nodes, transform = _nodes(count)
        with np.errstate(all="ignore"):
            series = transform @ change(rows, nodes)
            return series, np.abs(series) @ sway[rows]

    stride = max(1, len(sway) // _PROBES)
    guess = _needed(interpolate(slice(None, None, stride), _MOST_TERMS)[1] * stride)
    for count in sorted({(guess + 3) // 2 * 2, _MOST_TERMS}) if guess < _MOST_TERMS - 1 else ():
        parts, sizes = zip(*(interpolate(rows, count) for rows in problem.chunks()), strict=True)
        needed = _needed(np.sum(sizes, axis=0))
        if needed <= count - 2:  # one term alone may vanish by symmetry
            powers = _to_powers(needed)
            return np.concatenate([part[:needed].T @ powers for part in parts], dtype=np.float32)
    return None


def _needed(sizes: Array) -> int:
    """How many terms to keep, given each one's size summed over the rows.

    A term is an error in the rows' curvatures, and its size over `_REACH`² is the trace of that
    error in the Hessian, with each direction weighted by the replicates' variance.
    """
    omitted = np.cumsum(sizes[::-1]) / _REACH**2
    return max(1, len(sizes) - int(np.sum(omitted < _TRUNCATION)))


@functools.cache
def _nodes(count: int) -> tuple[Array, Array]:
    """An even count of Chebyshev's nodes u, and the map from f(u) to the series of f(u) / u."""
    nodes = chebyshev.chebpts1(count)
    transform = chebyshev.chebvander(nodes, count - 1).T * (2 / count) / nodes
    transform[0] /= 2
    return nodes[:, None], transform


@functools.cache
def _to_powers(count: int) -> Array:
    """By Chebyshev polynomial, its coefficients with the highest power first."""
    rows = [np.pad(chebyshev.cheb2poly(np.eye(count)[k]), (0, count - 1 - k)) for k in range(count)]
    return np.array(rows)[:, ::-1].copy()
