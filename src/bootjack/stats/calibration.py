"""What each term's interval needs to know: its units, its null, and any limits from theory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.inference.auto import FEW_DF, FEW_EVENTS, RANGES
from bootjack.inference.boundary import Rate, Student, Tabulated
from bootjack.inference.calibration import Calibration, joint_kind
from bootjack.inference.propagation import Parents, inherited
from bootjack.run.run import Run
from bootjack.stats import counts, entries
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.groups import Group, Pool
from bootjack.stats.probes import Probes
from bootjack.stats.table import Table
from bootjack.stats.terms import Contrast, StatisticTerm

_NEGLIGIBLE_TAIL = 1e-6  # under what any run's replicates resolve
_CLEAR_OF_ZERO = 8  # standard errors: from further off, the interval of a base never reaches 0


def calibrations(
    evaluator: Evaluator,
    run: Run,
    estimate: Array,
    draws: Array,
    resting: Sequence[str | None],
    for_theory: Callable[[StatisticTerm], tuple[Table, float]],
) -> list[Calibration]:
    """Each term's constants. `resting` names any unit that a term is undefined without."""
    found: list[Calibration] = []
    counted: dict[int, counts.Counted] = {}
    probes, whole = Probes(evaluator, run, estimate, draws), evaluator.sample.table
    pool = cache(lambda table, column: Pool(table.of((column,)), column))
    for j, term in enumerate(evaluator.terms):
        table = whole.of(term.columns) if term.statistic else whole
        known = _from_units(term, table, run, resting[j])
        if run.scheme.user_supplied or known.rests_on is not None or math.isnan(estimate[j]):
            pass
        elif term.is_paired:
            pair = list(term.parents)
            parents = Parents(estimate[pair], draws[:, pair], [found[k] for k in pair])
            known = _of_models(term, parents, [counted[k] for k in pair if k in counted], known)
        elif term.contrast:
            pair = list(term.parents)
            parents = Parents(estimate[pair], draws[:, pair], [found[k] for k in pair])
            domains = run.sampler.kind == "case" and not evaluator.sample.by_group
            own = [counted[k] for k in pair if k in counted]
            if term.contrast.divides:
                parents = _beyond_few_events(parents, own)
                signed = not term.columns or pool(whole, term.columns[0]).least < 0
                parents = _as_domains(term, table, parents) if domains else parents
                known = _of_quotient(term.contrast, parents, known, signed=signed)
            else:
                known = _of_difference(term, parents, own, known)
                known = _of_domains(term, table, parents, known) if domains else known
        elif term.statistic is None:
            known = probes.amended(j, known)
        elif term.statistic.theory:
            read, independence = for_theory(term)
            table = read.of(term.columns)
            group = Group(table, table.order[table.spans[term.group or 0]], independence)
            q = None if run.scheme.extrapolates else term.q
            pools, width = tuple(pool(read, c) for c in term.columns), len(term.statistic.columns)
            counted[j] = counts.Counted(group, pools, float(estimate[j]), q, width)
            known = replace(known, **term.statistic.theory(counted[j]))
        found.append(known)
    return found


def _from_units(term: StatisticTerm, table: Table, run: Run, rests_on: str | None) -> Calibration:
    fields: dict[str, Any] = {"kind": "smooth" if term.q is None else "quantile"}
    part = term.group is not None or (term.statistic is not None and not table.in_place)
    total = term.statistic and term.statistic.is_total  # units that add nothing still vary it
    if part and not total and not run.scheme.own_units:
        fields |= _counts(term.groups, table)
    if not (table.in_place or total or run.scheme.user_supplied):
        own = range(len(table.spans)) if term.group is None else term.groups
        rests_on = next(filter(None, (_lone_unit(g, table, run) for g in own)), rests_on)
    return run.calibration(**fields, rests_on=rests_on)


def _counts(groups: list[int], table: Table) -> dict[str, int]:
    """The units and the strata that some groups reach."""
    if table.units.crossed:
        return {"n_units": min(len(table.units.reached(table.members(g))) for g in groups)}
    units, own = table.units, np.concatenate([table.members(g) for g in groups])
    own = own if table.disjoint else np.unique(own)
    strata = len(groups) if table.disjoint else 1
    if units.strata is not None:
        strata = max(int(np.count_nonzero(np.bincount(units.strata[own]))), 1)
    count = len(own) if units.copies is None else int(units.copies[own].sum())
    return {"n_units": count, "n_strata": strata}


def _lone_unit(group: int, table: Table, run: Run) -> str | None:
    own, copies = table.members(group), table.units.copies
    if table.units.crossed:
        reached = table.units.reached(own)
        return str(reached[0]) if len(reached) == 1 else None
    if len(own) != 1 or (copies is not None and copies[own[0]] > 1):
        return None
    cell = getattr(run.sampler.draw, "cell", None)  # by row, its unit, if equal rows were merged
    return str(run.units.labels[own[0] if cell is None else np.argmax(cell == own[0])])


def _of_difference(
    term: StatisticTerm, parents: Parents, counted: Sequence[counts.Counted], known: Calibration
) -> Calibration:
    """A contrast is no more certain than its groups' own values."""
    own, contrast = parents.calibrations, term.contrast
    assert contrast is not None
    means = term.statistic and term.statistic.is_mean and len(counted) == 2
    shares = means and counted[0].pools[0].outcomes and counted[0].group.table.disjoint
    if shares and any(each.boundary for each in own):
        return replace(known, boundary=counts.of_shares(*counted))
    known = replace(known, kind=joint_kind(own))
    if not _is_special(parents, known):
        return known
    return inherited(lambda values: contrast(values[:, 0], values[:, 1]), parents, known)


def _of_models(
    term: StatisticTerm, parents: Parents, counted: Sequence[counts.Counted], known: Calibration
) -> Calibration:
    assert term.contrast is not None
    assert term.statistic is not None
    if term.contrast.divides:
        return _of_quotient(term.contrast, entries.apart_if_alike(parents), known, signed=True)
    classifies = term.statistic.n_labels == 2
    found = entries.of_disagreements(parents, counted, known) if classifies else None
    return found or _of_difference(term, entries.apart_if_alike(parents), counted, known)


def _is_special(parents: Parents, known: Calibration) -> bool:
    """Whether either group's limits come from more than its replicates."""
    own = parents.calibrations
    inside = (parents.draws < parents.estimate).any(0) & (parents.draws > parents.estimate).any(0)
    special = (each.boundary or each.floor or max(each.reach) > _NEGLIGIBLE_TAIL for each in own)
    return not (inside.all() or known.kind == "ordered") or any(special)


def _of_quotient(
    contrast: Contrast, parents: Parents, known: Calibration, *, signed: bool
) -> Calibration:
    """It is unbounded if the base may be 0, and unless values are `signed` it keeps to its span."""
    known = replace(known, kind=joint_kind(parents.calibrations))
    with np.errstate(invalid="ignore"):
        clear = abs(parents.estimate[1]) > _CLEAR_OF_ZERO * parents.draws[:, 1].std()
    if not clear or _is_special(parents, known):
        known = inherited(lambda values: contrast(values[:, 0], values[:, 1]), parents, known)
    if signed or (parents.draws < 0).any() or (parents.estimate < 0).any():
        return known
    least = RANGES[contrast.span][0]
    limits: dict[str, Any] = {
        field: replace(own, values=tuple(max(value, least) for value in own.values))
        for field in ("floor", "boundary")
        if isinstance(own := getattr(known, field), Tabulated)
    }
    return replace(known, span=contrast.span, **limits)


def _beyond_few_events(parents: Parents, counted: Sequence[counts.Counted]) -> Parents:
    """Without the floors that events of uneven size give, if each group has enough events.

    Those allow for a long tail that a group may have missed, most of which cancels in a quotient:
    with them, A/A tests of revenue at 5% rejected under 2% of the time, and without them about 4%.
    """
    own = parents.calibrations
    if len(counted) < 2 or not any(isinstance(each.floor, Rate) for each in own):
        return parents
    for term in counted:
        group = term.group
        events = group.copies @ (group.totals(term.columns[0] != 0) > 0)
        if events * group.independence * group.kish() / group.repeats.sum() < FEW_EVENTS:
            return parents
    own = [replace(each, floor=None) if isinstance(each.floor, Rate) else each for each in own]
    return replace(parents, calibrations=own)


def _as_domains(term: StatisticTerm, table: Table, parents: Parents) -> Parents:
    """Student's interval as the floor of each group that few of the units drawn together reach."""
    own = list(parents.calibrations)
    for k, column in enumerate(parents.draws.T):
        n, finite = _counts([term.groups[k]], table)["n_units"], column[np.isfinite(column)]
        if not (own[k].floor or own[k].boundary) and 1 < n <= FEW_DF + 1 and len(finite) > 1:
            error = float(finite.std()) * math.sqrt(n / (n - 1))
            own[k] = replace(own[k], floor=Student(float(parents.estimate[k]), error, n - 1))
    return replace(parents, calibrations=own)


def _of_domains(
    term: StatisticTerm, table: Table, parents: Parents, known: Calibration
) -> Calibration:
    """Welch's interval as a floor, where few of the units drawn together reach a group."""
    n = np.array([_counts([g], table)["n_units"] for g in term.groups])
    draws = parents.draws[np.isfinite(parents.draws).all(axis=1)]
    if known.floor or not (1 < n.min() <= FEW_DF + 1 and len(draws) > 1 and term.contrast):
        return known
    variances = draws.var(axis=0) * n / (n - 1)
    if not variances.all():
        return known
    error = term.contrast(*draws.T).std() * math.sqrt(variances.sum() / draws.var(axis=0).sum())
    df = variances.sum() ** 2 / (variances**2 / (n - 1)).sum()
    centre = term.contrast(*parents.estimate)
    return replace(known, floor=Student(float(centre), float(error), float(df)))
