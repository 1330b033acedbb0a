"""Each replicate's own standard errors, for studentized intervals."""

from dataclasses import dataclass

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import Array
from bootjack.models.influence import sandwich
from bootjack.models.problem import Problem
from bootjack.models.solver import newton
from bootjack.models.solver.refits import Refits
from bootjack.schemes.base import Batch
from bootjack.schemes.strata import for_variances


@dataclass(frozen=True)
class ReplicateErrors:
    """An estimator of sandwich errors or, unless `robust`, the model's own.

    Neither has a factor for degrees of freedom, which would cancel from the interval.
    """

    refits: Refits
    robust: bool

    @property
    def width(self) -> int:
        return self.refits.width

    @property
    def blocks(self) -> int:
        return self.refits.blocks

    def of_fit(self) -> Array:
        centred, copies = self.refits.centred, self.refits.units.copies
        draws = np.ones(self.refits.units.count) if copies is None else copies
        return self._errors(centred, draws, np.zeros(centred.size), resampled=False)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        refits = self.refits
        theta = lanes.to_rows(refits.solve(batch, wanted).theta)
        changes = (theta - refits.model.limit.theta) / refits.scale
        batch, out = refits.prepare(batch), np.full((len(wanted), self.width), np.nan)
        for row, replicate in enumerate(wanted):
            interrupt.poll()
            if batch.responses is None:
                problem, draws = refits.centred, batch.column(replicate)
            else:
                problem, draws = refits.problem_of(batch, replicate), np.ones(refits.units.count)
            if np.isfinite(changes[replicate]).all():
                out[row] = self._errors(problem, draws, changes[replicate], resampled=True)
        return out

    def _errors(self, problem: Problem, draws: Array, change: Array, *, resampled: bool) -> Array:
        """A unit that was drawn twice counts as two units, not as one of double weight."""
        units, functionals = self.refits.units, self.refits.model.functionals
        weights = problem.weights * (draws if units.cluster is None else draws[units.cluster])
        score, curvature = problem.slopes(change)
        hessian = problem.gram(weights[:, None, None] * curvature)
        spread = newton.solve(hessian, np.nan_to_num(functionals).T)
        if self.robust:
            influences = units.totals(problem.pull_back(problem.weights[:, None] * score)) @ spread
            if resampled and units.stratified:
                pairs, factors = for_variances(units)
                draws = np.where(pairs, 1 if units.copies is None else units.copies, draws)
                influences *= factors[:, None]
            variances = sandwich(influences, draws, units.strata).diagonal().copy()
        else:
            variances = np.einsum("ij,ji->i", functionals, spread)
            if problem.quadratic:
                variances *= weights @ score[:, 0] ** 2 / weights.sum()
        return self.refits.scale * np.sqrt(np.maximum(variances, 0))
