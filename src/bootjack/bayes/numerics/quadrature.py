"""A log density in one dimension, integrated over its own range."""

from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.numerics.functions import LogDensity
from bootjack.bayes.numerics.support import Support

DROP = 30.0  # the range ends where the log density has fallen this far
ENOUGH = 8.0  # or, if it can be followed no further, this far and is still falling
STEP = 0.25  # of the search, in u


@dataclass(frozen=True, eq=False)
class Normalised:
    """A proper distribution on a fine grid."""

    theta: Array
    mass: Array
    log_total: float  # log of the integral of the function it was made from

    @property
    def _cumulative(self) -> Array:
        return np.cumsum(self.mass) - self.mass / 2

    def cdf(self, theta: Array) -> Array:
        return np.interp(theta, self.theta, self._cumulative, left=0, right=1)

    def quantile(self, p: Array) -> Array:
        return np.interp(p, self._cumulative, self.theta)


def normalise(
    log_density: LogDensity, support: Support, near: Array, *, points: int = 1025
) -> Normalised | None:
    """Integrate by the trapezoid rule in u, where η = centre + scale·sinh(u).

    The search starts from the two ends of `near` and finds the centre and scale for itself.
    NaN marks where the function is not known. Returns None if no finite integral is found.
    """
    ends = support.free(near)
    centre, scale = float(ends.mean()), float(np.ptp(ends)) / 4

    def at(u: Array) -> tuple[Array, Array]:
        eta = centre + scale * np.sinh(u)
        theta, values = support.bound(eta), np.full(u.shape, np.nan)
        inside = support.inside(theta)
        values[inside] = log_density(theta[inside]) + support.log_slope(eta[inside])
        return theta, np.where(np.isposinf(values), np.nan, values) + np.log(scale * np.cosh(u))

    for _ in range(30):
        u, values = _explore(lambda u: at(u)[1])
        if not np.isfinite(values).any():
            return None
        height = values - np.log(np.cosh(u))
        core = np.flatnonzero(height > np.nanmax(height) - 2)
        if len(core) >= 6:
            break
        left, right = np.sinh(u[core[[0, -1]]] + [-STEP, STEP])
        centre, scale = centre + scale * (left + right) / 2, scale * (right - left) / 4

    top = np.nanmax(values)
    first, last = np.flatnonzero(values > top - DROP)[[0, -1]]
    padded = np.concatenate([[np.nan], values, [np.nan]])
    for beyond, end, before in (padded[first : first + 3], padded[last : last + 3][::-1]):
        if np.isnan(beyond) and not end < min(top - ENOUGH, before - 0.05):
            return None
    u = np.linspace(u[first] - STEP, u[last] + STEP, points)
    theta, values = at(u)
    known, top = ~np.isnan(values), np.nanmax(values)
    mass = np.exp(values[known] - top)
    log_total = top + np.log(mass.sum() * (u[1] - u[0]))
    return Normalised(theta[known], mass / mass.sum(), float(log_total))


def _explore(function: LogDensity) -> tuple[Array, Array]:
    """Values on a coarse grid of u, extended on each side until they have fallen away."""
    u = STEP * np.arange(-12.0, 13)
    values, more = function(u), STEP * np.arange(1.0, 7)

    def open_end(end: int) -> bool:
        top = values[np.isfinite(values)].max(initial=-np.inf)
        return bool(abs(u[end]) < 45 and values[end] >= top - DROP)

    while open_end(0) or open_end(-1):
        if open_end(0):
            new = u[0] - more[::-1]
            u, values = np.append(new, u), np.append(function(new), values)
        if open_end(-1):
            new = u[-1] + more
            u, values = np.append(u, new), np.append(values, function(new))
    return u, values
