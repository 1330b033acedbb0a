"""The least that a model's default intervals span, where few units or few events carry a term."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bootjack.arrays import Array, Mask
from bootjack.data.units import Units
from bootjack.inference.boundary import SCORES, Boundary, Student, Tabulated, limits_at_scores
from bootjack.inference.calibration import Calibration, Span
from bootjack.memo import cached_property
from bootjack.models.few_events import FewEvents, clumping, smoothed
from bootjack.models.few_units import EitherWay, FewUnits
from bootjack.models.influence import standard_errors
from bootjack.models.model import Model
from bootjack.models.separation import distinct_directions

_MOVED = 0.1  # standard errors: half an event moves what rests on separated rows by 0.7


@dataclass(frozen=True)
class Linearised:
    """A function of the coefficients.

    Attributes:
        estimate: Its value in the fit.
        centre: Its value at `Floors.anchor`.
        gradient: Its slopes in theta there.
        span: Its range, which sets the scale on which its errors are about normal.
        bounds: The values that it cannot pass.
        by_events: For a term on the scale of the response, its limits at the normal `SCORES` if
            few events carry it, and otherwise None.
    """

    estimate: float
    centre: float
    gradient: Array
    span: Span = "line"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    by_events: Callable[["Floors", "Linearised"], Array | None] | None = None


def as_sum(floors: "Floors", term: Linearised) -> Array | None:
    """The limits by events of a term that is about linear in the responses."""
    margins = floors.events.margins(term.gradient, SCORES, shares=term.bounds[1] == 1)
    return None if margins is None else term.estimate + margins


@dataclass(frozen=True, eq=False)
class Floors:
    """Floors for the terms of one fit. If `model_based`, the model's variances are trusted."""

    model: Model
    units: Units
    model_based: bool = False
    together: float = 1.0  # as for `FewEvents`
    few: FewUnits | None = None  # if other rows than the model's stand for its units

    @cached_property
    def anchor(self) -> Model:
        """The fit or, if it is separated, a finite one near it."""
        return smoothed(self.model, self.units)

    @cached_property
    def events(self) -> FewEvents:
        return FewEvents(self.anchor, self.units, self.together)

    @cached_property
    def _few(self) -> EitherWay:
        ways = (FewUnits(self.anchor, way) for way in self.units.ways)
        return EitherWay([self.few] if self.few else list(ways))

    @property
    def possible(self) -> bool:
        """Whether any term could need a floor."""
        return self.anchor is not self.model or self._few.possible or self.events.possible

    def of_coefficients(self, unstable: Mask | None = None) -> list[Boundary | None]:
        """The floors of the coefficients, with `unstable` as for `of`."""
        model, shaky = self.model, unstable is not None and unstable.any()
        if not (shaky or self._few.possible or (model.problem.quadratic and self.events.possible)):
            return [None] * len(model.coef)
        rule = as_sum if model.problem.quadratic else None
        pairs = zip(model.coef.tolist(), model.functionals, strict=True)
        return self.of(
            [Linearised(value, value, row, by_events=rule) for value, row in pairs], unstable
        )

    def of(
        self, terms: Sequence[Linearised], unstable: Mask | None = None
    ) -> list[Boundary | None]:
        """Each term's floor. Those that are `unstable` come near to separation."""
        gradients = np.array([term.gradient for term in terms])
        gradients[[not math.isfinite(term.estimate) for term in terms]] = np.nan
        robust, df = self._few.errors(gradients)
        own, linear = standard_errors(gradients, self.anchor.bread), self.model.problem.quadratic
        still = self.model.rests_on_exact_rows(gradients)
        floors: list[Boundary | None] = []
        for j, term in enumerate(terms):
            moved = not linear and not abs(term.centre - term.estimate) <= _MOVED * own[j]
            counted, laws = None, []
            if term.by_events and (linear or moved or term.span == "line"):
                counted = term.by_events(self, term)
            few = not (math.isnan(df[j]) or still[j])
            known = counted is not None and self.units.cluster is None and self.events.single
            if few and not (self.model_based or known or moved):
                laws.append(Student(term.centre, float(robust[j]), float(df[j])))
            shaky = few or moved or (unstable is not None and unstable[j] and not still[j])
            if not linear and shaky and (counted is None or (moved and self._sloping)):
                laws.append(Student(term.centre, float(own[j]) * self._clumping, math.inf))
            floors.append(widest(term, counted, [law for law in laws if law.std_error > 0]))
        return floors

    @cached_property
    def _clumping(self) -> float:
        """The root of counts' dispersion, which a small group may not show by itself."""
        if self.model_based or self.units.cluster is not None:
            return 1.0
        return math.sqrt(clumping(self.anchor, self.units, self.anchor.problem.y))

    @cached_property
    def _sloping(self) -> bool:
        """Whether a number separates the rows, and not just some groups. Loads at the anchor then
        say little of a row far from the divide."""
        cone = self.model.limit.cone
        return len(distinct_directions(cone)[0]) > cone.shape[1]


def with_floor(
    known: Calibration, floor: Boundary | None, estimate: float, draws: Array
) -> Calibration:
    """A term's constants with its floor, which is all there is if the replicates do not vary.

    A floor that is on its edge, with a `rarer` of 0, also stands alone.
    """
    if floor is None:
        return known
    if floor.rarer and varies(estimate, draws):
        return replace(known, floor=floor)
    return replace(known, boundary=Tabulated(tuple(limits_at_scores(floor)), floor.method, 0.0))


def varies(estimate: float, draws: Array) -> bool:
    """Whether a finite estimate has replicates that differ from it."""
    return math.isfinite(estimate) and bool(
        (np.abs(draws - estimate) > 1e-12 * abs(estimate)).any()
    )


def widest(term: Linearised, counted: Array | None, laws: Sequence[Student]) -> Boundary | None:
    """On each side, the furthest of the limits by events and of those from standard errors."""
    if math.isnan(term.estimate) or (counted is None and not laws):
        return None
    unbounded = term.bounds == (-math.inf, math.inf) and term.centre == term.estimate
    if counted is None and unbounded and laws[0].std_error >= laws[-1].std_error:
        return laws[0]  # it has the fewer degrees of freedom too
    tables = [_on_scale(law, term.span) for law in laws] + [counted] * (counted is not None)
    stacked = np.vstack([*tables, np.full(len(SCORES), term.estimate)])  # type: ignore[list-item]
    values = np.where(SCORES < 0, np.nanmin(stacked, axis=0), np.nanmax(stacked, axis=0))
    values[len(values) // 2] = term.estimate
    method = "newcombe" if counted is not None else laws[0].method
    return Tabulated(tuple(values.clip(*term.bounds).tolist()), method, math.inf)


def _on_scale(law: Student, span: Span) -> Array:
    """A t interval's limits at the `SCORES`, made on the log or logit scale if the span asks."""
    below = special.stdtrit(law.df, special.ndtr(SCORES[SCORES < 0]))
    centre, margins = law.estimate, law.std_error * np.concatenate([below, [0], -below[::-1]])
    with np.errstate(all="ignore"):
        if span == "positive":
            return centre * np.exp(margins / centre)
        if span == "unit":
            return special.expit(special.logit(centre) + margins / (centre * (1 - centre)))
    return centre + margins
