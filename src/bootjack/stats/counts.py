"""What counts alone say of a built-in statistic: limits for few events, and how far data reach."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bootjack.arrays import Array, Codes
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import Proportion, Rate
from bootjack.memo import cached_property
from bootjack.stats.table import Table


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

    @cached_property
    def _units(self) -> tuple[Codes | None, Array]:
        """Each row's place among the group's clusters, and each unit's copies."""
        cluster = self.table.units.cluster
        if cluster is None:
            return None, self.repeats
        units, place = np.unique(cluster[self.rows], return_inverse=True)
        return place, np.ones(len(units))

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


def proportion(group: Group, events: Array, trials: Any = 1.0) -> Proportion:
    """The independent trials that would give the same variance (Korn and Graubard), at most Kish's.

    With no variation to measure, each unit is one trial, discounted for unequal sizes.
    """
    if group.plain and np.isscalar(trials):
        repeats = group.repeats * group.independence
        return Proportion(float(events @ repeats), float(repeats.sum()))
    copies, totals, successes = group.copies, group.totals(trials), group.totals(events)
    total, n = copies @ totals, copies.sum()
    share, count = copies @ successes / total, total**2 / (copies @ totals**2)
    variance = copies @ (successes - share * totals) ** 2 / total**2 * n / max(n - 1, 1)
    if 0 < share < 1 and variance > 0 and n > 1:
        widening = special.stdtrit(n - 1, 0.975) / special.stdtrit(group.repeats.sum() - 1, 0.975)
        count = min(share * (1 - share) / variance, group.kish(trials)) / widening**2
    count *= group.independence
    return Proportion(float(share * count), float(count))


def few_events(group: Group, events: Array) -> bool:
    """Whether a share rests on few events or non-events, once weights are allowed for."""
    count, rows = events @ group.repeats, group.repeats.sum()
    if group.table.units.weights is None:
        return bool(min(count, rows - count) < FEW_EVENTS)
    return bool(min(count, rows - count) * group.kish() / rows < FEW_EVENTS)


def rare_total(group: Group, values: Array, estimate: float, divisor: float) -> Rate | None:
    """For a weighted total over a divisor, if few units add anything: Fay and Feuer's gamma law."""
    if 2 * np.count_nonzero(values) > len(values) and group.table.units.frequency is None:
        return None
    totals, copies = group.totals(values), group.copies
    contributing = copies @ (totals > 0)
    if values.min() < 0 or contributing >= min(FEW_EVENTS, copies.sum() / 2):
        return None
    if not contributing:
        typical_weight = group.total(1.0) / group.kish()
        return Rate(0.0, float(divisor / typical_weight * group.independence))
    events = (copies @ totals) ** 2 / (copies @ totals**2) * group.independence
    return Rate(float(events), float(events / estimate))


def chance_of_zero(group: Group, denominator: Array) -> float:
    """The tail at which Student's interval for a denominator with both signs reaches 0."""
    if not denominator.min() < 0 < denominator.max():
        return 0.0
    totals, copies = group.totals(denominator), group.copies
    n = copies.sum()
    mean = copies @ totals / n
    variance = copies @ (totals - mean) ** 2 / (n * max(n - 1, 1) * group.independence)
    return float(special.stdtr(n - 1, -abs(mean) / math.sqrt(variance))) if variance else 0.0


def disjoint_pairs(group: Group, events: Array) -> float:
    """How many pairs of an event and a non-event share no unit. An AUC of 1 wins them all."""
    cases, others = (group.totals(events == outcome) > 0 for outcome in (1, 0))
    copies = group.copies
    return float(max(min(copies @ cases, copies @ others, copies.sum() // 2), 1))


def quantile_reach(group: Group, values: Array, q: float, estimate: float) -> tuple[float, float]:
    """The chances that every independent value lies above the quantile, and below it."""
    n = float(group.repeats.sum())
    if not group.plain:
        beyond = values > estimate if q >= 0.5 else values < estimate
        n = proportion(group, beyond.astype(float)).trials / group.independence
    # Far values of a series come in shorter runs than its blocks.
    n *= math.sqrt(group.independence)
    return (1 - q) ** n, q**n
