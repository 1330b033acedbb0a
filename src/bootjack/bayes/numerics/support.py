"""A parameter's range, and the scale on which it has no bounds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from bootjack.arrays import Array, Mask
from bootjack.errors import BootjackError


class Support(NamedTuple):
    """The interval in which θ lies. Its free scale η is θ, a logarithm or a logit."""

    low: float = -np.inf
    high: float = np.inf

    def __str__(self) -> str:
        return f"({self.low:g}, {self.high:g})"

    def inside(self, theta: Array) -> Mask:
        return (theta > self.low) & (theta < self.high)

    def within(self, other: "Support") -> "Support":
        """The part that the two ranges share."""
        shared = Support(max(self.low, other.low), min(self.high, other.high))
        if not shared.low < shared.high:
            raise BootjackError(
                f"There is no solution: the ranges {self} and {other} do not meet. The prior, the "
                "likelihood and ⟦any support=|the statistic⟧ must be for the same parameter."
            )
        return shared

    def free(self, theta: Array) -> Array:
        """η, for θ strictly inside."""
        if self == REAL:
            return theta
        above = np.log(theta - self.low) if np.isfinite(self.low) else 0.0
        below = np.log(self.high - theta) if np.isfinite(self.high) else 0.0
        return np.asarray(above - below)

    def bound(self, eta: Array) -> Array:
        """θ, the inverse of `free`."""
        if self == REAL:
            return eta
        with np.errstate(over="ignore"):
            if np.isinf(self.high):
                return self.low + np.exp(eta)
            if np.isinf(self.low):
                return self.high - np.exp(-eta)
        return self.low + (self.high - self.low) * expit(eta)

    def log_slope(self, eta: Array) -> Array:
        """log dθ/dη."""
        if self == REAL:
            return np.zeros_like(eta)
        if np.isinf(self.high):
            return eta
        if np.isinf(self.low):
            return -eta
        return np.log(self.high - self.low) + log_expit(eta) + log_expit(-eta)


REAL, POSITIVE, UNIT = Support(), Support(0.0), Support(0.0, 1.0)


def as_support(bounds: tuple[float, float]) -> Support:
    """A user's pair of bounds, checked."""
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        raise BootjackError(
            f"A support is a pair (low, high) with low < high, such as (0, np.inf); got {bounds!r}."
        )
    return Support(low, high)


def discover_support(log_density: Callable[[Array], Array], within: float) -> Support:
    """The usual bounds (−1, 0, 1) around `within` at which a function stops being finite."""
    bounds = np.array([-1.0, 0.0, 1.0])
    inward = 1e-6 * (within - bounds)
    ends = bounds[
        np.isfinite(log_density(bounds + inward)) & ~np.isfinite(log_density(bounds - inward))
    ]
    return Support(
        float(ends[ends < within].max(initial=-np.inf)),
        float(ends[ends > within].min(initial=np.inf)),
    )
