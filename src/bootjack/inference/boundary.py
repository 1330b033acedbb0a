"""Limits for estimates at or near the edge of their range, where replicates hardly vary.

Each record holds plain numbers and gives `limit(tail, side)`: the lower (side −1) or upper
(side +1) limit that leaves the probability `tail` beyond it. Its `rarer` counts the
events that keep the estimate from the edge, and is 0 on it.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri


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
class Difference:
    """One proportion minus another, from independent samples."""

    first: Proportion
    second: Proportion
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


SCORES = np.linspace(-8, 8, 321)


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
        return float(np.interp(-side * ndtri(tail), SCORES, self.values))


Boundary: TypeAlias = Proportion | Difference | Profile | Tabulated


def limits_at_scores(boundary: Boundary) -> list[float]:
    return [boundary.limit(float(ndtr(-abs(z))), 1 if z > 0 else -1) for z in SCORES]
