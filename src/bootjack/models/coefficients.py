"""A model's coefficients as a source of replicates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack import schemes
from bootjack.arrays import Array, Codes
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.inference.boundary import Profile
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.basis import chunks
from bootjack.models.few_events import design_effect
from bootjack.models.fitting import Fitting
from bootjack.models.floors import Floors, with_floor
from bootjack.models.profile import profile_deviance
from bootjack.models.refits import Refits
from bootjack.models.studentized import ReplicateErrors
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import EXACT_JACKKNIFE, Jackknife, without_each
from bootjack.run.resamples import drawn_units, own_column, repeated_rows, rows_of
from bootjack.run.run import Run
from bootjack.run.terms import Term
from bootjack.schemes.base import Fitted, Setting

_LARGE = 0.5  # a leverage, or a step in standard errors, beyond which one step is not trusted


class Coefficients(Estimator):
    """Refits of one model under one scheme."""

    def __init__(
        self, fitting: Fitting, scheme: str | schemes.Scheme, seed: int, execution: Execution
    ) -> None:
        scheme = schemes.resolve(scheme)
        self.original = fitting
        self.fitting = fitting = fitting.written_out() if scheme.draws_responses else fitting
        self.model, units, rows = fitting.model, fitting.units, fitting.design.rows
        _require_suitable(fitting, scheme)
        sampler = scheme.bind(Setting(units, seed, self._influences, self._numbers, self._fitted))
        self.run = Run(rows, units, scheme, sampler, seed, execution)
        self.terms, self.estimate = [Term(name) for name in fitting.terms], self.model.coef
        self.refits = Refits.of(self.model, units, exchangeable=sampler.exchangeable)

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        return self.run.through(self.refits, start, stop, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        base = self.run.calibration(n_parameters=self.model.rank)
        resting = [None] * len(self.estimate) if self._model_based else self._resting
        known = [base if unit is None else replace(base, rests_on=unit) for unit in resting]
        floors = self.floors.of_coefficients(np.asarray(np.isinf(draws).any(axis=0)))
        return list(map(with_floor, known, floors, self.estimate, draws.T))

    @cached_property
    def floors(self) -> Floors:
        units, sampler = self.run.units, self.run.sampler
        hidden = sampler.kind in ("dependent", "survey")  # their own units hold several of these
        together = max(units.size / (sampler.n_units or units.size), 1.0) if hidden else 1.0
        return Floors(self.model, units, self._model_based, together)

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        known, effect = (
            known.copy(),
            design_effect(self.model, self.run.units) * self.floors.together,
        )
        for j in np.flatnonzero(np.isinf(self.estimate)).tolist():
            if known[j].boundary is None and known[j].rests_on is None:
                table = (tuple(each.tolist()) for each in profile_deviance(self.model, j, effect))
                known[j] = replace(known[j], boundary=Profile(*table))
        return known

    @property
    def _model_based(self) -> bool:
        """Whether the scheme takes the errors' law from the model, so that one unit is enough."""
        return self.run.sampler.kind in ("residual", "parametric")

    @cached_property
    def _resting(self) -> list[str | None]:
        return self.fitting.resting(self.run.units)

    def jackknife(self) -> Jackknife:
        units = self.run.units
        if units.count <= EXACT_JACKKNIFE:
            values = self.exact_deletions(np.arange(units.count))
        else:
            steps, doubtful = self.one_step_deletions()
            width = len(self.estimate)  # the steps are as large as the design, so reuse them
            values = steps if steps.shape[1] == width else np.empty((len(steps), width))
            for rows in chunks(len(steps), width):
                values[rows] = steps[rows] @ self.model.functionals.T + self.estimate
            values[doubtful] = self.exact_deletions(doubtful)
        return Jackknife.of_deletions(values, self.estimate, units)

    def exact_deletions(self, left_out: Codes) -> Array:
        units = self.run.units
        return without_each(left_out, Refits.of(self.model, units), units, self.run.execution)

    def one_step_deletions(self) -> tuple[Array, Codes]:
        """The change in theta without each unit, and the units that need a full refit."""
        steps, sizes = influence.deletions(self.model, self.run.units)
        sizes[self.fitting.lone_units(self.run.units)] = np.inf
        doubtful = np.flatnonzero(~(sizes <= _LARGE))
        return steps, doubtful[np.argsort(-sizes[doubtful])[: 2 * EXACT_JACKKNIFE]]

    def errors(self, count: int) -> tuple[Array, Array]:
        if self.run.sampler.kind == "dependent":
            raise BootjackError(
                "Method 'studentized' has no standard error for dependent rows. Use method='auto'."
            )
        estimator = ReplicateErrors(self.refits, robust=not self._model_based)
        return estimator.of_fit(), self.run.through(estimator, 0, count) * self.run.sampler.spread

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
            rows = drawn_units(run, i)
            if run.units.cluster is not None:
                rows, copy = rows_of(rows, run.units.cluster)
                if run.units.frequency is not None:
                    times = run.units.frequency[rows].astype(np.intp)
                    rows, copy = rows.repeat(times), copy.repeat(times)
                new = own_column(run, run.units.labels.name, copy)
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

    def _influences(self) -> Array:
        scores = influence.unit_scores(
            self.model.problem, self.model.limit.theta, self.fitting.units
        )
        return scores @ (self.model.functionals[np.isfinite(self.model.coef)] @ self.model.bread).T

    def _numbers(self, spec: Any) -> Array:
        values, sets = self.fitting.design.rows.numbers(spec), self.fitting.sets
        return values if sets is None else values[sets.last]

    def _fitted(self) -> Fitted:
        draws = _Draws(self.fitting, repeated_rows(self.original.units))
        fitted = Fitted(draws.simulate, draws.code, draws.data)
        if not self.model.problem.quadratic:
            return fitted
        mean = self.model.eta[:, 0]
        residuals, leverage = self.model.problem.y - mean, influence.row_leverage(self.model)
        return replace(fitted, mean=mean, residuals=residuals, leverage=leverage)


def _frequency_column(fitting: Fitting) -> str | None:
    """The name of the column of frequencies, if the fit reads it for nothing else."""
    design, name = fitting.design, fitting.options.get("frequency")
    read = [c.name for each in (*design.factors, *design.offsets.values()) for c in each.columns]
    read += [design.response_name, *(v for v in fitting.options.values() if isinstance(v, str))]
    return name if isinstance(name, str) and read.count(name) == 1 else None


def _require_suitable(fitting: Fitting, scheme: schemes.Scheme) -> None:
    own_sampler = getattr(scheme, "sampler", None) is not None
    if fitting.sets is not None and own_sampler:
        raise BootjackError("A choice model draws from itself only. Use scheme='parametric'.")
    estimates_errors = scheme.name in ("residual", "parametric") and not own_sampler
    if fitting.kind == "linear" and estimates_errors and not fitting.model.residual_df:
        raise BootjackError(
            "The fit has as many terms as rows, so it leaves no errors to draw from. Use fewer "
            "terms or more data."
        )
    if fitting.kind != "linear_probability":
        return
    if scheme.name == "residual":
        raise BootjackError(
            "The errors of a linear probability model have variance p(1 − p), so they cannot be "
            "moved between rows. Use scheme='wild' or 'case'."
        )
    if scheme.name == "parametric" and not own_sampler and fitting.n_outside:
        raise BootjackError(
            f"{fitting.n_outside:,} fitted probabilities lie outside 0 to 1, so the model cannot "
            "be simulated. Use scheme='wild' or 'case', or fit a logit."
        )


@dataclass(frozen=True)
class _Draws:
    """New responses for the rows of a fit whose repeats are written out."""

    fitting: Fitting
    rows: Codes  # each one's place among the kept rows

    def simulate(self, rng: np.random.Generator, count: int) -> Array:
        model, problem = self.fitting.model, self.fitting.model.problem
        if self.fitting.kind == "linear_probability":
            return (rng.random((len(model.eta), count)) < model.eta).astype(float)
        eta = np.broadcast_to(model.eta[:, None], (len(model.eta), count, problem.m))
        sigma = np.sqrt(model.dispersion / problem.weights)[:, None]
        return problem.family.draw(problem.for_family(eta), rng, sigma)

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
            if self.fitting.kind == "poisson":
                valid, kind = valid & (y >= 0) & (y == np.floor(y)), "a count"
        if not valid.all():
            raise BootjackError(f"The sampler drew {values[~valid][0]}, which is not {kind}.")
        return y.astype(float)
