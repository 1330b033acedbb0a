"""How far a quantity may lie from its estimate when few events, or none, carry it.

To first order a quantity is a sum of the responses, each times a load. The positive loads make one
weighted share (or rate) and the negative loads another. Each gets Jeffreys' limits at its effective
count, or the exact limit at a count of 0, and their margins add in quadrature. For two groups
that is Newcombe's interval.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bootjack.arrays import Array
from bootjack.data.units import Units
from bootjack.inference.events import event_size, two_values, usual_value
from bootjack.memo import cached_property
from bootjack.models.model import Model, maximum
from bootjack.models.problem import ABSENT
from bootjack.models.separation import Limit

_FEW_EVENTS = 5  # with more, replicates show the skewness of a count well enough
_UNFELT = 100  # events go unfelt if a variance is over this many times the square of one's load
_RULED_OUT = 1e-7  # where the solver stops, the chance of an outcome that a fit rules out is less


def smoothed(model: Model, units: Units) -> Model:
    """A finite fit near a separated one, at which quantities have slopes.

    As in Firth's penalty, a row gains half its leverage of each outcome that was ruled out there.
    """
    problem, rows = model.problem, np.unique(model.limit.separated)
    if not rows.size:
        return model
    part = problem.rows(rows)
    if problem.family.outcome == "category":
        chances = problem.family.mean(model.eta[rows])
        offered = np.column_stack([part.offset > ABSENT / 2, np.ones(len(rows), bool)])
        which, outcomes = np.nonzero(offered & (chances < _RULED_OUT))
        rows = rows[which]
    else:
        outcomes = part.y == 0
    n, more = len(problem.y), problem.rows(np.concatenate([np.arange(len(problem.y)), rows]))
    more.y[n:] = outcomes
    more.weights[n:] *= _per_copy(model, units)[rows] * problem.lengths[rows] / 2
    theta = maximum(more)[0]
    return replace(model, limit=Limit.regular(theta), information=problem.derivatives(theta)[1])


def clumping(model: Model, units: Units, events: Array) -> float:
    """How many events may come together, judged by those that were seen.

    Where there are none the data cannot tell, and a clump counts as one event in the limits.
    """
    repeats = _repeats(units)
    if units.cluster is not None:
        counted = repeats * events if events.any() else repeats
        return units.squares(counted) / float(counted.sum())
    if not model.problem.ignores_dispersion or not events.any():
        return 1.0
    dispersion = float(repeats @ (events - np.exp(model.eta[:, 0])) ** 2 / (repeats @ events))
    return dispersion if model.problem.fractional else max(dispersion, 1.0)


def design_effect(model: Model, units: Units) -> float:
    """The factor by which the likelihood overstates what the separated rows show."""
    problem, rows = model.problem, np.unique(model.limit.separated)
    weights = np.zeros(len(problem.y))
    weights[rows] = problem.weights[rows]
    kish = float(weights @ _per_copy(model, units) / weights.sum())
    if problem.ignores_dispersion:
        return max(kish * clumping(model, units, problem.y), 1e-300 if problem.fractional else 1.0)
    usual = np.bincount(problem.y[rows].astype(np.intp)).argmax()
    effect = kish * clumping(model, units, (problem.y != usual).astype(float))
    if units.cluster is not None:  # at worst, all of a cluster's rows agree
        effect = min(effect, float((units.totals(weights) ** 2).sum() / weights.sum()))
    return max(effect, 1.0)


def _repeats(units: Units) -> Array:
    return np.ones(units.n_rows) if units.frequency is None else units.frequency


def _per_copy(model: Model, units: Units) -> Array:
    return model.problem.weights / _repeats(units)


@dataclass(frozen=True)
class Count:
    """Effective events among some trials, which are infinite for a rate. Each event is worth
    `load` in the quantity."""

    events: float
    trials: float
    load: float

    def rise(self, tails: Array) -> Array:
        """By how much the quantity's upper limits exceed it."""
        events, added = self.events, max(1 - self.events, 0.5)
        if math.isinf(self.trials):
            limit = special.gammainccinv(events + added, tails)
        else:
            others = self.trials - events
            rest = max(others + min(1 - added, others), 1e-9)
            limit = self.trials * (1 - special.betaincinv(rest, events + added, tails))
        return self.load * (limit - events).clip(min=0)

    def fall(self, tails: Array) -> Array:
        """By how much its lower limits fall short of it."""
        if math.isfinite(self.trials):
            return replace(self, events=self.trials - self.events).rise(tails)
        return self.load * (self.events - special.gammaincinv(self.events + 0.5, tails)).clip(min=0)


@dataclass(frozen=True, eq=False)
class FewEvents:
    """The events of a finite fit. A linear model has some if its responses take two values, or
    if most are equal.

    `together` is how many of the units may depend on each other, as in a block of a series.
    """

    model: Model
    units: Units
    together: float = 1.0

    @cached_property
    def _linear(self) -> tuple[Array, Array, bool] | None:
        """A linear model's events by (row, side), their signed sizes, and if they make a share."""
        y, frequency = self.model.problem.y, self.units.frequency
        if pair := (0.0, 1.0) if ((y == 0) | (y == 1)).all() else two_values(y, frequency):
            return (y[:, None] == pair[1]).astype(float), np.diff(pair), True
        if (usual := usual_value(y, frequency)) is None or (y == usual).all():
            return None
        sides = np.array([side for side in (1, -1) if (side * y > side * usual).any()])
        amounts = np.outer(y - usual, sides).clip(min=0)
        sizes = np.array([event_size(each, _repeats(self.units)) for each in amounts.T])
        return amounts / sizes, sides * sizes, False

    @property
    def _exist(self) -> bool:
        problem = self.model.problem
        return self._linear is not None if problem.quadratic else problem.counts_events

    @cached_property
    def applies(self) -> bool:
        """Whether expected responses are shares or rates of events, which start from 0."""
        problem = self.model.problem
        if not problem.quadratic:
            return problem.family.outcome != "number"
        return self._linear is not None and problem.y.min() in (0, problem.y.max())

    @property
    def unlimited(self) -> bool:
        """Whether a row can hold any number of events."""
        if self.model.problem.quadratic:
            return self._linear is not None and not self._linear[2]
        return self.model.problem.family.outcome == "count"

    @property
    def _sizes(self) -> Array:
        linear = self.model.problem.quadratic and self._linear
        return linear[1] if linear else np.ones(1)

    @cached_property
    def possible(self) -> bool:
        """Whether one event could be felt in any quantity."""
        if not self._exist:
            return False
        problem, each = self.model.problem, _per_copy(self.model, self.units)
        score = problem.slopes(self.model.limit.theta)[0]
        squares = (problem.weights * each)[:, None, None] * score[:, :, None] * score[:, None]
        largest = ((each * self._gains) ** 2 * problem.lengths).max() * (self._sizes**2).max()
        return bool(np.linalg.eigvalsh(problem.gram(squares))[0] < _UNFELT * largest)

    def margins(self, gradient: Array, scores: Array, *, always: bool = False) -> Array | None:
        """A quantity's limits less its estimate, at normal scores that are symmetric about 0.

        Unless `always`, it is None if the events are many.
        """
        if not (np.isfinite(gradient).all() and self._exist and (always or self.possible)):
            return None
        loads = self._loads(gradient)
        up, down = self._count(loads.clip(min=0)), self._count(-loads.clip(max=0))
        variance = sum(c.load**2 * c.events * (1 - c.events / c.trials) for c in (up, down))
        if not always and not any(
            min(c.events, c.trials - c.events) < _FEW_EVENTS and variance < _UNFELT * c.load**2
            for c in (up, down)
        ):
            return None
        tails = special.ndtr(-scores[scores > 0])
        above = np.hypot(up.rise(tails), down.fall(tails))
        below = np.hypot(up.fall(tails), down.rise(tails))
        return np.concatenate([-below[::-1], [0], above])

    @cached_property
    def _gains(self) -> Array:
        """By row, what one more event adds to its score."""
        problem, eta = self.model.problem, self.model.eta[:, 0]
        if problem.family.outcome != "binary":
            return np.ones(len(eta))
        return problem.family.slopes(1.0, eta)[0] - problem.family.slopes(0.0, eta)[0]

    @cached_property
    def _bread(self) -> Array:
        """From the expected information, under which a group's loads add up to 1 for any link."""
        problem = self.model.problem
        if problem.family.outcome != "binary":
            return self.model.bread
        assert problem.family.rate is not None
        curvature = problem.weights * self._gains * problem.family.rate(self.model.eta[:, 0])[1]
        return replace(self.model, information=problem.gram(curvature[:, None, None])).bread

    @cached_property
    def _outcomes(self) -> Array:
        """By row, its response, or with over two categories whether each was chosen."""
        y, m = self.model.problem.y[:, None], self.model.problem.m
        if self.model.problem.quadratic and self._linear:
            return self._linear[0]
        if self.model.problem.family.outcome != "category":
            return y
        return (y == np.arange(m + (m > 1))).astype(float)

    def _loads(self, gradient: Array) -> Array:
        """What each of the `_outcomes` adds to the quantity, for one copy of its row."""
        loads = self.model.problem.shifts(self._bread @ gradient)
        loads *= (_per_copy(self.model, self.units) * self._gains)[:, None]
        if (m := loads.shape[1]) > 1:  # a row has one outcome, so only their differences count
            loads = np.column_stack([loads, np.zeros(len(loads))])
            loads -= np.sort(loads, axis=1)[:, [m // 2]]
            loads[:, :m] *= self.model.problem.offset > ABSENT / 2
        return loads * self._sizes

    def _count(self, loads: Array) -> Count:
        """The effective count behind some loads, none of which is negative."""
        model, units, y = self.model, self.units, self._outcomes
        rate, weighted = self.unlimited, loads * _repeats(units)[:, None]
        exposure = np.exp(model.eta) if model.problem.family.outcome == "count" else 1.0
        size, total = float((weighted * exposure).sum()), float((weighted * y).sum())
        if not size > 0:
            return Count(0.0, 1.0, 0.0)
        load, share = float((weighted * loads * exposure).sum()) / size, total / size
        if (total if rate else min(total, size - total)) < load / 2:  # not even half an event
            seen = y[:, weighted.sum(axis=0).argmax()]
            load *= clumping(model, units, seen if rate or share < 0.5 else 1 - seen)
            if not rate and units.cluster is not None:
                load = min(load, units.squares(weighted.sum(axis=1)) / size)
            load = load * self.together if rate else min(load * self.together, size)
        else:
            variance = units.squares((weighted * (y - share * exposure)).sum(axis=1))
            load = max(load, variance / (total if rate else total * (1 - share)))
        return Count(total / load, math.inf if rate else max(size, total) / load, load)
