"""One term's replicates, sorted once: ±inf counts in the quantiles and NaN is left out."""

import math

import numpy as np
from scipy.special import ndtr

from bootjack.arrays import Array

ONE_SD = float(ndtr(-1.0))
_ROUNDING = 4e-15


def is_rounding(spread: float, estimate: float) -> bool:
    """Whether replicates differ only by rounding, as those of an exact fit do."""
    return spread <= _ROUNDING * abs(estimate) < math.inf


class Distribution:
    """The law of some replicates.

    Attributes:
        values: The replicates that are defined, in increasing order.
        mean: Their mean; NaN if any is infinite.
        sd: Their standard deviation; half the central 68% range if any is infinite.
    """

    def __init__(self, draws: Array) -> None:
        ordered = np.sort(draws)  # NaN goes last
        self.size = int(ordered.searchsorted(math.inf, "right"))
        self.values = ordered[: self.size]
        self.n_undefined = draws.size - self.size
        self.n_infinite = 0
        self.mean = self.sd = math.nan
        if self.size == 0:
            return
        self.lowest, self.highest = self.values.item(0), self.values.item(-1)
        if math.isinf(self.lowest) or math.isinf(self.highest):
            self.n_infinite = int(np.isinf(self.values).sum())
            self.sd = (self.quantile(1 - ONE_SD) - self.quantile(ONE_SD)) / 2
        else:
            self._measure()

    def _measure(self) -> None:
        # The median is within one SD of the mean, so sums about it cancel at most one bit.
        median = self.values.item(self.size // 2)
        reach = max(self.highest - median, median - self.lowest)
        centred = self.values - median
        scale = 1.0
        if reach and not 1e-100 < reach < 1e100:  # squares would overflow or vanish
            scale, centred = reach, centred / reach
        shift = float(centred.sum()) / self.size
        self.mean = median + scale * shift
        if self.size > 1:
            squares = float(np.einsum("i,i", centred, centred)) - self.size * shift * shift
            self.sd = scale * math.sqrt(max(squares, 0) / (self.size - 1))

    def with_lost(self, lost: tuple[float, float]) -> "Distribution":
        """The law with these shares of the undefined replicates at its lower and upper ends."""
        ends = np.repeat(self.likely_range(), [round(each * self.n_undefined) for each in lost])
        return Distribution(np.concatenate([self.values, ends]))

    def quantile(self, p: float) -> float:
        """NumPy's default quantile, except that a step toward an infinite value is infinite."""
        position = min(max(p, 0.0), 1.0) * (self.size - 1)
        nearest = round(position)
        if abs(position - nearest) < 1e-15 * self.size:  # 1 − 0.95 is not exactly 0.05
            return self.values.item(nearest)
        k = int(position)
        below, above = self.values.item(k), self.values.item(k + 1)
        if math.isinf(below) and math.isinf(above):
            return self.values.item(nearest)
        if math.isinf(below):
            return below
        return below + (position - k) * (above - below)

    def share_below(self, value: float) -> float:
        """The share of replicates under a value. Ties, up to rounding, count as half."""
        rounding = _ROUNDING * abs(value) if math.isfinite(value) else 0.0
        under = self.values.searchsorted(value - rounding, "left")
        through = self.values.searchsorted(value + rounding, "right")
        return int(under + through) / (2 * self.size)

    def quantile_error(self, p: float, variance: float) -> float:
        """The Monte Carlo error of a quantile whose level has `variance / size` as its own."""
        step = 2 * max(math.sqrt(max(variance, 0) / self.size), 1 / self.size)
        low, high = max(p - step, 0.0), min(p + step, 1.0)
        below, above = self.quantile(low), self.quantile(high)
        return 0.0 if below == above else (above - below) * step / (2 * (high - low))

    def unresolved(self, p: float) -> bool:
        """Whether a level is under 1 / (B + 1) from 0 or 1, where its quantile is finite."""
        outermost = min(p, 1 - p) * (self.size + 1) < 1 - 1e-9
        return outermost and self.lowest < self.highest and math.isfinite(self.quantile(p))

    def likely_range(self) -> tuple[float, float]:
        """The tightest of the usual bounds, −1, 0 and 1, that the replicates keep to."""
        low, high = (-1.0, 1.0) if self._magnitude() <= 1 + 1e-9 else (-math.inf, math.inf)
        return 0.0 if self.lowest >= 0 else low, 0.0 if self.highest <= 0 else high

    def reached_range(self) -> tuple[float, float]:
        """The part of `likely_range` that some replicate reaches, as with a correlation of 1."""
        low, high = (-1.0, 1.0) if abs(self._magnitude() - 1) < 1e-9 else (-math.inf, math.inf)
        return 0.0 if 0 <= self.lowest <= 1e-7 * self.sd else low, high

    def _magnitude(self) -> float:
        return max(-self.lowest, self.highest)

    def shape(self) -> tuple[float, float]:
        """Skewness and kurtosis; the normal law's if they cannot be measured."""
        if self.n_infinite or not self.sd > 0:
            return 0.0, 3.0
        scores = (self.values - self.mean) / self.sd
        squares = scores * scores
        third, fourth = np.einsum("i,i", squares, scores), np.einsum("i,i", squares, squares)
        return float(third) / self.size, float(fourth) / self.size
