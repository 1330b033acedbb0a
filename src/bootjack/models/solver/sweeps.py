"""A batch of replicates' likelihoods, as the solver sees them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.problem import Problem
from bootjack.models.solver import kernels
from bootjack.models.solver.newton import RIDGE
from bootjack.schemes.base import Batch

_TILE_BYTES = 2**14
_RUN = 2**15  # rows in one call of a kernel, between which Ctrl-C is noticed
_SERIAL = np.arange(_RUN)
_ENOUGH = 50.0  # a margin this wide leaves a separated row no pull


def runs(batch: Batch, n: int, cluster: Codes | None) -> Iterator[tuple[slice, Codes, Any]]:
    """Runs of rows, each with its rows' places in an array of weights, and that array."""
    if batch.source is None:
        yield slice(0, n), np.zeros(n, np.intp), None
    elif cluster is None:
        for start, weights in batch.slabs():
            count = weights.shape[1]
            places = _SERIAL[:count] if count <= _RUN else np.arange(count)
            yield slice(start, start + count), places, weights
    else:
        weights = batch.weights()
        for start in range(0, n, _RUN):
            yield slice(start, start + _RUN), cluster[start : start + _RUN], weights


class Sweeps:
    """Each lane has its own weights or responses. Until it asks for a Hessian, it uses `bread`."""

    always_precise = False

    def __init__(self, problem: Problem, cluster: Codes | None, batch: Batch, bread: Array) -> None:
        self.problem, self.cluster, self.batch, self.bread = problem, cluster, batch, bread
        self.z, self.shape = problem.z, (batch.blocks, problem.size, LANES)
        self.condition = np.ones((batch.blocks, LANES))
        self.variance = np.zeros((batch.blocks, LANES))  # the largest, of the elements of theta
        self._own = np.zeros((batch.blocks, LANES), bool)
        self._factor: Array | None = None

    def start(self) -> Array:
        """Where the lanes set out from."""
        return np.zeros(self.shape)

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient, hessian = self._sums(theta, active, refresh, precise)
        if len(hessian):
            self._adopt(hessian, refresh)
        return gradient

    def solve(self, gradient: Array, active: Mask) -> Array:
        if self._factor is None:
            return self.bread @ gradient
        step = self._step(gradient, active)
        return (
            step if self._own.all() else np.where(self._own[:, None], step, self.bread @ gradient)
        )

    def beyond(self, theta: Array, axis: int = 0) -> Array:
        """A change of predictor that settles any row's outcome, whatever theta has added to it."""
        offsets, longest = self._extremes
        return _ENOUGH + 2 * (offsets + longest * np.linalg.norm(theta, axis=axis))

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        return np.abs(self.problem.offset).max(), np.sqrt(self.problem.lengths.max())

    def _sums(
        self, theta: Array, active: Mask, refresh: Mask, precise: Mask, edge: Array | None = None
    ) -> tuple[Array, Array]:
        """Gradients in the active blocks, and where they refresh, lower halves of the Hessians."""
        problem, (n, shared, p) = self.problem, self.z.shape
        blocks, curved, size = active.any(axis=1), refresh.any(axis=1), problem.parts * p
        gradient = lanes.zeros(self.shape)
        hessian = lanes.zeros((len(theta) * int(curved.any()), size, size, LANES))
        precise = precise | self.batch.few
        sweep, moved = kernels.sweep_for(problem.family), bool(theta.any())
        for real, which in ((np.float32, blocks & ~precise), (np.float64, blocks & precise)):
            if not which.any():
                continue
            rows = _TILE_BYTES // (LANES * np.dtype(real).itemsize * min(problem.m, 2))
            tiles = lanes.empty((problem.m * (problem.m + 1) + 1, rows, LANES), real)
            narrowed = lanes.empty(self.shape, real)
            narrowed[:] = theta
            rest = narrowed, moved, which, curved, gradient, hessian, edge
            scratch = np.empty((rows, shared * p), real), tiles
            for run, unit, weights in runs(self.batch, n, self.cluster):
                y = problem.y[run] if self.batch.responses is None else self.batch.responses
                level = None if problem.groups is None else problem.groups.codes[run]
                data = self.z[run], y, problem.offset[run], problem.weights[run], level
                sweep(*data, unit, weights, *rest, *scratch)
        return gradient, hessian

    def _adopt(self, hessian: Array, refresh: Mask) -> None:
        condition, variance = np.empty_like(self.condition), np.empty_like(self.variance)
        kernels.factorise(hessian, refresh.any(axis=1), RIDGE, condition, variance)
        shrunk = variance / self.bread.diagonal().max()  # a Hessian may vanish as a whole
        np.copyto(self.condition, np.maximum(condition, shrunk), where=refresh)
        np.copyto(self.variance, variance, where=refresh)
        if self._factor is None or refresh.all():
            self._factor = hessian
        else:
            np.copyto(self._factor, hessian, where=refresh[:, None, None])
        self._own |= refresh

    def _step(self, gradient: Array, active: Mask) -> Array:
        step = lanes.zeros(gradient.shape)
        kernels.apply_inverse(self._factor, active.any(axis=1), gradient, step)
        return step
