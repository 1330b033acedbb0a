"""What each term's interval needs to know: its units, its null, and any limits from theory."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.inference.auto import FEW_EVENTS
from bootjack.inference.boundary import Difference, Proportion, Rate
from bootjack.inference.calibration import Calibration
from bootjack.inference.propagation import Parents, inherited
from bootjack.run.run import Run
from bootjack.stats import counts
from bootjack.stats.evaluator import Evaluator, StatisticTerm
from bootjack.stats.probes import Probes
from bootjack.stats.table import Table

_NEGLIGIBLE_TAIL = 1e-6  # under what any run's replicates resolve


def calibrations(
    evaluator: Evaluator, run: Run, estimate: Array, draws: Array, resting: Sequence[str | None]
) -> list[Calibration]:
    """Each term's constants. `resting` names any unit that a term is undefined without."""
    found: list[Calibration] = []
    probes, own_law = Probes(evaluator, run, estimate, draws), _has_own_law(run)
    first = level = 0  # where the first group's term stands, and which of its statistic's values
    for j, term in enumerate(evaluator.terms):
        if not term.group:
            first, level = j, level + 1 if j and term.use is evaluator.terms[j - 1].use else 0
        table = evaluator.sample.table
        table = table.of(term.use[1]) if term.use else table
        known = _from_units(term, table, run, resting[j])
        if own_law or known.rests_on is not None or math.isnan(estimate[j]):
            pass
        elif term.difference:
            pair = [first + (term.group or 0), first]
            parents = Parents(estimate[pair], draws[:, pair], [found[k] for k in pair])
            known = _of_difference(term, table, run, parents, known)
        elif term.use is None:
            known = probes.amended(j, known)
        else:
            group = _group(table, term.group or 0, run)
            known = replace(known, **_from_theory(term, level, float(estimate[j]), group, run))
        found.append(known)
    return found


def _has_own_law(run: Run) -> bool:
    return getattr(run.scheme, "sampler", None) is not None


def _from_units(term: StatisticTerm, table: Table, run: Run, rests_on: str | None) -> Calibration:
    fields: dict[str, Any] = {"kind": "quantile" if term.use and term.use[0].q else "smooth"}
    groups = [term.group or 0, 0] if term.difference else [term.group or 0]
    part = term.group is not None or (term.use is not None and not table.in_place)
    total = term.use is not None and term.use[0].is_total  # units that add nothing still vary it
    if part and not total and run.sampler.kind not in ("dependent", "survey"):
        fields |= _counts(groups, table)
    if not (table.in_place or total or _has_own_law(run)):
        own = range(len(table.spans)) if term.group is None else groups
        rests_on = next(filter(None, (_lone_unit(g, table, run) for g in own)), rests_on)
    return run.calibration(**fields, rests_on=rests_on)


def _counts(groups: list[int], table: Table) -> dict[str, int]:
    """The units and the strata that some groups reach."""
    units, own = table.units, np.concatenate([table.members(g) for g in groups])
    own = own if table.disjoint else np.unique(own)
    strata = len(groups) if table.disjoint else 1
    if units.strata is not None:
        strata = max(int(np.count_nonzero(np.bincount(units.strata[own]))), 1)
    count = len(own) if units.copies is None else int(units.copies[own].sum())
    return {"n_units": count, "n_strata": strata}


def _lone_unit(group: int, table: Table, run: Run) -> str | None:
    own, copies = table.members(group), table.units.copies
    if len(own) != 1 or (copies is not None and copies[own[0]] > 1):
        return None
    cell = getattr(run.sampler.draw, "cell", None)  # by row, its unit, if equal rows were merged
    return str(run.units.labels[own[0] if cell is None else np.argmax(cell == own[0])])


def _group(table: Table, group: int, run: Run) -> counts.Group:
    share = min(run.sampler.n_units / run.units.size, 1) if run.sampler.kind == "dependent" else 1
    return counts.Group(table, table.order[table.spans[group]], share)


def _is_share(term: StatisticTerm, table: Table) -> bool:
    share = term.statistic in ("mean", "proportion")
    return term.use is not None and share and table.binary[term.use[1][0]]


def _from_theory(
    term: StatisticTerm, level: int, estimate: float, group: counts.Group, run: Run
) -> dict[str, Any]:
    """The fields of a built-in statistic's calibration that replicates cannot give."""
    assert term.use is not None
    statistic, (values, *others) = term.use[0], map(group.column, term.use[1])
    if _is_share(term, group.table):
        few = counts.few_events(group, values)
        return {"boundary": counts.proportion(group, values)} if few else {}
    if statistic.q:
        if run.sampler.kind in ("parametric", "subsample"):  # these see past the data
            return {}
        return {"reach": counts.quantile_reach(group, values, statistic.q[level], estimate)}
    match statistic.name:
        case "auc" if round(estimate, 12) in (0, 1):
            pairs = counts.disjoint_pairs(group, values) * group.independence
            return {"boundary": Proportion(round(estimate) * pairs, pairs)}
        case "ratio" if math.isfinite(estimate):
            return _of_ratio(group, values, others[0], estimate)
        case "mean" if not values.all():
            return _limits(counts.rare_total(group, values, estimate, group.total(1.0)))
        case "sum":
            return _limits(counts.rare_total(group, values, estimate, 1 / group.table.heaviest))
    return {}


def _of_ratio(group: counts.Group, top: Array, bottom: Array, estimate: float) -> dict[str, Any]:
    if bottom.min() < 0:
        return {"reach": (counts.chance_of_zero(group, bottom),) * 2}
    if min(np.count_nonzero(top), np.count_nonzero(top != bottom)) * 2 > len(top):
        return {}
    whole = not (bottom % 1).any() and not (top % 1).any()
    if whole and top.min() >= 0 and (top <= bottom).all():  # successes in trials
        return _limits(counts.proportion(group, top, bottom))
    return _limits(counts.rare_total(group, top, estimate, group.total(bottom)))


def _limits(counted: Proportion | Rate | None) -> dict[str, Any]:
    """On the edge, counts give the limits. Near it they are a floor, since events vary in size."""
    if counted is None or counted.rarer >= FEW_EVENTS:
        return {}
    return {"floor" if counted.rarer else "boundary": counted}


def _of_difference(
    term: StatisticTerm, table: Table, run: Run, parents: Parents, known: Calibration
) -> Calibration:
    """A difference is no more certain than its groups' own values."""
    own = parents.calibrations
    if _is_share(term, table) and table.disjoint and any(each.boundary for each in own):
        assert term.use is not None
        groups = [_group(table, g, run) for g in (term.group or 0, 0)]
        shares = (counts.proportion(each, each.column(term.use[1][0])) for each in groups)
        return replace(known, boundary=Difference(*shares))
    if any(each.kind == "quantile" for each in own):
        known = replace(known, kind="quantile")
    inside = (parents.draws < parents.estimate).any(0) & (parents.draws > parents.estimate).any(0)
    special = (each.boundary or each.floor or max(each.reach) > _NEGLIGIBLE_TAIL for each in own)
    if inside.all() and not any(special):
        return known
    return inherited(lambda values: values[:, 0] - values[:, 1], parents, known)
