"""Statistics that scan the rows in sorted order: quantiles, the trimmed mean and the AUC."""

import math
from itertools import pairwise

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.stats import kernels
from bootjack.stats.declaration import Use
from bootjack.stats.table import Table, span_sums

_NARROWEST = 1e-9  # of the total weight: a narrower window would be lost in the sums' rounding


class Scan:
    """Values are by (term, group, replicate)."""

    def __init__(self, table: Table, column: int) -> None:
        self.table, self.column, self.rows = table, column, table.ranked(column)
        self.values, self.units = table.columns[column][self.rows], table.unit_of(self.rows)
        self.mass = np.ones(len(self.rows)) if table.mass is None else table.mass[self.rows]

    @cached_property
    def last(self) -> Mask:
        """By sorted row, whether it is the last of its group to have its value."""
        last = np.append(self.values[1:] != self.values[:-1], True)
        last[self.table.edges[1:] - 1] = True
        return last

    def __call__(self, weights: AnyArray) -> Array:
        return self._scan(weights, self.units)

    def estimate(self) -> Array:
        return self._scan(*self._of_data())[:, :, 0]

    def _of_data(self) -> tuple[AnyArray, Codes]:
        """Weights, and the place of each row's, that give the data themselves in the first lane."""
        copies = self.table.units.copies
        if copies is None:  # every row reads the same weight of 1
            return np.ones((1, 1, LANES), np.uint8), np.zeros_like(self.units)
        distinct, places = np.unique(copies, return_inverse=True)
        return lanes.from_rows(distinct[None]), places[self.units]

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        raise NotImplementedError

    def on_values(self, columns: Array) -> Array:
        raise NotImplementedError  # by those that take new values


class Window(Scan):
    """The mean of the weighted quantile function over a window of ranks.

    Of n rows, the window from (n − 1)q to one rank higher gives NumPy's default quantile, and the
    window from k to n − k the trimmed mean. With `weights=`, one rank is the least weight of a row,
    or the lead of a value that outweighs all the others, if that is less: it is then the median.
    """

    def __init__(self, use: Use, table: Table, fractional: bool) -> None:
        super().__init__(table, use.columns[0])
        self.statistic, self.fractional = use.statistic, fractional

    def _ranks(self, n: Array) -> Array:
        """The windows by (end, term, ...), for counts of rows by (...)."""
        if self.statistic.q:
            low = np.multiply.outer(self.statistic.q, n - 1)
            return np.array([low, low + 1])
        cut = np.floor(self.statistic.trim * n)
        return np.array([[cut], [n - cut]])

    def _combined(self, means: Array, n: Array) -> Array:
        """The terms, from the means by (window, ...)."""
        return means

    def _steps(self, weights: AnyArray, units: Codes, span: slice, total: Array) -> Array:
        """By (block, lane), how many ranks a group's weight makes for a weighted quantile."""
        assert self.table.units.weights is not None
        own = self.table.units.weights[self.rows[span]] / self.table.heaviest
        found = lanes.empty((2, len(weights), LANES))
        kernels.window_widths(weights, units[span], self.mass[span], own, self.last[span], found)
        least, lead, floor = found[0], 2 * found[1] - total, _NARROWEST * total
        with np.errstate(all="ignore"):
            return total / np.maximum(np.where(lead > floor, np.minimum(least, lead), least), floor)

    @property
    def _by_least_weight(self) -> bool:
        return bool(self.statistic.q) and self.table.units.weights is not None

    @cached_property
    def _sizes(self) -> Array:
        """By group, the ranks of the data, which fractional weights keep."""
        if not self._by_least_weight:
            return self.table.sizes
        weights, units = self._of_data()
        totals = span_sums(self.mass * weights[0, units, 0], self.table.edges)
        spans = zip(self.table.spans, totals[:, None, None], strict=True)
        return np.array([self._steps(weights, units, *each)[0, 0] for each in spans])

    def __call__(self, weights: AnyArray) -> Array:
        if self.fractional and weights.min() < 0:
            return self._signed(weights)
        return super().__call__(weights)

    def _signed(self, weights: AnyArray) -> Array:
        """Under negative weights the cumulative mass can fall, and what it gives back counts too.

        This is the quantile function of Chernozhukov, Fernández-Val and Galichon's rearrangement.
        """
        out = np.full((self.statistic.width, len(self._sizes), len(weights) * LANES), np.nan)
        for group, (span, n) in enumerate(zip(self.table.spans, self._sizes, strict=True)):
            values, ends = self.values[span], self._ranks(np.array(n))
            means = np.full((ends.shape[1], out.shape[2]), np.nan)
            for i in range(out.shape[2] if len(values) else 0):
                below = (
                    self.mass[span] * weights[i // LANES, self.units[span], i % LANES]
                ).cumsum()
                for term, (low, high) in enumerate(ends.T if below[-1] > 0 else ()):
                    above = (high - (below[:-1] * (n / below[-1])).clip(low, high)) / (high - low)
                    means[term, i] = values[0] + above @ np.diff(values)
            out[:, group] = self._combined(means, n)
        return out

    @cached_property
    def _tiles(self) -> tuple[Codes, list[int], Array]:
        """The edges of the tiles, each group's first tile, and the features to sum in them."""
        size = max(8, min(math.isqrt(len(self.rows)) // 2, 256))
        starts = [np.arange(span.start, span.stop, size) for span in self.table.spans]
        edges = np.concatenate([*starts, [len(self.rows)]])
        firsts = self.values[edges[:-1]].repeat(edges[1:] - edges[:-1])
        features = [self.mass, self.mass * (self.values - firsts)]
        if self.table.units.weights is not None and not self.statistic.q:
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
                n = np.full_like(total, self._sizes[group])
            elif self._by_least_weight:
                n = self._steps(weights, units, self.table.spans[group], total)
            elif len(features) > 2:
                n = tiles[:, :, 2].sum(axis=1)
            with np.errstate(all="ignore"):
                windows = self._ranks(n) * (total / n)
            rows = (units, self.mass, self.values)
            means = lanes.empty(windows.shape[1:])
            kernels.window_means(weights, *rows, own, tiles, windows, means)
            out[group] = self._combined(means, n)
            out[group][:, total == 0] = np.nan
        return out.reshape(len(out), shape[0], -1).transpose(1, 0, 2)

    def on_values(self, columns: Array) -> Array:
        found = [self._of_rows(rows) for rows in lanes.in_pieces(columns[self.column])]
        return np.concatenate(found, axis=2)

    def _of_rows(self, rows: Array) -> Array:
        found = []
        for span in self.table.spans:
            values = rows[:, span]
            if self.statistic.q:
                found.append(np.quantile(np.sort(values), self.statistic.q, axis=1))
            else:
                n, ordered = np.array(values.shape[1]), np.sort(values)
                means = [ordered[:, a:b].mean(axis=1) for a, b in self._ranks(n).T.astype(int)]
                found.append(self._combined(np.array(means), n))
        return np.stack(found, axis=1)


class Concordance(Scan):
    """The area under the ROC curve."""

    def __init__(self, use: Use, table: Table, fractional: bool) -> None:
        label, score = use.columns
        super().__init__(table, score)
        events = table.columns[label][self.rows]
        outcomes = np.array([1 - events, events]) * self.mass
        self.outcomes = [outcomes[:, span].copy() for span in table.spans]

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        out = lanes.empty((len(self.outcomes), len(weights), LANES))
        for span, outcomes, own in zip(self.table.spans, self.outcomes, out, strict=True):
            kernels.concordance(weights, units[span], outcomes, self.last[span], own)
        return out.reshape(1, len(out), -1)
