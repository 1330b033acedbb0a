"""Each replicate's cross-products of some columns, net of the absorbed effects under its weights.

The columns are already net of the effects in the fit. A level that lies within one unit keeps its
effect in every replicate, so only the factors that cross the units need solving again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.models.panels.elimination import LOST, eliminate, unpacked
from bootjack.models.panels.factors import Factors, is_nested, numbered_through, sorting
from bootjack.models.panels.kernels import WIDE, spread
from bootjack.schemes.base import Batch

_KEPT = 2**24  # units' sums: more are formed again for each batch, which doubles its time
_CHUNK = 2**17  # units' sums and weights that are in cache together
ROUGH = 1e-12  # of a column's sum of squares: leaves under 1e-6 standard errors in a coefficient


class Moments(Protocol):
    @property
    def cells(self) -> int:
        """The size of a replicate's work, as for `jobs.blocks_holding`."""

    def __call__(self, batch: Batch, wanted: range) -> Array:
        """Upper triangles by (replicate, column, column). Those not wanted may hold anything."""


def moments(
    columns: tuple[Array, ...], weights: Array, factors: Factors | None, units: Units
) -> Moments:
    """The faster way for these data. `columns` are blocks of them, each column of length 1."""
    prior = weights if units.copies is None else weights / units.copies
    each = () if factors is None else factors.each
    nested = [factor for factor in each if is_nested(factor, units.cluster)]
    crossed = [] if len(nested) == len(each) else [f for f in each if f not in nested[:1]]
    k, levels = sum(block.shape[1] for block in columns), sum(f.levels for f in crossed)
    if factors and crossed and _sweeping_is_faster(len(prior), units.count, k, len(each), levels):
        fixed = np.hstack([block[factors.order] for block in columns])
        return Swept(Lanes.of(factors, prior, units), np.ascontiguousarray(fixed))
    return Summed.of(
        columns, prior, nested[0].codes if nested and crossed else None, crossed, units
    )


def _sweeping_is_faster(rows: int, units: int, columns: int, factors: int, levels: int) -> bool:
    """Compares rough nanoseconds a replicate. Conjugate gradients take about six sweeps."""
    summing = 0.02 * units * (columns + levels) ** 2 + 0.05 * (columns + levels) ** 3
    return rows * columns * (0.05 * columns + 0.3 + 1.5 * (factors - 1)) < summing


@dataclass(frozen=True, eq=False)
class Lanes:
    """Gives replicates' weights on the rows, in the order that the factors' kernels take."""

    factors: Factors
    unit: AnyArray
    prior: Array

    @classmethod
    def of(cls, factors: Factors, prior: Array, units: Units) -> "Lanes":
        unit = np.arange(len(prior)) if units.cluster is None else units.cluster
        return cls(factors, unit[factors.order], prior[factors.order])

    def __call__(self, batch: Batch, wanted: range) -> Iterator[tuple[slice, Array]]:
        """Some replicates at a time, with their weights in one reused array."""
        out, drawn = lanes.empty((len(self.prior), WIDE)), None
        if batch.responses is None:
            drawn = np.ascontiguousarray(batch.weights())
        for first in range(wanted.start // WIDE * WIDE, wanted.stop, WIDE):
            interrupt.poll()
            if drawn is None:
                out[:] = self.prior[:, None]
            else:
                spread(drawn[first // LANES], first % LANES, self.unit, self.prior, out)
            yield slice(first, first + WIDE), out


@dataclass(frozen=True, eq=False)
class Swept:
    """For many crossed levels: conjugate gradients on the rows."""

    weights: Lanes
    fixed: Array

    @property
    def cells(self) -> int:
        return 8 * self.fixed.size

    def __call__(self, batch: Batch, wanted: range) -> Array:
        factors, k = self.weights.factors, self.fixed.shape[1]
        out, tolerances = np.zeros((batch.blocks * LANES, k, k)), np.full((k, WIDE), ROUGH)
        for some, w in self.weights(batch, wanted):
            effects = lanes.zeros((k, factors.levels, WIDE))
            factors.solve(w, self.fixed, w, effects, tolerances)
            out[some] = unpacked(factors.products(w, self.fixed, w, effects), k)
        return out


@dataclass(eq=False)
class Summed:
    """For few crossed levels: a weighted sum of each unit's cross-products, theirs among them."""

    columns: tuple[Array, ...]
    prior: Array
    order: Codes | slice  # the rows by unit, and then by nested level
    starts: Codes  # by unit, its first row in that order
    nested: AnyArray  # in that order; empty if there is no such factor
    crossed: AnyArray
    floors: Array  # by crossed level
    kept: Array | None = None  # `sums` of all the units, if they fit
    places: Codes | slice = field(default_factory=lambda: slice(None))  # by entry, its column there
    scales: Array | float = 1.0

    @classmethod
    def of(
        cls,
        columns: tuple[Array, ...],
        prior: Array,
        nested: AnyArray | None,
        crossed: list[Any],
        units: Units,
    ) -> "Summed":
        order: Codes | slice = slice(None)
        sizes = np.ones(len(prior), np.intp)
        if (cluster := units.cluster) is not None:
            order = sorting(cluster if nested is None else cluster * len(prior) + nested)
            sizes = np.bincount(cluster, minlength=units.count)
        totals = [np.empty(0), *(np.bincount(factor.codes, prior) for factor in crossed)]
        made = cls(
            columns,
            prior,
            order,
            np.append(0, np.cumsum(sizes)),
            np.empty(0, np.int32) if nested is None else nested[order],
            numbered_through(crossed, order, len(prior)),
            LOST * np.concatenate(totals),
        )
        if units.count * made.entries <= _KEPT:
            made.keep(made.sums(0, units.count))
        return made

    def keep(self, sums: Array) -> None:
        """Entries that all units share, as in a balanced panel, become one column of ones."""
        varies = (sums != sums[0]).any(axis=0)
        self.kept = np.column_stack([np.ones(len(sums)), sums.compress(varies, axis=1)])
        self.places, self.scales = np.cumsum(varies) * varies, np.where(varies, 1.0, sums[0])

    @property
    def size(self) -> int:
        return len(self.floors) + sum(block.shape[1] for block in self.columns)

    @property
    def entries(self) -> int:
        return self.size * (self.size + 1) // 2

    @property
    def cells(self) -> int:
        return len(self.starts) + 4 * self.entries

    def sums(self, low: int, high: int) -> Array:
        """Some units' triangles, by (unit, entry)."""
        if self.kept is not None:
            return self.kept[low:high]
        span = slice(self.starts[low], self.starts[high])
        rows = span if isinstance(self.order, slice) else self.order[span]
        values = np.ascontiguousarray(np.hstack([block[rows] for block in self.columns]))
        out, room = np.zeros((high - low, self.entries)), np.zeros(len(self.floors))
        starts = self.starts[low : high + 1] - span.start
        _sum(starts, self.nested[span], self.crossed[span], values, self.prior[rows], room, out)
        return out

    def __call__(self, batch: Batch, wanted: range) -> Array:
        width = self.entries if self.kept is None else self.kept.shape[1]
        totals, step = np.zeros((batch.blocks, LANES, width)), max(_CHUNK // (width + LANES), 128)
        for first, weights in batch.slabs(passing=True):
            for low in range(0, weights.shape[1], step):
                part = weights[:, low : low + step]
                sums = self.sums(first + low, first + low + part.shape[1])
                for total, block in zip(totals, part, strict=True):
                    total += block.astype(float, copy=False).T @ sums
        triangles = totals.reshape(-1, width)[:, self.places] * self.scales
        grams, levels = unpacked(triangles, self.size), len(self.floors)
        eliminate(grams[wanted.start : wanted.stop], self.floors)
        return np.ascontiguousarray(grams[:, levels:, levels:])


@kernel
def _sum(starts: Any, nested: Any, crossed: Any, values: Any, w: Any, room: Any, out: Any) -> None:
    """The columns are the crossed levels' indicators, net of the nested factor, and the values."""
    levels = len(room)
    for g in range(len(out)):
        sums, weight = out[g], 0.0
        for i in range(starts[g], starts[g + 1]):
            for j in range(values.shape[1]):
                place, weighted = (levels + j) * (levels + j + 1) // 2, w[i] * values[i, j]
                for f in range(crossed.shape[1]):
                    sums[place + crossed[i, f]] += weighted
                for k in range(j + 1):
                    sums[place + levels + k] += weighted * values[i, k]
            for f in range(crossed.shape[1]):
                level = np.intp(crossed[i, f])
                room[level] += w[i]
                for earlier in range(f + 1):
                    sums[level * (level + 1) // 2 + crossed[i, earlier]] += w[i]
            weight += w[i]
            if len(nested) and (i + 1 == starts[g + 1] or nested[i + 1] != nested[i]):
                for j in range(levels - 1, -1, -1):
                    if room[j]:
                        row, share = sums[j * (j + 1) // 2 :], room[j] / weight
                        for k in range(j + 1):
                            row[k] -= share * room[k]
                        room[j] = 0.0
                weight = 0.0
