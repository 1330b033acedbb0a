"""A model's coefficients as a source of replicates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from typing import Any

import numpy as np
import pandas as pd

from bootjack import schemes
from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.inference.methods import require_smooth
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.fitting import Fitting
from bootjack.models.floors import with_floor
from bootjack.models.main_effects import main_effects
from bootjack.models.model import Model
from bootjack.models.solution import CoefficientFloors
from bootjack.models.solver.recall import Recall
from bootjack.models.solver.studentized import ReplicateErrors
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Jackknife
from bootjack.run.resamples import data_rows, drawn_units, own_column, repeated_rows, rows_of
from bootjack.run.run import Run
from bootjack.run.terms import Levels
from bootjack.schemes.base import Fitted, Setting


class Coefficients(Estimator):
    """Refits of one model under one scheme."""

    _recall: Recall | None = None

    def __init__(
        self, fitting: Fitting, scheme: str | schemes.Scheme, seed: int, execution: Execution
    ) -> None:
        scheme = schemes.resolve(scheme)
        self.original = fitting
        self.fitting = fitting = fitting.written_out() if scheme.draws_responses else fitting
        solution, units = fitting.solution, fitting.units
        _require_suitable(fitting, scheme)
        influences = partial(solution.influences, units)
        sampler = scheme.bind(Setting(units, seed, influences, self._numbers, self._fitted))
        self.run = Run(fitting.rows, units, scheme, sampler, seed, execution)
        self.terms, self.estimate = solution.described(fitting.design, fitting.terms), solution.coef
        if solution.quantiles and sampler.kind == "jackknife":
            require_smooth("quantile")
        self.refits = solution.refits(units, exchangeable=sampler.exchangeable)

    @property
    def model(self) -> Model:
        return self.fitting.model

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        values, self._recall = self.recall(self.run).through(self.refits, start, stop, keep)
        return values

    def recall(self, run: Run) -> Recall:
        """What is kept of solving the replicates of a run."""
        kept = self._recall
        return kept if kept is not None and kept.run is run else Recall(run, np.empty((0, 0)))

    def calibrations(self, draws: Array) -> list[Calibration]:
        base = self.run.calibration(n_parameters=self.fitting.solution.rank)
        own = self.fitting.solution.calibrations(self.run.units, base, self.run.pooling)
        known = [
            each if unit is None else replace(each, rests_on=unit)
            for each, unit in zip(own, self.resting, strict=True)
        ]
        if self.floors is None:
            return known
        floors = self.floors.of_coefficients(np.asarray(np.isinf(draws).any(axis=0)))
        return list(map(with_floor, known, floors, self.estimate, draws.T))

    @cached_property
    def floors(self) -> CoefficientFloors | None:
        run = self.run
        return self.fitting.solution.floors(run.units, run.scheme.model_based, run.pooling)

    @cached_property
    def resting(self) -> list[str | None]:
        """For each coefficient, a unit without which the scheme cannot tell it."""
        if self.run.scheme.model_based:
            return [None] * len(self.terms)
        return self.fitting.resting(self.run.units)

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        known, run = known.copy(), self.run
        infinite = np.flatnonzero(np.isinf(self.estimate)).tolist()
        if own := [j for j in infinite if known[j].boundary is None and known[j].rests_on is None]:
            profiles = self.fitting.solution.profiles(own, run.units, run.pooling)
            for j, profile in zip(own, profiles, strict=True):
                known[j] = replace(known[j], boundary=profile)
        return known

    def jackknife(self) -> Jackknife:
        run = self.run
        shortcut = self.fitting.solution.deletions(run.units)
        return self.fitting.deleter(run.units, run.execution).jackknife(run.seed, shortcut)

    def errors(self, count: int) -> tuple[Array, Array]:
        run = self.run
        if run.scheme.serial:
            raise BootjackError(
                "Method 'studentized' has no standard error for dependent rows. Use "
                "⟦method='auto'⟧."
            )
        refits = self.fitting.glm.refits(run.units, exchangeable=run.sampler.exchangeable)
        errors = ReplicateErrors(refits, robust=not run.scheme.model_based)
        return errors.of_fit(), run.through(errors, 0, count) * run.sampler.spread

    def levels(self) -> list[Levels]:
        return main_effects(self.fitting.design)

    def model_loadings(self) -> Array | None:
        return self._loadings

    @cached_property
    def _loadings(self) -> Array | None:
        if (covariance := self.fitting.solution.model_covariance(self.fitting.units)) is None:
            return None
        errors = np.sqrt(covariance.diagonal())
        with np.errstate(all="ignore"):
            spectrum, axes = np.linalg.eigh(np.nan_to_num(covariance / np.outer(errors, errors)))
        return errors[:, None] * axes * np.sqrt(spectrum.clip(min=0))

    def likelihood_cost(self) -> float:
        if (
            self.fitting.design.has_parts
            or self.fitting.spec.least_squares
            or self.fitting.solution.quantiles
        ):
            return 0
        p = self.model.rank  # some hundreds of refits, each with a fixed cost besides its sums
        return self.model.eta.size * (800 + p**2) + 2 * p**3 + 4e6

    def anew(
        self, scheme: str | schemes.Scheme, seed: int, *, on_resample: bool = False
    ) -> Estimator:
        if on_resample and self.run.units.crossed:
            raise BootjackError("A resample of two-way clusters cannot be taken as new data.")
        if self.run.scheme.user_supplied:
            return super().anew(scheme, seed)
        fitting = self._first_refit() if on_resample else self.original
        return Coefficients(fitting, scheme, seed, replace(self.run.execution, progress=False))

    def in_memory(self, reason: str) -> "Coefficients":
        return self

    def _first_refit(self) -> Fitting:
        """The fit to the first replicate's data, on the same design."""
        run, problem, units = self.run, self.model.problem, self.fitting.units
        if run.scheme.draws_responses:
            responses = run.batch_of(0)[0].responses
            assert responses is not None
            problem = replace(problem, y=responses[0, :, 0].copy())
        else:
            rows, units = _as_data(drawn_units(run, 0), units)
            weights = problem.weights[rows]
            if run.units.copies is not None:
                weights = weights / run.units.copies[rows]
            problem = replace(problem.rows(rows), weights=weights * units.n_obs / weights.sum())
        return self.fitting.with_model(self.model.refitted(problem, units.n_obs), units)

    def weights(self, i: int) -> pd.Series:
        weights, sets = super().weights(i), self.fitting.sets
        if sets is None:
            return weights
        return pd.Series(weights.to_numpy()[sets.codes], self.run.rows.units.index, name="weight")

    def resample(self, i: int) -> Any:
        run, design, sets = self.run, self.fitting.design, self.fitting.sets
        new: dict[str, Any] = {}
        if run.scheme.draws_responses:
            batch, place = run.batch_of(i)
            assert batch.responses is not None
            rows, y = repeated_rows(self.original.units), batch.responses[0, :, place % LANES]
        else:
            rows, clusters = data_rows(drawn_units(run, i), run.units)
            if clusters is not None:
                new = own_column(run, run.units.labels.name, clusters)
        if sets is not None:
            rows, copy = rows_of(rows, sets.codes)
            new = {name: values[copy] for name, values in new.items()}
            new |= own_column(run, self.original.units.index.name, copy)
        if run.scheme.draws_responses:
            y = y if sets is None else (sets.places[rows] == y[copy]).astype(float)
            coded = (
                design.categories is not None and np.isin(y, range(len(design.categories))).all()
            )
            values = pd.Index(design.categories).to_numpy()[y.astype(np.intp)] if coded else y
            new[design.response_name] = values
        if name := _frequency_column(self.original):  # the repeats are written out
            new |= own_column(run, name, np.ones(len(rows), int))
        return run.rows.native(rows, new)

    def _numbers(self, spec: Any) -> Array:
        values, sets = self.fitting.rows.numbers(spec), self.fitting.sets
        return values if sets is None else values[sets.last]

    def _fitted(self) -> Fitted:
        draws = _Draws(self.fitting, repeated_rows(self.original.units))
        fitted = Fitted(draws.simulate, draws.code, draws.data)
        if not self.fitting.spec.least_squares:
            return fitted
        mean, (residuals, leverage) = (
            self.fitting.solution.fitted(),
            self.fitting.solution.residuals(),
        )
        return replace(fitted, mean=mean, residuals=residuals, leverage=leverage)


@singledispatch
def coefficients_of(
    fitting: Fitting, strata: Any, scheme: str | schemes.Scheme, seed: int, execution: Execution
) -> Coefficients:
    """The refits that suit a kind of fit."""
    return Coefficients(fitting.stratified(strata), scheme, seed, execution)


def _frequency_column(fitting: Fitting) -> str | None:
    """The name of the column of frequencies, if the fit reads it for nothing else."""
    design, name = fitting.design, fitting.options.get("frequency")
    read = [c.name for each in (*design.factors, *design.offsets.values()) for c in each.columns]
    read += [design.response_name, *(v for v in fitting.options.values() if isinstance(v, str))]
    return name if isinstance(name, str) and read.count(name) == 1 else None


def _require_suitable(fitting: Fitting, scheme: schemes.Scheme) -> None:
    if fitting.sets is not None and scheme.user_supplied:
        raise BootjackError("A choice model draws from itself only. Use ⟦scheme='parametric'⟧.")
    if fitting.spec.working and scheme.adds_residuals and scheme.model_based:
        raise BootjackError(
            "The errors of a linear probability model have variance p(1 − p), so they cannot be "
            "moved between rows. Use ⟦scheme='wild'⟧ or 'case'."
        )
    if scheme.model_based and not scheme.user_supplied:
        fitting.require_law()


def _as_data(drawn: Codes, units: Units) -> tuple[Codes, Units]:
    """The rows of some drawn units, as a data set: a cluster drawn twice is two clusters."""
    rows, cluster = (drawn, None) if units.cluster is None else rows_of(drawn, units.cluster)
    return rows, replace(
        units,
        index=pd.RangeIndex(len(rows)),
        cluster=cluster,
        cluster_labels=None if cluster is None else pd.RangeIndex(len(drawn)),
        strata=None if units.strata is None else units.strata[drawn],
        weights=None if units.weights is None else units.weights[rows],
        frequency=None if cluster is None or units.frequency is None else units.frequency[rows],
    )


@dataclass(frozen=True)
class _Draws:
    """New responses for the rows of a fit whose repeats are written out."""

    fitting: Fitting
    rows: Codes  # each one's place among the kept rows

    def simulate(self, rng: np.random.Generator, count: int) -> Array:
        return self.fitting.solution.draw(self.fitting.units, slice(None), rng, count)

    def data(self) -> Any:
        return self.fitting.design.rows.native(self.rows)

    def code(self, response: Any) -> Array:
        categories, values = self.fitting.design.categories, np.asarray(response)
        if values.shape != self.rows.shape:
            raise BootjackError(
                f"The sampler must return one response for each of {len(self.rows):,} rows, and "
                f"returned shape {values.shape}."
            )
        if categories is not None:
            y = pd.Index(categories, dtype=object).get_indexer(values.astype(object))
            valid, kind = y >= 0, f"one of the outcomes {categories}"
        else:
            y = pd.to_numeric(values, errors="coerce").astype(float)
            valid, kind = np.isfinite(y), "a finite number"
            if self.fitting.spec.response == "count":
                valid, kind = valid & (y >= 0) & (y == np.floor(y)), "a count"
        if not valid.all():
            raise BootjackError(f"The sampler drew {values[~valid][0]}, which is not {kind}.")
        return y.astype(float)
