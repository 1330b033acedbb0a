"""Exact quantiles of a stream, from the values that lie near them.

A column is put in bins. Near a quantile each value has its own, and the rest fall in a few lumps,
since only their weight matters. The ordinary code then reads the bins as rows with frequencies.
"""

import math
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product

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
_POINTS = 2**14  # in the sketches of a piece or a part, which place a rank to 2 parts in that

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


def sketches_of(piece: Piece) -> dict[Key, list[Counted]]:
    """For each column of a quantile in each group, some evenly spaced order statistics."""
    found, keys = {}, _levels(piece.sample)
    for key in keys:
        values = np.sort(_values(piece, key))
        step = len(values) // _points(keys) + 1
        counts = np.diff(np.arange(0, len(values), step), append=len(values))
        found[key] = [(values[::step].copy(), counts)]
    return found


def condensed(sketches: dict[Key, list[Counted]]) -> dict[Key, list[Counted]]:
    """One sketch in place of each list, which moves a rank by at most one more step."""
    found = {}
    for key, own in sketches.items():
        values, counts = _merged(own)
        steps = (counts.cumsum() - counts) // (counts.sum() // _points(sketches) + 1)
        starts = np.flatnonzero(np.diff(steps, prepend=-1))
        found[key] = [(values[starts], np.add.reduceat(counts, starts) if len(starts) else counts)]
    return found


def _levels(sample: GroupedSample) -> dict[Key, list[float]]:
    levels: dict[Key, list[float]] = {}
    for (statistic, columns), group in product(sample.uses, range(len(sample.layout.cells))):
        if statistic.q:
            levels.setdefault((columns[0], group), []).extend(statistic.q)
    return levels


def _points(keys: Sized) -> int:
    return max(_POINTS // len(keys), 256)


def _merged(found: Sequence[Counted]) -> Counted:
    values, counts = map(np.concatenate, zip(*found, strict=True))
    values, places = np.unique(values, return_inverse=True)
    return values, np.bincount(places, counts)


def bins_of(
    sketches: dict[Key, list[Counted]], reading: Reading, stream: Stream, execution: Execution
) -> dict[int, Bins]:
    """By column, from a pass that collects the values which the sketches put near a quantile."""
    if not (levels := _levels(reading.sample)):
        return {}
    ends = {key: _ends(*_merged(sketches[key]), levels[key], _points(levels)) for key in levels}
    parts = list(over(stream, partial(_collected, reading, ends), execution))
    table, found = reading.sample.table, {}
    for column, keys in groupby(sorted(levels), lambda key: key[0]):
        binned = [_merged([part[key] for part in parts]) for key in keys]
        values, sizes = map(np.concatenate, zip(*binned, strict=True))
        group = np.arange(len(binned)).repeat([len(own) for own, _ in binned])
        units = Units(pd.RangeIndex(len(sizes)), frequency=sizes)
        own = Table((values,) * len(table.columns), units, None if table.group is None else group)
        found[column] = Bins(column, own)
    return found


def _ends(values: Array, counts: AnyArray, levels: Sequence[float], points: int) -> Array:
    """By (band, 2), the least and the greatest of the values that a replicate may reach."""
    n, ranks, bands = counts.sum(), counts.cumsum(), list[list[float]]()
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    for q in sorted(levels):
        reach = _DEVIATIONS * math.sqrt(n * q * (1 - q)) + _RANKS
        low, high = ranks.searchsorted([n * q - reach, n * q + reach + 2 * n / points])
        bands.append([padded[low + (low > 0)], padded[min(high + 2, len(values) + 1)]])
    joined: list[list[float]] = []
    for low, high in sorted(bands):
        if joined and low <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], high)
        else:
            joined.append([low, high])
    return np.array(joined)


def _collected(
    reading: Reading, ends: dict[Key, Array], k: int, frames: Frames
) -> dict[Key, Counted]:
    found: dict[Key, list[Counted]] = {key: [] for key in ends}
    for piece in map(reading, frames):
        for key, own in ends.items():
            found[key] += _binned(_values(piece, key), own)
    return {key: _merged(own) for key, own in found.items()}


def _binned(values: Array, ends: Array) -> Iterator[Counted]:
    """The values in each band; and the others, as lumps that lie just outside the bands."""
    counted, lump = 0, np.nextafter(ends[0, 0], -np.inf)
    for low, high in ends:
        above = values >= low
        near = values[above & (values <= high)]
        if below := len(values) - int(np.count_nonzero(above)) - counted:
            yield np.array([lump]), np.array([below])
        yield np.unique(near, return_counts=True)
        counted, lump = counted + below + len(near), np.nextafter(high, np.inf)
    if counted < len(values):
        yield np.array([lump]), np.array([len(values) - counted])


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
