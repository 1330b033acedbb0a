"""A batch of likelihoods in which some cells may be empty.

An empty cell's predictor goes to minus infinity, so it is put there before the solver starts, and
the flat direction that this leaves is given a curvature.
"""

from dataclasses import replace

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.solver.cells import Cells, kinds_of
from bootjack.models.solver.sweeps import Sweeps, runs
from bootjack.schemes.base import Batch

_ROUGH = 30.0  # how far a cell is sunk in single precision, whose rounding grows with the depth


class CellSweeps(Sweeps):
    """Lanes need their own Hessians, which are dense."""

    def __init__(
        self, problem: Problem, cluster: Codes | None, batch: Batch, bread: Array, cells: Cells
    ) -> None:
        super().__init__(replace(problem, groups=None), cluster, batch, bread)
        self.cells = cells
        by_class = self._totals()
        totals = np.einsum("cs,bckl->bskl", cells.members, by_class)
        self._drawn = by_class.sum(axis=2) > 0
        whole = totals.sum(axis=2, keepdims=True)
        self._shares = totals / np.where(whole > 0, whole, 1)
        self._empty = (totals == 0) & cells.needed[:, :, None]
        self._sunk = self._empty & (whole > 0)
        self._down = -self._raised(self._sunk)
        self._holds = cells.directions / np.sqrt(bread.diagonal().min())

    def _totals(self) -> Array:
        """The weight of the rows that are in any set, by (block, class, kind, lane)."""
        problem, batch, kinds = self.problem, self.batch, self.cells.shares.shape[1]
        totals = np.zeros((batch.blocks, len(self.cells.members), kinds, LANES))
        in_a_set = self.cells.members.sum(axis=1) > 0
        for run, unit, weights in runs(batch, len(problem.y), self.cluster):
            inside = np.flatnonzero(in_a_set[self.cells.classes[run]])
            rows = run.start + inside
            for block, own in enumerate(totals):
                new = batch.responses
                y = problem.y[rows, None] if new is None else new[block, rows]
                place = self.cells.classes[rows, None] * kinds + kinds_of(problem.family.outcome, y)
                drawn = np.ones(LANES) if weights is None else weights[block, unit[inside]]
                own += np.bincount(
                    (place * LANES + np.arange(LANES)).ravel(),
                    (problem.weights[rows, None] * drawn).ravel(),
                    own.size,
                ).reshape(own.shape)
        return totals

    def _raised(self, amounts: Array | Mask) -> Array:
        """The change of theta that adds amounts by (block, set, kind, lane) to the predictors."""
        return np.einsum("skj,bskl->bjl", self.cells.raises, amounts)

    def start(self) -> Array:
        """Each cell moves by the log of its share's growth. From 0, Newton's step overshoots."""
        before = self.cells.shares[:, :, None]
        both = (self._shares > 0) & (before > 0)
        return self._raised(
            np.log(np.divide(self._shares, before, np.ones(both.shape), where=both))
        )

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        depth = np.where(precise[:, None], self.beyond(theta, axis=1), _ROUGH)[:, None]
        gradient, hessian = self._sums(theta + depth * self._down, active, refresh, precise)
        if len(hessian):
            for block, lane in np.argwhere(refresh & self.limited).tolist():
                holds = self._holds[self._empty[block, :, :, lane]]
                hessian[block, :, :, lane] += holds.T @ holds
            self._adopt(hessian, refresh)
        return gradient

    @property
    def limited(self) -> Mask:
        return np.asarray(self._empty.any(axis=(1, 2)))

    def limit(self, theta: Array, replicate: int) -> Limit:
        at = replicate // LANES, ..., replicate % LANES
        free, cone, dual = self.cells.cone(self._empty[at], self._sunk[at], self._drawn[at])
        theta = theta + self.beyond(theta) * self._down[at]
        return Limit(theta, free, cone, np.zeros(len(cone), np.intp), dual=dual)
