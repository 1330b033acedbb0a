"""A function of weighted sums, on every group of a table."""

import copy
import math
from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.stats import kernels
from bootjack.stats.declaration import Evaluate, Use
from bootjack.stats.formulas import Formula
from bootjack.stats.table import Table, span_sums

PIECE = 2**15  # units at a time, so that temporaries stay in cache
_ROUNDING = 1e-12  # of a centre: a mean that is this small was 0 before it was centred
_STEP = 1e-40  # of the complex-step derivative, which has no subtraction to lose digits in


def _middle(values: Array) -> float:
    """A value of the data near their median: outliers do not move it, and lattices stay exact."""
    some = np.sort(values[:: len(values) // 512 + 1])
    return some.item(len(some) // 2) if len(some) else 0.0


def _unit(values: Array) -> float:
    """1, or a power of two that keeps the fourth powers of extreme values in range."""
    largest = max(values.max(), -values.min())
    return 1.0 if 1e-30 < largest < 1e30 else math.ldexp(0.5, math.frexp(largest)[1])


def of_sums(formula: Formula) -> Evaluate:
    return partial(Moment, formula)


class Moment:
    """Clusters enter as their sums, so a replicate's cost does not grow with their size.

    Sums are by (feature, group, replicate). With `fractional` weights, n is that of the data.
    """

    def __init__(self, formula: Formula, use: Use, table: Table, fractional: bool) -> None:
        self.formula, self.table, self.is_total = formula, table, use.statistic.is_total
        self.columns, self.fractional = use.columns, fractional
        values = [table.grouped(table.columns[column]) for column in use.columns]
        self.scales = [_unit(x) if formula.degrees else 1.0 for x in values]
        self.factor = table.heaviest if self.is_total else 1.0
        for scale, degree in zip(self.scales, formula.degrees or (), strict=False):
            self.factor *= math.prod([scale] * degree) if degree >= 0 else 1 / scale
        self.centres = np.zeros((len(values), len(table.spans), 1))
        if self.formula.centred:
            for centres, x, scale in zip(self.centres, values, self.scales, strict=True):
                centres[:, 0] = [_middle(x[span]) / scale for span in table.spans]
        if formula.centred_alike:
            self.centres[1:] = self.centres[0]
        self.counted = self.formula.counts_rows and table.units.weights is not None
        self.hold(table.by_entry(self.row_features(values)))

    def hold(self, features: Array) -> None:
        """Keep the features, by (feature, entry), and their totals."""
        self.features, self.count = features, self.table.units.count
        self.units, self.edges, _ = self.table.entries
        self.totals = span_sums(self._all_copies(), self.edges)[:, :, None]
        self._unseen: Array | None = None  # by (feature, group), what the entries lack of `totals`

    def stand_for(self, totals: Array) -> None:
        """Take the totals, by (feature, group), of the rows that these entries abridge."""
        unseen = totals - self.totals[:, :, 0]
        self._unseen = np.where(abs(unseen) > _ROUNDING * abs(totals), unseen, 0)
        self.totals = totals[:, :, None]

    def row_features(self, values: list[Array]) -> Array:
        """By (feature, ..., row), from columns by (..., row) that are in the table's order."""
        table, centres = self.table, self.centres[:, :, 0]
        by_row = centres if len(table.spans) == 1 else centres.repeat(np.diff(table.edges), axis=1)
        for start in range(0, values[0].shape[-1] or 1, PIECE):
            piece = np.s_[..., start : start + PIECE]
            near = by_row if by_row is centres else by_row[piece]
            own = self.formula.features(*self._centred((x[piece] for x in values), near))
            if not start:
                features = np.empty((1 + len(own) + self.counted, *values[0].shape))
            for row, feature in zip(features, (1, *own), strict=False):
                row[piece] = feature
        if table.mass is not None:
            features[: 1 + len(own)] *= table.grouped(table.mass)
        if self.counted:
            features[-1] = 1 if table.repeats is None else table.grouped(table.repeats)
        return features

    def unweighted(self, values: list[Array], group: Codes | None) -> list[Array]:
        """The features, but for the mass, of other rows in these groups: each as if of mass 1."""
        centres = self.centres[:, :, 0]
        if not centres.any() and set(self.scales) == {1}:
            return self.formula.features(*values)
        own = centres[:, 0] if group is None else centres.take(group, axis=1)
        return self.formula.features(*self._centred(values, own))

    def on(self, table: Table, features: Array, fractional: bool) -> Self:
        """The same, for a table whose rows, in its order, have these features."""
        other = copy.copy(self)
        other.table, other.fractional = table, fractional
        other.hold(np.ascontiguousarray(table.by_entry(features)))
        return other

    @property
    def is_linear(self) -> bool:
        """Whether to merge rows into their means leaves it as it is."""
        return self.formula.is_linear

    def means(self, sums: Array, group: Codes | None) -> list[Array]:
        """If it `is_linear`, its own columns' means in some sets of rows, from their sums."""
        centres = self.centres[:, 0 if group is None else group, 0]
        mass = np.where(sums[0] > 0, sums[0], np.inf)
        means = [centre + own / mass for centre, own in zip(centres, sums[1:], strict=False)]
        each = zip(means, centres, self.scales, strict=True)
        return [
            np.where(abs(x) > _ROUNDING * abs(centre), x * scale, 0) for x, centre, scale in each
        ]

    def _centred(self, values: Iterable[Array], centres: Array) -> list[Array]:
        each = zip(values, centres, self.scales, strict=True)
        return [(x if scale == 1 else x / scale) - centre for x, centre, scale in each]

    def _all_copies(self) -> Array:
        copies = self.table.units.copies
        return self.features if copies is None else self.features * copies[self.units]

    def finish(self, sums: AnyArray, groups: slice = slice(None)) -> AnyArray:
        """The statistic, by (group, replicate)."""
        n = self.table.sizes[groups, None] if self.fractional else sums[-1 if self.counted else 0]
        with np.errstate(all="ignore"):
            values = self.formula.finish(sums, self.centres[:, groups], n)
            return values if self.factor == 1 else values * self.factor

    def estimate(self) -> Array:
        return self.finish(self.totals).T

    def start(self, blocks: int, *, balanced: bool = False) -> Array:
        """Room for `add`. Under `balanced` weights, plain rows need no sum of their mass."""
        known = balanced and self.table.mass is None and self.table.sizes_are_fixed
        return lanes.zeros((blocks, len(self.edges) - 1, len(self.features) - known, lanes.LANES))

    def add(self, sums: Array, at: int, weights: AnyArray, *, by_entry: bool = False) -> None:
        """Take in a slab of weights that starts at a unit or, `by_entry`, at a place by stratum."""
        units = self.table.places_by_stratum if by_entry else self.units
        part = weights.shape[1] < self.count
        kernels.add_sums(
            weights, at, part, units, self.edges, self.features[-sums.shape[2] :], sums
        )

    def gathered(self, sums: Array) -> Array:
        """What `add` has filled, by (feature, group, replicate)."""
        blocks, groups, summed, _ = sums.shape
        out = np.empty((len(self.features), groups, blocks, lanes.LANES))
        out[:-summed] = self.table.sizes[:, None, None]
        out[-summed:] = sums.transpose(2, 1, 0, 3)
        return out.reshape(len(out), groups, -1)

    def on_values(self, columns: Array) -> Array:
        table, blocks, rows = self.table, columns.shape[1], PIECE // lanes.LANES
        mass = np.ones(columns.shape[2]) if table.mass is None else table.grouped(table.mass)
        sums = np.zeros((len(self.features), len(table.spans), blocks, lanes.LANES))
        sums[:] = self.totals[..., None]  # the mass, and any count of rows, are the data's
        features = slice(1, len(sums) - self.counted)
        sums[features] = 0
        for group, span in enumerate(table.spans):
            step = max(rows // (span.stop - span.start or 1), 1)
            for at, start in product(range(0, blocks, step), range(span.start, span.stop, rows)):
                some, piece = slice(at, at + step), slice(start, min(start + rows, span.stop))
                values = (columns[column, some, piece] for column in self.columns)
                own = self.formula.features(*self._centred(values, self.centres[:, group, 0]))
                for total, feature in zip(sums[features, group, some], own, strict=True):
                    total += mass[piece] @ feature
        return self.finish(sums.reshape(*sums.shape[:2], -1))[None]

    def without_each(self) -> Array:
        """By (1, group, unit), the statistic without that unit."""
        if self.table.in_place:
            return self._deletions(0)[None, None]
        values = self.estimate()[:, :, None].repeat(self.count, axis=2)
        for group, own in enumerate(values[0]):
            own[self.table.members(group)] = self._deletions(group)
        return values

    def _deletions(self, group: int) -> Array:
        """A group's statistic without each of its units."""
        span, groups = slice(*self.edges[group : group + 2]), slice(group, group + 1)
        features, totals = self.features[:, span], self.totals[:, group]
        copies, out = self.table.units.copies, np.empty(features.shape[1])
        for start in range(0, len(out), PIECE):
            left = totals - features[:, start : start + PIECE]
            out[start : start + PIECE] = self.finish(left[:, None], groups)[0]
        if not len(out):
            return out
        # Taking a dominant unit from the total would cancel: add up the others instead.
        every = features if copies is None else features * copies[self.units[span]]
        for entry in {
            row.argmax() if row.max() >= -row.min() else row.argmin() for row in features
        }:
            others = every[:, :entry].sum(axis=1) + every[:, entry + 1 :].sum(axis=1)
            if copies is not None:
                others += features[:, entry] * (copies[self.units[span][entry]] - 1)
            if self._unseen is not None:
                others += self._unseen[:, group]
            out[entry] = self.finish(others[:, None, None], groups).item()
        return out

    def by_unit(self, group: int) -> Array:
        """A group's features by (feature, unit), with zeros for the units outside it."""
        if self.table.in_place:
            return self.features
        span = slice(*self.edges[group : group + 2])
        features = np.zeros((len(self.features), self.table.units.count))
        features[:, self.units[span]] = self.features[:, span]
        return features

    def gradient(self, sums: Array) -> Array:
        """The statistic's derivative in each sum, laid out as the sums are."""
        slopes = np.empty(sums.shape)
        for k in range(len(sums)):
            moved = sums.astype(complex)
            moved[k] += _STEP * 1j
            slopes[k] = self.finish(moved).imag / _STEP
        if np.isfinite(slopes).all():
            return slopes
        return np.where(self.finish(sums) == 0, np.nan_to_num(slopes, posinf=0), slopes)
