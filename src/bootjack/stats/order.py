"""Quantiles of a resample, read from the few order statistics that they rest on."""

import math
from collections.abc import Sequence

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.stats.table import Table

_REACH = 10  # times √n: a resample moves a rank further with a chance under 1e-86 (Hoeffding)


def _sorted_near(values: Array, ranks: Codes) -> Array:
    """The values, in their sorted places as far from these ranks as a resample can reach."""
    reach, out = _REACH * (math.isqrt(len(values)) + 1), values.copy()
    low, high = max(ranks.item(0) - reach, 0), ranks.item(-1) + reach
    if low:
        out.partition(low)
    if high < len(out):
        out[low:].partition(high - low)
    out[low:high].sort()
    return out


class OrderStatistics:
    """Quantiles of one column. A position counts a group's sorted rows, with their repeats."""

    def __init__(self, levels: Sequence[float], column: int, table: Table) -> None:
        self.table, self.column = table, column
        values, copies = table.grouped(table.columns[column]), table.units.copies
        self.ends = None if copies is None else [copies[own].cumsum() for own in self.rows()]
        self.ranks: list[Codes] = []  # by group, the ranks that are needed, from 0
        self._between: list[list[tuple[int, int, float]]] = []
        for n in table.sizes.tolist():
            places = [divmod((n - 1) * q, 1) for q in levels]
            pairs = [(int(rank), int(rank) + (share > 0), share) for rank, share in places]
            ranks = sorted({rank for pair in pairs for rank in pair[:2]})
            self.ranks.append(np.array(ranks))
            self._between.append([(ranks.index(a), ranks.index(b), s) for a, b, s in pairs])
        self.values = [
            _sorted_near(values[span], ranks) if copies is None else np.sort(values[span])
            for span, ranks in zip(table.spans, self.ranks, strict=True)
        ]

    def rows(self) -> list[Codes]:
        """By group, the rows in order. To find them takes five times as long as to sort values."""
        rows = self.table.ranked(self.column)
        return [rows[span] for span in self.table.spans]

    def estimate(self) -> Array:
        return self([ranks[:, None] for ranks in self.ranks])[:, :, 0]

    def __call__(self, positions: Sequence[Array | Codes]) -> Array:
        """By (level, group, replicate), from each group's positions by (rank, replicate)."""
        out = np.empty((len(self._between[0]), len(positions), positions[0].shape[1]))
        for group, drawn in enumerate(positions):
            at = drawn if self.ends is None else self.ends[group].searchsorted(drawn, "right")
            values = self.values[group].take(at.astype(np.intp, copy=False), mode="clip")
            for level, (low, high, share) in enumerate(self._between[group]):
                out[level, group] = values[low] + share * (values[high] - values[low])
        return out
