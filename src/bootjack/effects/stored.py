"""What the estimators that read a model's stored coefficients have in common."""

import copy
from typing import NamedTuple

import numpy as np

from bootjack.arrays import Array
from bootjack.models.coefficients import Coefficients
from bootjack.models.solver.basis import Basis
from bootjack.run.estimator import Estimator

_ROUNDING = 1e-6  # standard errors that a coefficient may lose by being stored


class Blocks(NamedTuple):
    """A batch that is not yet drawn."""

    first: int
    size: int


class FromStored(Estimator):
    """`stored` holds the parent's raw replicates."""

    def __init__(self, parent: Coefficients, stored: Array) -> None:
        self.parent, self.stored, self.run = parent, stored, parent.run

    def pilot(self, number: int) -> Array:
        other = copy.copy(self)
        other.stored = self.parent.pilots[number]
        return Estimator.pilot(other, number)

    def steps(self, count: int, basis: Basis, error: float) -> Array:
        """At least so many replicates' coefficients less the fit's; NaN unless they are finite and
        precise enough. `error` is about the standard error of an element of theta."""
        if count > len(self.stored):
            more = self.parent.replicates(len(self.stored), count, None)
            self.stored = np.vstack([self.stored, more])
        coef = self.parent.estimate
        with np.errstate(invalid="ignore"):
            steps = self.stored - coef
            lost = np.finfo(float).eps * (np.abs(basis.coordinates) @ np.abs(coef))
        steps[~(np.isfinite(steps).all(axis=1) & (lost < _ROUNDING * error).all())] = np.nan
        return steps
