"""Weighted sums and scans of sorted rows, for 64 replicates at a time.

`weights` are by (block, unit, lane). An entry is a row or a cluster's share of a group, and
`units` gives the unit whose weight it takes.
"""

from typing import Any

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import helper, kernel
from bootjack.compiled.packs import anywhere, item, load, store, store_sum, where, width, zero_for
from bootjack.lanes import LANES

_TILE = 256  # entries whose weights stay in the first cache, and whose sums are taken apart


@helper
def _first_from(units: Codes, low: int, high: int, unit: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if units[middle] < unit else (low, middle)
    return low


@helper
def _add_tile(
    weights: AnyArray, at: int, units: Codes, low: int, high: int, features: Array, out: Array
) -> None:
    """Two or three features share each conversion of the weights."""
    zero, count = zero_for(features), features.shape[0]
    step = 2 if count % 3 else 3
    for lane in range(0, LANES, width(zero)):
        if count == 1:
            a = zero
            for j in range(low, high):
                a += item(features, (0, j)) * load(weights, (item(units, (j,)) - at, lane), zero)
            store_sum(out, (0, lane), a, True)
        for k in range(0, count - 1, step):
            a = b = c = zero
            if step == 2 and count - k != 3:
                for j in range(low, high):
                    weight = load(weights, (item(units, (j,)) - at, lane), zero)
                    a += item(features, (k, j)) * weight
                    b += item(features, (k + 1, j)) * weight
            else:
                for j in range(low, high):
                    weight = load(weights, (item(units, (j,)) - at, lane), zero)
                    a += item(features, (k, j)) * weight
                    b += item(features, (k + 1, j)) * weight
                    c += item(features, (k + 2, j)) * weight
                store_sum(out, (k + 2, lane), c, True)
            store_sum(out, (k, lane), a, True)
            store_sum(out, (k + 1, lane), b, True)


@kernel
def add_sums(
    weights: AnyArray, at: int, part: bool, units: Codes, edges: Codes, features: Array, out: Array
) -> None:
    """Add the weighted features, between the edges, to `out[block, span, feature, lane]`.

    The weights start at unit `at`. If they are only `part` of all, each span's units must rise.
    """
    for span in range(edges.size - 1):
        low, high = edges[span], edges[span + 1]
        if part:
            low = _first_from(units, low, high, at)
            high = _first_from(units, low, high, at + weights.shape[1])
        for block in range(weights.shape[0]):
            for start in range(low, high, _TILE):
                stop = min(start + _TILE, high)
                _add_tile(weights[block], at, units, start, stop, features, out[block, span])


@helper
def _window_mean(
    weights: AnyArray, lane: int, rows: Any, edges: Codes, tiles: Array, low: Any, high: Any
) -> Any:
    """Values are measured from the window's lowest, so that nothing cancels and ties are exact."""
    units, mass, values = rows
    before = excess = lowest = zero = zero_for(values)
    for tile in range(edges.size - 1):
        after = before + load(tiles, (tile, 0, lane), zero)
        if anywhere(((before <= low) & (low < after)) | ((before < high) & (high < after))):
            for j in range(edges[tile], edges[tile + 1]):
                value = item(values, (j,))
                lowest = where(before <= low, value, lowest)
                start = max(before, low)
                before += item(mass, (j,)) * load(weights, (item(units, (j,)), lane), zero)
                excess += max(min(before, high) - start, 0) * (value - lowest)
        else:
            whole = (after - before) * (values[edges[tile]] - lowest)
            whole += load(tiles, (tile, 1, lane), zero)
            excess += where((low < before) & (after <= high), whole, zero)
        before = after
    length = high - low
    return where(excess == 0, lowest, (lowest * length + excess) / length) + (0 / length)


@kernel
def window_means(
    weights: AnyArray,
    units: Codes,
    mass: Array,
    values: Array,
    edges: Codes,
    tiles: Array,
    windows: Array,
    out: Array,
) -> None:
    """The mean of the sorted values between `windows[end, term, block, lane]` of cumulative mass.

    `tiles[block, tile, :, lane]` are the mass between the edges, and its moment about the tile's
    first value. `out` is by (term, block, lane); it is NaN where a window is empty.
    """
    zero, rows = zero_for(values), (units, mass, values)
    for block in range(weights.shape[0]):
        for term in range(out.shape[0]):
            for lane in range(0, LANES, width(zero)):
                low = load(windows, (0, term, block, lane), zero)
                high = load(windows, (1, term, block, lane), zero)
                mean = _window_mean(weights[block], lane, rows, edges, tiles[block], low, high)
                store(out, (term, block, lane), mean)


@kernel
def window_widths(
    weights: AnyArray, units: Codes, mass: Array, own: Array, last: AnyArray, out: Array
) -> None:
    """The least `own` weight among the rows drawn, and the most mass on one value.

    Entries rise in value, and `last` marks the end of each tie. `out` is by (2, block, lane).
    """
    zero = zero_for(mass)
    for block in range(weights.shape[0]):
        for lane in range(0, LANES, width(zero)):
            tied = most = zero
            least = zero + 1
            for j in range(units.size):
                weight = load(weights, (block, item(units, (j,)), lane), zero)
                least = where(weight > 0, min(least, item(own, (j,))), least)
                tied += item(mass, (j,)) * weight
                if last[j]:
                    most, tied = max(most, tied), zero
            store(out, (0, block, lane), least)
            store(out, (1, block, lane), most)


@kernel
def concordance(weights: AnyArray, units: Codes, mass: Array, last: AnyArray, out: Array) -> None:
    """The weighted share of (non-event, event) pairs that are in order, with ties as half.

    Entries rise in score; `mass` is by (outcome, entry), and `last` marks the end of each tie.
    """
    zero = zero_for(mass)
    for block in range(weights.shape[0]):
        for lane in range(0, LANES, width(zero)):
            below = through = tied = events = pairs = zero
            for j in range(units.size):
                weight = load(weights, (block, item(units, (j,)), lane), zero)
                through += item(mass, (0, j)) * weight
                tied += item(mass, (1, j)) * weight
                if last[j]:
                    pairs += tied * (below + through)
                    events += tied
                    below, tied = through, zero
            store(out, (block, lane), min(1, pairs / (2 * events * through)))


@kernel
def linear_variance(
    weights: AnyArray, units: Codes, edges: Codes, features: Array, slopes: Array, out: Array
) -> None:
    """The sampling variance of the weighted total of features times `slopes[block, :, lane]`.

    The units are sorted by stratum, with edges between the strata. `out` is by (block, lane).
    """
    zero = zero_for(features)
    for block in range(weights.shape[0]):
        for lane in range(0, LANES, width(zero)):
            variance = zero
            for stratum in range(edges.size - 1):
                n = total = squares = zero
                for j in range(edges[stratum], edges[stratum + 1]):
                    unit, value = units[j], zero
                    for k in range(features.shape[0]):
                        value += item(features, (k, unit)) * load(slopes, (block, k, lane), zero)
                    weight = load(weights, (block, unit, lane), zero)
                    n += weight
                    total += weight * value
                    squares += weight * value * value
                variance += where(n > 1, max(n * squares - total * total, 0) / (n - 1), zero)
            store(out, (block, lane), variance)
