"""Statistics that scan the rows in sorted order: quantiles, the trimmed mean and the AUC."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.lanes import LANES
from bootjack.stats import kernels
from bootjack.stats.statistic import Statistic
from bootjack.stats.table import Table


class _Scan:
    """Values are by (term, group, replicate)."""

    def __init__(self, table: Table, column: int) -> None:
        self.table, self.column, self.rows = table, column, table.ranked(column)
        self.values, self.units = table.columns[column][self.rows], table.unit_of(self.rows)
        self.mass = np.ones(len(self.rows)) if table.mass is None else table.mass[self.rows]

    def __call__(self, weights: AnyArray) -> Array:
        return self._scan(weights, self.units)

    def estimate(self) -> Array:
        copies = self.table.units.copies
        if copies is None:  # every row reads the same weight of 1
            return self._scan(np.ones((1, 1, LANES), np.uint8), np.zeros_like(self.units))[:, :, 0]
        distinct, places = np.unique(copies, return_inverse=True)
        return self._scan(lanes.from_rows(distinct[None]), places[self.units])[:, :, 0]

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        raise NotImplementedError


class Window(_Scan):
    """The mean of the weighted quantile function over a window of ranks.

    The weights are scaled to total n, the number of rows. The window from (n − 1)q to one rank
    higher gives NumPy's default quantile, and the window from k to n − k the trimmed mean.
    """

    def __init__(self, statistic: Statistic, column: int, table: Table, fractional: bool) -> None:
        super().__init__(table, column)
        self.statistic, self.fractional = statistic, fractional

    def _ranks(self, n: Array) -> Array:
        """The windows by (end, term, ...), for counts of rows by (...)."""
        if self.statistic.q:
            low = np.multiply.outer(self.statistic.q, n - 1)
            return np.array([low, low + 1])
        cut = np.floor(self.statistic.trim * n)
        return np.array([[cut], [n - cut]])

    @cached_property
    def _tiles(self) -> tuple[Codes, list[int], Array]:
        """The edges of the tiles, each group's first tile, and the features to sum in them."""
        size = max(8, min(math.isqrt(len(self.rows)) // 2, 256))
        starts = [np.arange(span.start, span.stop, size) for span in self.table.spans]
        edges = np.concatenate([*starts, [len(self.rows)]])
        firsts = self.values[edges[:-1]].repeat(edges[1:] - edges[:-1])
        features = [self.mass, self.mass * (self.values - firsts)]
        if self.table.units.weights is not None:
            repeats = self.table.repeats
            features.append(np.ones(len(self.rows)) if repeats is None else repeats[self.rows])
        return edges, np.cumsum([0, *map(len, starts)]).tolist(), np.array(features)

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        edges, firsts, features = self._tiles
        shape = (self.statistic.width, len(weights), LANES)
        out = lanes.empty((len(firsts) - 1, *shape))
        for group, (first, last) in enumerate(pairwise(firsts)):
            own = edges[first : last + 1]
            tiles = lanes.zeros((len(weights), last - first, len(features), LANES))
            kernels.add_sums(weights, 0, False, units, own, features, tiles)
            n = total = tiles[:, :, 0].sum(axis=1)
            if self.fractional:
                n = np.full_like(total, self.table.sizes[group])
            elif len(features) > 2:
                n = tiles[:, :, 2].sum(axis=1)
            with np.errstate(all="ignore"):
                windows = self._ranks(n) * (total / n)
            rows = (units, self.mass, self.values)
            kernels.window_means(weights, *rows, own, tiles, windows, out[group])
            out[group][:, total == 0] = np.nan
        return out.reshape(len(out), shape[0], -1).transpose(1, 0, 2)

    def on_values(self, columns: Array) -> Array:
        """The statistic on new values, by (column, replicate, row in the table's order)."""
        found = []
        for span in self.table.spans:
            values = columns[self.column][:, span]
            if self.statistic.q:
                found.append(np.quantile(np.sort(values), self.statistic.q, axis=1))
            else:
                low, high = self._ranks(np.array(values.shape[1]))[:, 0].astype(int)
                found.append(np.sort(values)[None, :, low:high].mean(axis=2))
        return np.stack(found, axis=1)


class Concordance(_Scan):
    """The area under the ROC curve."""

    def __init__(self, label: int, score: int, table: Table) -> None:
        super().__init__(table, score)
        events = table.columns[label][self.rows]
        outcomes = np.array([1 - events, events]) * self.mass
        self.outcomes = [outcomes[:, span].copy() for span in table.spans]
        self.last = np.append(self.values[1:] != self.values[:-1], True)
        self.last[table.edges[1:] - 1] = True

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        out = lanes.empty((len(self.outcomes), len(weights), LANES))
        for span, outcomes, own in zip(self.table.spans, self.outcomes, out, strict=True):
            kernels.concordance(weights, units[span], outcomes, self.last[span], own)
        return out.reshape(1, len(out), -1)
