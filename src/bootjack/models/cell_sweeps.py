"""A batch of multinomial likelihoods, in which some level of a factor may lack a category.

A cell is a category within a level. An empty cell's predictor goes to minus infinity, so it is put
there before the solver starts, and the flat direction that this leaves is given a curvature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.models.groups import Groups
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.sweeps import Sweeps, runs

_ROUGH = 30.0  # how far off an empty cell is put in single precision, whose rounding grows with it
_CURVATURE = 0.25  # the most that a share can have


@dataclass(frozen=True)
class Cells:
    """The cells of one factor, by (level, category)."""

    level: Codes  # by row
    totals: Array  # the weight of each in the full data
    raises: Array  # by cell, the change of theta that adds 1 to its predictor and to no other

    @classmethod
    def of(cls, problem: Problem, factor: Groups) -> "Cells":
        m, weights = problem.m, problem.weights
        levels = factor.sums(weights[:, None] * problem.z[:, 0])  # z is orthonormal
        categories = np.vstack([np.eye(m), np.full(m, -1.0)])  # the base rises as the rest fall
        raises = np.einsum("ck,gj->gckj", categories, levels).reshape(len(factor), m + 1, -1)
        totals = factor.sums(weights[:, None] * (problem.y[:, None] == np.arange(m + 1)))
        return cls(factor.codes, totals, raises)

    @cached_property
    def units(self) -> Array:
        """`raises` at length 1."""
        return self.raises / np.linalg.norm(self.raises, axis=2, keepdims=True)

    def cone(self, empty: Mask) -> tuple[Array, Array, Array]:
        """A limit's `free`, `cone` and `dual`, if these cells are empty and nothing else is amiss.

        A level that was drawn has a margin for each of its empty cells. One that was not has none.
        """
        drawn, spanning = ~np.asarray(empty.all(axis=1)), empty.copy()
        spanning[:, -1] &= drawn
        free = np.linalg.qr(self.units[spanning].T)[0]
        dual = -self.units[empty & drawn[:, None]] @ free
        cone = np.linalg.solve(dual @ dual.T, dual)
        lengths = np.linalg.norm(cone, axis=1, keepdims=True)
        return free, cone / lengths, dual * lengths


class CellSweeps(Sweeps):
    """Lanes need their own Hessians."""

    def __init__(
        self, problem: Problem, cluster: Codes | None, batch: Any, bread: Array, cells: Cells
    ) -> None:
        super().__init__(problem, cluster, batch, bread)
        self.cells = cells
        self._totals = self._count()
        self._empty = self._totals == 0
        self._away = -self._raised(self._empty)
        units = cells.units.reshape(-1, problem.size)
        held = lanes.to_rows(self._empty)[:, None] * (_CURVATURE * units.T) @ units
        self._held = lanes.from_rows(held.reshape(len(held), -1))

    def _count(self) -> Array:
        """Each cell's weight, by (block, cell, lane)."""
        problem, batch = self.problem, self.batch
        shape = batch.blocks, self.cells.totals.size, LANES
        totals = np.zeros(shape)
        for run, unit, weights in runs(batch, len(problem.y), self.cluster):
            for block in range(batch.blocks):
                y = problem.y[run, None] if batch.responses is None else batch.responses[block]
                cell = self.cells.level[run, None] * (problem.m + 1) + y.astype(np.intp)
                drawn = np.ones(LANES) if weights is None else weights[block, unit]
                totals[block] += np.bincount(
                    (cell * LANES + np.arange(LANES)).ravel(),
                    (problem.weights[run, None] * drawn).ravel(),
                    totals[block].size,
                ).reshape(-1, LANES)
        return totals

    def _raised(self, amounts: Array | Mask) -> Array:
        """The change of theta that adds amounts by (block, cell, lane) to the cells' predictors."""
        return np.einsum("cs,bcl->bsl", self.cells.raises.reshape(amounts.shape[1], -1), amounts)

    def start(self) -> Array:
        """The maximum if the factor were the whole model."""
        before = self.cells.totals.reshape(-1, 1)
        both = ~self._empty & (before > 0)
        growth = np.divide(self._totals, before, out=np.ones(both.shape), where=both)
        return self._raised(np.log(growth))

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        far = np.where(precise[:, None], self.beyond(theta, axis=1), _ROUGH)
        gradient, hessian = self._sums(theta + far[:, None] * self._away, active, refresh, precise)
        if len(hessian):
            hessian += self._held.reshape(hessian.shape)
            self._adopt(hessian, refresh)
        return gradient

    @property
    def limited(self) -> Mask:
        return np.asarray(self._empty.any(axis=1))

    def limit(self, theta: Array, replicate: int) -> Limit:
        block, lane = divmod(replicate, LANES)
        empty = self._empty[block, :, lane].reshape(self.cells.totals.shape)
        free, cone, dual = self.cells.cone(empty)
        theta = theta + self.beyond(theta) * self._away[block, :, lane]
        return Limit(theta, free, cone, np.zeros(len(cone), np.intp), dual=dual)
