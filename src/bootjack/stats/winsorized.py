"""The mean of values that are capped at two of their own order statistics."""

import numpy as np

from bootjack.arrays import Array
from bootjack.stats.ranks import Window


class Winsorized(Window):
    """Three windows of ranks give it: the lowest value kept, all those kept, and the highest."""

    def _ranks(self, n: Array) -> Array:
        cut = np.floor(self.statistic.trim * n)
        return np.array([[cut, cut, n - cut - 1], [cut + 1, n - cut, n - cut]])

    def _combined(self, means: Array, n: Array) -> Array:
        low, kept, high = means
        with np.errstate(invalid="ignore"):
            share = np.floor(self.statistic.trim * n) / n
            return np.array([kept + share * ((low - kept) + (high - kept))])
