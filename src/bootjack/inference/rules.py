"""Each interval method as one increasing map from a tail probability to a limit.

Intervals read the map and p-values invert it, so that the two cannot disagree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scipy.special import ndtr, ndtri, stdtrit

from bootjack.inference.boundary import Boundary
from bootjack.inference.distribution import Distribution


class Limit(NamedTuple):
    value: float
    mc_error: float = 0.0
    at_extreme: bool = False
    method: str = ""  # what gave this limit, if not the rule's usual method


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
_MEASURED_TAIL = 0.025
_MOST = 1.9  # times Student's score: a lone outlier inflates the allowances, and needs none


def critical(tail: float, df: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    return -float(ndtri(tail) if math.isinf(df) else stdtrit(df, tail))


def density(z: float) -> float:
    """The standard normal density."""
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def tail_reaching(rule: Rule, value: float, side: int) -> float:
    """The largest tail probability whose limit still covers a value, by bisection."""

    def covers(tail: float) -> bool:
        return side * rule.limit(tail, side).value >= side * value

    low, high = rule.resolution, 1 - 1e-12
    if math.isnan(rule.limit(low, side).value):
        return math.nan
    if covers(high):
        return 1.0
    if not covers(low):
        return low
    while high > low * (1 + 1e-12):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (middle, high) if covers(middle) else (low, middle)
    return high


@dataclass(slots=True)
class Quantiles:
    """Quantiles of the replicates: the percentile, BC and BCa intervals.

    With w = z₀ ± z, the quantile is taken at the normal score z₀ + w / (1 − acceleration · w).
    """

    name: str
    law: Distribution
    below: float | None = None  # Φ(z₀), if the bias is corrected
    acceleration: float = 0.0
    slack: float = 0.0  # the part of z₀ that is left uncorrected

    @property
    def resolution(self) -> float:
        return 1 / (self.law.size + 1)

    def limit(self, tail: float, side: int) -> Limit:
        return self.at(*self.score(tail, side))

    def score(self, tail: float, side: int, least: float = 1e-9) -> tuple[float, float]:
        """A limit's normal score, and its slope in Φ(z₀). `least` stops short of the pole."""
        z = side * critical(tail, math.inf)
        if self.below is None:
            return z, 0.0
        edge = self.resolution / 2
        z0 = float(ndtri(min(max(self.below, edge), 1 - edge)))
        pull = (abs(z0) >= self.slack) / density(z0)
        z0 = math.copysign(max(abs(z0) - self.slack, 0), z0)
        room = max(1 - self.acceleration * (z0 + z), least)
        return z0 + (z0 + z) / room, (1 + 1 / room**2) * pull

    def at(self, score: float, slope: float) -> Limit:
        """The quantile at a normal score, with the error that it and z₀ bring together."""
        law, p = self.law, float(ndtr(score))
        variance = p * (1 - p)
        if self.below is not None:
            pull, below = slope * density(score), self.below
            variance += pull**2 * below * (1 - below) - 2 * pull * (min(p, below) - p * below)
        return Limit(law.quantile(p), law.quantile_error(p, variance), law.unresolved(p))


@dataclass(slots=True)
class Expanded:
    """Quantiles whose normal scores are moved outward by stretch · t(df) − z.

    Given `plain_df`, the design's own degrees of freedom, `df` is an allowance for heavy tails. On
    the side to which `skew` points, |skew| · z replaces that allowance if it is larger. Both were
    measured at 95%, and would explode further out, so from there the score grows as Student's does.

    Past the outermost replicate the quantile function goes on as a straight line in the score,
    and stops at a value that may well bound the quantity.
    """

    quantiles: Quantiles
    df: float
    stretch: float
    skew: float = 0.0
    plain_df: float | None = None

    @property
    def name(self) -> str:
        return f"expanded {self.quantiles.name}"

    @property
    def resolution(self) -> float:
        return self.quantiles.resolution

    def limit(self, tail: float, side: int) -> Limit:
        score, slope = self._score(tail, side)
        inside = self.quantiles.at(score, slope)
        return self._beyond(score, inside) if inside.at_extreme else inside

    def _score(self, tail: float, side: int) -> tuple[float, float]:
        measured = tail if self.plain_df is None else max(tail, _MEASURED_TAIL)
        score, slope = self.quantiles.score(measured, side, least=0.5)
        z, student = critical(measured, math.inf), self.stretch * critical(measured, self.df)
        if self.plain_df is None:
            return score + side * (student - z), slope
        t = critical(measured, self.plain_df)
        skewed = self.stretch * t + max(side * self.skew, 0) * z
        centre = self.quantiles.score(0.5, side)[0]
        further = self.stretch * (critical(tail, self.plain_df) - t)
        distance = score - centre + side * (max(student, skewed, key=abs) - z + further)
        most = _MOST * abs(t) * math.sqrt(1 + 2 / self.plain_df) + further / 2
        most = max(most, abs(self.stretch * t + further))
        return centre + min(max(distance, -most), most), slope

    def _beyond(self, score: float, inside: Limit) -> Limit:
        law, last = self.quantiles.law, critical(self.resolution, math.inf)
        side = 1 if score > 0 else -1
        outermost = law.highest if side > 0 else law.lowest
        slope = abs(outermost - law.quantile(float(ndtr(side * last / 2)))) / (last / 2)
        if not 0 < slope < math.inf:
            return inside
        past = max(abs(score) - last, 0)
        low, high = law.likely_range()
        value = min(max(inside.value + side * slope * past, low), high)
        # The largest of many normal scores has an SD near 1.2 / last, and the line pivots on it.
        return Limit(value, slope * 1.2 / last * (1 + 2 * past / last), True)


@dataclass(slots=True)
class Pivot:
    """The estimate minus quantiles of an error: the basic and the studentized interval."""

    name: str
    estimate: float
    errors: Rule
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
    law: Distribution | None = None  # given if the standard error is simulated
    corrected: bool = False  # whether the replicates' mean was taken from the centre
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @property
    def resolution(self) -> float:
        return SMALLEST if math.isinf(self.df) else 1e-30

    def limit(self, tail: float, side: int) -> Limit:
        t = side * critical(tail, self.df)
        value = min(max(self.centre + t * self.std_error, self.bounds[0]), self.bounds[1])
        return Limit(value, 0.0 if self.law is None else self._mc_error(t, self.law))

    def _mc_error(self, t: float, law: Distribution) -> float:
        """The error of t · SD, less the mean if the bias is corrected, by the delta method."""
        skewness, kurtosis = law.shape()
        variance = t * t * (kurtosis - 1) / 4 + (1 - t * skewness if self.corrected else 0)
        return self.std_error * math.sqrt(max(variance, 0) / law.size)


@dataclass(slots=True)
class _Amended:
    """A rule that changes another's limits."""

    inner: Rule

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def resolution(self) -> float:
        return self.inner.resolution


@dataclass(slots=True)
class Linked(_Amended):
    """A rule on the log or logit scale, carried back."""

    inverse: Callable[[float], float]

    def limit(self, tail: float, side: int) -> Limit:
        value, error, at_extreme, _ = self.inner.limit(tail, side)
        low, high = self.inverse(value - error), self.inverse(value + error)
        return Limit(self.inverse(value), (high - low) / 2, at_extreme)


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
class Wider(_Amended):
    """On each side, the further of a rule's limit and a boundary's."""

    boundary: Boundary

    def limit(self, tail: float, side: int) -> Limit:
        own, floor = self.inner.limit(tail, side), self.boundary.limit(tail, side)
        if side * floor > side * own.value:
            return Limit(floor, method=f"{self.name} or {self.boundary.method}")
        return own


@dataclass(slots=True)
class Within(_Amended):
    """A rule whose limits stop at the ends of the quantity's range."""

    bounds: tuple[float, float]

    def limit(self, tail: float, side: int) -> Limit:
        own, (low, high) = self.inner.limit(tail, side), self.bounds
        return Limit(low) if own.value < low else Limit(high) if own.value > high else own


@dataclass(slots=True)
class Unbounded(_Amended):
    """A rule that vouches for no tail under `reach`; the limit is then the end of the range."""

    reach: tuple[float, float]
    bounds: tuple[float, float]
    method: str = "unbounded"

    def limit(self, tail: float, side: int) -> Limit:
        if tail < self.reach[side > 0]:
            return Limit(self.bounds[side > 0], method=self.method)
        return self.inner.limit(tail, side)


@dataclass(slots=True)
class Unknown:
    """No limits can be given, except on the side where the estimate is itself infinite."""

    estimate: float = math.nan
    name = "none"
    resolution = SMALLEST

    def limit(self, tail: float, side: int) -> Limit:
        return Limit(self.estimate if self.estimate == side * math.inf else math.nan, math.nan)
