"""The numbers that the built-in statistics read, arranged by group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.data.units import Units
from bootjack.memo import cached_property


def is_binary(values: AnyArray) -> bool:
    """Whether every value is 0 or 1."""
    return values.item(0) in (0, 1) and bool(((values == 0) | (values == 1)).all())


def span_sums(values: Array, edges: Codes) -> Array:
    """Sums between the edges, along the last axis. An empty span gives 0."""
    filled = edges[1:] > edges[:-1]
    if filled.all():
        return np.add.reduceat(values, edges[:-1], axis=-1)
    sums = np.zeros((*values.shape[:-1], len(filled)))
    sums[..., filled] = np.add.reduceat(values, edges[:-1][filled], axis=-1)
    return sums


@dataclass(frozen=True, eq=False)
class Table:
    """Columns over the kept rows. Without `compare=` or `by=`, the rows form one group.

    A row that is not `present`, for a gap or a weight of 0, is in no group but is still resampled.
    """

    columns: tuple[Array, ...]
    units: Units
    group: Codes | None = None  # by row, from 0
    present: Mask | None = None  # by row; None if all are
    masks: tuple[Mask | None, ...] = ()  # by column, the rows of the statistics that read it
    segments: Codes | None = None  # by group, rising from 0; None without `by=`
    # If rows hold the means of others: by column, the least and the greatest of those others'
    # values, with one between them and one that is not whole, if there are any such.
    kinds: Sequence[Array] | None = None
    holds_losses: bool = False  # whether a metric's columns are its features, and not its inputs
    _ranked: dict[int, Codes] = field(default_factory=dict, init=False)
    views: dict[int, "Table"] = field(default_factory=dict, init=False)

    def of(self, columns: tuple[int, ...]) -> "Table":
        """The table of the statistic that reads these columns, which share their mask."""
        column = columns[0]
        if column not in self.views:
            if not self.masks or self.masks[column] is self.present:
                return self
            self.views[column] = replace(self, present=self.masks[column])
        return self.views[column]

    @property
    def in_place(self) -> bool:
        """Whether `order` is every row, as they stand."""
        return self.group is None and self.present is None

    @cached_property
    def order(self) -> Codes:
        """The present rows, group by group."""
        if self.group is None:
            mask = self.present
            return np.arange(self.units.n_rows) if mask is None else np.flatnonzero(mask)
        order = np.argsort(self.group.astype(np.uint16), kind="stable")
        return order if self.present is None else order[self.present[order]]

    @cached_property
    def edges(self) -> Codes:
        """Where each group starts in `order`, and the end."""
        if self.group is None:
            return np.array([0, self.units.n_rows if self.in_place else len(self.order)])
        return np.append(0, np.bincount(self.group, self.present).cumsum()).astype(np.intp)

    @cached_property
    def spans(self) -> list[slice]:
        """Each group's part of `order`."""
        return [slice(*ends) for ends in pairwise(self.edges.tolist())]

    def grouped(self, values: AnyArray) -> AnyArray:
        """Values by row, put in `order`."""
        return values if self.in_place else values[self.order]

    def ranked(self, column: int) -> Codes:
        """The rows group by group, and within a group in increasing order of a column."""
        if column not in self._ranked:
            values = self.grouped(self.columns[column])
            parts = [self.order[span][values[span].argsort()] for span in self.spans]
            self._ranked[column] = np.concatenate(parts)
        return self._ranked[column]

    def unit_of(self, rows: Codes) -> Codes:
        return rows if self.units.cluster is None else self.units.cluster[rows]

    @property
    def repeats(self) -> Array | None:
        """By row, how often it occurs in one copy of its unit."""
        return None if self.units.cluster is None else self.units.frequency

    @cached_property
    def heaviest(self) -> float:
        return 1.0 if self.units.weights is None else float(self.units.weights.max())

    @cached_property
    def mass(self) -> Array | None:
        """By row, its weight in one copy of its unit, over `heaviest`; None if all are 1."""
        if self.units.weights is None:
            return self.repeats
        return self.units.weights / self.heaviest * (1 if self.repeats is None else self.repeats)

    @cached_property
    def sizes(self) -> Array:
        """The rows of each group, counting repeats."""
        if self.units.frequency is None:
            return (self.edges[1:] - self.edges[:-1]).astype(float)
        return span_sums(self.grouped(self.units.frequency), self.edges)

    @cached_property
    def entries(self) -> tuple[Codes, Codes, Codes | None]:
        """The units of each group in turn, the edges between groups, and each row's entry.

        A cluster that spans groups has an entry in each. Without clusters, entries are `order`.
        """
        cluster, count = self.units.cluster, self.units.count
        if cluster is None:
            return self.order, self.edges, None
        if self.in_place:
            return np.arange(count), np.array([0, count]), cluster
        cells = cluster if self.group is None else self.group * count + cluster
        pairs, entry = np.unique(self.grouped(cells), return_inverse=True)
        return pairs % count, pairs.searchsorted(count * np.arange(len(self.edges))), entry

    def by_entry(self, values: Array) -> Array:
        """Sum an array by (item, row in `order`) over the rows of each entry."""
        entry = self.entries[2]
        return values if entry is None else np.array([np.bincount(entry, v) for v in values])

    def members(self, group: int) -> Codes:
        """The units that have rows in a group."""
        units, edges, _ = self.entries
        return units[edges[group] : edges[group + 1]]

    @cached_property
    def places_by_stratum(self) -> Codes:
        """By entry, the place of its unit when the units are sorted by stratum."""
        strata, places = self.units.strata, np.arange(self.units.count)
        if strata is not None:
            places[np.argsort(strata, kind="stable")] = places.copy()
        return places[self.entries[0]]

    @cached_property
    def groups_in_strata(self) -> bool:
        """Whether the entries of each group keep their order when units are sorted by stratum."""
        falls = np.flatnonzero(np.diff(self.places_by_stratum) < 0) + 1
        return self.units.strata is not None and bool(np.isin(falls, self.entries[1]).all())

    @cached_property
    def sizes_are_fixed(self) -> bool:
        """Whether to draw each stratum at its size does the same for each group of plain rows."""
        strata = self.units.strata
        if self.present is not None or self.units.cluster is not None:
            return False
        if self.group is None or strata is None:
            return self.group is None
        group_of = np.empty(strata.max() + 1, np.intp)
        group_of[strata] = self.group
        return np.array_equal(group_of[strata], self.group)

    @cached_property
    def binary(self) -> list[bool]:
        """By column, whether it holds only 0 and 1."""
        return [is_binary(column) for column in self.columns]

    @cached_property
    def disjoint(self) -> bool:
        """Whether every unit lies within one group."""
        return self.units.cluster is None or np.bincount(self.entries[0]).max() == 1
