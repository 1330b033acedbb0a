"""A law's likelihood, maximised in each replicate of a batch."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import linalg

from bootjack import interrupt, lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.densities.law import LawProblem
from bootjack.models.densities.model import LawModel, regular, settled
from bootjack.models.densities.programs import Sums
from bootjack.models.separation import Limit
from bootjack.models.solver.ascent import climb
from bootjack.models.solver.cell_sweeps import CellSweeps
from bootjack.models.solver.newton import Single
from bootjack.models.solver.refits import Refits, sink
from bootjack.models.solver.sweeps import Sweeps, runs
from bootjack.schemes.base import Batch

_TILE = 32  # rows
_AT_EDGE = 1e-8  # a predictor's total curvature; short of the edge it is (estimate / error)²


class LawSweeps(Sweeps):
    """All in double precision, since nothing is known of what cancels in a traced formula."""

    problem: LawProblem

    def _sums(
        self, theta: Array, active: Mask, refresh: Mask, precise: Mask, edge: Array | None = None
    ) -> tuple[Array, Array]:
        blocks, curved = (np.asarray(each.any(axis=1)) for each in (active, refresh))
        return self._evaluate(theta, blocks, curved, "hessians")[1:]

    def surface(self, which: Codes, thetas: Array) -> tuple[Array, Array, Array]:
        """An `ascent.Surface` of the replicates."""
        block, lane = np.divmod(which, LANES)
        theta, active = lanes.zeros(self.shape), np.isin(np.arange(self.shape[0]), block)
        theta[block, :, lane] = thetas
        value, gradient, lower = (a[block, ..., lane] for a in self._all(theta, active))
        return value, gradient, lower + np.tril(lower, -1).mT

    def _all(self, theta: Array, active: Mask) -> tuple[Array, Array, Array]:
        return self._evaluate(theta, active, active, "all")

    def _evaluate(
        self, theta: Array, active: Mask, curved: Mask, sums: Sums
    ) -> tuple[Array, Array, Array]:
        problem, responses, m = self.problem, self.batch.responses, self.problem.m
        value, gradient = lanes.zeros((len(theta), LANES)), lanes.zeros(self.shape)
        hessian = lanes.zeros((len(theta) * int(curved.any()), problem.size, *self.shape[1:]))
        tiles = lanes.empty((m + m * (m + 1) // 2 + 1, _TILE, LANES))
        theta, moved = np.ascontiguousarray(theta), bool(theta.any())
        for which in (active & ~curved, active & curved):
            if not which.any():
                continue
            sweep = problem.law.density.sweep(
                problem.constant, sums if curved[which][0] else "gradients"
            )
            rest = problem.ends, theta, moved, which, value, gradient, hessian, tiles
            for run, unit, weights in runs(self.batch, len(problem.y), self.cluster):
                y = problem.y[run] if responses is None else responses
                rows = problem.columns[run], problem.offset[run], problem.weights[run]
                sweep(problem.side_by_side[run], y, *rows, unit, weights, *rest)
        return value, gradient, hessian


class _LawCellSweeps(CellSweeps, LawSweeps):
    problem: LawProblem

    def _all(self, theta: Array, active: Mask) -> tuple[Array, Array, Array]:
        value, gradient, hessian = super()._all(self.sunk(theta, active), active)
        return value, gradient, self.held(hessian, active[:, None])


@dataclass(frozen=True, eq=False)
class LawRefits(Refits):
    """A replicate that reaches no maximum, nor a limit that the law vouches for, is NaN."""

    model: LawModel
    centred: LawProblem

    def _sweeps(self, batch: Batch) -> LawSweeps:
        known = self.centred, self.units.cluster, batch, self.model.bread
        return LawSweeps(*known) if self.cells is None else _LawCellSweeps(*known, self.cells)

    @cached_property
    def _restart(self) -> Array:
        """The fit, drawn back from infinity, where no slope would show a replicate the way."""
        limit = self.model.limit
        whole = self.model.start - limit.theta
        part = limit.free @ (whole @ limit.free)
        nothing_ruled_out = not self.model.ruled_out.size
        return part if nothing_ruled_out else whole

    def _finish(self, batch: Batch, stalled: Codes, change: Array) -> dict[int, Limit]:
        batch = batch.select(stalled).kept(self.units.count)
        law, count = self.centred.law, len(stalled)
        ties = [law.ties(self._alone(batch, k).y) if law.ties else [] for k in range(count)]
        free = np.flatnonzero([not each for each in ties])
        thetas = np.full((count, self.centred.size), np.nan)
        limits: dict[int, Limit | None] = {}
        if free.size:
            thetas[free], limits = self._climbed(batch, free)
        limits |= {k: self._tied(batch, k, pairs) for k, pairs in enumerate(ties) if pairs}
        for k, limit in limits.items():
            thetas[k] = np.nan if limit is None else limit.theta
        change[stalled // LANES, :, stalled % LANES] = thetas
        return {int(stalled[k]): it for k, it in limits.items() if it and it.free.size}

    def _climbed(self, batch: Batch, free: Codes) -> tuple[Array, dict[int, Limit | None]]:
        """Some replicates' maxima, and the limits of those that have no single finite one."""
        sweeps, radius = self._sweeps(batch), 2 * math.sqrt(self.model.n_obs)
        thetas = lanes.to_rows(sweeps.start())
        if self.rules is None:
            thetas[:] = self._restart
        thetas[free], level, hessians = climb(
            lambda k, theta: sweeps.surface(free[k], theta), thetas[free], radius
        )
        gaps = sink(sweeps, by_lane := lanes.from_rows(thetas))
        found = np.where(level[:, None], lanes.to_rows(by_lane)[free], np.nan)
        odd, at_edge = level & ~regular(self.centred, hessians), np.zeros(len(free), bool)
        at_edge[odd] = self._at_edge(hessians[odd])
        gapped = gaps is not None and level & gaps.limited.flat[free]
        limits: dict[int, Limit | None] = {}
        for i in np.flatnonzero(odd | gapped):
            interrupt.poll()
            k, theta = int(free[i]), found[i].copy()
            if odd[i] and not at_edge[i]:
                limits[k] = settled(self._alone(batch, k), theta, self.model.basis.rounding)
            else:
                limit = Limit.regular(theta) if gaps is None else gaps.limit(theta, k)
                limits[k] = limit.beside(self._edge) if at_edge[i] else limit
        return found, limits

    def _alone(self, batch: Batch, replicate: int) -> LawProblem:
        problem = cast(LawProblem, self.problem_of(batch, replicate))
        return problem.rows(np.flatnonzero(problem.weights))

    def _at_edge(self, hessians: Array) -> Mask:
        """Whether all that is amiss with each replicate is that it is at the law's edge."""
        problem = self.centred
        if problem.law.edge is None:
            return np.zeros(len(hessians), bool)
        j = problem.ends[problem.law.edge]
        rest = np.delete(np.delete(hessians, j, axis=1), j, axis=2)
        flat = np.abs(hessians[:, j, j]) < _AT_EDGE * problem.side_by_side[0, j] ** 2
        return flat & regular(problem, rest)

    @cached_property
    def _edge(self) -> Limit:
        problem, edge = self.centred, self.centred.law.edge
        falling = -problem.z[0, edge][:, None]
        free, one = falling / np.linalg.norm(falling), np.ones((1, 1))
        return Limit(np.zeros(problem.size), free, one, np.zeros(1, np.intp), dual=one)

    def _tied(self, batch: Batch, replicate: int, pairs: list[tuple[int, int]]) -> Limit | None:
        interrupt.poll()
        problem, (low, high) = self._alone(batch, replicate), np.transpose(pairs)
        gaps, eta = problem.z[0, high] - problem.z[0, low], problem.predictors(self._restart)[0]
        start = self._restart - np.linalg.lstsq(gaps, eta[high] - eta[low])[0]
        theta, level = Single(problem, linalg.null_space(gaps)).maximise(start)
        return settled(problem, theta, self.model.basis.rounding) if level else None
