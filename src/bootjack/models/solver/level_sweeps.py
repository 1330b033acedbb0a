"""A batch of likelihoods whose design has a factor set apart.

The levels' part of the Hessian is diagonal, so they are eliminated from each Newton step. A level
that a replicate lacks, or whose outcomes all pull one way, is settled before the solver starts.
"""

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.solver.newton import RIDGE
from bootjack.models.solver.sweeps import Sweeps
from bootjack.schemes.base import Batch

_FAR = 1e6  # a predictor that stands for infinity
_LONGEST = 2.0  # a level's own step, which could otherwise overshoot when it has few rows


class LevelSweeps(Sweeps):
    """`dense` is z without the factor. Lanes with new weights need their own Hessians."""

    def __init__(
        self, problem: Problem, cluster: Codes | None, batch: Batch, bread: Array, dense: Array
    ) -> None:
        super().__init__(problem, cluster, batch, bread)
        assert problem.groups is not None
        self.z, self.q, self.scale = dense, dense.shape[2], problem.groups.scale[:, None]
        self._edge_shape = (batch.blocks, len(self.scale), self.q + 1, LANES)
        self._links = np.zeros((batch.blocks, len(self.scale), self.q, LANES))
        self._inverse = np.zeros((batch.blocks, len(self.scale), LANES))
        if batch.responses is not None and problem.quadratic:
            rises = falls = np.ones(self._inverse.shape, bool)
        else:
            rises, falls = self._pulled_back(-_FAR), self._pulled_back(_FAR)
        self.live, self.ends = rises & falls, rises.astype(float) - falls

    def _pulled_back(self, shift: float) -> Mask:
        """By (block, level, lane), whether any row resists the level going far off."""
        theta, every = np.zeros(self.shape), np.ones(self._own.shape, bool)
        theta[:, self.q :] = shift
        gradient = self._sums(theta, every, ~every, ~every[:, 0], np.empty((0, 0, 0, 0)))[0]
        return gradient[:, self.q :] * np.sign(shift) < -1e-16

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        q, shifts = self.q, theta.copy()
        shifts[:, q:] = np.where(self.live, theta[:, q:] * self.scale, self.ends * _FAR)
        edge = lanes.zeros(self._edge_shape if refresh.any() else (0, 0, 0, 0))
        gradient, hessian = self._sums(shifts, active, refresh, precise, edge)
        gradient[:, q:] *= self.scale * self.live
        if len(edge):
            self._eliminate(hessian, edge, refresh)
        return gradient

    def _eliminate(self, hessian: Array, edge: Array, refresh: Mask) -> None:
        """Reduce the Hessian to its Schur complement, and adopt that."""
        q, diagonal = self.q, np.arange(self.q)
        own = edge[:, :, q]
        largest = (own * self.scale**2).max(axis=1)
        largest = np.maximum(largest, hessian[:, diagonal, diagonal].max(axis=1, initial=0))
        inverse = self.live / (own + 1e-100)
        links = edge[:, :, :q] * inverse[:, :, None]
        for j in range(q):
            hessian[:, j, : j + 1] -= np.einsum(
                "bgl,bgkl->bkl", edge[:, :, j], links[:, :, : j + 1]
            )
        hessian[:, diagonal, diagonal] += RIDGE * largest[:, None]
        self._adopt(hessian, refresh)
        np.maximum(self.condition, self.variance * largest, out=self.condition, where=refresh)
        np.copyto(self._inverse, inverse, where=refresh[:, None])
        np.copyto(self._links, links, where=refresh[:, None, None])

    def _step(self, gradient: Array, active: Mask) -> Array:
        pulls = gradient[:, self.q :] / self.scale
        rest = gradient[:, : self.q] - np.einsum("bgl,bgkl->bkl", pulls, self._links)
        dense = super()._step(rest, active)
        own = pulls * self._inverse
        if not self.problem.quadratic:
            own = own.clip(-_LONGEST, _LONGEST)
        own -= np.einsum("bkl,bgkl->bgl", dense, self._links)
        return np.concatenate([dense, own / self.scale], axis=1)

    @property
    def limited(self) -> Mask:
        return np.asarray(~self.live.all(axis=1))

    def limit(self, theta: Array, replicate: int) -> Limit:
        block, lane = divmod(replicate, LANES)
        levels = np.flatnonzero(~self.live[block, :, lane])
        ends, axes, theta = self.ends[block, levels, lane], self.q + levels, theta.copy()
        theta[axes] += ends * self.beyond(theta[: self.q]) / self.scale[levels, 0]
        free = np.zeros((len(theta), len(axes)))
        free[axes, np.arange(len(axes))] = 1
        cone = np.diag(ends)[ends != 0]
        return Limit(theta, free, cone, np.zeros(len(cone), np.intp), dual=cone)
