"""What a function of terms inherits from them: limits from theory, unbounded sides and its range.

The function is a black box, from rows of the terms' values to one value a row, so each property is
found by calling it at chosen points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import special

from bootjack.arrays import Array
from bootjack.inference.auto import blind_sides, edge_rule
from bootjack.inference.boundary import (
    NO_LIMITS,
    SCORES,
    Boundary,
    MappedProfile,
    Profile,
    Tabulated,
    limits_at_scores,
)
from bootjack.inference.calibration import Calibration, Span
from bootjack.inference.distribution import Distribution
from bootjack.inference.methods import rule_for
from bootjack.inference.rules import tail_reaching

Function: TypeAlias = Callable[[Array], Array]
Sides: TypeAlias = tuple[float, float]  # a value for the lower side, and one for the upper

_POINTS = 8000  # enough for a 2.5% quantile to within 0.03 standard errors
_NEAR_ZERO = 8  # standard errors: from further off, a denominator's interval never reaches 0
_NEAR_FOLD = 0.05  # of the estimate: replicates that come no nearer 0 have not met a turn there


@dataclass(frozen=True)
class Parents:
    """The terms that a function reads. `draws` is by (replicate, term)."""

    estimate: Array
    draws: Array
    calibrations: Sequence[Calibration]
    with_jackknife: Callable[[], Sequence[Calibration]] | None = None

    def moved(self, term: int, path: Sequence[float] | Array) -> Array:
        """Points where one term moves and the others stay at their estimates."""
        points = np.tile(self.estimate, (len(path), 1))
        points[:, term] = path
        return points


@np.errstate(all="ignore")  # the function is called at poles and past its domain
def inherited(function: Function, parents: Parents, base: Calibration) -> Calibration:
    """`base`, with what keeps the function from being more certain than its terms."""
    known = parents.calibrations
    edges = [each.boundary if edge_rule(each) else None for each in known]
    laws = [Distribution(column) for column in parents.draws.T]
    base = replace(base, span=_span(function, parents))
    if any(map(math.isinf, parents.estimate)) or any(isinstance(e, Profile) for e in edges):
        return replace(base, boundary=_of_infinite(function, parents))
    reaches = [_reach(*each) for each in zip(parents.estimate, laws, known, strict=True)]
    if NO_LIMITS in edges or any(min(reach) == 1 for reach in reaches):
        return replace(base, boundary=NO_LIMITS)
    reach = _of_unbounded(function, parents, laws, reaches)
    if base.span != "line":
        reach = max(reach[0], _past_a_fold(function, parents)), reach[1]
    base = replace(base, reach=reach, lost=_lost(function, parents))
    theories = [edge or each.floor for edge, each in zip(edges, known, strict=True)]
    if not any(theories):
        return base
    carried = _carried(function, parents, theories, laws)
    if all(edges) or carried.rarer <= 0:
        return replace(base, boundary=NO_LIMITS if max(reach) > 0.01 else carried)
    return replace(base, floor=carried)


def _reach(estimate: float, law: Distribution, calibration: Calibration) -> Sides:
    if edge_rule(calibration):
        return 0.0, 0.0
    low, high = blind_sides(estimate, law, calibration)
    return max(float(low), calibration.reach[0]), max(float(high), calibration.reach[1])


def _span(function: Function, parents: Parents) -> Span:
    """What a function can give, judged by its replicates and by points far on every side."""
    centre = np.where(np.isfinite(parents.estimate), parents.estimate, 0)
    steps = np.random.default_rng(0).standard_cauchy((256, len(centre)))
    values = function(np.vstack([centre + (abs(centre) + 1) * 10 * steps, parents.draws]))
    if (values < 0).any() or np.isnan(values).all():
        return "line"
    return "positive" if (values > 1).any() else "unit"


def _is_monotone(values: Array) -> bool:
    return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())


def _of_infinite(function: Function, parents: Parents) -> Boundary:
    """The image of an infinite coefficient's profile, if the function is monotone in it alone."""
    profile = parents.calibrations[0].boundary
    if len(parents.estimate) > 1 or not isinstance(profile, Profile):
        return NO_LIMITS
    order = np.argsort(profile.theta)
    if profile.deviance[order[0]] > profile.deviance[order[-1]]:
        order = order[::-1]  # from the estimate outwards
    values = function(parents.moved(0, [parents.estimate[0], *np.array(profile.theta)[order]]))
    finite = np.isfinite(values[1:])
    table, deviances = values[1:][finite], np.array(profile.deviance)[order][finite]
    monotone = _is_monotone(np.array([values[0], *table]))
    if np.isnan(values).any() or not monotone or len(table) < 2 or table[0] == table[-1]:
        return NO_LIMITS
    return MappedProfile(tuple(table.tolist()), tuple(deviances.tolist()), float(values[0]))


def _carried(
    function: Function,
    parents: Parents,
    theories: Sequence[Boundary | None],
    laws: Sequence[Distribution],
) -> Tabulated:
    """Limits for the function, from the terms' confidence distributions.

    Those are a term's limits from theory if it has any, and otherwise its replicates. They are
    joined by the replicates' correlations; a term that does not vary is independent of the rest.
    """
    tables = [
        np.array(limits_at_scores(theory) if theory else [*map(law.quantile, special.ndtr(SCORES))])
        for theory, law in zip(theories, laws, strict=True)
    ]
    rarest = min(filter(None, theories), key=lambda theory: theory.rarer)
    if len(tables) == 1 and _is_monotone(image := function(tables[0][:, None])):
        return Tabulated(tuple(np.sort(image).tolist()), rarest.method, rarest.rarer)
    spectrum, axes = np.linalg.eigh(_correlations(parents.draws))
    noise = np.random.default_rng(0).standard_normal((_POINTS // 2, len(tables)))
    scores = np.vstack([noise, -noise]) @ ((axes * np.sqrt(spectrum.clip(0))) @ axes.T)
    places = np.rint(np.interp(scores, SCORES, np.arange(len(SCORES)))).astype(np.intp)
    values = function(np.take_along_axis(np.column_stack(tables), places, axis=0))
    # A value that is undefined, as 0 / 0 is, could lie on either side.
    low, high = (Distribution(np.where(np.isnan(values), end, values)) for end in (-np.inf, np.inf))
    limits = (
        math.copysign(math.inf, z)
        if special.ndtr(-abs(z)) < 1 / _POINTS
        else (high if z > 0 else low).quantile(float(special.ndtr(z)))
        for z in SCORES
    )
    return Tabulated(tuple(limits), "propagated", rarest.rarer)


def _correlations(draws: Array) -> Array:
    finite = draws[np.isfinite(draws).all(axis=1)]
    if len(finite) < 2:
        return np.eye(draws.shape[1])
    centred = (finite - finite.mean(axis=0)) * (np.ptp(finite, axis=0) > 0)
    lengths = np.linalg.norm(centred, axis=0)
    centred /= np.where(lengths > 0, lengths, 1)
    return centred.T @ centred + np.diag(lengths == 0)


def _of_unbounded(
    function: Function, parents: Parents, laws: Sequence[Distribution], reaches: Sequence[Sides]
) -> Sides:
    """The function's reach: that of each term which pushes it that way, and of any pole."""
    value, found = function(parents.estimate[None])[0], {-1: 0.0, 1: 0.0}

    def reaches_out(change: float, tail: float) -> None:
        for side in (-1, 1):
            if side * change > 0:
                found[side] = max(found[side], tail)

    for j, (estimate, law) in enumerate(zip(parents.estimate.tolist(), laws, strict=True)):
        step = law.sd if 0 < law.sd < math.inf else abs(estimate) or 1.0
        tiny = math.copysign(1e-9 * step, estimate)
        path = [estimate - step / 1000, estimate + step / 1000, 0.0, tiny, -tiny]
        down, up, at_zero, short, past = function(parents.moved(j, path)) - value
        reaches_out(down, reaches[j][0])
        reaches_out(up, reaches[j][1])
        known = parents.calibrations[j]
        if math.isfinite(at_zero) or edge_rule(known) or abs(estimate) > _NEAR_ZERO * step:
            continue
        if not abs(short) > 2 * abs(function(parents.moved(j, [tiny * 1e6]))[0] - value):
            continue  # undefined at 0, but bounded near it
        known = parents.with_jackknife()[j] if parents.with_jackknife else known
        rule, side = rule_for("auto", estimate, law, known, None), -1 if estimate > 0 else 1
        for change, point in ((short, 0.0), (past, -tiny)):
            tail = tail_reaching(rule, point, side)
            reaches_out(change, tail if tail > rule.resolution else 0.0)
    if len(laws) > 1 and not max(found.values()):
        df = min(each.df for each in parents.calibrations)
        found = dict.fromkeys(found, _hidden_denominator(function, parents, value, df))
    return found[-1], found[1]


def _hidden_denominator(function: Function, parents: Parents, value: float, df: float) -> float:
    """For a quotient of linear functions, the tail at which its denominator's t interval holds 0.

    Such a function is a·s / (1 + b·s) along the line from the estimate to a replicate, where
    1 + b is the replicate's denominator over the estimate's. Two points give b.
    """
    steps = parents.draws - parents.estimate
    half, whole = (function(parents.estimate + s * steps) - value for s in (0.5, 1.0))
    slopes = (2 * half - whole) / (whole - half)
    usable = np.flatnonzero(np.isfinite(slopes) & (np.abs(whole) > 1e-6 * abs(value)))
    if usable.size < 2 or slopes[usable].std() < 1 / _NEAR_ZERO:
        return 0.0
    lowest = usable[slopes[usable].argmin()]
    at_pole = function((parents.estimate - steps[lowest] / slopes[lowest])[None])[0]
    if abs(at_pole - value) < 1e6 * np.median(np.abs(whole[usable])):
        return 0.0  # it bends, but has no pole
    return float(special.stdtr(df, -1 / (slopes[usable].std() * math.sqrt(1 + 1 / df))))


def _past_a_fold(function: Function, parents: Parents) -> float:
    """The tail at which a function such as a distance, which turns back at 0, may be 0.

    That is the share of replicates that lie beyond the turn, widened as Student's t would.
    """
    values, steps = function(parents.draws), parents.draws - parents.estimate
    value, finite = function(parents.estimate[None])[0], values[np.isfinite(values)]
    if not (finite.size and finite.min() < _NEAR_FOLD * max(value, finite.std())):
        return 0.0
    start, end = (function(parents.estimate + s * steps) for s in (1e-6, 1 - 1e-6))
    beyond, df = np.mean((start < value) & (end < values)), min(c.df for c in parents.calibrations)
    return float(special.stdtr(df, special.ndtri(beyond) / math.sqrt(1 + 1 / df)))


def _lost(function: Function, parents: Parents) -> Sides:
    """The shares of the undefined replicates that left the function's domain by each end."""
    undefined = np.isnan(function(parents.draws))
    outside = parents.draws[undefined & np.isfinite(parents.draws).all(axis=1)]
    if not len(outside):
        return 0.0, 0.0
    inside = np.tile(parents.estimate, (len(outside), 1))
    value = function(parents.estimate[None])[0]
    for _ in range(12):  # halve the way to the domain's edge
        middle = (inside + outside) / 2
        defined = ~np.isnan(function(middle))[:, None]
        inside, outside = np.where(defined, middle, inside), np.where(defined, outside, middle)
    last, count = function(inside), int(undefined.sum())
    return int((last < value).sum()) / count, int((last > value).sum()) / count
