"""Fitted planes, and their refits to weights on the units."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.engine.jobs import blocks_holding
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.quantiles import simplex
from bootjack.models.solver.basis import NEGLIGIBLE, Basis, orthonormalise
from bootjack.schemes.base import Batch

# Tied rows would make the simplex cycle. So it sees responses with a jitter of this many typical
# residuals, and the vertex that it finds is then solved for the responses as they are.
_JITTER = 1e-9
# Where a whole face is optimal, a slope this small picks one corner, wherever the search began.
_TILT = 1e-7
_MOST_ROUNDS = 40  # each gains about nine digits on a start that outliers have ruined
_POLLED = 2**18  # cells of the design, from which an interrupt is looked for after each replicate


@dataclass(frozen=True, eq=False)
class Points:
    """The data, in coordinates where the design's weighted mean square is the identity."""

    padded: Array  # the design, then some rows of zeros for the kernels to read past its end
    y: Array  # less any offset
    weights: Array  # frequencies times weights, with a mean of 1
    basis: Basis

    @classmethod
    def of(cls, x: Array, y: Array, weights: Array) -> "Points":
        """The matrix x is overwritten."""
        weights = weights / weights.mean()
        z, basis = orthonormalise(x, weights / len(y))
        if not z.shape[1]:
            raise BootjackError("Every term is zero in every row, so there is nothing to estimate.")
        padded = np.zeros((len(z) + simplex.SHORT, z.shape[1]))
        padded[: len(z)] = z
        return cls(padded, y, weights, basis)

    @property
    def z(self) -> Array:
        return self.padded[: len(self.y)]

    @cached_property
    def lengths(self) -> Array:
        return np.sqrt(np.einsum("ij,ij->i", self.z, self.z))

    @cached_property
    def functionals(self) -> Array:
        """Each coefficient as a combination of theta; NaN for an aliased one."""
        return self.basis.functionals(np.eye(len(self.basis.coefficients)))

    @cached_property
    def tilt(self) -> Array:
        """Favours the lowest plane and, among equals, an arbitrary mix of the coefficients."""
        rows = self.basis.coefficients
        sizes = np.linalg.norm(rows, axis=1)
        mix = np.cos(np.arange(len(rows))) / np.where(sizes > 0, sizes, 1) @ rows
        return -_TILT * (self.weights @ self.z / len(self.y) + mix / (10 * len(rows)))


@dataclass(frozen=True, eq=False)
class Plane:
    """A plane through the points, from which steps to the quantile q are taken."""

    points: Points
    q: float
    theta: Array

    @classmethod
    def fitted(cls, points: Points, q: float) -> "Plane":
        """The plane of least check loss."""
        n, z = len(points.y), points.z
        mean = points.weights @ z / n
        theta = (points.weights * np.clip(points.y, *np.quantile(points.y, [0.02, 0.98]))) @ z / n
        plane = cls(points, q, theta + mean * np.quantile(points.y - z @ theta, q))
        for _ in range(_MOST_ROUNDS):
            slopes = (points.weights * plane.signs) @ z
            step, free = np.zeros((2, 1, len(theta)))
            given = np.ones((1, n, 1), np.uint8), slopes.reshape(1, -1, 1), 0, 1
            ranked = plane.ranked(np.arange(n), points.weights)
            simplex.solve(ranked, *given, Work.for_design(z), step, free)
            if np.isnan(step).any() or free.any():
                break
            before, plane = plane, cls(points, q, plane.theta + step[0])
            if before.scale <= 16 * plane.scale:  # so the jitter was small enough
                return plane
        raise BootjackError(
            "The check loss could not be minimised. Look for absurd values in the data or the "
            "weights."
        )

    @cached_property
    def rounding(self) -> float:
        """The error that arithmetic can leave in theta."""
        return 16 * self.points.basis.rounding * float(np.linalg.norm(self.theta))

    @cached_property
    def residuals(self) -> Array:
        """With 0 for the rows on the plane."""
        points = self.points
        residuals = points.y - points.z @ self.theta
        noise = self.rounding + 1e-12 * float(np.median(np.abs(residuals)))
        return np.where(np.abs(residuals) > noise * points.lengths, residuals, 0)

    @cached_property
    def scale(self) -> float:
        """The typical residual of a row that is off the plane."""
        off = np.abs(self.residuals[self.residuals != 0])
        return float(np.median(off) if off.size else np.linalg.norm(self.theta)) or 1.0

    @cached_property
    def middle(self) -> float:
        """The median residual."""
        weights = self.points.weights
        return float(np.quantile(self.residuals, 0.5, weights=weights, method="inverted_cdf"))

    @cached_property
    def jittered(self) -> Array:
        noise = np.random.default_rng(0).uniform(-self.q, 1 - self.q, len(self.residuals))
        return self.residuals + _JITTER * self.scale * noise

    @property
    def signs(self) -> Array:
        """By row, the slope of the check loss."""
        return self.q - np.signbit(self.jittered)

    def ranked(self, unit: Codes, weights: Array) -> "Ranked":
        """The rows in the order that a moving plane can reach them."""
        points = self.points
        distance = np.abs(self.jittered) / np.maximum(points.lengths, 1e-100)
        order = np.argsort(distance)
        still = max(1e-10, 100 * points.basis.rounding * float(points.lengths.max()))
        by_rank: Any = (
            each[order] for each in (unit, weights, self.jittered, self.residuals, distance)
        )
        return Ranked(points.z, points.tilt, self.q, still, order, *by_rank)

    def values(self, functionals: Array, steps: Array | None = None) -> Array:
        """Some combinations of theta at the plane, or by (..., combination) after some steps.

        On tied data many are round numbers or equal the fit's. They are given as exactly that,
        since an interval from 1e-17 to 1 would exclude 0.
        """
        noise = (4 * self.rounding + 1e-12 * self.scale) * np.linalg.norm(functionals, axis=-1)
        centre = tidied(functionals @ self.theta, noise)
        if steps is None:
            return centre
        moves = steps @ functionals.T
        return np.where(np.abs(moves) <= noise, centre, tidied(centre + moves, noise))


def tidied(values: Array, noise: Array) -> Array:
    """Values, with a short decimal in place of each that is one but for the noise."""
    with np.errstate(all="ignore"):
        digits = -np.ceil(np.log10(1e4 * noise))
        up, down = 10 ** np.maximum(digits, 0), 10 ** np.maximum(-digits, 0)
        short = np.rint(values * (up / down)) * down / up + 0.0
        return np.where(np.abs(short - values) <= noise, short, values)


class Ranked(NamedTuple):
    """A plane as the kernels read it. The fields after `order` are in that order."""

    z: Array
    tilt: Array
    q: float
    still: float  # a row's speed along a direction of length 1 is rounding, if it is under this
    order: Codes
    unit: Codes
    weight: Array
    residual: Array
    exact: Array  # without the jitter
    distance: Array  # the shortest step in theta that reaches the row


class Work(NamedTuple):
    """The kernels' memory. Only the part that a working set reaches is ever touched."""

    tiles: Array  # the working rows' covariates, by (tile, coefficient, row)
    state: Array
    places: Codes
    vectors: Array
    edges: Array
    slots: Codes

    @classmethod
    def for_design(cls, z: Array) -> "Work":
        (n, p), tile = z.shape, simplex.TILE
        count, width = n // tile + 1, math.ceil(p / simplex.SHORT) * simplex.SHORT
        return cls(
            lanes.empty((count, p, tile)),
            lanes.empty((6, count * tile)),
            np.empty((2, count * tile), np.intp),
            lanes.empty((5, width)),
            lanes.empty((p, width)),
            np.empty(p, np.intp),
        )


@dataclass(frozen=True, eq=False)
class Refits:
    """Each replicate's coefficients, plane after plane."""

    planes: tuple[Plane, ...]
    units: Units

    @property
    def width(self) -> int:
        return len(self.planes) * len(self.planes[0].points.functionals)

    @property
    def blocks(self) -> int:
        return blocks_holding(len(self.planes) * self.planes[0].points.z.size // 4)

    @cached_property
    def prior(self) -> Array:
        """By row, its weight in one copy of its unit."""
        weights, copies = self.planes[0].points.weights, self.units.copies
        return weights if copies is None else weights / copies

    @cached_property
    def _prepared(self) -> list[tuple[Ranked, Array | None, Array]]:
        """By plane: its rows, and each unit's share of its gradient, as scores times a factor."""
        units, prepared = self.units, []
        unit = np.arange(units.n_rows) if units.cluster is None else units.cluster.astype(np.intp)
        for plane in self.planes:
            scores, factors = None, self.prior * plane.signs
            if units.cluster is not None:
                scores = units.totals(factors[:, None] * plane.points.z)
                factors = np.ones(units.count)
            prepared.append((plane.ranked(unit, self.prior), scores, factors))
        return prepared

    def __getstate__(self) -> dict[str, object]:
        """Without what is prepared, whose view of the design would lose its padding."""
        return {"planes": self.planes, "units": self.units}

    def solve(self, weights: AnyArray, wanted: range) -> tuple[Array, Array]:
        """By (plane, block, lane, coordinate): the steps, and a mix of the directions left open."""
        if weights.dtype.kind == "f" and weights.min() < 0:
            raise BootjackError(
                "The scheme drew a negative weight, with which a check loss has no minimum. Use "
                "⟦scheme='case'⟧ or 'bayesian'."
            )
        z, blocks = self.planes[0].points.z, len(weights)
        p, work = z.shape[1], Work.for_design(z)
        steps, free = np.zeros((2, len(self.planes), blocks * LANES, p))
        slopes, tile = lanes.empty((blocks, p, LANES)), np.empty((simplex.CHUNK, p))
        stride = 1 if z.size > _POLLED else blocks * LANES
        for k, (ranked, scores, factors) in enumerate(self._prepared):
            simplex.gradients(z if scores is None else scores, factors, weights, tile, slopes)
            for first in wanted[::stride]:
                interrupt.poll()
                stop = min(first + stride, wanted.stop)
                simplex.solve(ranked, weights, slopes, first, stop, work, steps[k], free[k])
        return steps.reshape(-1, blocks, LANES, p), free.reshape(-1, blocks, LANES, p)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        functionals, parts = self.planes[0].points.functionals, []
        solved = self.solve(np.ascontiguousarray(batch.weights()), wanted)
        for plane, steps, free in zip(self.planes, *solved, strict=True):
            values = plane.values(functionals, steps)
            if free.any():
                values[left_open(free @ functionals.T, functionals)] = np.nan
            parts.append(values.reshape(-1, len(functionals))[wanted.start : wanted.stop])
        return np.hstack(parts)


def left_open(moves: Array, functionals: Array) -> AnyArray:
    """Whether some combinations of theta are undefined, given how an open direction moves them."""
    return np.abs(moves) > NEGLIGIBLE * np.linalg.norm(functionals, axis=-1)
