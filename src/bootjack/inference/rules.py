"""Each interval method as one increasing map from a tail probability to a limit.

Intervals read the map and p-values invert it, so that the two cannot disagree.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scipy.special import ndtr, ndtri, stdtrit

from bootjack.inference.boundary import Boundary
from bootjack.inference.distribution import Distribution


class Limit(NamedTuple):
    value: float
    mc_error: float = 0.0
    at_extreme: bool = False


class Rule(Protocol):
    @property
    def name(self) -> str:
        """What the table calls the method."""

    @property
    def resolution(self) -> float:
        """The smallest tail probability that the rule can tell from zero."""

    def limit(self, tail: float, side: int) -> Limit:
        """The lower (side −1) or upper (side +1) limit that leaves `tail` beyond it."""


SMALLEST = 1e-300


def critical(tail: float, df: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return -float(ndtri(tail) if math.isinf(df) else stdtrit(df, tail))


def density(z: float) -> float:
    """The standard normal density."""
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@dataclass(slots=True)
class Quantiles:
    """Quantiles of the replicates at adjusted levels: percentile, BC, BCa and their expansions.

    With w = z₀ ± stretch · t(df), the level is Φ(z₀ + w / (1 − acceleration · w)).
    """

    name: str
    law: Distribution
    below: float | None = None  # Φ(z₀), if the bias is corrected
    acceleration: float = 0.0
    df: float = math.inf
    stretch: float = 1.0

    @property
    def resolution(self) -> float:
        return 1 / (self.law.size + 1)

    def limit(self, tail: float, side: int) -> Limit:
        edge = 0.5 / (self.law.size + 1)
        below = 0.5 if self.below is None else min(max(self.below, edge), 1 - edge)
        z0 = float(ndtri(below))
        w = z0 + side * self.stretch * critical(tail, self.df)
        room = max(1 - self.acceleration * w, 1e-9)  # past the pole, the level stays at 0 or 1
        z = z0 + w / room
        p = float(ndtr(z))
        variance = p * (1 - p)
        if self.below is not None:  # z₀ is estimated from the same replicates
            slope = density(z) * (1 + 1 / room**2) / density(z0)
            variance += slope**2 * below * (1 - below) - 2 * slope * (min(p, below) - p * below)
        law = self.law
        return Limit(law.quantile(p), law.quantile_error(p, variance), law.unresolved(p))


@dataclass(slots=True)
class Pivot:
    """The estimate minus quantiles of an error: the basic and the studentized interval."""

    name: str
    estimate: float
    errors: Quantiles
    centre: float = 0.0  # the value at which a replicate has no error
    scale: float = 1.0

    @property
    def resolution(self) -> float:
        return self.errors.resolution

    def limit(self, tail: float, side: int) -> Limit:
        error = self.errors.limit(tail, -side)
        value = self.estimate - self.scale * (error.value - self.centre)
        return Limit(value, self.scale * error.mc_error, error.at_extreme)


@dataclass(slots=True)
class Symmetric:
    """A centre plus or minus t standard errors."""

    name: str
    centre: float
    std_error: float
    df: float = math.inf
    law: Distribution | None = None  # given if the centre and the error are simulated

    @property
    def resolution(self) -> float:
        return SMALLEST if math.isinf(self.df) else 1e-30

    def limit(self, tail: float, side: int) -> Limit:
        t = side * critical(tail, self.df)
        value = self.centre + t * self.std_error
        return Limit(value, 0.0 if self.law is None else self._mc_error(t, self.law))

    def _mc_error(self, t: float, law: Distribution) -> float:
        """The error of t · SD − mean, by the delta method."""
        skewness, kurtosis = law.shape()
        variance = 1 + t * t * (kurtosis - 1) / 4 - t * skewness
        return self.std_error * math.sqrt(max(variance, 0) / law.size)


@dataclass(slots=True)
class Edge:
    """Limits from the likelihood, for an estimate at or near the edge of its range."""

    boundary: Boundary
    resolution = 1e-15

    @property
    def name(self) -> str:
        return self.boundary.method

    def limit(self, tail: float, side: int) -> Limit:
        return Limit(self.boundary.limit(tail, side))


@dataclass(slots=True)
class Unknown:
    """No limits can be given, except on the side where the estimate is itself infinite."""

    estimate: float = math.nan
    name = "none"
    resolution = SMALLEST

    def limit(self, tail: float, side: int) -> Limit:
        return Limit(self.estimate if self.estimate == side * math.inf else math.nan, math.nan)
