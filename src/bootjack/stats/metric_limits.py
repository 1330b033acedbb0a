"""Limits from theory for the metrics, where a score is perfect or rests on few rows.

Each function here gives a `Theory`, or is one.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import (
    NO_LIMITS,
    SCORES,
    Boundary,
    Proportion,
    Tabulated,
    limits_at_scores,
)
from bootjack.stats import confusion, counts, losses
from bootjack.stats.counts import THIN_CELL, Counted, Found
from bootjack.stats.groups import Pool

Map = Callable[[Array], Array]


def _mapped(limits: Boundary, function: Map) -> Boundary:
    if function is np.positive:
        return limits
    values = np.sort(function(np.array(limits_at_scores(limits))))
    return Tabulated(tuple(values.tolist()), limits.method, limits.rarer)


def _of_values(term: Counted, loss: losses.Rows, kinds: Array | None = None) -> Counted:
    """The term as the mean of one value for each row, which may be known to be of some `kinds`."""
    table = term.group.table
    columns = [table.columns[pool.index] for pool in term.pools]
    values = columns[:1] if table.holds_losses else loss(*columns)
    known = None if kinds is None else [kinds]
    table = replace(table, columns=tuple(values), masks=(), kinds=known)
    return replace(term, group=replace(term.group, table=table), pools=(Pool(table, 0),))


def of_accuracy(term: Counted) -> Found:
    return {"span": "unit", **counts.of_mean(_of_values(term, losses.correct, np.arange(2.0)))}


def of_share(score: confusion.Score, term: Counted) -> Found:
    """Binomial limits for the hits among the trials, and none if there were no trials."""
    hits, trials = term.columns if term.group.table.holds_losses else score.counts(*term.columns)
    if not trials.any():
        return {"boundary": NO_LIMITS}
    found = counts.near_edge(counts.proportion(term.group, hits, trials))
    if term.group.plain and "floor" in found:  # given the trials, the hits are binomial
        found = {"boundary": found["floor"]}
    return {"span": "unit", **{key: _mapped(each, score.then) for key, each in found.items()}}


def of_errors(loss: losses.Rows, then: Map, term: Counted) -> Found:
    """As for a mean that few rows carry. With no error at all, nothing says how large one is."""
    own = _of_values(term, loss)
    if not own.pools[0].values.any():
        return {"boundary": NO_LIMITS}
    mean = term.estimate if then is np.positive else term.estimate**2
    found = counts.of_mean(replace(own, estimate=mean))
    return {"span": "positive", **{key: _mapped(each, then) for key, each in found.items()}}


def of_chances(loss: losses.Rows, term: Counted) -> Found:
    """Few rows were given under even odds of what happened, and other data may have more of them.

    Such a row costs what the forecasts themselves expect of one.
    """
    chance = losses.chance_of(*term.columns)
    wrong = counts.proportion(term.group, chance < 0.5)
    if wrong.successes >= THIN_CELL or wrong.share > 0.5:
        return {"span": "positive"}
    right = chance[chance >= 0.5]
    doubt = 1 - right if right.min() < 1 else None
    cost = np.average(loss(np.zeros(len(right)), right)[0], weights=doubt)
    if loss is losses.squared_chances and len(term.pools) > 3:
        cost *= 2  # of many classes, the miss counts in two columns
    limits = _mapped(wrong, lambda p: (term.estimate + cost * (p - wrong.share)).clip(min=0))
    constant = np.ptp(loss(*term.columns)[0]) < 1e-12
    return {"span": "positive", "boundary" if constant else "floor": limits}


def _margins(term: Counted) -> Array:
    """By class, the hits and the actual and predicted rows, as counts of independent rows."""
    group, (truth, guess) = term.group, (each.astype(np.intp) for each in term.columns)
    mass, right, count = group.mass, truth == guess, max(truth.max(), guess.max()) + 1
    sums = [(truth, mass * right), (truth, mass), (guess, mass)]
    scale = counts.proportion(group, right).trials / mass.sum()
    return np.array([np.bincount(*each, minlength=count) for each in sums]) * scale


def _of_classes(
    score: confusion.Score, margins: Array, slopes: Array, estimate: float, least: float
) -> Found:
    """If a class has a thin cell, the classes' own margins of error, added in quadrature."""
    shares: Counter[Proportion] = Counter()
    unseen = 0.0  # the weight of the classes whose score had no trials, and could be anything
    for hits, trials, slope in zip(margins[0], score.trials(*margins), slopes, strict=True):
        if slope and trials:
            shares[Proportion(min(hits, trials), trials)] += slope**2
        else:
            unseen += slope**2
    if not unseen and min(each.rarer for each in shares) >= THIN_CELL:
        return {}
    squares = unseen * (SCORES > 0) * Proportion(0, 1).limit(0.025, 1) ** 2
    for each, weight in shares.items():
        ends = score.then(np.array(limits_at_scores(each))) - score.then(np.array(each.share))
        squares = squares + weight * (ends * np.sign(SCORES)).clip(min=0) ** 2
    limits = (estimate + np.sign(SCORES) * np.sqrt(squares)).clip(least, 1)
    on_edge = all(each.rarer < 1e-9 for each in shares)
    found = Tabulated(tuple(limits.tolist()), "by class", 0.0 if on_edge else math.inf)
    return {"boundary" if on_edge else "floor": found}


def of_average(score: confusion.Score, weigh: confusion.Weighing, term: Counted) -> Found:
    margins = _margins(term)
    weights = weigh(*margins[1:])
    found = _of_classes(score, margins, weights / weights.sum(), term.estimate, 0)
    return {"span": "unit", **found}


def of_kappa(term: Counted) -> Found:
    """Kappa is a mean of the classes' F1 beyond chance, and the commonest class's adds nothing."""
    margins = _margins(term)
    _, actual, predicted = margins
    sizes = actual + predicted
    beyond_chance = sizes - 2 * actual * predicted / actual.sum()
    others = np.arange(len(sizes)) != sizes.argmax()
    slopes = sizes * others / beyond_chance[others].sum()
    return _of_classes(confusion.F1, margins, slopes, term.estimate, -1)


def of_average_precision(term: Counted) -> Found:
    """Near an edge, a share among the units that have events (Boyd, Eng and Page)."""
    group, truth = term.group, term.columns[0]
    classes = [1] if len(term.pools) == 2 else range(len(term.pools) - 1)
    units = [float(group.copies @ (group.totals(truth == each) > 0)) for each in classes]
    if not min(units):
        return {"boundary": NO_LIMITS}
    events = min(*units, group.kish(truth == classes[units.index(min(units))])) * len(units)
    events = float(min(events, group.copies.sum()) * group.independence)
    share = Proportion(round(term.estimate, 12) * events, events)
    near = share.rarer < THIN_CELL or events < FEW_EVENTS
    return {"span": "unit", **(counts.near_edge(share) if near else {})}


def of_spearman(term: Counted) -> Found:
    """At ±1 the order agrees in each of n / 2 separate pairs, and ρ ≥ (3τ − 1) / 2 (Daniels)."""
    if (found := counts.of_association(term)) or abs(term.estimate) < 1:
        return found
    group = term.group
    pairs = max(min(group.copies.sum(), group.kish()) // 2, 1) * group.independence
    concordant = Proportion(float(pairs), float(pairs))
    return {"boundary": _mapped(concordant, lambda p: term.estimate * (3 * p - 2).clip(min=-1))}
