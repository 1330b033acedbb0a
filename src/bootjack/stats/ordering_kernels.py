"""Scans of rows in the order of a score, for 64 replicates at a time.

`weights` are by (block, unit, lane), `units` gives each row's unit, and `out` is by (block, lane).
"""

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import helper, kernel
from bootjack.compiled.packs import (
    anywhere,
    item,
    load,
    sqrt,
    store,
    where,
    width,
    zero_for,
    zero_of,
)
from bootjack.lanes import LANES

RANKED_LANES = 32  # whose ranks are held at once: more read the weights less often, but take room
_PERFECT = 1 - 1e-13  # a correlation past this is 1, but for the rounding of its sums
_AHEAD = 128  # rows that are brought into the cache together


@helper
def _touch(array: AnyArray, rows: Codes, start: int, column: int) -> float:
    """Read the next rows in a loop so tight that their waits for memory overlap."""
    total = 0.0
    for j in range(start, min(start + _AHEAD, rows.size)):
        total += item(array, (item(rows, (j,)), column))
    return total


@kernel
def average_precision(
    weights: AnyArray, units: Codes, mass: Array, ends: Codes, out: Array
) -> None:
    """The mean, over the events, of the precision at each one's score; 0 with no events.

    Rows fall in score. `mass` is that of (all rows, events), and each tie that has an event stops
    before one of the `ends`.
    """
    zero = zero_for(mass)
    for block in range(weights.shape[0]):
        for lane in range(0, LANES, width(zero)):
            above = events = area = zero
            start = 0
            for end in ends:
                tied = zero
                for j in range(start, end):
                    weight = load(weights, (block, item(units, (j,)), lane), zero)
                    above += item(mass, (0, j)) * weight
                    tied += item(mass, (1, j)) * weight
                events += tied
                area += where(above == 0, zero, tied * (events / above))
                start = end
            if anywhere(events == 0):  # the other rows tell no events from no rows
                for j in range(start, units.size):
                    above += load(weights, (block, item(units, (j,)), lane), zero)
            store(out, (block, lane), where(events == 0, 0 / above, min(1, area / events)))


@kernel
def rank_correlation(
    weights: AnyArray,
    units: Codes,
    mass: Array,
    last: AnyArray,
    other_units: Codes,
    other_mass: Array,
    other_last: AnyArray,
    ties: Codes,
    ranks: Array,
    out: Array,
) -> None:
    """Rows come in the order of one column and of the other, and `last` marks each tie's end.

    `ties` gives each of the other order's rows its tie in the first; `ranks` is room for theirs.
    Four times the ranks' sum of squares is Σ below · tied · (below + tied), which cannot cancel.
    """
    zero = zero_of(np.float64, RANKED_LANES)
    for block in range(weights.shape[0]):
        for lane in range(0, LANES, RANKED_LANES):
            below = tied = squares = zero
            tie, touched = 0, 0.0
            for j in range(units.size):
                if j % _AHEAD == 0:
                    touched += _touch(weights[block], units, j, lane)
                tied += item(mass, (j,)) * load(weights, (block, item(units, (j,)), lane), zero)
                if last[j]:
                    store(ranks, (tie, 0), 2 * below + tied)
                    squares += below * tied * (below + tied)
                    below, tied, tie = below + tied, zero, tie + 1
            total = below
            below = others = products = shared = zero
            for j in range(units.size):
                if j % _AHEAD == 0:
                    touched += _touch(weights[block], other_units, j, lane)
                    touched += _touch(ranks, ties, j, 0) + _touch(ranks, ties, j, RANKED_LANES - 1)
                weight = load(weights, (block, item(other_units, (j,)), lane), zero)
                weight *= item(other_mass, (j,))
                tied += weight
                shared += weight * (load(ranks, (item(ties, (j,)), 0), zero) - total)
                if other_last[j]:
                    products += shared * (2 * below + tied - total)
                    others += below * tied * (below + tied)
                    below, tied, shared = below + tied, zero, zero
            ranks[0, 0] = touched  # or the compiler would drop those reads
            scale = sqrt(squares * others)
            r = products / scale + 0 / scale
            store(out, (block, lane), where(r > _PERFECT, 1, where(r < -_PERFECT, -1, r)))
