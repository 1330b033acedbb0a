"""The least that default intervals span, with absorbed effects or instruments."""

import math
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array, Mask
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import Boundary, Student
from bootjack.models.floors import Linearised, widest
from bootjack.models.panels.errors import Regression
from bootjack.models.panels.projection import Projection
from bootjack.models.panels.weak import STRONG, ReducedForm


@dataclass(frozen=True, eq=False)
class PanelFloors:
    """Floors for weak instruments, few units and few events. The options are `Floors`'."""

    fit: Projection
    coef: Array
    regression: Regression
    reduced: ReducedForm | None
    rate: float | None  # for a response of 0 and 1, the share of the rarer
    model_based: bool

    def of_coefficients(self, unstable: Mask | None = None) -> list[Boundary | None]:
        return self.of(self.coef, self.fit.functionals, unstable)

    def of(
        self,
        estimates: Array,
        gradients: Array,
        unstable: Mask | None = None,
        *,
        fixed: bool = True,
    ) -> list[Boundary | None]:
        """The floors of some combinations of theta, which unless `fixed` vary with the sample."""
        regression, known = self.regression, np.isfinite(estimates) & gradients.any(axis=1)
        errors, df = np.full((2, len(gradients)), np.nan)
        if not self.model_based and known.any():
            errors[known], df[known] = regression.few_errors(self.fit.residuals, gradients[known])
        floors: list[Boundary | None] = [None] * len(estimates)
        for j in np.flatnonzero(known).tolist():
            value, gradient = float(estimates[j]), gradients[j]
            laws = [Student(value, float(errors[j]), float(df[j]))] * (not math.isnan(df[j]))
            if regression.means is not None and (laws or (unstable is not None and unstable[j])):
                laws.append(Student(value, float(np.linalg.norm(gradient)), math.inf))
            if self.rate is not None:
                laws.append(Student(value, self._by_events(gradient, self.rate), math.inf))
            laws = [law for law in laws if law.std_error > 0]
            usual = widest(Linearised(value, value, gradient), None, laws)
            floors[j] = self._weak(value, gradient, fixed=fixed) or usual
        return floors

    def _by_events(self, gradient: Array, rate: float) -> float:
        """If a term's rows expect few events, its error at the common rate, and otherwise 0.

        Rows that happen to have none have residuals that show nothing of it.
        """
        frequency = self.regression.units.frequency
        copies = np.ones(len(self.fit.z)) if frequency is None else frequency
        loads = (self.fit.z @ gradient * self.fit.weights / copies) ** 2
        total = copies @ loads
        few = rate * total**2 < FEW_EVENTS * (copies @ loads**2)
        return math.sqrt(rate * (1 - rate) * total) if few else 0.0

    def _weak(self, estimate: float, gradient: Array, *, fixed: bool) -> Boundary | None:
        """Anderson and Rubin's limits, where they are the best or the only valid ones.

        With spare instruments their set can be short or empty, so they only widen an interval.
        """
        if (reduced := self.reduced) is None:
            return None
        moments, endogenous = reduced.moments(gradient), reduced.stage.endogenous
        alone = fixed and reduced.together == len(moments.pull) == len(endogenous) == 1
        alone = alone and np.array_equal(gradient, self.fit.functionals[endogenous[0]])
        if not alone and moments.strength >= STRONG:
            return None
        return moments.limits(estimate, alone=alone)
