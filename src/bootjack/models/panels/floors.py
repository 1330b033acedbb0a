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
        known = np.flatnonzero(np.isfinite(self.coef))
        shaky = np.zeros(len(self.coef), bool) if unstable is None else unstable
        found: list[Boundary | None] = [None] * len(self.coef)
        usual = self.of(self.coef[known], self.fit.functionals[known], shaky[known])
        for j, floor in zip(known.tolist(), usual, strict=True):
            found[j] = self._weak(j) or floor
        return found

    def of(self, estimates: Array, gradients: Array, unstable: Mask) -> list[Boundary | None]:
        """The floors that few units or events give to some combinations of theta."""
        regression, floors = self.regression, []
        errors, df = np.full((2, len(gradients)), np.nan)
        if regression.few and not self.model_based:
            few = regression.few_units(self.fit.residuals)
            errors, df = few.errors(regression.padded(gradients))
        for j, (value, gradient) in enumerate(zip(estimates.tolist(), gradients, strict=True)):
            laws = [Student(value, float(errors[j]), float(df[j]))] * (not math.isnan(df[j]))
            if regression.means is not None and (laws or unstable[j]):
                laws.append(Student(value, float(np.linalg.norm(gradient)), math.inf))
            if self.rate is not None:
                laws.append(Student(value, self._by_events(gradient, self.rate), math.inf))
            laws = [law for law in laws if law.std_error > 0]
            floors.append(widest(Linearised(value, value, gradient), None, laws))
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

    def _weak(self, j: int) -> Boundary | None:
        """Anderson and Rubin's limits, where they are the best or the only valid ones.

        With spare instruments their set can be short or empty, so they only widen an interval.
        """
        if (reduced := self.reduced) is None:
            return None
        moments, plain = reduced.moments(j), reduced.together == 1 and self.rate is None
        alone = reduced.stage.endogenous.tolist() == [j] and len(moments.pull) == 1 and plain
        if not alone and moments.strength >= STRONG:
            return None
        return moments.limits(float(self.coef[j]), alone=alone)
