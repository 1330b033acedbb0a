"""The jackknife: an estimator without each unit, or without each of some random groups of units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction, Job, replicate
from bootjack.run.terms import Term
from bootjack.schemes.base import Batch
from bootjack.schemes.deletions import Deletions, in_groups, one_by_one
from bootjack.schemes.subsets import deletions

EXACT_JACKKNIFE = 1000  # units: up to here, deleting each costs a tenth of a default run
_GROUPS = 200  # past it, this many give the acceleration to about 0.01
_FEWEST_GROUPS = 20  # with fewer, their spread says little
_OTHER_CALLS = 10  # of a user's function: the estimate, and the checks of its kind

Shortcut: TypeAlias = Callable[[], tuple[Array, Codes | None]]
"""Gives values by (deleted unit, term), and any units for which they are too rough."""


def groups_within(n_resamples: int, units: int) -> int | None:
    """The groups of a jackknife that costs no more than the replicates; None if the usual does."""
    most = max(n_resamples - _OTHER_CALLS, _FEWEST_GROUPS)
    usual = units if units <= EXACT_JACKKNIFE else _GROUPS
    return None if usual <= most else min(most, _GROUPS)


@dataclass(frozen=True)
class Jackknife:
    """The terms without each unit, or without each of some random groups of units."""

    values: Array  # (deletions, terms)
    labels: pd.Index | None  # None for groups
    strata: Codes | None = None
    copies: Array | None = None
    cell: Codes | None = None  # by label, its deletion, if equal rows share one

    def resting(self, estimate: Array) -> list[str | None]:
        """For each term, a unit without which it is undefined: the one most its own."""
        undefined = np.isnan(self.values) & ~np.isnan(estimate)
        if self.labels is None or not undefined.any():
            return [None] * len(estimate)
        blame = np.where(undefined, undefined.sum(axis=1, keepdims=True), np.inf).argmin(axis=0)
        return [
            str(self.labels[unit if self.cell is None else np.argmax(self.cell == unit)])
            if undefined[unit, term]
            else None
            for term, unit in enumerate(blame)
        ]

    def by_label(self, term: int) -> Array:
        """A term without each labelled unit."""
        return self.values[:, term] if self.cell is None else self.values[self.cell, term]


@dataclass(frozen=True)
class Deleter:
    """Computes some terms without units.

    Attributes:
        function: Gives the terms for any whole weights on the units.
        samples: By unit, its sample, if those are resampled apart and averaged within.
    """

    function: BatchFunction
    terms: Sequence[Term]
    estimate: Array
    units: Units
    execution: Execution
    samples: Codes | None = None

    def jackknife(self, seed: int, shortcut: Shortcut | None = None) -> Jackknife:
        """Each unit is deleted if they are few or there is a shortcut, and otherwise groups are."""
        units = self.units
        if shortcut is None and units.count > EXACT_JACKKNIFE:
            return self.in_groups(seed, _GROUPS)
        if shortcut is None:
            values = self.without_each(np.arange(units.count))
        else:
            values, rough = shortcut()
            if rough is not None and rough.size:
                values[rough] = self.without_each(rough)
        if self._corrected:
            values = self._stood_in(values, one_by_one(self._strata, units.copies))
        return Jackknife(values, units.labels, units.strata, units.copies)

    def in_groups(self, seed: int, about: int) -> Jackknife:
        """The terms without each of about so many random groups."""
        groups = in_groups(self._strata, self.units.copies, about, seed)
        values = self._stood_in(self._values(groups.draw, len(groups.strata)), groups)
        return Jackknife(values, None, groups.strata)

    def resting(self, suspects: Codes) -> list[str | None]:
        """For each term, one of these units without which it is undefined."""
        if not suspects.size:
            return [None] * len(self.estimate)
        labels = self.units.labels[suspects]
        return Jackknife(self.without_each(suspects), labels).resting(self.estimate)

    def resting_in_ways(self, suspects: Sequence[Codes]) -> list[str | None]:
        """As `resting`, given the suspects of each way in which the rows are clustered."""
        units = self.units
        if not units.crossed:
            return self.resting(*suspects)
        ways = (
            replace(self, function=_OnCells(self.function, units.of_cells(way)), units=way)
            for way in units.crossed
        )
        found = map(Deleter.resting, ways, suspects)
        return [next(filter(None, each), None) for each in zip(*found, strict=True)]

    def without_each(self, left_out: Codes) -> Array:
        """The terms without one copy of each of some units in turn."""
        count, copies, few = self.units.count, self.units.copies, len(left_out) <= lanes.LANES
        return self._values(
            lambda *at: replace(deletions(count, copies, left_out, *at), few=few), len(left_out)
        )

    def std_errors(self, counts: Array, most: int, seed: int, factors: Array | None) -> Array:
        """The jackknife's errors for data with these counts of each unit, from few deletions.

        `factors`, by unit, multiply the shifts of its stratum.
        """
        if len(counts) <= most:
            left_out = one_by_one(self._strata, counts)
        else:
            left_out = in_groups(self._strata, counts, most, seed)
        count = len(left_out.strata)
        values = self.function(left_out.draw(0, lanes.blocks_for(count)), range(count))
        if self._corrected:
            whole = self.function(Batch.of(lanes.from_rows(counts[None])), range(1))[0]
            values = replace(self, estimate=whole)._stood_in(values, left_out, counts)
        copies = np.ones(len(values)) if left_out.copies is None else left_out.copies
        variance = np.zeros(values.shape[1])
        with np.errstate(all="ignore"):
            for stratum in np.unique(left_out.strata):
                own = left_out.strata == stratum
                n, shifts = copies[own].sum(), values[own] - values[own][0]
                if factors is not None:
                    shifts *= factors[left_out.of_unit == stratum].mean()
                variance += (n - 1) / n * copies[own] @ (shifts - copies[own] @ shifts / n) ** 2
        return np.sqrt(variance)

    @property
    def _strata(self) -> Codes:
        units = self.units
        return np.zeros(units.count, np.intp) if units.strata is None else units.strata

    @property
    def _corrected(self) -> list[int]:
        """The terms whose deletions need others to stand in."""
        return [j for j, term in enumerate(self.terms) if self.units.stratified or term.is_total]

    def _values(self, draw: Callable[[int, int], Batch], count: int) -> Array:
        here = replace(self.execution, executor=None, progress=False)
        return replicate(Job(draw, self.function), 0, count, here)

    def _stood_in(self, values: Array, left_out: Deletions, copies: Array | None = None) -> Array:
        """Let the rest of a stratum stand in for the units that were deleted, to first order.

        Deleting d of n units scales the others up by n / (n − d) in an average, and not at all in a
        total. The stratified jackknife asks for n_h / (n_h − d), and only within the stratum.
        """
        units = self.units
        if not self._corrected:
            return values
        copies = units.copies if copies is None else copies
        copies = np.ones(units.count) if copies is None else copies
        samples = np.zeros(units.count, np.intp) if self.samples is None else self.samples
        strata, d, sizes = (
            left_out.strata,
            left_out.removed(),
            np.bincount(left_out.of_unit, copies),
        )
        pooled = np.bincount(samples, copies)[samples]
        n = (np.bincount(left_out.of_unit, copies * pooled) / sizes)[strata]
        factor = sizes[strata] / np.maximum(sizes[strata] - d, 1)
        counts = np.ones(len(strata)) if left_out.copies is None else left_out.copies
        for j in self._corrected:
            with np.errstate(invalid="ignore"):
                shifts = values[:, j] - self.estimate[j]
            shifts *= 1 if self.terms[j].is_total else (n - d) / n
            if np.isfinite(shifts).all():
                means = np.bincount(strata, counts * shifts) / np.bincount(strata, counts * d)
                values[:, j] = self.estimate[j] + (shifts - d * means[strata]) * factor
        return values


@dataclass(frozen=True)
class _OnCells:
    """A function of weights on cells, for weights on the clusters that hold them."""

    function: BatchFunction
    codes: Codes  # by cell, its cluster
    blocks = 1

    @property
    def width(self) -> int:
        return self.function.width

    def __call__(self, batch: Batch, wanted: range) -> Array:
        return self.function(Batch.of(batch.weights().take(self.codes, axis=1)), wanted)
