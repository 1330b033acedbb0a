"""The jackknife: an estimator without each unit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction, Job, replicate
from bootjack.schemes.subsets import deletions

EXACT_JACKKNIFE = 1000  # units; above this, deletions are approximate or by groups


def without_each(
    left_out: Codes, estimator: BatchFunction, units: Units, execution: Execution
) -> Array:
    """An estimator's values without one copy of each of some units in turn."""
    job = Job(lambda *blocks: deletions(units.count, units.copies, left_out, *blocks), estimator)
    return replicate(job, 0, len(left_out), replace(execution, executor=None, progress=False))


@dataclass(frozen=True)
class Jackknife:
    """The terms without each unit, or without each of some random groups of units."""

    values: Array  # (units, terms)
    labels: pd.Index | None  # None for groups
    strata: Codes | None = None
    copies: Array | None = None

    @classmethod
    def of_deletions(cls, values: Array, estimate: Array, units: Units) -> "Jackknife":
        """From values without each unit, for which all the other units stood in alike."""
        if units.strata is not None:
            counts = np.ones(units.count) if units.copies is None else units.copies
            sizes = np.bincount(units.strata, counts)[units.strata]
            factor = sizes / (sizes - 1) * (1 - 1 / units.size)
            for column, centre in zip(values.T, estimate, strict=True):
                rescale_in_strata(column, centre, units.strata, counts, factor)
        return cls(values, units.labels, units.strata, units.copies)

    def resting(self, estimate: Array) -> list[str | None]:
        """For each term, a unit without which it is undefined: the one most its own."""
        undefined = np.isnan(self.values) & ~np.isnan(estimate)
        if self.labels is None or not undefined.any():
            return [None] * len(estimate)
        blame = np.where(undefined, undefined.sum(axis=1, keepdims=True), np.inf).argmin(axis=0)
        return [
            str(self.labels[unit]) if undefined[unit, term] else None
            for term, unit in enumerate(blame)
        ]


def rescale_in_strata(
    values: Array, estimate: float, strata: Codes, counts: Array, factor: Array
) -> None:
    """Make a term's deletions those in which only the unit's stratum stands in, to first order."""
    if np.isfinite(values).all() and np.isfinite(estimate):
        shifts = values - estimate
        means = np.bincount(strata, counts * shifts) / np.bincount(strata, counts)
        values[:] = estimate + (shifts - means[strata]) * factor
