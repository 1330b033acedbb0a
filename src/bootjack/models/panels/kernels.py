"""Weighted projections off several factors, for one set of weights or for `WIDE` at once.

Rows are sorted by the factor with most levels, whose `starts` bound its groups and whose effects
are means. `others` holds each row's levels in the other factors, numbered through, and their
effects are found by conjugate gradients. Arrays are by (item, lane).

Column j is `fixed[:, j]` in every lane. The one past those is `own`, and column −1 is zeros.
"""

from typing import Any

import numpy as np

from bootjack.compiled.functions import exp
from bootjack.compiled.jit import helper, inlined, kernel
from bootjack.compiled.packs import anywhere, convert, item, load, store, where, zero_of

WIDE = 16  # lanes: with more, thousands of levels no longer fit in cache
_TINY = 1e-300


@inlined
def _add(array: Any, i: Any, value: Any) -> None:
    store(array, (i, 0), load(array, (i, 0), value) + value)


@inlined
def _fill(array: Any, value: Any) -> None:
    for i in range(len(array)):
        store(array, (i, 0), value)


@inlined
def _net(others: Any, fixed: Any, own: Any, j: Any, effects: Any, i: Any, zero: Any) -> Any:
    """Row i of a column, less its effects in the other factors."""
    value = zero
    if j == fixed.shape[1]:
        value = load(own, (i, 0), zero)
    elif j >= 0:
        value = convert(item(fixed, (i, j)), zero)
    for f in range(others.shape[1]):
        value = value - load(effects, (item(others, (i, f)), 0), zero)
    return value


@inlined
def _mean(
    low: Any, high: Any, others: Any, w: Any, fixed: Any, own: Any, j: Any, effects: Any, zero: Any
) -> Any:
    total, weight = zero, zero
    for i in range(low, high):
        each = load(w, (i, 0), zero)
        total += each * _net(others, fixed, own, j, effects, i, zero)
        weight += each
    return total / where(weight == 0, 1.0, weight)


@inlined
def _sweep(
    starts: Any,
    others: Any,
    w: Any,
    fixed: Any,
    own: Any,
    j: Any,
    effects: Any,
    out: Any,
    zero: Any,
) -> Any:
    """The weighted sum of a column's residuals in each of the other factors' levels."""
    _fill(out, zero)
    for g in range(len(starts) - 1):
        low, high = starts[g], starts[g + 1]
        mean = _mean(low, high, others, w, fixed, own, j, effects, zero)
        for i in range(low, high):
            pull = load(w, (i, 0), zero) * (_net(others, fixed, own, j, effects, i, zero) - mean)
            for f in range(others.shape[1]):
                _add(out, item(others, (i, f)), pull)


@helper
def _solve(
    starts: Any, others: Any, w: Any, fixed: Any, own: Any, effects: Any, room: Any, zero: Any
) -> None:
    """Improve `effects`, by (column, level, lane), until each residual is under its tolerance.

    `room` is four arrays by (level, lane), and the tolerances by (column, lane). A lane that does
    not get there has NaN effects.
    """
    scale, residual, direction, image, tolerances = room
    levels = len(scale)
    _fill(scale, zero)
    for i in range(len(w)):
        for f in range(others.shape[1]):
            _add(scale, item(others, (i, f)), load(w, (i, 0), zero))
    for k in range(levels):
        total = load(scale, (k, 0), zero)
        store(scale, (k, 0), where(total > _TINY, 1 / total, 0.0))
    for j in range(len(effects)):
        found, tolerance = effects[j], load(tolerances, (j, 0), zero)
        _sweep(starts, others, w, fixed, own, j, found, residual, zero)
        _fill(direction, zero)
        size = zero
        for k in range(levels):
            r = load(residual, (k, 0), zero)
            size += r * r * load(scale, (k, 0), zero)
        turn = zero
        for _ in range(10 * levels + 100):  # exact arithmetic would need at most `levels`
            active = size > tolerance
            if not anywhere(active):
                break
            for k in range(levels):
                steepest = load(residual, (k, 0), zero) * load(scale, (k, 0), zero)
                store(direction, (k, 0), steepest + turn * load(direction, (k, 0), zero))
            _sweep(starts, others, w, fixed, own, -1, direction, image, zero)
            curve = zero
            for k in range(levels):
                curve -= load(direction, (k, 0), zero) * load(image, (k, 0), zero)
            step = where(active & (curve > 0), size / curve, 0.0)
            before, size = size, zero
            for k in range(levels):
                _add(found, k, step * load(direction, (k, 0), zero))
                r = load(residual, (k, 0), zero) + step * load(image, (k, 0), zero)
                store(residual, (k, 0), r)
                size += r * r * load(scale, (k, 0), zero)
            turn = where(step > 0, size / before, 0.0)
        for k in range(levels if anywhere(size > tolerance) else 0):
            _add(found, k, where(size > tolerance, zero + np.nan, zero))


@kernel
def solve(
    starts: Any, others: Any, w: Any, fixed: Any, own: Any, effects: Any, work: Any, tolerances: Any
) -> None:
    room = work[0], work[1], work[2], work[3], tolerances
    if w.shape[1] == 1:
        _solve(starts, others, w, fixed, own, effects, room, zero_of(np.float64, 1))
    else:
        _solve(starts, others, w, fixed, own, effects, room, zero_of(np.float64, WIDE))


@inlined
def _products(
    starts: Any,
    others: Any,
    w: Any,
    fixed: Any,
    own: Any,
    effects: Any,
    means: Any,
    row: Any,
    out: Any,
    zero: Any,
) -> None:
    for g in range(len(starts) - 1):
        low, high = starts[g], starts[g + 1]
        for j in range(len(effects)):
            store(means, (j, 0), _mean(low, high, others, w, fixed, own, j, effects[j], zero))
        for i in range(low, high):
            place = 0
            for j in range(len(effects)):
                net = _net(others, fixed, own, j, effects[j], i, zero) - load(means, (j, 0), zero)
                store(row, (j, 0), net)
                weighted = net * load(w, (i, 0), zero)
                for k in range(j + 1):
                    _add(out, place + k, weighted * load(row, (k, 0), zero))
                place += j + 1


@kernel
def products(
    starts: Any, others: Any, w: Any, fixed: Any, own: Any, effects: Any, room: Any, out: Any
) -> None:
    """Add the lower triangle of the residuals' cross-products to `out`, row by row.

    Their error is the square of that in the effects.
    """
    a, b = room[0], room[1]
    if w.shape[1] == 1:
        _products(starts, others, w, fixed, own, effects, a, b, out, zero_of(np.float64, 1))
    else:
        _products(starts, others, w, fixed, own, effects, a, b, out, zero_of(np.float64, WIDE))


@inlined
def _remove(starts: Any, others: Any, w: Any, fixed: Any, own: Any, effects: Any, zero: Any) -> Any:
    j = fixed.shape[1]
    for g in range(len(starts) - 1):
        mean = _mean(starts[g], starts[g + 1], others, w, fixed, own, j, effects, zero)
        for i in range(starts[g], starts[g + 1]):
            store(own, (i, 0), _net(others, fixed, own, j, effects, i, zero) - mean)


@kernel
def remove(starts: Any, others: Any, w: Any, fixed: Any, own: Any, effects: Any) -> None:
    """Replace `own` by its residuals, given its effects in the other factors."""
    if w.shape[1] == 1:
        _remove(starts, others, w, fixed, own, effects, zero_of(np.float64, 1))
    else:
        _remove(starts, others, w, fixed, own, effects, zero_of(np.float64, WIDE))


@inlined
def _balance(
    starts: Any, others: Any, counts: Any, means: Any, own: Any, room: Any, size: Any, zero: Any
) -> None:
    seen, expected = room[0], room[1]
    for f in range(others.shape[1]):
        _fill(seen, zero)
        _fill(expected, zero)
        for i in range(len(means)):
            _add(seen, item(others, (i, f)), load(counts, (i, 0), zero))
            _add(expected, item(others, (i, f)), load(means, (i, 0), zero))
        for k in range(len(seen)):
            store(seen, (k, 0), load(seen, (k, 0), zero) / max(load(expected, (k, 0), zero), _TINY))
        for i in range(len(means)):
            ratio = load(seen, (item(others, (i, f)), 0), zero)
            store(means, (i, 0), load(means, (i, 0), zero) * ratio)
    squares = zero
    for g in range(len(starts) - 1):
        total, ratio = zero, zero
        for i in range(starts[g], starts[g + 1]):
            ratio += load(counts, (i, 0), zero)
            total += load(means, (i, 0), zero)
        ratio /= max(total, _TINY)
        for i in range(starts[g], starts[g + 1]):
            mean = load(means, (i, 0), zero) * ratio
            working = where(mean > _TINY, load(counts, (i, 0), zero) / mean - 1, 0.0)
            store(means, (i, 0), mean)
            store(own, (i, 0), working)
            squares += mean * working * working
    store(size, (0,), squares)


@kernel
def balance(
    starts: Any, others: Any, counts: Any, means: Any, own: Any, room: Any, size: Any
) -> None:
    """Scale Poisson means to their counts in each factor in turn, which sends empty levels to 0.

    `own` gets the working residuals, and `size` their weighted sum of squares.
    """
    if means.shape[1] == 1:
        _balance(starts, others, counts, means, own, room, size, zero_of(np.float64, 1))
    else:
        _balance(starts, others, counts, means, own, room, size, zero_of(np.float64, WIDE))


@inlined
def _advance(
    starts: Any,
    others: Any,
    means: Any,
    fixed: Any,
    own: Any,
    effects: Any,
    slopes: Any,
    out: Any,
    zero: Any,
) -> None:
    size, rise = zero, zero
    for g in range(len(starts) - 1):
        total, weight = zero, zero
        for i in range(starts[g], starts[g + 1]):
            step, mean = (
                zero - _net(others, fixed, own, -1, effects, i, zero),
                load(means, (i, 0), zero),
            )
            for j in range(fixed.shape[1]):
                step += load(slopes, (j, 0), zero) * item(fixed, (i, j))
            total += mean * (load(own, (i, 0), zero) - step)
            weight += mean
            store(own, (i, 0), step)
        total /= max(weight, _TINY)
        for i in range(starts[g], starts[g + 1]):
            mean = load(means, (i, 0), zero)
            step = where(mean > 0, load(own, (i, 0), zero) + total, 0.0)
            size, rise = size + mean * step * step, max(rise, step)
            store(own, (i, 0), step)
    share = where(rise > 3, 3 / rise, 1.0)  # further up, the quadratic model of exp overshoots
    for i in range(len(means)):
        store(means, (i, 0), load(means, (i, 0), zero) * exp(share * load(own, (i, 0), zero)))
    store(out, (0, 0), size)
    store(out, (1, 0), share)


@kernel
def advance(
    starts: Any, others: Any, means: Any, fixed: Any, own: Any, effects: Any, slopes: Any, out: Any
) -> None:
    """Take a Newton step in the log means. `own` holds the working residuals, and gets the step.

    `out` gets the step's weighted sum of squares, and the share of it that was taken.
    """
    if means.shape[1] == 1:
        _advance(starts, others, means, fixed, own, effects, slopes, out, zero_of(np.float64, 1))
    else:
        _advance(starts, others, means, fixed, own, effects, slopes, out, zero_of(np.float64, WIDE))


@kernel
def spread(weights: Any, first: Any, units: Any, prior: Any, out: Any) -> None:
    """Rows' weights, from their units' in `WIDE` lanes from the `first`."""
    zero = zero_of(np.float64, WIDE)
    for i in range(len(prior)):
        store(out, (i, 0), load(weights, (item(units, (i,)), first), zero) * item(prior, (i,)))
