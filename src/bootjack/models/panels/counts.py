"""Poisson regression with absorbed effects, by Newton's method on the rows' means."""

import math
from dataclasses import dataclass

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.models.panels import kernels
from bootjack.models.panels.elimination import least_squares, unpacked
from bootjack.models.panels.factors import Factors
from bootjack.models.panels.kernels import WIDE
from bootjack.models.panels.moments import ROUGH, Lanes
from bootjack.models.panels.projection import project
from bootjack.schemes.base import Batch

_STEPS = 200  # separation takes about 20, and anything else under 10
_CLOSE = 1e-6  # a step's square in standard errors: what is left after it is about that large
_FALLING = -0.5  # a log mean that is on its way to −inf falls by 1 at each step


@dataclass(frozen=True, eq=False)
class Newton:
    """Maximises the likelihood in several lanes. Rows are in the order of the factors' kernels."""

    factors: Factors
    z: Array
    functionals: Array

    def __call__(
        self, counts: Array, means: Array, close: float = _CLOSE, rough: float = ROUGH
    ) -> Array:
        """The coefficients' changes, by (lane, term). Counts and means are weighted.

        The means are moved to the maximum, where those of separated rows are 0.
        """
        (n, width), k, factors = means.shape, self.z.shape[1], self.factors
        own, effects = lanes.empty((n, width)), lanes.zeros((k + 1, factors.levels, width))
        room, tolerances = lanes.empty((2, factors.levels, width)), np.full((k + 1, width), rough)
        layout, theta = (factors.starts, factors.others), np.zeros((width, k))
        pearson, taken = np.empty(width), np.empty((2, width))
        typical, undefined = counts.mean(axis=0), None
        for attempt in range(_STEPS):
            interrupt.poll()
            kernels.balance(*layout, counts, means, own, room, pearson)
            effects[k], tolerances[k] = 0, rough * pearson + 1e-28 * n * typical
            factors.solve(means, self.z, own, effects, tolerances)
            grams = unpacked(factors.products(means, self.z, own, effects), k + 1)
            step, lost = least_squares(grams, self.functionals)
            undefined = lost if undefined is None else undefined
            slopes = np.ascontiguousarray(step.T)
            effects[k] -= np.einsum("jlw,jw->lw", effects[:k], slopes)
            kernels.advance(*layout, means, self.z, own, effects[k], slopes, taken)
            theta += step * taken[1, :, None]
            done = ~(taken[0] > close * pearson / n + 1e-24 * n * typical)
            if (done.all() or attempt > 8) and (own < _FALLING).any():
                faint = done | (means < 1e-7 * np.minimum(typical, 1))
                if (separated := (own < _FALLING) & (counts == 0) & faint).any():
                    means[separated] = 0
                    continue
            if done.all():
                break
        changes = theta @ self.functionals.T
        changes[lost] = np.copysign(np.inf, changes[lost])
        changes[undefined | ~done[:, None]] = np.nan
        return changes


def maximise(
    x: Array, y: Array, offset: Array, weights: Array, factors: Factors
) -> tuple[Array, Array]:
    """The fitted means, and coefficients that show which are infinite."""
    start = project(x.copy(), np.zeros(len(y)), weights * (y + y.mean()) / 2, factors)
    order = factors.order
    newton = Newton(factors, np.ascontiguousarray(start.z[order]), start.functionals)
    counts = (weights * y)[order].reshape(-1, 1)
    means = (weights * np.exp(offset - offset.max()))[order].reshape(-1, 1)
    coef = newton(counts, means)[0]
    if np.isnan(coef).all() and start.z.shape[1] and not np.isnan(start.functionals).all():
        raise BootjackError(
            "The likelihood could not be maximised. Look for absurd values in the response, the "
            "offset or the weights."
        )
    newton(counts, means, _CLOSE**2, ROUGH**2)
    fitted = np.empty(len(y))
    fitted[order] = means[:, 0]
    return fitted / weights, coef


@dataclass(frozen=True, eq=False)
class CountRefits:
    """Each replicate's coefficients, from the fit's means."""

    newton: Newton
    weights: Lanes
    y: Array
    means: Array
    coef: Array

    @property
    def width(self) -> int:
        return len(self.coef)

    @property
    def blocks(self) -> int:
        return 1

    def __call__(self, batch: Batch, wanted: range) -> Array:
        out = np.full((batch.blocks * LANES, self.width), math.nan)
        for some, w in self.weights(batch, wanted):
            y = self.y[:, None]
            if batch.responses is not None:
                block, lane = divmod(some.start, LANES)
                y = batch.responses[block][self.newton.factors.order, lane : lane + WIDE]
            counts = np.multiply(w, y, out=lanes.empty(w.shape))
            w *= self.means[:, None]
            out[some] = self.newton(counts, w)
        changes = out[wanted.start : wanted.stop]
        return np.where(np.isfinite(self.coef), changes, 0) + self.coef
