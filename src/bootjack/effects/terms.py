"""Comparisons of averages: their values, and how they behave near the fit."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.effects.averages import Averages
from bootjack.inference.boundary import SCORES
from bootjack.inference.calibration import Span
from bootjack.models.floors import Floors, Linearised, as_sum

ALONE = -1  # in place of the average that a term is compared with

_RANGES: dict[str, tuple[Span, float, float]] = {  # of an expected response
    "number": ("line", -math.inf, math.inf),
    "positive": ("positive", 0.0, math.inf),
    "count": ("positive", 0.0, math.inf),
    "binary": ("unit", 0.0, 1.0),
    "category": ("unit", 0.0, 1.0),
}


@dataclass(frozen=True)
class Comparisons:
    """Each term is an average on its own, or one less or over another."""

    first: Codes
    second: Codes
    ratio: bool = False

    def __call__(self, averages: Array) -> Array:
        first, second = averages[:, self.first], averages[:, self.second]
        with np.errstate(all="ignore"):
            compared = first / second if self.ratio else first - second
        return np.where(self.second == ALONE, first, compared)

    def loadings(self, averages: Array, own: Array) -> Array:
        """The terms' changes to first order, from the averages' `own` by (average, direction)."""
        a, b = self.first, self.second
        with np.errstate(all="ignore"):
            both = own[a] - own[b]
            if self.ratio:
                both = (own[a] - (averages[a] / averages[b])[:, None] * own[b]) / averages[b, None]
        return np.where((b == ALONE)[:, None], own[a], both)


def terms_of(
    floors: Floors, averages: Averages, compare: Comparisons, scale: float
) -> list[Linearised]:
    """The comparisons near the fit. `scale` is about a standard error of theta."""
    near = averages.estimate, *averages.near(floors.anchor.limit.theta, scale)
    slopes = averages.scenarios.slopes.repeat(averages.shape[1])
    return linearised(*near, floors.model.problem.family.outcome, compare, slopes)


def linearised(
    estimates: Array,
    centres: Array,
    gradients: Array,
    outcome: str,
    compare: Comparisons,
    slopes: Mask | None = None,
) -> list[Linearised]:
    """Comparisons of averages of one kind of outcome, some of which may be its slopes."""
    span, low, high = _RANGES[outcome]

    def average(k: int) -> Linearised:
        term = Linearised(estimates[k], centres[k], gradients[k], by_events=as_sum)
        is_slope = slopes is not None and slopes[k]
        return term if is_slope else replace(term, span=span, bounds=(low, high))

    combine = _ratio if compare.ratio else _difference
    with np.errstate(all="ignore"):
        return [
            average(a) if b == ALONE else combine(average(a), average(b))
            for a, b in zip(compare.first, compare.second, strict=True)
        ]


def _difference(a: Linearised, b: Linearised) -> Linearised:
    reach = a.bounds[1] - a.bounds[0]
    parts = a.estimate - b.estimate, a.centre - b.centre, a.gradient - b.gradient
    return Linearised(*parts, bounds=(-reach, reach), by_events=as_sum)


def _ratio(a: Linearised, b: Linearised) -> Linearised:
    divisor, positive = b.centre or math.nan, a.span != "line"
    centre = a.centre / divisor
    return Linearised(
        a.estimate / b.estimate,
        centre,
        (a.gradient - centre * b.gradient) / divisor,
        "positive" if positive else "line",
        (0.0 if positive else -math.inf, math.inf),
        partial(_ratio_by_events, a, b),
    )


def _ratio_by_events(
    a: Linearised, b: Linearised, floors: Floors, ratio: Linearised
) -> Array | None:
    """The limits of a / b. Where one of them is 0, its own exact limit is what counts."""
    if not floors.events.applies or math.isnan(ratio.estimate):
        return None
    if _is_zero(b, a):
        inverse = _over(b, a, floors)
        with np.errstate(divide="ignore"):
            return None if inverse is None else 1 / inverse[::-1]
    if _is_zero(a, b):
        return _over(a, b, floors)
    relative = floors.events.margins(ratio.gradient / ratio.centre, SCORES)
    return None if relative is None else ratio.estimate * (1 + np.abs(relative)) ** np.sign(SCORES)


def _is_zero(term: Linearised, other: Linearised) -> bool:
    return term.estimate <= 1e-9 * abs(other.estimate)  # a linear fit's is 0 only to rounding


def _over(zero: Linearised, other: Linearised, floors: Floors) -> Array | None:
    """The limits of a ratio whose numerator is 0 (Donner and Zou 2012, MOVER)."""
    margins = partial(floors.events.margins, scores=SCORES, always=True, shares=zero.span == "unit")
    top, bottom = margins(zero.gradient), margins(other.gradient)
    if top is None or bottom is None:
        return None
    with np.errstate(all="ignore"):
        limits = top / np.sqrt((other.estimate**2 - bottom[::-1] ** 2).clip(min=0))
    return np.where(SCORES > 0, limits, 0)
