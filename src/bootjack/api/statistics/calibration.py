"""What each term's interval needs to know: its units, and a proportion's effective counts."""

from typing import Any

import numpy as np
from scipy import special

from bootjack.api.source import Run
from bootjack.api.statistics.terms import Term
from bootjack.arrays import Array, Codes
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.calibration import Boundary, Calibration, Difference, Proportion
from bootjack.stats.table import Table


def calibration_for(term: Term, estimate: float, table: Table, run: Run) -> Calibration:
    fields: dict[str, Any] = {"kind": "quantile" if term.use and term.use[0].q else "smooth"}
    groups = [term.group or 0, 0] if term.difference else [term.group or 0]
    if term.group is not None and run.sampler.kind not in ("dependent", "survey"):
        fields |= _counts(groups, table)
    if table.group is not None and getattr(run.scheme, "sampler", None) is None:
        own = range(len(table.spans)) if term.group is None else groups
        fields["rests_on"] = next(filter(None, (_lone_unit(g, table, run) for g in own)), None)
    if term.use is not None and term.statistic in ("mean", "proportion"):
        column = term.use[1][0]
        if getattr(run.scheme, "sampler", None) is None and table.binary[column]:
            fields["boundary"] = _boundary(table.columns[column], groups, table, run)
    perfect = term.statistic == "auc" and not term.difference and round(estimate, 12) in (0, 1)
    if term.use is not None and perfect and getattr(run.scheme, "sampler", None) is None:
        pairs = _disjoint_pairs(table.columns[term.use[1][0]], groups[0], table, run)
        fields["boundary"] = Proportion(round(estimate) * pairs, pairs)
    return run.calibration(**fields)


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


def _boundary(events: Array, groups: list[int], table: Table, run: Run) -> Boundary | None:
    """Near the edge, an interval from counts covers better than one from replicates."""
    rows = [table.order[table.spans[group]] for group in groups]
    frequency = table.units.frequency
    counts = [
        Proportion(
            float(events[own] @ frequency[own] if frequency is not None else events[own].sum()), n
        )
        for own, n in zip(rows, table.sizes[groups].tolist(), strict=True)
    ]
    if min(each.rarer for each in counts) >= FEW_EVENTS:
        return None
    if len(groups) > 1 and not table.disjoint and any(each.rarer for each in counts):
        return None
    units, fewer = table.units, min(run.sampler.n_units / run.units.size, 1)
    if units.cluster is not None or units.weights is not None:
        counts = [_effective(events[own], own, table) for own in rows]
    if run.sampler.kind == "dependent":
        counts = [Proportion(each.successes * fewer, each.trials * fewer) for each in counts]
    return Difference(*counts) if len(counts) > 1 else counts[0]


def _disjoint_pairs(events: Array, group: int, table: Table, run: Run) -> float:
    """How many pairs of an event and a non-event share no unit. An AUC of 1 wins them all."""
    rows, copies = table.order[table.spans[group]], table.units.copies
    sides = [np.unique(table.unit_of(rows[events[rows] == outcome])) for outcome in (0, 1)]
    sides.append(np.union1d(*sides))
    others, cases, both = (len(own) if copies is None else copies[own].sum() for own in sides)
    return float(max(min(others, cases, both // 2, run.sampler.n_units // 2), 1))


def _effective(events: Array, rows: Codes, table: Table) -> Proportion:
    """Korn and Graubard's counts: the independent trials that would give the same variance.

    With no variation to measure, each unit is one trial, and Kish's formula discounts weights.
    """
    mass = np.ones(len(rows)) if table.mass is None else table.mass[rows]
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
