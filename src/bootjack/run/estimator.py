"""The estimator protocol: named terms, computed on the resamples of a run."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.memo import cached_property
from bootjack.run.jackknife import Jackknife
from bootjack.run.run import Run
from bootjack.run.terms import Levels, Term
from bootjack.schemes import crossed
from bootjack.schemes.base import Scheme


class Estimator(ABC):
    """A set of terms on a run. Its values are raw: `Bootstrap` does any rescaling."""

    run: Run
    terms: Sequence[Term]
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

    def sparing_jackknife(self, n_resamples: int) -> Callable[[], Jackknife] | None:
        """What the default interval reads, if `jackknife` would call a user's function more often
        than so many replicates do."""
        return None

    @property
    def narrowing(self) -> float | Array:
        """By term, what multiplies a replicate's distance from the estimate, beside the scheme's
        own `spread`. Only two-way clusters need it."""
        return self._measured[0] if self.run.units.crossed else 1.0

    def with_crossed_df(self, known: list[Calibration]) -> list[Calibration]:
        """Under two-way clusters, each term's own degrees of freedom, unless few units carry it."""
        if not self.run.units.crossed:
            return known
        fewest = self.run.units.fewest
        return [
            replace(each, n_units=round(df) + 1) if (each.n_units or 0) >= fewest else each
            for each, df in zip(known, self._measured[1].tolist(), strict=True)
        ]

    @cached_property
    def _measured(self) -> tuple[Array, Array]:
        return crossed.measured(self.pilots, self.run.units, dirichlet=self.run.sampler.fractional)

    @cached_property
    def pilots(self) -> list[Array]:
        return [self.pilot(number) for number in range(len(crossed.PILOTS))]

    def pilot(self, number: int) -> Array:
        """The replicates of one pilot run. An estimator that reads another's reads its `pilots`."""
        other = copy.copy(self)
        other.run = self.run.pilot(number)
        return other.replicates(0, crossed.PILOT_RESAMPLES, None)

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        """The constants with the profile likelihood of each infinite estimate, which is slow."""
        return known

    def errors(self, count: int) -> tuple[Array, Array] | None:
        """The standard errors of the estimates and of the first replicates, if it has any."""
        return None

    def anew(self, scheme: str | Scheme, seed: int, *, on_resample: bool = False) -> "Estimator":
        """The same terms under a scheme and seed, on the data or on replicate 0 taken as data."""
        raise BootjackError(
            "The check of data dependence is for statistics, a model's coefficients under a "
            "built-in scheme, and quantities derived from those. Run it on one of them."
        )

    def in_memory(self, reason: str) -> "Estimator":
        """The same with all its rows at hand. One on stored data loads them, for this reason."""
        return self

    def unordered_rows(self) -> Array | None:
        """The data in use by (column, row), if the replicates ignore which row has which value."""
        return None

    def model_loadings(self) -> Array | None:
        """By (term, independent source of error), a root of the terms' covariance if the model is
        true and the rows independent: the delta method. None if it has no model."""
        return None

    def levels(self) -> list[Levels]:
        """The factors whose levels the terms compare with a base."""
        return []

    def likelihood_cost(self) -> float:
        """The operations that it takes to tabulate one term's likelihood."""
        return 0.0

    def notes(self, draws: Array) -> list[str]:
        """What there is to say about these replicates, besides their counts."""
        if not self.run.scheme.user_supplied:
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


class Dependent(Estimator):
    """Terms that are functions of a parent's."""

    parent: Estimator

    @abstractmethod
    def of_parents(self, values: Array) -> Array:
        """The terms by row, from the parent's."""

    def jackknife(self) -> Jackknife:
        return self._own(self.parent.jackknife)

    def sparing_jackknife(self, n_resamples: int) -> Callable[[], Jackknife] | None:
        sparing = self.parent.sparing_jackknife(n_resamples)
        return None if sparing is None else partial(self._own, sparing)

    def _own(self, parents: Callable[[], Jackknife]) -> Jackknife:
        jackknife = parents()
        return replace(jackknife, values=self.of_parents(jackknife.values))


def require_replicate(i: Any, count: int) -> int:
    if not (isinstance(i, Integral) and 0 <= int(i) < count):
        raise BootjackError(f"The replicates are numbered from 0 to {count - 1:,}, not {i!r}.")
    return int(i)
