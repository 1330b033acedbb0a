"""Quantiles of a resample, read from the few order statistics that they rest on."""

from collections.abc import Sequence

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.stats.table import Table


class OrderStatistics:
    """Quantiles of one column. A position counts a group's sorted rows, with their repeats."""

    def __init__(self, levels: Sequence[float], column: int, table: Table) -> None:
        rows, copies = table.ranked(column), table.units.copies
        self.rows = [rows[span] for span in table.spans]
        self.values = [table.columns[column][own] for own in self.rows]
        self.ends = [None if copies is None else copies[own].cumsum() for own in self.rows]
        self.ranks: list[Codes] = []  # by group, the ranks that are needed, from 0
        self._between: list[list[tuple[int, int, float]]] = []
        for n in table.sizes.tolist():
            places = [divmod((n - 1) * q, 1) for q in levels]
            pairs = [(int(rank), int(rank) + (share > 0), share) for rank, share in places]
            ranks = sorted({rank for pair in pairs for rank in pair[:2]})
            self.ranks.append(np.array(ranks))
            self._between.append([(ranks.index(a), ranks.index(b), s) for a, b, s in pairs])

    def estimate(self) -> Array:
        return self([ranks[:, None] for ranks in self.ranks])[:, :, 0]

    def __call__(self, positions: Sequence[Array | Codes]) -> Array:
        """By (level, group, replicate), from each group's positions by (rank, replicate)."""
        out = np.empty((len(self._between[0]), len(positions), positions[0].shape[1]))
        for group, (drawn, ends) in enumerate(zip(positions, self.ends, strict=True)):
            at = drawn.astype(np.intp) if ends is None else ends.searchsorted(drawn, "right")
            values = self.values[group].take(at, mode="clip")
            for level, (low, high, share) in enumerate(self._between[group]):
                out[level, group] = values[low] + share * (values[high] - values[low])
        return out
