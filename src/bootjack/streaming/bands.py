"""Exact quantiles of a stream, from the values that lie near them.

A column is put in bins. Near a quantile each value has its own, and the rest fall in a few lumps,
since only their weight matters. The ordinary code then reads the bins as rows with frequencies.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.stream import Stream
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.stats.declaration import Use
from bootjack.stats.ranks import Scan, Window
from bootjack.stats.sample import GroupedSample
from bootjack.stats.table import Table
from bootjack.streaming.passes import Frames, over
from bootjack.streaming.reading import Piece, Reading

# A replicate's quantile is further from the estimate than this once in 10¹⁴, or less.
_DEVIATIONS, _RANKS = 8, 40

Key = tuple[int, int]  # a column and a group
Counted = tuple[Array, AnyArray]  # rising values, and how many rows each stands for


@dataclass(frozen=True)
class Bins:
    """Of one column, group after group. A bin's value is the least that it holds."""

    column: int
    table: Table

    def of(self, piece: Piece) -> Codes:
        """By row, its bin; −1 if the statistic lacks the row."""
        table, out = piece.sample.table, np.full(piece.n_rows, -1)
        for group, span in enumerate(self.table.spans):
            rows = _rows(piece, self.column, group)
            values, least = piece.own(table.columns[self.column]), self.table.columns[0][span]
            out[rows] = span.start + least[1:].searchsorted(values[rows], "right")
        return out


def _rows(piece: Piece, column: int, group: int) -> Codes | slice:
    table = piece.sample.table.of((column,))
    if table.in_place:
        return slice(None)
    rows = table.order[table.spans[group]]
    return rows[rows.searchsorted(piece.skip) :] - piece.skip


def _values(piece: Piece, key: Key) -> Array:
    return np.asarray(piece.own(piece.sample.table.columns[key[0]])[_rows(piece, *key)])


def bins_of(
    abridged: GroupedSample, reading: Reading, stream: Stream, execution: Execution
) -> dict[int, Bins]:
    """By column. One pass counts the rows between the abridged ones, and one collects the near."""
    levels: dict[int, list[float]] = {}
    for statistic, columns in abridged.uses:
        levels.setdefault(columns[0], []).extend(statistic.q)
    if not (levels := {column: own for column, own in levels.items() if own}):
        return {}
    table, groups, cuts = abridged.table, range(len(abridged.layout.cells)), {}
    for column in levels:
        own = table.of((column,))
        for group in groups:
            values = np.unique(own.columns[column][own.order[own.spans[group]]])
            cuts[column, group] = np.append(-np.inf, values)
    counts = {key: np.zeros(len(own)) for key, own in cuts.items()}
    for found in over(stream, partial(_counted, reading, cuts), execution):
        counts = {key: counts[key] + found[key] for key in cuts}
    near = {key: _near(counts[key], levels[key[0]]) for key in cuts}
    ends = {key: _ends(cuts[key], near[key]) for key in cuts}
    kept = _merged(over(stream, partial(_collected, reading, ends), execution))
    found_bins = {}
    for column in levels:
        keys = [(column, group) for group in groups]
        binned = [_binned(cuts[key], counts[key], near[key], kept[key]) for key in keys]
        values, sizes = map(np.concatenate, zip(*binned, strict=True))
        codes = np.arange(len(keys)).repeat([len(own) for own, _ in binned])
        units = Units(pd.RangeIndex(len(sizes)), frequency=sizes)
        own = Table((values,) * len(table.columns), units, None if table.group is None else codes)
        found_bins[column] = Bins(column, own)
    return found_bins


def _counted(reading: Reading, cuts: dict[Key, Array], k: int, frames: Frames) -> dict[Key, Array]:
    counts = {key: np.zeros(len(own)) for key, own in cuts.items()}
    for piece in map(reading, frames):
        for key, own in cuts.items():
            values = np.sort(_values(piece, key))
            counts[key] += np.diff(values.searchsorted(own), append=len(values))
    return counts


def _near(counts: Array, levels: Sequence[float]) -> AnyArray:
    """Which of the spans between the cuts hold a rank that a replicate may reach."""
    n, ends, near = counts.sum(), counts.cumsum(), np.zeros(len(counts), bool)
    for q in levels:
        reach = _DEVIATIONS * math.sqrt(n * q * (1 - q)) + _RANKS
        near |= (ends >= n * q - reach) & (ends - counts <= n * q + reach)
    return near


def _ends(cuts: Array, near: AnyArray) -> Array:
    """By (run of near spans, 2), the least value in it and the least past it."""
    turns = np.flatnonzero(np.diff(near, prepend=False, append=False))
    return np.append(cuts, np.inf)[turns].reshape(-1, 2)


def _collected(
    reading: Reading, ends: dict[Key, Array], k: int, frames: Frames
) -> dict[Key, Counted]:
    def inside(values: Array, own: Array) -> Counted:
        kept = [values[(low <= values) & (values < high)] for low, high in own]
        return np.unique(np.concatenate(kept), return_counts=True)

    pieces = map(reading, frames)
    return _merged({key: inside(_values(p, key), ends[key]) for key in ends} for p in pieces)


def _merged(found: Iterable[dict[Key, Counted]]) -> dict[Key, Counted]:
    every, merged = list(found), {}
    for key in every[0]:
        values, counts = map(np.concatenate, zip(*(each[key] for each in every), strict=True))
        values, places = np.unique(values, return_inverse=True)
        merged[key] = values, np.bincount(places, counts)
    return merged


def _binned(cuts: Array, counts: Array, near: AnyArray, kept: Counted) -> Counted:
    """The near values, and a lump for each run of other spans."""
    starts = np.flatnonzero(np.diff(near, prepend=~near[0]))
    sizes = np.add.reduceat(counts, starts)
    lumps = ~near[starts] & (sizes > 0)
    least = cuts[np.maximum(starts[lumps], 1)] if len(cuts) > 1 else cuts[:0]
    if len(least) and starts[lumps][0] == 0:  # the lowest has no bound, and need only come first
        least[0] = np.nextafter(min(least[0], kept[0].min(initial=np.inf)), -np.inf)
    order = np.argsort(values := np.append(least, kept[0]))
    return values[order], np.append(sizes[lumps], kept[1])[order]


class Linearised(Scan):
    """A quantile on the abridged table, for the jackknife: the exact one, plus its influence."""

    def __init__(self, use: Use, table: Table, exact: Window) -> None:
        super().__init__(table, use.columns[0])
        self.exact = exact.estimate()
        self.slopes = np.zeros_like(self.exact)  # of the quantile function
        counts = exact.table.units.copies
        assert counts is not None
        for group, span in enumerate(exact.table.spans):
            ends = counts[span].cumsum()
            for level, q in enumerate(use.statistic.q if len(ends) else ()):
                reach = 2 * math.sqrt(ends[-1] * q * (1 - q)) + 1
                ranks = (ends[-1] * q + np.array([-reach, reach])).clip(0, ends[-1])
                values = exact.values[span].take(ends.searchsorted(ranks), mode="clip")
                self.slopes[level, group] = np.ptp(values) / np.ptp(ranks) * ends[-1]
        self.shares = self._shares(*self._of_data())[:, :, :1]

    def _shares(self, weights: AnyArray, units: Codes) -> Array:
        """By (level, group, replicate), the share of the weight that is not above the quantile."""
        out = np.empty((*self.exact.shape, len(weights) * lanes.LANES))
        for group, span in enumerate(self.table.spans):
            own = weights[:, units[span]].astype(float)
            below = (self.values[span] <= self.exact[:, group, None]).astype(float)
            with np.errstate(invalid="ignore"):
                shares = below @ own / own.sum(axis=1, keepdims=True)
            out[:, group] = lanes.to_rows(shares).T
        return out

    def estimate(self) -> Array:
        return self.exact

    def _scan(self, weights: AnyArray, units: Codes) -> Array:
        moves = self._shares(weights, units) - self.shares
        return self.exact[:, :, None] - self.slopes[:, :, None] * moves
