"""A batch of likelihoods whose design has a factor set apart.

The levels' part of the Hessian is diagonal, or with m predictors has an m × m block for each, so
they are eliminated from each Newton step. A level that a replicate lacks, or an outcome that a
level lacks, is settled before the solver starts.
"""

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.problem import Problem
from bootjack.models.solver.cells import Levels
from bootjack.models.solver.gaps import ROUGH, Gaps
from bootjack.models.solver.newton import RIDGE
from bootjack.models.solver.sweeps import Sweeps
from bootjack.schemes.base import Batch

_FAR = 1e6  # a predictor that stands for infinity, where it need not differ from another's


class LevelSweeps(Sweeps):
    """Lanes with new weights need their own Hessians.

    The levels' arrays are by (block, predictor, level, lane), and in units of the predictors.
    """

    longest = 2.0  # a level's own step, which could otherwise overshoot when it has few rows

    def __init__(
        self, problem: Problem, cluster: Codes | None, batch: Batch, bread: Array, levels: Levels
    ) -> None:
        super().__init__(problem, cluster, batch, bread)
        assert problem.groups is not None
        self.z, self.q, self.scale = problem.dense, levels.q, problem.groups.scale[:, None]
        self.gaps = gaps = Gaps.of(levels, problem, cluster, batch)
        m, count = problem.m, len(self.scale)
        self._edge_shape = (batch.blocks, count, m, m * (self.q + 1), LANES)
        self._links = np.zeros(self._edge_shape)
        self._inverse = np.zeros((batch.blocks, m, count, LANES))
        self._down = self._split(gaps.down)[1] * self.scale
        if problem.family.outcome == "category":  # the last one that a level has is its base
            has = ~gaps.empty.transpose(0, 2, 1, 3)
            self.live = has[:, :m] & np.logical_or.accumulate(has[:, :0:-1], axis=1)[:, ::-1]
        else:
            self.live = ~np.asarray(gaps.empty.any(axis=2))[:, None]

    def _split(self, theta: Array) -> tuple[Array, Array]:
        """Views of the other columns' part, and of the levels'."""
        parts = theta.reshape(len(theta), self.problem.m, -1, LANES)
        return parts[:, :, : self.q], parts[:, :, self.q :]

    def start(self) -> Array:
        return self.gaps.start() if self.problem.m > 1 else super().start()

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        shifts, depth = theta.copy(), np.array(_FAR)
        if self.problem.m > 1:
            depth = np.where(precise[:, None], self.beyond(theta, axis=1), ROUGH)[:, None, None]
        own = self._split(shifts)[1]
        own *= self.scale
        own += depth * self._down
        edge = lanes.zeros(self._edge_shape if refresh.any() else (0,) * 5)
        gradient, hessian = self._sums(shifts, active, refresh, precise, edge)
        self._split(gradient)[1][:] *= self._live_scale
        if len(edge):
            self._eliminate(hessian, edge, refresh)
        return gradient

    @cached_property
    def _live_scale(self) -> Array:
        return self.scale * self.live

    def _eliminate(self, hessian: Array, edge: Array, refresh: Mask) -> None:
        """Reduce the Hessian to its Schur complement, and adopt that."""
        m, size = self.problem.m, hessian.shape[1]
        each, diagonal = np.arange(m), np.arange(size)
        curvature = edge[:, :, each, size + each].max(axis=2)
        largest = (curvature * self.scale**2).max(axis=1)
        largest = np.maximum(largest, hessian[:, diagonal, diagonal].max(axis=1, initial=0))
        inverse, links = np.empty_like(self._inverse), np.empty_like(edge)
        floor = self._floor(curvature, largest) + 1e-100
        for k in range(m):
            inverse[:, k] = self.live[:, k] / np.maximum(edge[:, :, k, size + k], floor)
            np.multiply(edge[:, :, k], inverse[:, k, :, None], out=links[:, :, k])
            edge[:, :, k + 1 :] -= edge[:, :, k + 1 :, size + k, None] * links[:, :, k, None]
        for j in range(size):
            hessian[:, j, : j + 1] -= np.einsum(
                "bgkl,bgkjl->bjl", edge[:, :, :, j], links[:, :, :, : j + 1]
            )
        hessian[:, diagonal, diagonal] += RIDGE * largest[:, None]
        self._adopt(hessian, refresh)
        np.maximum(self.condition, self.variance * largest, out=self.condition, where=refresh)
        if refresh.all():
            self._inverse, self._links = inverse, links
        else:
            np.copyto(self._inverse, inverse, where=refresh[:, None, None])
            np.copyto(self._links, links, where=refresh[:, None, None, None])

    def _floor(self, curvature: Array, largest: Array) -> Array:
        """The least pivot of each level, given its own largest curvature and the Hessian's."""
        return RIDGE * curvature

    def _step(self, gradient: Array, active: Mask) -> Array:
        rest, pulls = self._split(gradient)
        m, pulls, step = self.problem.m, pulls / self.scale, np.empty(gradient.shape)
        links, within = np.split(self._links, [m * self.q], axis=3)
        for k in range(m - 1):
            pulls[:, k + 1 :] -= within[:, :, k, k + 1 :].swapaxes(1, 2) * pulls[:, k, None]
        rest = rest.reshape(len(rest), m * self.q, LANES)
        dense = super()._step(rest - np.einsum("bkgl,bgkjl->bjl", pulls, links), active)
        others, own = self._split(step)
        others[:] = dense.reshape(others.shape)
        np.multiply(pulls, self._inverse, out=own)
        if not self.problem.quadratic:
            own.clip(-self.longest, self.longest, out=own)
        own -= np.einsum("bjl,bgkjl->bkgl", dense, links)
        for k in reversed(range(m - 1)):
            own[:, k] -= np.einsum("bgjl,bjgl->bgl", within[:, :, k, k + 1 :], own[:, k + 1 :])
        own /= self.scale
        return step


class FreeLevels(LevelSweeps):
    """One likelihood in every lane, with no level settled. Steps are linear in the gradient."""

    longest = np.inf

    def __init__(self, problem: Problem, bread: Array) -> None:
        levels, ones = Levels.of(problem), lanes.empty((1, len(problem.y), LANES), np.uint8)
        assert levels is not None
        ones.fill(1)
        super().__init__(problem, None, Batch.of(ones), bread, levels)
        self.live[:], self._down[:] = True, 0

    def _floor(self, curvature: Array, largest: Array) -> Array:
        return RIDGE * largest[:, None] / self.scale**2
