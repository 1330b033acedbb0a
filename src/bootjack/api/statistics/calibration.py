"""What each term's interval needs to know: its units, and a proportion's effective counts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from bootjack.api import nulls
from bootjack.api.source import Run
from bootjack.api.statistics.terms import Term
from bootjack.arrays import Array, Codes
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.calibration import Boundary, Calibration, Difference, Proportion
from bootjack.stats.table import Table

_NULLS = {"ratio": 1.0, "auc": 0.5}
_ASSOCIATIONS = ("auc", "correlation", "covariance")  # each has a null within a group too


def nulls_of(terms: Sequence[Term]) -> tuple[tuple[float, ...], tuple[nulls.NoEffect, ...]]:
    """Each term's default null, and its values under no effect."""
    found, no_effect, family = [], [], 0
    for term in terms:
        family += term.group == 0 and not term.difference  # a statistic's groups come together
        null = 0.0 if term.difference else _NULLS.get(term.statistic or "", 0.0)
        own = term.group is not None and not term.difference
        found.append(math.nan if own and term.statistic not in _ASSOCIATIONS else null)
        no_effect.append(nulls.fixed_value(0.0) if term.difference else nulls.common_value(family))
    return tuple(found), tuple(no_effect)


def calibration_for(term: Term, estimate: float, table: Table, run: Run) -> Calibration:
    fields: dict[str, Any] = {"kind": "quantile" if term.use and term.use[0].q else "smooth"}
    groups = [term.group or 0, 0] if term.difference else [term.group or 0]
    if term.group is not None and run.sampler.kind not in ("dependent", "survey"):
        fields |= _counts(groups, table)
    if table.group is not None and getattr(run.scheme, "sampler", None) is None:
        own = range(len(table.spans)) if term.group is None else groups
        fields["rests_on"] = next(filter(None, (_lone_unit(g, table, run) for g in own)), None)
    if term.use is not None and getattr(run.scheme, "sampler", None) is None:
        fields["boundary"] = _boundary(term, estimate, groups, table, run)
    return run.calibration(**fields)


def _boundary(
    term: Term, estimate: float, groups: list[int], table: Table, run: Run
) -> Boundary | None:
    """Near the edge, an interval from counts covers better than one from replicates."""
    assert term.use is not None
    columns = term.use[1]
    events, rows = table.columns[columns[0]], [table.order[table.spans[g]] for g in groups]
    if term.statistic in ("mean", "proportion") and table.binary[columns[0]]:
        counts = _few_events(events, rows, table)
    elif term.statistic == "ratio" and estimate == 0:
        counts = _no_events(events, table.columns[columns[1]], rows, table)
    elif term.statistic == "auc" and not term.difference and round(estimate, 12) in (0, 1):
        pairs = _disjoint_pairs(events, rows[0], table)
        counts = [Proportion(round(estimate) * pairs, pairs)]
    else:
        return None
    if run.sampler.kind == "dependent":
        fewer = min(run.sampler.n_units / run.units.size, 1)
        counts = [Proportion(each.successes * fewer, each.trials * fewer) for each in counts]
    return Difference(*counts) if len(counts) > 1 else next(iter(counts), None)


def _counts(groups: list[int], table: Table) -> dict[str, int]:
    """The units and the strata that some groups reach."""
    units, own = table.units, np.concatenate([table.members(g) for g in groups])
    own = own if table.disjoint else np.unique(own)
    strata = len(groups) if table.disjoint else 1
    if units.strata is not None:
        strata = int(np.count_nonzero(np.bincount(units.strata[own])))
    count = len(own) if units.copies is None else int(units.copies[own].sum())
    return {"n_units": count, "n_strata": strata}


def _lone_unit(group: int, table: Table, run: Run) -> str | None:
    own, copies = table.members(group), table.units.copies
    if len(own) > 1 or (copies is not None and copies[own[0]] > 1):
        return None
    if table.units is run.units:
        return str(run.units.labels[own[0]])
    return str(run.units.labels[_row_of(group, run)])


def _row_of(group: int, run: Run) -> int:
    """The first row of a group, when equal rows were merged and the groups are the strata."""
    return int(np.argmax(run.units.strata == group))


def _few_events(events: Array, rows: list[Codes], table: Table) -> list[Proportion]:
    """Each group's counts, if some group has few events or few non-events."""
    units, frequency = table.units, table.units.frequency
    counts = [
        Proportion(float(events[own].sum()), float(len(own)))
        if frequency is None
        else Proportion(float(events[own] @ frequency[own]), float(frequency[own].sum()))
        for own in rows
    ]
    if min(each.rarer for each in counts) >= FEW_EVENTS:
        return []
    if len(rows) > 1 and not table.disjoint and any(each.rarer for each in counts):
        return []
    if units.cluster is not None or units.weights is not None:
        return [_effective(events[own], own, table) for own in rows]
    return counts


def _no_events(events: Array, trials: Array, rows: list[Codes], table: Table) -> list[Proportion]:
    """Each group's counts, if a ratio is no events in whole numbers of trials."""
    both = np.concatenate(rows)
    if events[both].any() or (trials[both] < 0).any() or (trials[both] % 1).any():
        return []
    return [_effective(events[own], own, table, trials[own]) for own in rows]


def _disjoint_pairs(events: Array, rows: Codes, table: Table) -> float:
    """How many pairs of an event and a non-event share no unit. An AUC of 1 wins them all."""
    copies = table.units.copies
    sides = [np.unique(table.unit_of(rows[events[rows] == outcome])) for outcome in (0, 1)]
    sides.append(np.union1d(*sides))
    others, cases, both = (len(own) if copies is None else copies[own].sum() for own in sides)
    return float(max(min(others, cases, both // 2), 1))


def _effective(events: Array, rows: Codes, table: Table, sizes: Any = 1.0) -> Proportion:
    """Korn and Graubard's counts: the independent trials that would give the same variance.

    With no variation to measure, each unit is one trial, and Kish's formula discounts weights.
    """
    mass = sizes * (np.ones(len(rows)) if table.mass is None else table.mass[rows])
    units, place = np.unique(table.unit_of(rows), return_inverse=True)
    copies = np.ones(len(units)) if table.units.copies is None else table.units.copies[units]
    totals, successes = np.bincount(place, mass), np.bincount(place, mass * events)
    total, n = copies @ totals, copies.sum()
    share, trials = copies @ successes / total, total**2 / (copies @ totals**2)
    variance = copies @ (successes - share * totals) ** 2 / total**2 * n / max(n - 1, 1)
    if 0 < share < 1 and variance > 0 and n > 1:
        frequency = table.units.frequency
        size = len(rows) if frequency is None else frequency[rows].sum()
        widening = special.stdtrit(n - 1, 0.975) / special.stdtrit(size - 1, 0.975)
        trials = min(share * (1 - share) / variance, size) / widening**2
    return Proportion(float(share * trials), float(trials))
