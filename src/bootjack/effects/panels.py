"""Effects and predictions of a linear model with absorbed effects or instruments.

Each is a mean row of changes in the design, times the coefficients. The absorbed effects cancel.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.effects.plans import effect_scenarios, prediction_rows, row_names, variables_of
from bootjack.effects.stored import Blocks, FromStored
from bootjack.engine.jobs import Job, replicate
from bootjack.errors import BootjackError, listing
from bootjack.inference.calibration import Calibration
from bootjack.models.coefficients import Coefficients
from bootjack.models.floors import with_floor
from bootjack.models.panels.floors import PanelFloors
from bootjack.models.panels.projection import absorb
from bootjack.models.panels.refits import LinearRefits
from bootjack.models.panels.solution import LinearPanel
from bootjack.run import drawing
from bootjack.run.jackknife import Deleter, Jackknife
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term, level
from bootjack.schemes.base import Batch


def effects(
    boot: Replicates, source: Coefficients, variable: str | None, ratio: bool
) -> tuple[Replicates, list[str]]:
    """The average effects, and any notes."""
    source = source.in_memory("With absorbed effects, effect() needs every row at once")
    fitting = source.original
    if not fitting.spec.least_squares:
        raise BootjackError(
            "With absorbed effects, a Poisson model's effects are its rate ratios. Use "
            "⟦ratios()|--ratios⟧."
        )
    if ratio:
        raise BootjackError(
            "With absorbed effects or instruments, effects are differences. Leave out ⟦scale=⟧."
        )
    solution, frame = cast(LinearPanel, fitting.solution), fitting.design.rows.read
    names = [each.name for each in variables_of(fitting, variable)]
    columns = np.column_stack([_as_numbers(frame[name]) for name in names])
    hidden = pd.Index(names)[absorb(columns, solution.fit.weights, solution.factors)]
    reason = f"The absorbed effects hold part of the effect of {listing(hidden)}, so it is unknown."
    if len(hidden) == len(names):
        raise BootjackError(f"{reason} Read the coefficients, which compare its effects.")
    plans = [effect_scenarios(source, name, ratio=False) for name in names if name not in hidden]
    terms = [Term(name) for plan in plans for name, _, _ in plan.terms]
    table = sparse.hstack([p.changes[k] for p in plans for _, k, _ in p.terms], format="csc")
    low, high = table.min(axis=0).toarray().ravel(), table.max(axis=0).toarray().ravel()
    weights, units = solution.fit.weights, source.run.units
    rows = np.where(low == high, low, weights @ table / weights.sum()).reshape(len(terms), -1)
    sums = Combinations.of(cast(LinearRefits, source.refits), rows)
    if (varying := np.flatnonzero(low < high)).size and not source.run.scheme.draws_responses:
        sums = sums.resampled(varying, table[:, varying].toarray(), units)
    notes = [note for plan in plans for note in plan.notes] + [reason] * bool(len(hidden))
    return _drawn(boot, source, terms, sums), notes


def _as_numbers(column: pd.Series) -> Array:
    """A variable as one column. Labels get arbitrary numbers, which only their levels explain."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float)
    codes, levels = pd.factorize(column)
    return np.random.default_rng(0).standard_normal(len(levels))[codes]


def predictions(
    boot: Replicates, source: Coefficients, data: Any, average: bool, offset: Any, exposure: Any
) -> tuple[Replicates, list[str]]:
    """The expected response at each row of new data, or its average over them, and any notes."""
    if source.fitting.design.absorbed:
        raise BootjackError(
            "A prediction needs the absorbed effects, which replicates do not keep. Use "
            "⟦effect() or fit.predict()|--effect⟧, or add the factors as terms with C()."
        )
    at = prediction_rows(source.fitting, data, average, offset, exposure)
    rows, names = np.column_stack([at.x[:, 0], at.offsets[:, 0]]), row_names(at.index)
    if average:
        rows, names = np.average(rows, axis=0, weights=at.weights)[None], ["average"]
    sums = Combinations.of(cast(LinearRefits, source.refits), rows)
    return _drawn(boot, source, [level(name) for name in names], sums), at.notes


def _drawn(
    boot: Replicates, source: Coefficients, terms: Sequence[Term], sums: "Combinations"
) -> Replicates:
    estimator = _Estimator(source, boot.raw, terms, sums)
    draws = drawing.draw(estimator, 0, drawing.count_for(estimator, boot.n_resamples))
    return Replicates.of(estimator, draws, boot.provenance)


@dataclass(frozen=True, eq=False)
class Combinations:
    """Some rows times the coefficients. A row ends with its offset.

    Attributes:
        gradients: The rows as combinations of theta; NaN for one that the data cannot tell.
        varying: The flat places in `rows` of the means that differ from resample to resample.
        totals: By (unit, such place), the weighted sum of its departures; last, the unit's weight.
    """

    refits: LinearRefits
    rows: Array
    gradients: Array
    varying: Codes | None = None
    totals: Array | None = None

    @classmethod
    def of(cls, refits: LinearRefits, rows: Array) -> "Combinations":
        return cls(refits, rows, refits.fit.basis.functionals(rows[:, :-1]))

    def resampled(self, varying: Codes, values: Array, units: Units) -> "Combinations":
        """The same, with some entries as means over the units of these values by row."""
        weights = self.refits.fit.weights / (1 if units.copies is None else units.copies)
        columns = np.column_stack([values - self.rows.ravel()[varying], np.ones(len(values))])
        return replace(self, varying=varying, totals=units.totals(columns * weights[:, None]))

    @property
    def width(self) -> int:
        return len(self.rows)

    @property
    def blocks(self) -> int:
        return self.refits.blocks

    @property
    def estimate(self) -> Array:
        return self.gradients @ self.refits.fit.theta + self.rows[:, -1]

    def __call__(self, batch: Batch, wanted: range) -> Array:
        if self.totals is not None:
            batch = batch.kept(len(self.totals))
        theta, lost = self.refits.solve(batch, wanted, self.gradients)
        return np.where(lost, np.nan, self.at(theta, batch, wanted))

    def at(self, theta: Array, batch: Batch | None, wanted: range) -> Array:
        """Given each wanted replicate's theta. Only `totals` need the batch."""
        values = np.einsum("ij,kj->ik", theta, self.gradients) + self.rows[:, -1]
        if self.totals is not None and self.varying is not None:
            assert batch is not None
            sums = lanes.to_rows(self.totals.T @ batch.weights())[wanted.start : wanted.stop]
            term, column = np.divmod(self.varying, self.rows.shape[1])
            coef = np.column_stack(
                [theta @ self.refits.fit.basis.coefficients.T, np.ones(len(theta))]
            )
            with np.errstate(invalid="ignore"):
                np.add.at(values.T, term, (sums[:, :-1] / sums[:, -1:] * coef[:, column]).T)
        return values


@dataclass(frozen=True)
class _Replay:
    """The combinations from stored thetas. A batch is solved again only if it lacks one."""

    sums: Combinations
    draw: Callable[[int, int], Batch]
    thetas: Array
    width: int
    blocks: int

    def __call__(self, batch: Blocks, wanted: range) -> Array:
        sums, first = self.sums, batch.first * lanes.LANES
        known = self.thetas[first + wanted.start : first + wanted.stop]
        lacking = np.isnan(known).any(axis=1, keepdims=True)
        drawn = self.draw(*batch) if sums.totals is not None or lacking.any() else None
        values = sums.at(known, drawn, wanted)
        return np.where(lacking, sums(drawn, wanted), values) if drawn and lacking.any() else values


class _Estimator(FromStored):
    """The combinations on a fit's resamples."""

    def __init__(
        self, parent: Coefficients, stored: Array, terms: Sequence[Term], sums: Combinations
    ) -> None:
        super().__init__(parent, stored)
        self.terms, self.sums, self.estimate = terms, sums, sums.estimate

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        sums, run, fit = self.sums, self.run, self.sums.refits.fit
        steps = self.steps(stop, fit.basis, sums.refits.scale / np.sqrt(fit.weights.sum()))
        thetas = fit.theta + np.einsum("ij,kj->ik", steps, fit.basis.coordinates)
        replay = _Replay(sums, run.sampler.draw, thetas, sums.width, sums.blocks)
        return replicate(Job(Blocks, replay), start, stop, run.execution, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        run, solution = self.run, self.parent.fitting.solution
        base = run.calibration(n_parameters=solution.rank)
        lone = np.empty(0, np.intp) if run.scheme.model_based else solution.lone_units(run.units)
        known = [replace(base, rests_on=unit) for unit in self._deleter().resting(lone)]
        floors = cast(PanelFloors, self.parent.floors).of(
            self.estimate, self.sums.gradients, fixed=self.sums.totals is None
        )
        return list(map(with_floor, known, floors, self.estimate, draws.T))

    def jackknife(self) -> Jackknife:
        return self._deleter().jackknife(self.run.seed)

    def _deleter(self) -> Deleter:
        return Deleter(self.sums, self.terms, self.estimate, self.run.units, self.run.execution)

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
