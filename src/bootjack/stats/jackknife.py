"""The statistics without each unit, or without each of some random groups of units."""

from dataclasses import replace

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import Job, replicate
from bootjack.run.jackknife import EXACT_JACKKNIFE, Jackknife, rescale_in_strata
from bootjack.schemes.deletions import Deletions, in_groups, one_by_one
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.moments import Moment

GROUPS = 200
_MOST_VALUES = 2**26  # units times terms; above this even sums are deleted in groups


def strata_of(units: Units) -> Codes:
    return np.zeros(units.count, np.intp) if units.strata is None else units.strata


def jackknife(evaluator: Evaluator, estimate: Array, seed: int, execution: Execution) -> Jackknife:
    units, parts = evaluator.sample.units, evaluator.parts
    moments = [part for part in parts if isinstance(part, Moment)]
    linear = not evaluator.calls and len(moments) == len(parts)
    linear = linear and units.count * evaluator.width <= _MOST_VALUES
    exact = linear or units.count <= EXACT_JACKKNIFE
    if exact:
        left_out = one_by_one(strata_of(units), units.copies)
    else:
        left_out = in_groups(strata_of(units), units.copies, GROUPS, seed)
    if linear:
        values = evaluator.arrange([_by_subtraction(moment) for moment in moments], [])
    else:
        job = Job(left_out.draw, evaluator.unscaled())
        here = replace(execution, executor=None, progress=False)
        values = replicate(job, 0, len(left_out.strata), here)
    restore_strata(evaluator, values, estimate, left_out, units.copies)
    _restore_totals(evaluator, values, estimate, left_out, units.copies)
    if exact:
        return Jackknife(values, units.labels, units.strata, units.copies)
    return Jackknife(values, None, left_out.strata)


def _by_subtraction(moment: Moment) -> Array:
    table = moment.table
    if table.in_place:
        return moment.deletions(0)[None, None]
    values = moment.estimate()[:, :, None].repeat(table.units.count, axis=2)
    for group, own in enumerate(values[0]):
        own[table.members(group)] = moment.deletions(group)
    return values


def restore_strata(
    evaluator: Evaluator, values: Array, estimate: Array, left_out: Deletions, copies: Array | None
) -> None:
    """Let the rest of a stratum stand in for the units that were deleted, to first order.

    Deleting d units scales the others up by n / (n − d), where n counts the whole group. The
    stratified jackknife asks for n_h / (n_h − d), and only within the stratum.
    """
    sample, table = evaluator.sample, evaluator.sample.table
    if not sample.units.stratified:
        return
    copies = np.ones(table.units.count) if copies is None else copies
    pooled = np.full(len(copies), copies.sum())
    for group in range(len(table.spans)) if sample.by_group else ():
        pooled[table.members(group)] = copies[table.members(group)].sum()
    strata, d, sizes = left_out.strata, left_out.removed(), np.bincount(left_out.of_unit, copies)
    n = (np.bincount(left_out.of_unit, copies * pooled) / sizes)[strata]
    factor = sizes[strata] / np.maximum(sizes[strata] - d, 1) * (n - d) / n
    counts = np.ones(len(strata)) if left_out.copies is None else left_out.copies
    for j, term in enumerate(evaluator.terms):
        if not (term.statistic and term.is_total):
            rescale_in_strata(values[:, j], estimate[j], strata, counts, factor)


def _restore_totals(
    evaluator: Evaluator, values: Array, estimate: Array, left_out: Deletions, copies: Array | None
) -> None:
    """In a sum, let the rest of a stratum stand in for the units that were deleted from it."""
    terms = evaluator.terms
    for j in (j for j, term in enumerate(terms) if term.statistic and term.is_total):
        term = terms[j]
        moment = evaluator.parts[term.part or 0]
        assert isinstance(moment, Moment)
        table = moment.table
        by_unit = np.zeros(table.units.count)
        by_unit[table.members(term.group or 0)] = moment.unit_totals(term.group or 0)
        if term.contrast:
            by_unit[table.members(0)] -= moment.unit_totals(0)
        totals = np.bincount(left_out.of_unit, by_unit if copies is None else by_unit * copies)
        sizes, removed = np.bincount(left_out.of_unit, copies)[left_out.strata], left_out.removed()
        rest = totals[left_out.strata] - (estimate[j] - values[:, j])
        values[:, j] += rest * removed / np.maximum(sizes - removed, 1)
