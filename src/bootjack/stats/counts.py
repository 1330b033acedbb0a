"""What counts alone say of a built-in statistic: limits for few events, and how far data reach.

A statistic declares one of the `of_…` functions as its `theory`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from bootjack.arrays import AnyArray, Array
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import (
    SCORES,
    Boundary,
    Difference,
    Proportion,
    Rate,
    Tabulated,
    limits_at_scores,
)
from bootjack.inference.events import event_size, usual_value
from bootjack.stats.groups import Group, Pool

THIN_CELL = 5  # with more in each cell of a 2 × 2 table, replicates show its skewness well enough


@dataclass(frozen=True)
class Counted:
    """A statistic's value in a group. `q` is a quantile's level, if the data bound it."""

    group: Group
    pools: tuple[Pool, ...]
    estimate: float
    q: float | None = None
    width: int = 1  # how many of the pools are its own columns, and not covariates

    @property
    def columns(self) -> list[Array]:
        return [self.group.column(pool.index) for pool in self.pools]


Found: TypeAlias = dict[str, Any]  # fields of a `Calibration`
Theory: TypeAlias = Callable[[Counted], Found]


def of_mean(term: Counted) -> Found:
    """A share's limits if the column has two values, or a floor if few units carry the mean."""
    group, pool, (values,) = term.group, term.pools[0], term.columns
    if pool.outcomes:
        few = _few_events(group, pool.events(values))
        return {"boundary": of_shares(term)} if few else {}
    usual = usual_value(values, None if group.table.units.frequency is None else group.repeats)
    if usual is None:
        return _of_small_group(term)
    if usual and (values == usual).all() and np.count_nonzero(pool.values == usual) == len(values):
        return {}  # a constant of this group's own, from which the others' values are not events
    return _of_events(term, group.total(1.0), usual)


def of_shares(first: Counted, second: Counted | None = None) -> Boundary:
    """For a column with two values: the limits of a mean, or of its difference from a second."""
    low, high = first.pools[0].outcomes or (0, 1)
    shares = [
        proportion(t.group, first.pools[0].events(t.columns[0])) for t in (first, second) if t
    ]
    if second:
        return moved(Difference(*shares), 0, high - low)
    return moved(shares[0], low, high - low)


def of_sum(term: Counted) -> Found:
    """Poisson limits, if few units add anything."""
    return _of_events(term, 1 / term.group.table.heaviest)


def of_ratio(term: Counted) -> Found:
    """Limits for few successes or events, or none if the denominator may be 0."""
    group, (top, bottom), (tops, bottoms) = term.group, term.columns, term.pools
    if not math.isfinite(term.estimate):
        return {}
    if bottom.min() < 0:
        return {"reach": (_chance_of_zero(group, bottom),) * 2}
    if min(np.count_nonzero(top), np.count_nonzero(top != bottom)) * 2 > len(top):
        return {}
    whole = tops.whole and bottoms.whole
    if whole and tops.least >= 0 and (tops.values <= bottoms.values).all():
        return near_edge(proportion(group, top, bottom))  # successes in trials
    return _of_events(term, group.total(bottom))


def of_auc(term: Counted) -> Found:
    """An AUC of 1 wins all the pairs of an event and a non-event that share no unit."""
    group, (events, scores), won = term.group, term.columns, round(term.estimate, 12)
    if won not in (0, 1):
        return _of_flags(term, events, scores, 0.5)
    cases, others = (group.copies @ (group.totals(events == outcome) > 0) for outcome in (1, 0))
    pairs = max(float(np.min([cases, others, group.copies.sum() // 2])), 1) * group.independence
    return {"boundary": Proportion(won * pairs, pairs)}


def of_association(term: Counted) -> Found:
    """Limits for a correlation or covariance of two flags whose table has a thin cell."""
    if len(set(term.columns[0][:FEW_EVENTS].tolist())) > 2:
        return {}
    # Given the rarer flag, a correlation's limits stay within ±1.
    rarer, other = sorted(term.columns, key=lambda x: np.cov(x == x[0], aweights=term.group.mass))
    return _of_flags(term, rarer, other, 0.0)


def of_quantile(term: Counted) -> Found:
    """The chances that every independent value lies above the quantile, and below it.

    Few clusters may all lack the tail, so they get Woodruff's interval too, with the design
    effect that the median shows.
    """
    group, (values,), q = term.group, term.columns, term.q
    if q is None:
        return {}
    n, found = float(group.size), {}
    if not group.plain:
        beyond = values > term.estimate if q >= 0.5 else values < term.estimate
        n = proportion(group, beyond).trials / group.independence
    if len(group.copies) < len(values) and 0 < q < 1:
        trials = min(n, proportion(group, values > np.median(values)).trials)
        if (share := Proportion(q * trials, trials)).rarer < FEW_EVENTS:
            # A line through the 95% limits: the whole curve would put the data in a saved run.
            levels = share.limit(0.025, -1), share.limit(0.025, 1)
            ends = np.quantile(values, levels, weights=group.mass, method="inverted_cdf")
            slopes = np.abs(ends - term.estimate) / special.ndtri(0.975)
            limits = term.estimate + SCORES * np.where(SCORES < 0, *slopes)
            found["floor"] = Tabulated(tuple(limits.tolist()), "woodruff", math.inf)
    # Far values of a series come in shorter runs than its blocks.
    n *= math.sqrt(group.independence)
    return {**found, "reach": ((1 - q) ** n, q**n)}


def _of_small_group(term: Counted) -> Found:
    """A few values may lack the long tail that the other groups show. Then a gamma law's limits."""
    pool, n = term.pools[0], term.group.size
    if not (n < FEW_EVENTS <= pool.table.sizes.sum() - n and pool.gamma_shape):
        return {}
    shape = pool.gamma_shape * term.group.kish()
    limits = term.estimate * shape / special.gammainccinv(shape, special.ndtr(SCORES))
    return {"floor": Tabulated(tuple(limits.tolist()), "gamma", math.inf)}


def _of_flags(term: Counted, given: Array, other: Array, null: float) -> Found:
    """An association is its null plus a multiple of the difference of two shares (Newcombe's)."""
    group, flagged, events = term.group, given == given[0], other == other[0]
    if any(len(np.unique(x[:99])) > 2 or len(np.unique(x)) != 2 for x in (other, given)):
        return {}
    parts = (Group(group.table, group.rows[own], group.independence) for own in (flagged, ~flagged))
    shares = Difference(*map(proportion, parts, (events[flagged], events[~flagged])))
    gap = shares.first.share - shares.second.share
    if shares.rarer >= THIN_CELL or abs(gap) < 1e-9:
        return {}
    limits = moved(shares, null, (term.estimate - null) / gap)
    return {"boundary" if abs(gap) == 1 else "floor": limits}


def _of_events(term: Counted, divisor: float, usual: float = 0.0) -> Found:
    """For a weighted total over a divisor, if few units add anything: Fay and Feuer's gamma law.

    An event counts as at least as large as those of all the groups. With none, it is a count of 1.
    """
    group, departures = term.group, term.columns[0] - usual
    if 2 * np.count_nonzero(departures) > len(departures) and group.table.units.frequency is None:
        return {}
    copies, pooled, rates = group.copies, term.pools[0].sizes(usual), {}
    if 2 * copies @ (group.totals(departures) != 0) >= copies.sum():
        return {}
    for side, least in zip((1, -1), pooled if any(pooled) else (1, 0), strict=True):
        amounts = group.totals((side * departures).clip(min=0))
        if size := max(event_size(amounts, copies), least * group.typical_weight):
            scale = group.independence / size
            rates[side] = Rate(float(copies @ amounts) * scale, float(divisor * scale))
    if sum(rate.events for rate in rates.values()) >= FEW_EVENTS:
        return {}
    (side, first), *others = rates.items()
    limits = moved(Difference(first, others[0][1]) if others else first, usual, side)
    return {"floor" if departures.any() else "boundary": limits}


def near_edge(counted: Proportion) -> Found:
    """On the edge, counts give the limits. Near it they are a floor, since units vary in size."""
    if counted.rarer >= FEW_EVENTS:
        return {}
    return {"floor" if counted.rarer else "boundary": counted}


def moved(limits: Boundary, origin: float, scale: float) -> Boundary:
    """The limits of origin + scale × a quantity."""
    if (origin, scale) == (0, 1):
        return limits
    values = np.sort(origin + scale * np.array(limits_at_scores(limits)))
    return Tabulated(tuple(values.tolist()), limits.method, limits.rarer)


def proportion(group: Group, events: AnyArray, trials: Any = 1.0) -> Proportion:
    """The independent trials that would give the same variance (Korn and Graubard), at most Kish's.

    With no variation to measure, each unit is one trial, discounted for unequal sizes.
    """
    if group.plain and np.isscalar(trials):
        repeats = group.repeats * group.independence
        return Proportion(float(events @ repeats), float(repeats.sum()))
    copies, totals, successes = group.copies, group.totals(trials), group.totals(events)
    total, n = copies @ totals, copies.sum()
    share, count = copies @ successes / total, total**2 / (copies @ totals**2)
    variance = copies @ (successes - share * totals) ** 2 / total**2 * n / max(n - 1, 1)
    if 0 < share < 1 and variance > 0 and n > 1:
        widening = special.stdtrit(n - 1, 0.975) / special.stdtrit(group.size - 1, 0.975)
        count = min(share * (1 - share) / variance, group.kish(trials)) / widening**2
    count *= group.independence
    return Proportion(float(share * count), float(count))


def _few_events(group: Group, events: AnyArray) -> bool:
    """Whether a share rests on few events or non-events, once weights are allowed for."""
    count, rows = events @ group.repeats, group.size
    if group.table.units.weights is None:
        return bool(min(count, rows - count) < FEW_EVENTS)
    return bool(min(count, rows - count) * group.kish() / rows < FEW_EVENTS)


def _chance_of_zero(group: Group, denominator: Array) -> float:
    """The tail at which Student's interval for a denominator with both signs reaches 0."""
    if not denominator.min() < 0 < denominator.max():
        return 0.0
    totals, copies = group.totals(denominator), group.copies
    n = copies.sum()
    mean = copies @ totals / n
    variance = copies @ (totals - mean) ** 2 / (n * max(n - 1, 1) * group.independence)
    return float(special.stdtr(n - 1, -abs(mean) / math.sqrt(variance))) if variance else 0.0
