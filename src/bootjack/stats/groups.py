"""The rows of one group, and a column across all the groups, as limits from theory read them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.inference.events import event_size, two_values
from bootjack.memo import cached_property
from bootjack.stats.table import Table, is_binary

_SKEWED = 1.0  # a skewness past which a small sample's t interval falls well short


@dataclass(frozen=True)
class Group:
    """The rows behind one term. `independence` discounts their count for serial dependence."""

    table: Table
    rows: Codes
    independence: float = 1.0

    def column(self, column: int) -> Array:
        values = self.table.columns[column]
        return values if self.table.in_place else values[self.rows]

    @property
    def plain(self) -> bool:
        """Whether each row is an independent unit of the same weight."""
        return self.table.units.cluster is None and self.table.units.weights is None

    @cached_property
    def repeats(self) -> Array:
        frequency = self.table.units.frequency
        return np.ones(len(self.rows)) if frequency is None else frequency[self.rows]

    @property
    def size(self) -> float:
        """The rows, counting repeats."""
        return len(self.rows) if self.table.units.frequency is None else float(self.repeats.sum())

    @cached_property
    def _units(self) -> tuple[Codes | None, Array]:
        """Each row's place among the group's clusters, and each unit's copies."""
        cluster = self.table.units.cluster
        if cluster is None:
            return None, self.repeats
        units, place = np.unique(cluster[self.rows], return_inverse=True)
        return place, np.ones(len(units))

    @property
    def mass(self) -> Array:
        """By row, its weight times its repeats."""
        weights = self.table.units.weights
        return self.repeats if weights is None else self.repeats * weights[self.rows]

    @property
    def copies(self) -> Array:
        return self._units[1]

    def totals(self, values: Any) -> Array:
        """By unit, the weighted total of some values, with the largest weight taken as 1."""
        mass, place = self.table.mass, self._units[0]
        values = values * (np.ones(len(self.rows)) if mass is None else mass[self.rows])
        return np.asarray(values if place is None else np.bincount(place, values), float)

    def total(self, values: Any) -> float:
        return float(self.copies @ self.totals(values))

    def kish(self, sizes: Any = 1.0) -> float:
        """Kish's effective number of rows, or of the trials that they hold."""
        given = self.table.units.weights
        weights = 1.0 if given is None else given[self.rows] / self.table.heaviest
        held = self.repeats * sizes
        return float(np.sum(held * weights) ** 2 / np.sum(held * weights**2))

    @property
    def typical_weight(self) -> float:
        return self.total(1.0) / self.kish()


@dataclass(frozen=True, eq=False)
class Pool:
    """A column in all the groups together, which shows what one small group may have missed."""

    table: Table
    index: int
    _sizes: dict[float, list[float]] = field(default_factory=dict, init=False)

    @cached_property
    def values(self) -> Array:
        return self.table.grouped(self.table.columns[self.index])

    @cached_property
    def outcomes(self) -> tuple[float, float] | None:
        """Its two values, if it has no others."""
        if self.table.kinds is not None:
            low, high = self._kinds[[0, -1]].tolist()
            binary = is_binary(self._kinds)
            return (0.0, 1.0) if binary else (low, high) if len(self._kinds) == 2 else None
        if self.table.binary[self.index]:
            return 0.0, 1.0
        frequency = self.table.units.frequency
        return two_values(self.values, None if frequency is None else self.table.grouped(frequency))

    def events(self, values: Array) -> Array:
        """If it has two outcomes, by row whether that is the higher, or the share that is."""
        low, high = self.outcomes or (0, 1)
        return (values - low) / (high - low)

    @property
    def _kinds(self) -> Array:
        return self.values if self.table.kinds is None else self.table.kinds[self.index]

    @cached_property
    def least(self) -> float:
        return float(self._kinds.min())

    @cached_property
    def whole(self) -> bool:
        return not (self._kinds % 1).any()

    def sizes(self, usual: float) -> list[float]:
        """The sizes of an event above and below a usual value, in a row of weight 1."""
        if usual not in self._sizes:
            rows = Group(self.table, self.table.order)
            amounts = (rows.totals((side * (self.values - usual)).clip(min=0)) for side in (1, -1))
            self._sizes[usual] = [event_size(a, rows.copies) / rows.typical_weight for a in amounts]
        return self._sizes[usual]

    @cached_property
    def gamma_shape(self) -> float | None:
        """If it is positive and skewed, the shape of a gamma law about each group's mean."""
        if self.least <= 0:
            return None
        values, repeats = self.values, Group(self.table, self.table.order).repeats
        spans = (span for span in self.table.spans if span.stop > span.start)
        errors = np.concatenate(
            [values[s] / np.average(values[s], None, repeats[s]) for s in spans]
        )
        variance, third = (float(np.average((errors - 1) ** k, None, repeats)) for k in (2, 3))
        return 1 / variance if third > _SKEWED * variance**1.5 else None
