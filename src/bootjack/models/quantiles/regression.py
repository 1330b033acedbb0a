"""Quantile regression, as the solution behind a `Fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing
from bootjack.inference.calibration import Calibration
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.choice import ChoiceSets
from bootjack.models.model import Model
from bootjack.models.quantiles import reach, sandwich
from bootjack.models.quantiles.planes import Plane, Points, Refits
from bootjack.models.solution import Solution, collinear, row_weights
from bootjack.models.specs import ModelSpec
from bootjack.run.provenance import Public
from bootjack.run.terms import Term

MOST_QUANTILES = 999


def levels_of(q: Any) -> list[float]:
    """The quantiles that `q=` asks for."""
    given = np.ravel(np.array(q.items if isinstance(q, Public) else q, object)).tolist()
    if not given or not all(isinstance(level, Real) and 0 < float(level) < 1 for level in given):
        raise BootjackError(
            f"⟦q=⟧ must be one or more numbers between 0 and 1, not {q!r:.60}. For the 90th "
            "percentile, give ⟦q=0.9⟧."
        )
    levels = [float(f"{float(level):.12g}") for level in given]  # a grid's 0.30000000000000004
    if len(levels) > MOST_QUANTILES:
        raise BootjackError(f"⟦q=⟧ has {len(levels):,} levels, and the limit is {MOST_QUANTILES}.")
    if len(set(levels)) < len(levels):
        raise BootjackError(f"⟦q=⟧ names a quantile twice in {q!r:.60}. Give each once.")
    return levels


@dataclass(frozen=True, eq=False)
class Quantiles(Solution):
    """A plane of least check loss for each quantile. `Solution` documents the methods."""

    planes: tuple[Plane, ...]

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        design: Design,
        x: Array,
        units: Units,
        sets: ChoiceSets | None,
        options: Mapping[str, Any],
    ) -> "Quantiles":
        y = design.y if design.offset is None else design.y - design.offset
        points = Points.of(x, y, row_weights(units))
        return cls(tuple(Plane.fitted(points, q) for q in levels_of(options["q"])))

    @property
    def points(self) -> Points:
        return self.planes[0].points

    @cached_property
    def coef(self) -> Array:
        return np.concatenate([plane.values(self.points.functionals) for plane in self.planes])

    @property
    def rank(self) -> int:
        """Of one plane, since each is fitted apart."""
        return self.points.z.shape[1]

    @property
    def quantiles(self) -> tuple[float, ...]:
        return tuple(plane.q for plane in self.planes)

    def names(self, design: Design) -> tuple[str, ...]:
        return tuple(term.name for term in self.at_each([Term(name) for name in design.terms]))

    def described(self, design: Design, names: Sequence[str]) -> list[Term]:
        return self.at_each([Term(name) for name in design.terms])

    def at_each(self, terms: Sequence[Term]) -> list[Term]:
        """Some terms at each quantile in turn, which names them if there are several."""
        if len(self.planes) == 1:
            return list(terms)
        return [
            replace(
                term,
                name=f"{q}:{term.name}",
                facets=replace(term.facets, statistic=term.name, quantile=str(q)),
            )
            for q in self.quantiles
            for term in terms
        ]

    def covariance(self, units: Units, vcov: str) -> Array:
        return sandwich.covariance(self.planes, units, vcov)

    def refits(self, units: Units, *, exchangeable: bool = False) -> Refits:
        return Refits(self.planes, units)

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        return collinear(np.array(terms)[np.isnan(self.coef)])

    def notes(self, units: Units) -> tuple[str, ...]:
        tied = [plane.q for plane in self.planes if sandwich.heaped(plane, units)]
        note = (
            f"Ties: many rows lie exactly on the fit at q = {listing(tied)}, so its coefficients "
            "move in jumps. The model's own errors need a density, and are NaN; the bootstrap's "
            "do not."
        )
        return (note,) if tied else ()

    def lone_units(self, units: Units) -> Codes:
        return np.flatnonzero(influence.per_unit(reach.leverage(self.points), units) > reach.ALONE)

    def calibrations(self, units: Units, base: Calibration, together: float) -> list[Calibration]:
        return self.calibrations_of(self.points.functionals, units, base, together)

    def calibrations_of(
        self, functionals: Array, units: Units, base: Calibration, together: float
    ) -> list[Calibration]:
        """For some combinations of theta, at each quantile in turn."""
        found = (reach.calibrated(each, units, functionals, base, together) for each in self.planes)
        return [calibration for each in found for calibration in each]

    def influences(self, units: Units) -> Array:
        """Up to a factor for each, which a block length does not depend on."""
        functionals = self.points.functionals[~np.isnan(self.points.functionals[:, 0])]
        return np.hstack([sandwich.scores(plane, units) @ functionals.T for plane in self.planes])

    def means(self, x: Array, offset: Array) -> Array:
        """The predicted quantiles, by (row, quantile) if there are several."""
        functionals = self.points.basis.functionals(x[:, 0])
        values = np.column_stack([plane.values(functionals) for plane in self.planes]) + offset
        return values if len(self.planes) > 1 else values[:, 0]

    def linear_predictors(self) -> Model:
        raise BootjackError(
            "A quantile regression has no likelihood and no law for its errors, which this needs. "
            "It takes the schemes that weigh rows, such as ⟦scheme='case'⟧, with ⟦method='auto'⟧."
        )
