"""Weighted sums of expected responses and slopes, with the replicates across the lanes.

One product gives a tile of rows' predictors. Each scenario then adds only the columns that it
changes, and a row that it leaves alone keeps the mean that it has.
"""

import functools
from collections.abc import Callable
from typing import Any

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.functions import exp
from bootjack.compiled.jit import inlined, kernel
from bootjack.compiled.packs import item, load, store, store_sum, width, zero_for
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.models.families import Family


@inlined
def _change(lines: Any, line: int, beta: Array, part: int, lane: int, zero: Any) -> Any:
    """A line of a sparse matrix (starts, columns, values), times one part of the coefficients."""
    starts, columns, values = lines
    total = zero
    for at in range(item(starts, (line,)), item(starts, (line + 1,))):
        total += item(values, (at,)) * load(beta, (part, item(columns, (at,)), lane), zero)
    return total


@inlined
def _alone(lines: Any, first: int, count: int) -> bool:
    """Whether some consecutive lines change nothing."""
    return item(lines[0], (first,)) == item(lines[0], (first + count,))


@inlined
def _one_predictor(
    rate: Any,
    w: Any,
    i: int,
    lane: int,
    plan: Any,
    first: int,
    slots: Codes,
    beta: Array,
    tiles: Array,
    totals: Array,
) -> None:
    """Add row i of the tile to the totals of each scenario. Its lines start at `first`."""
    lines, slopes, _, _, all_slopes = plan
    zero, eta, slot = zero_for(tiles), load(tiles, (0, i, lane), w), item(slots, (0,))
    if all_slopes:
        mean = derivative = rate(eta)[1]
    else:
        mean, derivative = rate(eta)
    for s in range(len(slopes)):
        change = _change(lines, first + s, beta, 0, lane, zero)
        if slopes[s]:
            value = derivative * change
        elif _alone(lines, first + s, 1):
            value = mean
        else:
            value = rate(eta + change)[0]
        store_sum(totals, (s, slot, lane), w * value, True)


@inlined
def _softmax(work: Array, source: int, target: int, count: int, lane: int) -> None:
    zero = zero_for(work)
    top = load(work, (0, source, lane), zero)
    for k in range(1, count):
        top = max(top, load(work, (k, source, lane), zero))
    total = zero
    for k in range(count):
        odds = exp(load(work, (k, source, lane), zero) - top)
        store(work, (k, target, lane), odds)
        total += odds
    scale = 1 / total
    for k in range(count):
        store(work, (k, target, lane), load(work, (k, target, lane), zero) * scale)


@inlined
def _categories(
    rate: None,
    w: Any,
    i: int,
    lane: int,
    plan: Any,
    first: int,
    slots: Codes,
    beta: Array,
    tiles: Array,
    totals: Array,
) -> None:
    """The same for categories. The last two rows of each one's tile hold its share and change."""
    lines, slopes, each, own, _ = plan
    zero, count = zero_for(tiles), tiles.shape[0]
    shares, moved = tiles.shape[1] - 2, tiles.shape[1] - 1
    _softmax(tiles, i, shares, count, lane)
    for s in range(len(slopes)):
        line, drift = first + s * each, zero
        same = not slopes[s] and _alone(lines, line, each)
        joint = not (slopes[s] or same or own)
        for k in range(0 if same else count):
            change = _change(lines, line + k * (each > 1), beta, k * (each == 1), lane, zero)
            drift += load(tiles, (k, shares, lane), zero) * change
            if joint:
                change += load(tiles, (k, i, lane), zero)
            store(tiles, (k, moved, lane), change)
        if joint:
            _softmax(tiles, moved, moved, count, lane)
        for k in range(count):
            p, value = load(tiles, (k, shares, lane), zero), load(tiles, (k, moved, lane), zero)
            if same:
                value = p
            elif slopes[s]:
                value = p * (1 - p) * value if own else p * (value - drift)
            elif own:
                value = p / (p + (1 - p) * exp(0 - value))
            store_sum(totals, (s, item(slots, (k,)), lane), w * value, True)


@functools.cache
def summing_for(family: Family) -> Callable[..., None]:
    """The kernel that adds some rows' share to the totals of a batch."""
    # The kernel closes over top-level functions only: a nested one would miss the disk cache.
    row, rate = _categories if family.outcome == "category" else _one_predictor, family.rate

    @kernel
    def add_up(
        x: Array,
        eta: Array,
        starts: Codes,
        columns: Codes,
        values: Array,
        slopes: Mask,
        own: bool,
        slots: Codes,
        prior: Array,
        counts: Array,
        unit: Codes,
        weights: AnyArray,
        steps: Array,
        beta: Array,
        tiles: Array,
        totals: Array,
        sizes: Array,
    ) -> None:
        """Row i weighs `prior[i] * weights[block, unit[i], lane]`.

        `steps` are the coefficients less the fit's. `beta` has more columns for the offsets, and
        a last part of zeros for a base category. `totals` is by (block, scenario, slot, lane).
        """
        n, m, zero = x.shape[0], eta.shape[1], zero_for(tiles)
        each = (len(starts) - 1) // (n * len(slopes))
        all_slopes, tile = True, tiles.shape[1] - 2
        for slope in slopes:
            all_slopes &= slope
        plan = (starts, columns, values), slopes, each, own, all_slopes
        for start in range(0, n, tile):
            rows = min(tile, n - start)
            for block in range(len(steps)):
                own_beta, own_totals = beta[block], totals[block]
                for k in range(m):
                    design, part = (k, 0) if x.shape[1] > 1 else (0, k)
                    product(x[start : start + rows, design], steps[block, part], tiles[k], False)
                for i in range(rows):
                    at = start + i
                    first = at * len(slopes) * each
                    for lane in range(0, LANES, width(zero)):
                        for k in range(m):
                            fitted = item(eta, (at, k))
                            store(tiles, (k, i, lane), load(tiles, (k, i, lane), zero) + fitted)
                        w = load(weights, (block, item(unit, (at,)), lane), zero)
                        w *= item(prior, (at,))
                        store_sum(sizes, (block, lane), w * item(counts, (at,)), True)
                        row(rate, w, i, lane, plan, first, slots[at], own_beta, tiles, own_totals)

    return add_up
