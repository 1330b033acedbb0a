"""Limits from theory, for estimates whose uncertainty the replicates cannot show.

Each record holds plain numbers and gives `limit(tail, side)`: the lower (side −1) or upper
(side +1) limit that leaves the probability `tail` beyond it. Its `rarer` counts the
events that keep the estimate from the edge, and is 0 on it.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import betaincinv, gammainccinv, gammaincinv, ndtr, ndtri, stdtrit


@dataclass(frozen=True)
class Proportion:
    """Successes in independent trials. Under weights or clusters, give effective counts."""

    successes: float
    trials: float

    @property
    def share(self) -> float:
        return self.successes / self.trials

    @property
    def rarer(self) -> float:
        """The count of the rarer outcome."""
        return min(self.successes, self.trials - self.successes)

    @property
    def method(self) -> str:
        return "jeffreys" if self.rarer > 0 else "clopper-pearson"

    def limit(self, tail: float, side: int) -> float:
        """Clopper and Pearson's limit at 0 or 1, and Jeffreys' between them."""
        events, others = self.successes, self.trials - self.successes
        if side > 0:
            events, others = others, events
        if events <= 0:
            lower = 0.0
        elif others <= 0:
            lower = tail ** (1 / self.trials)
        else:
            lower = float(betaincinv(events + 0.5, others + 0.5, tail))
        return lower if side < 0 else 1 - lower


@dataclass(frozen=True)
class Rate:
    """Independent events in some exposure. Under weights, give the effective count and exposure."""

    events: float
    exposure: float

    @property
    def share(self) -> float:
        return self.events / self.exposure

    @property
    def rarer(self) -> float:
        return self.events

    @property
    def method(self) -> str:
        return "poisson"

    def limit(self, tail: float, side: int) -> float:
        """Garwood's exact limit with no events, and Jeffreys' otherwise."""
        if self.events <= 0:
            return -math.log(tail) / self.exposure if side > 0 else 0.0
        quantile = gammainccinv if side > 0 else gammaincinv
        return float(quantile(self.events + 0.5, tail)) / self.exposure


@dataclass(frozen=True)
class Difference:
    """One proportion or rate minus another, from independent samples."""

    first: Proportion | Rate
    second: Proportion | Rate
    method = "newcombe"

    @property
    def rarer(self) -> float:
        return min(self.first.rarer, self.second.rarer)

    def limit(self, tail: float, side: int) -> float:
        """Newcombe's limit: the two proportions' own margins, added in quadrature."""
        if tail > 0.5:  # a one-sided limit at a level under a half lies across the estimate
            return self.limit(1 - tail, -side)
        first = max(side * (self.first.limit(tail, side) - self.first.share), 0)
        second = max(side * (self.second.share - self.second.limit(tail, -side)), 0)
        return self.first.share - self.second.share + side * math.hypot(first, second)


@dataclass(frozen=True)
class Profile:
    """The profile deviance of an infinite coefficient: twice the fall from the supremum.

    The table may be in any order. It should run from a deviance near 0 to one of 30 or more.
    """

    theta: tuple[float, ...]
    deviance: tuple[float, ...]
    method = "profile"
    rarer = 0.0

    def limit(self, tail: float, side: int) -> float:
        """Where the root deviance reaches the normal quantile, extrapolating past the table."""
        order = np.argsort(self.deviance)
        theta = np.asarray(self.theta)[order]
        root = np.sqrt(np.maximum(self.deviance, 0))[order]
        infinite = math.copysign(math.inf, theta[0] - theta[-1])
        z = -float(ndtri(tail))
        if side * infinite > 0:
            return infinite if z >= 0 else self.limit(1 - tail, -side)
        if z <= 0:
            return infinite
        if z <= root[-1]:
            return float(np.interp(z, root, theta))
        return float(theta[-1] + (z - root[-1]) * (theta[-1] - theta[-2]) / (root[-1] - root[-2]))


@dataclass(frozen=True)
class MappedProfile(Profile):
    """The profile of a monotone function of an infinite coefficient, which ends at `edge`."""

    edge: float = math.nan

    def limit(self, tail: float, side: int) -> float:
        value = super().limit(tail, side)
        return self.edge if math.isinf(value) else value


@dataclass(frozen=True)
class Student:
    """A t interval, as from the design's own standard error and degrees of freedom."""

    estimate: float
    std_error: float
    df: float

    method = "design t"
    rarer = math.inf

    def limit(self, tail: float, side: int) -> float:
        return self.estimate - side * self.std_error * float(stdtrit(self.df, tail))


@dataclass(frozen=True)
class NoLimits:
    """For a quantity whose replicates tell nothing, where theory gives no limits either."""

    method = "none"
    rarer = 0.0

    def limit(self, tail: float, side: int) -> float:
        return math.nan


NO_LIMITS = NoLimits()

SCORES = np.linspace(-8, 8, 321)
ANDERSON_RUBIN = "anderson-rubin"  # the method of limits that hold however weak the instruments


@dataclass(frozen=True)
class Tabulated:
    """Limits at each of the normal `SCORES`, which a monotone function can carry over."""

    values: tuple[float, ...]
    method: str
    rarer: float

    @classmethod
    def wald(cls, estimate: float, std_error: float) -> "Tabulated":
        """For a finite coefficient whose replicates are often infinite."""
        return cls(tuple((estimate + std_error * SCORES).tolist()), "wald", math.inf)

    def limit(self, tail: float, side: int) -> float:
        place = float(np.interp(-side * ndtri(tail), SCORES, np.arange(len(SCORES))))
        below, above = self.values[math.floor(place)], self.values[math.ceil(place)]
        if math.isinf(below) or math.isinf(above):
            return below if side < 0 else above
        return below + place % 1 * (above - below)


Boundary: TypeAlias = Proportion | Rate | Difference | Profile | Student | Tabulated | NoLimits


def limits_at_scores(boundary: Boundary) -> list[float]:
    return [boundary.limit(float(ndtr(-abs(z))), 1 if z > 0 else -1) for z in SCORES]
