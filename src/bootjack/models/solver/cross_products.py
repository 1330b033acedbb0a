"""Least squares from each unit's cross-products: one pass of weighted sums, and one solve."""

from dataclasses import dataclass

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Mask
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import load, prefetch, store, width, zero_for
from bootjack.compiled.products import STRETCH, carry, dither, product
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.influence import per_unit
from bootjack.models.problem import Problem
from bootjack.models.solver import kernels
from bootjack.models.solver.newton import RIDGE, WELL_CONDITIONED
from bootjack.schemes.base import Batch

_TILE = 64  # units
_MOST_PRODUCTS = 2**23  # or as many as the design has numbers
_STEPS_COST = 9  # multiply-adds for a row and a column, of the passes that this replaces
_SAFE_LEVERAGE = 0.15
_LEAST_SPREAD = 0.05  # the residuals' variance in any direction, over its mean
_MOST_VARIANCE = 6.0  # times the fit's: single precision's error grows in proportion


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """For a problem whose design is orthonormal, and whose response is the fit's residuals."""

    problem: Problem
    units: Units
    exchangeable: bool

    @classmethod
    def of(cls, problem: Problem, units: Units, exchangeable: bool) -> "CrossProducts | None":
        """None unless it is quicker than passes over the rows."""
        if not problem.quadratic or problem.groups is not None:
            return None
        count = units.count * problem.size * (problem.size + 3) // 2
        cheap = count <= min(max(_MOST_PRODUCTS, problem.z.size), _STEPS_COST * problem.z.size)
        return cls(problem, units, exchangeable) if cheap else None

    @cached_property
    def single(self) -> bool:
        """Whether single precision is enough. It sums only the change from the data, (weight − 1)
        times the products, which keeps the error near 10⁻⁶ standard errors.
        """
        problem, units = self.problem, self.units
        if not self.exchangeable or units.copies is not None:
            return False
        if per_unit(problem.weights * problem.lengths, units).max() > _SAFE_LEVERAGE:
            return False
        scores = units.totals(problem.z[:, 0] * (problem.weights * problem.y)[:, None])
        return bool(np.linalg.eigvalsh(scores.T @ scores)[0] > _LEAST_SPREAD)

    @cached_property
    def _products(self) -> tuple[AnyArray, Array]:
        """By unit, the lower half of its Hessian and then its gradient; and their totals."""
        problem, units, size = self.problem, self.units, self.problem.size
        columns = np.empty((size + 1, len(problem.y)))
        columns[:size], columns[size] = problem.z[:, 0].T, problem.y
        weighted = columns[:size] * problem.weights
        i, j = np.nonzero(np.tri(size + 1, size))
        tiled = np.empty((len(i), units.count), np.float32 if self.single else np.float64)
        for k, own in enumerate(tiled):
            own[:] = units.totals(columns[i[k]] * weighted[j[k]])
        return np.ascontiguousarray(tiled.T), (columns @ weighted.T)[i, j]

    def solve(self, batch: Batch) -> tuple[Array, Mask]:
        return self.solution(self.sums(batch))

    def sums(self, batch: Batch) -> Array:
        """The weighted totals of the products, by (block, product, lane)."""
        products, totals = self._products
        sums = lanes.empty((batch.blocks, len(totals), LANES))
        sums[:] = self.single * totals[:, None]
        tile, centre = lanes.empty((_TILE, LANES), products.dtype), float(self.single)
        scratch = lanes.empty(sums.shape[1:], products.dtype)
        for start, weights in batch.slabs(passing=True):
            _add(products[start : start + weights.shape[1]], weights, centre, tile, scratch, sums)
        return sums

    def solution(self, sums: Array) -> tuple[Array, Mask]:
        """Theta, and by (block, lane) whether it is accurate."""
        blocks, size = len(sums), self.problem.size
        hessian, gradient = lanes.empty((blocks, size, size, LANES)), sums[:, -size:].copy()
        for i in range(size):
            hessian[:, i, : i + 1] = sums[:, i * (i + 1) // 2 : (i + 1) * (i + 2) // 2]
        condition, variance = np.empty((2, blocks, LANES))
        every, theta = np.ones(blocks, bool), lanes.empty(gradient.shape)
        kernels.factorise(hessian, every, RIDGE, condition, variance)
        kernels.apply_inverse(hessian, every, gradient, theta)
        worst = np.maximum(condition, variance)
        done = variance < _MOST_VARIANCE if self.single else worst < WELL_CONDITIONED
        theta.transpose(0, 2, 1)[~done] = 0
        return theta, done


@kernel
def _add(
    products: AnyArray,
    weights: AnyArray,
    centre: float,
    tile: AnyArray,
    scratch: AnyArray,
    sums: Array,
) -> None:
    zero = zero_for(tile)
    for first in range(0, len(products), STRETCH):
        factor = dither(first)
        for block in range(len(sums)):
            for start in range(first, min(first + STRETCH, len(products)), _TILE):
                part = products[start : start + _TILE]
                for i in range(len(part)):
                    prefetch(weights, (block, start + i + _TILE, 0))
                    for lane in range(0, LANES, width(zero)):
                        w = load(weights, (block, start + i, lane), zero)
                        store(tile, (i, lane), (w - centre) * factor)
                product(part.T, tile, scratch, start > first)
            carry(scratch, factor, sums[block])
