"""Quantities that rest only on rows that the model fits exactly, and so cannot vary."""

from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.models.influence import standard_errors
from bootjack.models.model import Model
from bootjack.models.solver.newton import ACCURACY


@dataclass(frozen=True)
class Still:
    """Some quantities, and for each the distance within which a replicate is its estimate."""

    columns: Codes
    estimate: Array
    tolerance: Array

    @classmethod
    def of(cls, model: Model, gradients: Array, estimate: Array) -> "Still":
        """Those among some quantities, given by their gradients in theta."""
        columns = np.flatnonzero(model.rests_on_exact_rows(gradients) & np.isfinite(estimate))
        if not columns.size:
            return NONE_STILL
        solving = 2 * ACCURACY * standard_errors(gradients[columns], model.bread * model.dispersion)
        rounding = 100 * model.rounding(gradients[columns])  # a resample can be ill conditioned
        return cls(columns, estimate[columns], np.fmax(solving, rounding))

    def __call__(self, values: Array) -> Array:
        """Values by (replicate, quantity) with that noise removed, in place."""
        if self.columns.size:
            own = values[:, self.columns]
            near = np.abs(own - self.estimate) <= self.tolerance
            values[:, self.columns] = np.where(near, self.estimate, own)
        return values


NONE_STILL = Still(np.empty(0, np.intp), np.empty(0), np.empty(0))
