"""The likelihood under which a flat prior gives a known confidence interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bootjack.arrays import Array

LEVEL = 0.95
FEWEST_DF, MOST_DF = 4, 1e6  # with fewer the law would have no stable SD; with more it is normal
# An estimate on one of its limits, as with no events, is no median. An exponential law's median
# lies this share of the way along its interval.
EDGE_MEDIAN = 0.18


@dataclass(frozen=True)
class ConfidenceLaw:
    """Student's t, bent so that its median and its central 95% are an estimate and its interval.

    θ = centre + scale·(exp(bend·t) − 1)/bend between the limits, and a straight line in t beyond.
    """

    centre: float
    scale: float
    bend: float
    df: float

    @classmethod
    def through(cls, low: float, estimate: float, high: float, df: float) -> "ConfidenceLaw":
        df = min(max(df, FEWEST_DF), MOST_DF)
        if not low < estimate < high:
            share = EDGE_MEDIAN if estimate <= low else 1 - EDGE_MEDIAN
            estimate = low + share * (high - low)
        reach = float(stdtrit(df, (1 + LEVEL) / 2))
        bend = math.log((high - estimate) / (estimate - low)) / reach or 1e-12
        return cls(estimate, (high - estimate) * bend / math.expm1(bend * reach), bend, df)

    @property
    def _reach(self) -> float:
        return float(stdtrit(self.df, (1 + LEVEL) / 2))

    def _at(self, t: Array) -> Array:
        inner = t.clip(-self._reach, self._reach)
        curved = np.expm1(self.bend * inner) / self.bend
        return self.centre + self.scale * (curved + (t - inner) * np.exp(self.bend * inner))

    def quantile(self, p: Array) -> Array:
        return self._at(stdtrit(self.df, p))

    def log(self, theta: Array) -> Array:
        """The log density, up to a constant."""
        within = theta.clip(*self._at(np.array([-self._reach, self._reach])))
        inner = np.log1p(self.bend * (within - self.centre) / self.scale) / self.bend
        t = inner + (theta - within) / (self.scale * np.exp(self.bend * inner))
        return -(self.df + 1) / 2 * np.log1p(t * t / self.df) - self.bend * inner
