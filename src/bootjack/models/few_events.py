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

from bootjack.arrays import Array, Mask
from bootjack.data.units import Units
from bootjack.inference.events import event_size, two_values, usual_value
from bootjack.memo import cached_property
from bootjack.models.model import Model, maximum
from bootjack.models.problem import ABSENT
from bootjack.models.separation import Limit

_FEW_EVENTS = 5  # with more, replicates show the skewness of a count well enough
_UNFELT = 100  # events go unfelt if a variance is over this many times the square of one's load
_MOST = 2 / 3
_NEARLY_POISSON = 1e6  # a negative binomial's size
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
    repeats, problem = _repeats(units), model.problem
    if units.cluster is not None:
        counted = repeats * (events if events.any() else problem.trials)
        return units.squares(counted) / float(counted.sum())
    if not problem.ignores_dispersion or not events.any():
        return 1.0
    mean, variances = problem.family.mean(problem.for_family(model.eta)), problem.y
    if problem.family.outcome == "binary":
        mean, variances = mean * problem.trials, problem.trials * mean * (1 - mean)
    dispersion = float(repeats @ (problem.y - mean) ** 2 / max(repeats @ variances, 1e-300))
    return dispersion if problem.fractional else max(dispersion, 1.0)


def design_effect(model: Model, units: Units) -> float:
    """The factor by which the likelihood overstates what the separated rows show."""
    problem, rows = model.problem, np.unique(model.limit.separated)
    weights = np.zeros(len(problem.y))
    weights[rows] = problem.weights[rows]
    kish = float(weights @ _per_copy(model, units) / weights.sum())
    if problem.ignores_dispersion and problem.family.outcome == "count":
        return max(kish * clumping(model, units, problem.y), 1e-300 if problem.fractional else 1.0)
    outcomes = problem.y / problem.trials
    usual = np.bincount(outcomes[rows].astype(np.intp)).argmax()
    events = np.abs(outcomes - usual).clip(max=1) * problem.trials
    effect, weights = kish * clumping(model, units, events), weights * problem.trials
    if units.cluster is not None:  # at worst, all of a cluster's trials agree
        effect = min(effect, float((units.totals(weights) ** 2).sum() / weights.sum()))
    return max(effect, 1.0)


def _repeats(units: Units) -> Array:
    return np.ones(units.n_rows) if units.frequency is None else units.frequency


def _per_copy(model: Model, units: Units) -> Array:
    return model.problem.weights / _repeats(units)


@dataclass(frozen=True)
class Count:
    """Effective events among some trials, which are infinite for a rate.

    Attributes:
        load: What each event is worth in the quantity.
        shape: For a rate, the negative binomial's size. Poisson's is infinite.
        bend: For a share, 0 if the quantity follows it, and 1 if it follows its odds.
    """

    events: float
    trials: float
    load: float
    shape: float = math.inf
    bend: float = 0.0

    @property
    def variance(self) -> float:
        events = self.events
        return self.load**2 * events * (1 - events / self.trials + events / self.shape)

    def rise(self, tails: Array) -> Array:
        """By how much the quantity's upper limits exceed it."""
        events, added = self.events, max(1 - self.events, 0.5)
        if math.isinf(self.trials):
            return self.load * (self._mean(events + added, tails, upper=True) - events).clip(min=0)
        others = self.trials - events
        rest = max(others + min(1 - added, others), 1e-9)
        share = 1 - special.betaincinv(rest, events + added, tails)
        bent = (1 - self.bend * events / self.trials) / (1 - self.bend * share).clip(min=1e-9)
        return self.load * bent * (self.trials * share - events).clip(min=0)

    def fall(self, tails: Array) -> Array:
        """By how much its lower limits fall short of it."""
        if math.isfinite(self.trials):
            return replace(self, events=self.trials - self.events).rise(tails)
        limit = self._mean(self.events + 0.5, tails, upper=False)
        return self.load * (self.events - limit).clip(min=0)

    def _mean(self, events: float, tails: Array, *, upper: bool) -> Array:
        """Limits for the mean of a count."""
        if self.shape > _NEARLY_POISSON:
            return (special.gammainccinv if upper else special.gammaincinv)(events, tails)
        chance = (special.betaincinv if upper else special.betainccinv)(self.shape, events, tails)
        return self.shape * (1 / chance.clip(min=1e-100) - 1)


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
    def single(self) -> bool:
        """Whether each row is one trial, whose variance follows from its mean."""
        return not self.unlimited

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

    def margins(
        self, gradient: Array, scores: Array, *, always: bool = False, shares: bool = False
    ) -> Array | None:
        """A quantity's limits less its estimate, at normal scores that are symmetric about 0.

        Unless `always`, it is None if the events are many. With `shares`, the quantity is a chance
        or a difference of two.
        """
        if not (np.isfinite(gradient).all() and self._exist and (always or self.possible)):
            return None
        counts = self._counts(gradient, shares=shares)
        variance = sum(c.variance for c in counts)
        few = (c for c in counts if min(c.events, c.trials - c.events) < _FEW_EVENTS)
        if not (counts and (always or any(variance < _UNFELT * c.load**2 for c in few))):
            return None
        tails = special.ndtr(-scores[scores > 0])
        moves = [(each.rise(tails), each.fall(tails)) for each in counts]
        above, below = np.hypot.reduce([*moves[::2], *(each[::-1] for each in moves[1::2])])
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

    def _shifts(self, gradient: Array) -> Array:
        """What each of a row's scores adds to the quantity, for one copy of the row."""
        shifts = self.model.problem.shifts(self._bread @ gradient)
        return shifts * _per_copy(self.model, self.units)[:, None]

    def _loads(self, gradient: Array) -> Array:
        """What each of the `_outcomes` adds to the quantity, for one copy of its row."""
        loads = self._shifts(gradient) * self._gains[:, None]
        if (m := loads.shape[1]) > 1:  # a row has one outcome, so only their differences count
            loads = np.column_stack([loads, np.zeros(len(loads))])
            loads -= np.sort(loads, axis=1)[:, [m // 2]]
            loads[:, :m] *= self.model.problem.offset > ABSENT / 2
        return loads * self._sizes

    def _counts(self, gradient: Array, *, shares: bool) -> list[Count]:
        """In turn, those that raise the quantity and lower it; none if it is no such sum."""
        return self._sides(self._loads(gradient), self._outcomes)

    def _sides(self, loads: Array, y: Array) -> list[Count]:
        """Covariates put small loads on every row, whose events must not dilute a count of 0."""
        sides = [(side * loads).clip(min=0) for side in (1, -1)]
        silent = [each * self._silent(each, y) for each in sides]
        parts = [*np.subtract(sides, silent), *silent] if any(map(np.any, silent)) else sides
        return [self._count(each, y) for each in parts]

    def _silent(self, loads: Array, y: Array) -> Mask:
        """The loads above that of any event, if they make up most of the sum of squares."""
        events = y if self.unlimited or not y.flat[loads.argmax()] else self._exposure - y
        above = loads > loads.max(initial=0, where=events > 0)
        squares = loads**2 * _repeats(self.units)[:, None]
        return above & (squares.sum(where=above) > _MOST * squares.sum())

    @cached_property
    def _exposure(self) -> Array | float:
        """By row, its trials, or for a rate its expected count."""
        counts = self.model.problem.family.outcome == "count"
        return np.exp(self.model.eta[:, :1]) if counts else 1.0

    @property
    def _alpha(self) -> float:
        """A row's variance exceeds Poisson's by this times the square of its mean."""
        return 0.0

    def _count(self, loads: Array, y: Array) -> Count:
        """The effective count behind some loads on outcomes y. No load is negative."""
        units, exposure = self.units, self._exposure
        rate, weighted = self.unlimited, loads * _repeats(units)[:, None]
        size, total = float((weighted * exposure).sum()), float((weighted * y).sum())
        if not size > 0:
            return Count(0.0, 1.0, 0.0)
        load, share = float((weighted * loads * exposure).sum()) / size, total / size
        excess = self._alpha and self._alpha * float((weighted * loads * exposure**2).sum())
        if (total if rate else min(total, size - total)) < load / 2:  # not even half an event
            seen = y if rate or share < 0.5 else exposure - y
            effect = self._clumping(seen[:, weighted.sum(axis=0).argmax()], weighted, load * size)
            effect = effect * self.together if rate else min(effect * self.together, size / load)
        else:
            variance = units.squares((weighted * (y - share * exposure)).sum(axis=1))
            expected = load * total + excess * share**2 if rate else load * total * (1 - share)
            effect = max(1.0, variance / expected)
        load, shape = load * effect, size**2 / (excess * effect) if excess else math.inf
        return Count(total / load, math.inf if rate else max(size, total) / load, load, shape)

    def _clumping(self, seen: Array, weighted: Array, squares: float) -> float:
        """For a count of 0, given the sum of its trials' squared loads."""
        effect = clumping(self.model, self.units, seen)
        if self.unlimited or self.units.cluster is None:
            return effect
        return min(effect, self.units.squares((weighted * self._exposure).sum(axis=1)) / squares)
