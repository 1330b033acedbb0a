"""A batch of replicates' likelihoods, as the solver sees them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.models import kernels
from bootjack.models.problem import Problem
from bootjack.models.solver import RIDGE

_TILE_BYTES = 2**14
_RUN = 2**15  # rows in one call of a kernel, between which Ctrl-C is noticed


def runs(batch: Any, n: int, cluster: Codes | None) -> Iterator[tuple[slice, Codes, Any]]:
    """Runs of rows, each with its rows' places in an array of weights, and that array."""
    if batch.source is None:
        yield slice(0, n), np.zeros(n, np.intp), None
    elif cluster is None:
        for start, weights in batch.slabs():
            yield slice(start, start + weights.shape[1]), np.arange(weights.shape[1]), weights
    else:
        weights = batch.weights()
        for start in range(0, n, _RUN):
            yield slice(start, start + _RUN), cluster[start : start + _RUN], weights


class Sweeps:
    """Each lane has its own weights or responses. Until it asks for a Hessian, it uses `bread`."""

    def __init__(self, problem: Problem, cluster: Codes | None, batch: Any, bread: Array) -> None:
        self.problem, self.cluster, self.batch, self.bread = problem, cluster, batch, bread
        self.shape = (batch.blocks, problem.size, LANES)
        self.condition = np.ones((batch.blocks, LANES))
        self.variance = np.zeros((batch.blocks, LANES))  # the largest, of the elements of theta
        self._own = np.zeros((batch.blocks, LANES), bool)
        self._factor: Array | None = None

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        blocks, curved = active.any(axis=1), refresh.any(axis=1)
        gradient = lanes.zeros(self.shape)
        hessian = lanes.zeros((len(theta) * int(curved.any()), self.problem.size, *self.shape[1:]))
        for dtype, which in ((np.float32, blocks & ~precise), (np.float64, blocks & precise)):
            if which.any():
                self._sweep(np.dtype(dtype), theta, which, curved, gradient, hessian)
        if len(hessian):
            self._adopt(hessian, refresh, curved)
        return gradient

    def solve(self, gradient: Array, active: Mask) -> Array:
        if self._factor is None:
            return self.bread @ gradient
        step = lanes.zeros(self.shape)
        kernels.apply_inverse(self._factor, active.any(axis=1), gradient, step)
        return (
            step if self._own.all() else np.where(self._own[:, None], step, self.bread @ gradient)
        )

    def _sweep(
        self, dtype: np.dtype, theta: Array, blocks: Mask, curved: Mask, *sums: Array
    ) -> None:
        """Sum the gradients in some blocks, and minus the Hessians' lower triangles in some."""
        problem = self.problem
        n, shared, p = problem.z.shape
        rows = max(_TILE_BYTES // (LANES * dtype.itemsize * min(problem.m, 2)), 8)
        z_tile = np.empty((rows, shared * p), dtype)
        tiles = lanes.empty((problem.m * (problem.m + 1) + 1, rows, LANES), dtype)
        narrowed: AnyArray = lanes.empty(self.shape, dtype)
        narrowed[:] = theta
        moved = bool(theta.any())
        sweep = kernels.sweep_for(problem.family)
        for run, unit, weights in runs(self.batch, n, self.cluster):
            y = problem.y[run] if self.batch.responses is None else self.batch.responses
            data = problem.z[run], y, problem.offset[run], problem.weights[run], unit, weights
            sweep(*data, narrowed, moved, blocks, curved, *sums, z_tile, tiles)

    def _adopt(self, hessian: Array, refresh: Mask, curved: Mask) -> None:
        condition, variance = np.empty_like(self.condition), np.empty_like(self.variance)
        kernels.factorise(hessian, curved, RIDGE, condition, variance)
        np.copyto(self.condition, condition, where=refresh)
        np.copyto(self.variance, variance, where=refresh)
        if self._factor is None:
            self._factor = hessian
        else:
            np.copyto(self._factor, hessian, where=refresh[:, None, None])
        self._own |= refresh
