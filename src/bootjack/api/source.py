"""What stands behind a live result: enough to draw more replicates, or to draw one again."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.rows import Rows
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.replicates import Estimator, Job, replicate
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, Sampler, Scheme
from bootjack.schemes.subsets import deletions

EXACT_JACKKNIFE = 1000  # units; above this, deletions are approximate or by groups


@dataclass(frozen=True)
class Run:
    """The data, scheme and seed of a bootstrap, and where it is computed."""

    rows: Rows
    units: Units
    scheme: Scheme
    sampler: Sampler
    seed: int
    execution: Execution

    def through(
        self,
        estimator: Estimator,
        start: int,
        stop: int,
        keep: Callable[[Array], None] | None = None,
    ) -> Array:
        """An estimator's values on some of the replicates."""
        return replicate(Job(self.sampler.draw, estimator), start, stop, self.execution, keep)

    def batch_of(self, i: int) -> tuple[Batch, int]:
        """The batch that holds replicate i, and its place there."""
        return self.sampler.draw(i // LANES, 1), i % LANES

    def calibration(self, **fields: Any) -> Calibration:
        """A term's interval constants, as far as the scheme fixes them."""
        strata = 1 if self.units.strata is None else int(self.units.strata.max()) + 1
        known = {"n_units": self.sampler.n_units, "n_strata": strata, "scheme": self.sampler.kind}
        return Calibration(**(known | fields), widening=self.sampler.widening)


def without_each(
    left_out: Codes, estimator: Estimator, units: Units, execution: Execution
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


class Source(ABC):
    """A set of terms on a run. Its values are raw: `Bootstrap` does any rescaling."""

    run: Run
    estimate: Array

    @abstractmethod
    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        """Values by (replicate, term). `keep`, if given, is shown them in order as they come."""

    @abstractmethod
    def calibrations(self, draws: Array) -> list[Calibration]:
        """Each term's interval constants, short of those that need the whole jackknife."""

    @abstractmethod
    def jackknife(self) -> Jackknife:
        """The terms without each unit."""

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        """The constants with the profile likelihood of each infinite estimate, which is slow."""
        return known

    def errors(self, count: int) -> tuple[Array, Array] | None:
        """The standard errors of the estimates and of the first replicates, if it has any."""
        return None

    def notes(self, draws: Array) -> list[str]:
        """What there is to say about these replicates, besides their counts."""
        if getattr(self.run.scheme, "sampler", None) is None:
            return []
        outside = (draws > self.estimate).all(axis=0) | (draws < self.estimate).all(axis=0)
        note = (
            "An estimate lies outside all its replicates. The limits are confidence limits only "
            "if your sampler is a law fitted to these data."
        )
        return [note] if outside.any() else []

    def weights(self, i: int) -> pd.Series:
        """Replicate i's weight on each kept row, the user's weights included."""
        batch, place = self.run.batch_of(i)
        if batch.source is None:
            raise BootjackError(
                f"The {self.run.scheme.name} scheme draws new values, not weights. Use resample(i)."
            )
        weights, units = batch.column(place), self.run.units
        if units.cluster is not None:
            weights = weights[units.cluster] * (1 if units.frequency is None else units.frequency)
        if units.weights is not None:
            weights *= units.weights
        return pd.Series(weights, units.index, name="weight", copy=True)

    @abstractmethod
    def resample(self, i: int) -> Any:
        """Replicate i as data, in the type that the user gave."""


def require_replicate(i: Any, count: int) -> int:
    if not (isinstance(i, Integral) and 0 <= int(i) < count):
        raise BootjackError(f"The replicates are numbered from 0 to {count - 1:,}, not {i!r}.")
    return int(i)
