"""Each cluster as a few rows of least squares, which have its score and its Hessian at the fit.

The sandwich, one-step deletions and the limits for few clusters read nothing else of a cluster.
Nor do the replicates of a linear model.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.units import Units
from bootjack.models import influence
from bootjack.models.families import NORMAL
from bootjack.models.few_units import FEW_UNITS
from bootjack.models.problem import Problem
from bootjack.streaming.models.maximum import StandIn
from bootjack.streaming.models.pieces import ByCode, Piece, Sums, Table
from bootjack.streaming.passes import Unstreamable

_ALL_HESSIANS, _MOST_HESSIANS = 2**21, 2**23  # numbers: a part's sums are copied several times
_ROUNDING = 1e-14  # of a Hessian's trace
_WORKING = replace(NORMAL, least_squares=False)  # its information need not be the identity


@dataclass(frozen=True, eq=False)
class Clusters:
    """Unless it is `complete`, a cluster of little leverage has one row, along its score."""

    model: StandIn
    cluster: Codes  # by row
    complete: bool

    @classmethod
    def of(cls, table: Table, model: StandIn, units: Units) -> "Clusters":
        """One pass. The model and the units are the abridged table's."""
        size, detailed = model.rank, _detailed(model, units)
        sums = table.total(partial(_of_piece, model.bare, detailed))
        scores, others, hessians = (each.merged() for each in sums)
        (leverage, weight, squares), own = np.abs(others.T), np.flatnonzero(detailed)
        if (leverage[~detailed] > 1 / FEW_UNITS).any():
            raise Unstreamable("So many coefficients in so many clusters need every row at once")
        spectrum, axes = np.linalg.eigh(hessians.reshape(-1, size, size))
        spectrum = np.abs(spectrum)  # a law need not be concave, and no score may be lost
        which, axis = np.nonzero(spectrum > _ROUNDING * spectrum.sum(axis=1, keepdims=True))
        roots, axes = np.sqrt(spectrum[which, axis]), axes[which, :, axis]
        gains = np.einsum("ij,ij->i", scores @ model.bread, scores)
        light = np.flatnonzero(~detailed & (gains > 0) & (leverage > 0))
        cluster, lengths = np.append(own[which], light), np.sqrt(gains[light] / leverage[light])
        z = scores[cluster]
        y = np.append(np.einsum("ij,ij->i", axes, z[: len(roots)]) / roots, lengths)
        z[: len(roots)] = axes * roots[:, None]
        z[len(roots) :] /= lengths[:, None]
        weights = (squares / weight)[cluster]  # as `FewUnits` takes them for the variances
        z /= np.sqrt(weights)[:, None]
        offset, family = -(z @ model.limit.theta), NORMAL if model.problem.quadratic else _WORKING
        problem = Problem(family, z[:, None], y / np.sqrt(weights), offset[:, None], weights)
        return cls(model.on(problem), cluster, bool(detailed.all()))

    def units(self, abridged: Units) -> Units:
        """The same clusters and strata, of these rows."""
        weights = None if abridged.weights is None else self.model.problem.weights
        index = pd.RangeIndex(len(self.cluster))
        return replace(abridged, index=index, cluster=self.cluster, weights=weights, frequency=None)


def _detailed(model: StandIn, units: Units) -> Mask:
    """The clusters whose Hessians are kept: all if they are few, or else those that may matter."""
    if units.count * model.rank**2 <= _ALL_HESSIANS:
        return np.ones(units.count, bool)
    leverage, detailed = influence.unit_leverage(model, units), np.zeros(units.count, bool)
    detailed[np.argsort(-leverage)[: _MOST_HESSIANS // model.rank**2]] = True
    return detailed & (leverage > 1 / (8 * FEW_UNITS))


def _of_piece(bare: StandIn, detailed: Mask, piece: Piece) -> Sums:
    """By cluster, its score; its leverage, weight and squared weights; and its Hessian."""
    problem, units, theta = piece.problem, piece.units, bare.limit.theta
    assert piece.clusters is not None
    assert units.cluster is not None
    others = influence.row_leverage(bare.on(problem)), problem.weights, problem.weights**2
    totals = influence.unit_scores(problem, theta, units), units.totals(np.column_stack(others))
    own, known = detailed[piece.clusters], np.flatnonzero(detailed)
    rows = np.flatnonzero(own[units.cluster])
    codes = (own.cumsum() - 1)[units.cluster[rows]]
    hessians = _hessians(problem.rows(rows), theta, codes, int(own.sum()))
    return (
        *(ByCode(len(detailed), [(piece.clusters, each)]) for each in totals),
        ByCode(len(known), [(known.searchsorted(piece.clusters[own]), hessians)]),
    )


def _hessians(problem: Problem, theta: Array, codes: Codes, count: int) -> Array:
    """Minus those of the rows that share a code, each as one row."""
    n, size = len(codes), problem.size
    out = np.zeros((count, size, size))
    if n:
        curvature = problem.slopes(theta)[1] * problem.weights[:, None, None]
        for k, axis in enumerate(np.eye(problem.m)):
            z = problem.pull_back(np.broadcast_to(axis, (n, problem.m)))
            pulls = problem.pull_back(curvature[:, k])
            for j in np.flatnonzero(z.any(axis=0)):
                out[:, j] += (
                    sparse.csc_array((z[:, j], codes, np.arange(n + 1)), (count, n)) @ pulls
                )
    return out.reshape(count, size * size)
