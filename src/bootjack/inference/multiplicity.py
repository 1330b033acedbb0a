"""P-values adjusted for testing a family of terms. Each function gives them in the order given."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from bootjack.arrays import Array, Codes
from bootjack.inference.auto import edge_rule
from bootjack.inference.calibration import Calibration
from bootjack.inference.rules import critical
from bootjack.inference.spread import SPREAD_ONLY

ADJUSTMENTS = {
    "stepdown": "Romano and Wolf's step-down",
    "holm": "Holm's method",
    "fdr": "Benjamini and Hochberg's false discovery rate",
}
_MOST_UNDEFINED = 0.01  # a share of a term's replicates; with more, the rest misstate its tails


def holm(p: Array) -> Array:
    """Bonferroni's rule for the terms that are left, from the smallest p-value up."""
    order = np.argsort(p, kind="stable")
    return _rising(p[order] * np.arange(len(p), 0, -1), order)


def false_discovery_rate(p: Array) -> Array:
    """The least rate at which Benjamini and Hochberg's rule would reject each term."""
    order, out = np.argsort(-p, kind="stable"), np.empty(len(p))
    out[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return out


def step_down(p: Array, draws: Array, known: Sequence[Calibration], sides: Sequence[int]) -> Array:
    """Holm's steps, with the terms that are left counted by how their replicates' tails overlap.

    This is Romano and Wolf's step-down on the scale of p-values (their balanced form, 2010), so a
    skewed term weighs no more than another, and each keeps its own calibration. A term whose
    replicates do not show its tails counts as one more, as in Bonferroni's rule.
    """
    order, size = np.argsort(p, kind="stable"), len(draws)
    nearest, steps = np.full(size, math.inf), np.empty(len(p))
    simulated = others = 0
    for step, j in reversed(list(enumerate(order))):
        from_replicates = not (known[j].scheme in SPREAD_ONLY or edge_rule(known[j]))
        if from_replicates and np.isnan(draws[:, j]).mean() <= _MOST_UNDEFINED:
            np.minimum(nearest, _depths(draws[:, j], sides), out=nearest)
            simulated += 1
        else:
            others += 1
        depth, count = math.floor(p[j] * size / len(sides)), float(simulated)
        if depth:  # a further tail than the replicates reach may overlap less than theirs
            count = min(np.count_nonzero(nearest <= depth) / min(depth * len(sides), size), count)
        # An interpolated quantile leaves one replicate more beyond it than its level says, which
        # is little for one term but adds up over many.
        slack = min(len(sides) / (size + 1), p[j]) * from_replicates
        steps[step] = p[j] + (p[j] + slack) * max(count + others - 1, 0)
    return _rising(steps, order)


def past_the_replicates(
    tail: float, limit: float, estimate: float, null: float, df: float
) -> float:
    """The tail at a null beyond the limit that leaves `tail`, if Student's law holds from there."""
    if not (
        limit != estimate and 1 < (further := (null - estimate) / (limit - estimate)) < math.inf
    ):
        return tail
    return float(stdtr(df, -critical(tail, df) * further))


def _rising(steps: Array, order: Codes) -> Array:
    out = np.empty(len(steps))
    out[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return out


def _depths(column: Array, sides: Sequence[int]) -> Array:
    """Each replicate's rank from the nearer end that is tested. Ties take the outermost rank."""
    ordered = np.sort(column[~np.isnan(column)])
    ranks = (
        ordered.searchsorted(column)
        if side > 0
        else len(ordered) - ordered.searchsorted(column, "right")
        for side in sides
    )
    return np.where(np.isnan(column), math.inf, np.minimum.reduce([*ranks]) + 1)
