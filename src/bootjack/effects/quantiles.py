"""A quantile regression's effects and predictions, which are linear in its coefficients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from bootjack.arrays import Array
from bootjack.effects.plans import effect_scenarios, prediction_rows, row_names
from bootjack.engine.jobs import blocks_holding
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.models.coefficients import Coefficients
from bootjack.models.quantiles.planes import Refits, left_open
from bootjack.models.quantiles.regression import Quantiles
from bootjack.run import drawing
from bootjack.run.derived import derive
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Deleter, Jackknife
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Term, level
from bootjack.schemes.base import Batch

_OF_QUANTILES = (
    "Each is on a quantile of the response among like rows, averaged over the rows. That is not "
    "the effect on the quantile of the whole population."
)


def effects(
    boot: Replicates, source: Coefficients, variable: str | None, ratio: bool
) -> tuple[Replicates, list[str]]:
    """The average effects at each quantile, and any notes."""
    built, design = effect_scenarios(source, variable, ratio=ratio), source.fitting.design
    solution, refits = cast(Quantiles, source.fitting.solution), cast(Refits, source.refits)
    observed = sparse.csr_array(_with_offset(*design.encode(design.rows.read)))
    pairs = zip(built.changes, built.slopes, strict=True)
    scenarios = [change if slope else change + observed for change, slope in pairs]
    notes = [*built.notes, _OF_QUANTILES]
    if not ratio:
        scenarios = [scenarios[first] for _, first, _ in built.terms]
    named = [Term(name) for name, _, _ in built.terms]
    terms = [level(str(k)) for k in range(len(scenarios))] if ratio else named
    averages = _drawn(boot, source, terms, Combinations.averaged(refits, scenarios))
    if not ratio:
        return averages, notes
    places = [
        _Quotient(k * len(scenarios) + top, k * len(scenarios) + bottom)
        for k in range(len(solution.planes))
        for _, top, bottom in built.terms
    ]
    named = solution.at_each(named)
    made = derive(averages, {term.name: each for term, each in zip(named, places, strict=True)})
    both = zip(made.terms, named, strict=True)
    return replace(made, terms=[replace(own, facets=term.facets) for own, term in both]), notes


def predictions(
    boot: Replicates, source: Coefficients, data: Any, average: bool, offset: Any, exposure: Any
) -> tuple[Replicates, list[str]]:
    """Each quantile at each row of new data, or its average over them, and any notes."""
    at = prediction_rows(source.fitting, data, average, offset, exposure)
    rows, names = _with_offset(at.x[:, 0], at.offsets[:, 0]), row_names(at.index)
    if average:
        rows, names = np.average(rows, axis=0, weights=at.weights)[None], ["average"]
    combinations = Combinations(cast(Refits, source.refits), rows)
    return _drawn(boot, source, [level(name) for name in names], combinations), at.notes


def _with_offset(x: Array, offset: Array | None) -> Array:
    return np.column_stack([x, np.zeros(len(x)) if offset is None else offset])


def _drawn(
    boot: Replicates, source: Coefficients, terms: Sequence[Term], combinations: "Combinations"
) -> Replicates:
    estimator = _Estimator(source, terms, combinations)
    draws = drawing.draw(estimator, 0, drawing.count_for(estimator, boot.n_resamples))
    return Replicates.of(estimator, draws, boot.provenance)


@dataclass(frozen=True)
class _Quotient:
    top: int
    bottom: int

    def __call__(self, averages: pd.DataFrame) -> Any:
        return averages.iloc[:, self.top].to_numpy() / averages.iloc[:, self.bottom].to_numpy()


@dataclass(frozen=True, eq=False)
class Combinations:
    """Some rows of the design times each plane's coefficients. A row ends with its offset.

    Attributes:
        varying: The flat places in `rows` of the averages that differ from resample to resample.
        totals: By (such place, row of the data), its value times the row's weight.
    """

    refits: Refits
    rows: Array
    varying: Any = ()
    totals: Any = None

    @classmethod
    def averaged(cls, refits: Refits, scenarios: Sequence[sparse.csr_array]) -> "Combinations":
        """The mean row of each of some designs, which is resampled with the units."""
        weights = refits.planes[0].points.weights
        table = sparse.hstack(scenarios, format="csc")
        low, high = table.min(axis=0).toarray().ravel(), table.max(axis=0).toarray().ravel()
        means = np.where(low == high, low, weights @ table / weights.sum())
        varying = np.flatnonzero(low < high)
        totals = (sparse.diags_array(refits.prior) @ table[:, varying]).T.tocsr()
        return cls(refits, means.reshape(len(scenarios), -1), varying, totals)

    @property
    def width(self) -> int:
        return len(self.refits.planes) * len(self.rows)

    @property
    def blocks(self) -> int:
        return min(self.refits.blocks, blocks_holding(self.width))

    @property
    def functionals(self) -> Array:
        return self.refits.planes[0].points.basis.functionals(self.rows[:, :-1])

    @property
    def estimate(self) -> Array:
        functionals, offset = self.functionals, self.rows[:, -1]
        return np.concatenate([plane.values(functionals) + offset for plane in self.refits.planes])

    def __call__(self, batch: Batch, wanted: range) -> Array:
        planes, weights = self.refits.planes, np.ascontiguousarray(batch.weights())
        functionals, coefficients = self.functionals, planes[0].points.basis.coefficients
        steps, free = self.refits.solve(weights, wanted)
        out = np.empty((len(weights), LANES, len(planes), len(self.rows)))
        for block, own in enumerate(weights):
            shifts = self._shifts(own)
            for k, plane in enumerate(planes):
                values = plane.values(functionals, steps[k, block]) + self.rows[:, -1]
                moves = free[k, block] @ functionals.T
                if shifts is not None:
                    turned = shifts[..., :-1] @ coefficients
                    values += np.einsum("lsp,lp->ls", turned, plane.theta + steps[k, block])
                    values += shifts[..., -1]
                    moves += np.einsum("lsp,lp->ls", turned, free[k, block])
                out[block, :, k] = np.where(left_open(moves, functionals), np.nan, values)
        return out.reshape(-1, self.width)[wanted.start : wanted.stop]

    def _shifts(self, weights: Array) -> Array | None:
        """By lane, its averages less the data's."""
        if not len(self.varying):
            return None
        cluster, shifts = self.refits.units.cluster, np.zeros((LANES, self.rows.size))
        by_row = (weights if cluster is None else weights[cluster]).astype(float)
        with np.errstate(invalid="ignore"):
            means = self.totals @ by_row / (self.refits.prior @ by_row)
        shifts[:, self.varying] = means.T - self.rows.ravel()[self.varying]
        return shifts.reshape(LANES, *self.rows.shape)


class _Estimator(Estimator):
    """The combinations on a fit's resamples. Solving again costs little more than drawing them."""

    def __init__(
        self, parent: Coefficients, terms: Sequence[Term], combinations: Combinations
    ) -> None:
        self.parent, self.run, self.combinations = parent, parent.run, combinations
        self.solution = cast(Quantiles, parent.fitting.solution)
        self.terms, self.estimate = self.solution.at_each(terms), combinations.estimate

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        return self.run.through(self.combinations, start, stop, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        run, solution = self.run, self.solution
        base = run.calibration(n_parameters=solution.rank)
        functionals = self.combinations.functionals
        known = solution.calibrations_of(functionals, run.units, base, run.pooling)
        resting = self._deleter().resting_in_ways([*map(solution.lone_units, run.units.ways)])
        return [replace(each, rests_on=unit) for each, unit in zip(known, resting, strict=True)]

    def jackknife(self) -> Jackknife:
        return self._deleter().jackknife(self.run.seed)

    def _deleter(self) -> Deleter:
        run = self.run
        return Deleter(self.combinations, self.terms, self.estimate, run.units, run.execution)

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
