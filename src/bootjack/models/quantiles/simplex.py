"""The simplex method for a weighted check loss, with Barrodale and Roberts's long steps.

A replicate's solution is near the fit, so only the rows near the fitted plane can change sides.
Those are admitted to a working set, and the rest add a fixed term to the gradient. At the optimum
the rest are checked, and the set grows if one has crossed, so the answer is exact.

A vertex holds one row on the plane in each of p slots. Column k of `edges` is the direction that
lifts slot k's row by 1 and keeps the others there. All slots start empty, on the axes.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe import numbers

from bootjack.arrays import AnyArray, Array
from bootjack.compiled.jit import helper, inlined, kernel
from bootjack.compiled.packs import intrinsic, item, load, store, zero_of
from bootjack.compiled.products import product
from bootjack.lanes import LANES

TILE = 32  # rows of the working set that are handled at once
SHORT = 8  # coefficients that are handled at once: a read may run this far past a row's end
CHUNK = 256  # units whose scores stay in cache

EMPTY, FREE = -1, -2  # slots without a row: as yet, or since no row of the replicate fixes them
RESIDUAL, MOVE, SIDE, WEIGHT, TIME, GAIN = range(6)  # the rows of `state`
ROW, CROSSING = range(2)  # the rows of `places`
THETA, GRADIENT, DIRECTION, DUAL, NORM = range(5)  # the rows of `vectors`

# The weight to admit, over the length of the gradient: rows within 3 standard errors of the plane.
_ADMITTED = 6.0
_FLAT = 1e-11  # a slope under this is rounding
_MOST_PIVOTS = 2000  # for each coefficient: hundreds of times the usual number

trailing_zeros: Any = numbers.trailing_zeros


@intrinsic
def _bits(typing: Any, mask: Any) -> Any:
    """A pack of truth values as the bits of an integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@kernel
def gradients(scores: Array, factors: Array, weights: AnyArray, tile: Array, out: Array) -> None:
    """By (block, coefficient, lane), the sum over units of weight times factor times scores."""
    count, p = scores.shape
    for block in range(len(weights)):
        for start in range(0, count, CHUNK):
            size = min(CHUNK, count - start)
            for i in range(size):
                for j in range(p):
                    tile[i, j] = item(scores, (start + i, j)) * item(factors, (start + i,))
            product(tile[:size].T, weights[block, start : start + size], out[block], start > 0)


@kernel
def solve(
    plane: Any,
    weights: AnyArray,
    slopes: Array,
    first: int,
    stop: int,
    work: Any,
    theta: Array,
    free: Array,
) -> None:
    """Each replicate's step from the plane; NaN if it did not reach the optimum.

    `free` gets a mixture of any directions that the replicate's rows leave open.
    """
    p, vectors, edges, slots = plane.z.shape[1], work.vectors, work.edges, work.slots
    for replicate in range(first, stop):
        block, lane = replicate // LANES, replicate % LANES
        vectors[:] = 0
        edges[:] = 0
        for j in range(p):
            vectors[GRADIENT, j] = slopes[block, j, lane] + plane.tilt[j]
            edges[j, j], slots[j] = 1, EMPTY
        reached = _minimise(plane, weights[block, :, lane], work)
        for k in range(p):  # back to the vertex of the responses as they were before their jitter
            gap = 0.0
            if slots[k] >= 0:
                rank = work.places[ROW, slots[k]]
                gap = plane.exact[rank] - _height(plane.z, plane.order[rank], vectors)
            vectors[DUAL, k] = gap
        for j in range(p):
            value, loose = vectors[THETA, j], 0.0
            for k in range(p):
                value += edges[j, k] * vectors[DUAL, k]
                if slots[k] == FREE:
                    loose += edges[j, k] * math.sqrt((k + math.pi) / vectors[NORM, k])
            theta[replicate, j], free[replicate, j] = value if reached else np.nan, loose


@inlined
def _minimise(plane: Any, weights: AnyArray, work: Any) -> bool:
    n, p = plane.z.shape
    vectors, slots = work.vectors, work.slots
    pull = 0.0
    for j in range(p):
        pull += vectors[GRADIENT, j] ** 2
    seen, size, mass = _admit(plane, weights, work, 0, 0, 4 * p, _ADMITTED * math.sqrt(pull))
    # Near the plane the loss is about quadratic, with this curvature. It guides the search only.
    curvature = mass / (2 * math.sqrt(p) * plane.distance[seen - 1]) + 1e-300
    typical = mass / max(size, 1)
    if seen < n:
        for j in range(p):
            vectors[THETA, j] = vectors[GRADIENT, j] / curvature
    _settle(plane, work, 0, size)
    for _ in range(_MOST_PIVOTS * p):
        k, sign, descent = _steepest(plane.q, work, p)
        if k < 0:
            least = _last_crossed(plane, weights, vectors, seen)
            if least < 0:
                return True
        else:
            length = math.sqrt(vectors[NORM, k])
            guess = (1.5 * descent / length + 3 * typical) / (curvature * length)
            for j in range(p):
                vectors[DIRECTION, j] = sign * item(work.edges, (j, k))
            count, enough = _crossings(work, p, size, descent, guess, plane.still * length)
            if enough or (count and seen == n):
                _pivot(plane, work, size, k, sign, _stopping(work, count, descent))
                continue
            if seen == n:
                if slots[k] != EMPTY:
                    return False
                slots[k] = FREE
                continue
            least = 2 * seen
        before = size
        seen, size, _mass = _admit(plane, weights, work, seen, size, least + 1, 0.0)
        _settle(plane, work, before, size)
    return False


@helper
def _admit(
    plane: Any, weights: AnyArray, work: Any, seen: int, size: int, least: int, wanted: float
) -> tuple[int, int, float]:
    """Take the next rows, until `least` have been seen and they have the weight that is wanted."""
    z, state, places, tiles = plane.z, work.state, work.places, work.tiles
    n, p = z.shape
    before, mass = size, 0.0
    while seen < n and (seen < least or mass < wanted):
        weight = item(weights, (item(plane.unit, (seen,)),)) * item(plane.weight, (seen,))
        state[WEIGHT, np.uintp(size)], places[ROW, np.uintp(size)] = weight, seen
        size += weight > 0
        mass += weight
        seen += 1
    for i in range(np.uintp(before), np.uintp(size)):
        rank = item(places, (ROW, i))
        row, residual = item(plane.order, (rank,)), item(plane.residual, (rank,))
        state[RESIDUAL, i], state[SIDE, i] = residual, math.copysign(1.0, residual)
        for j in range(p):
            tiles[np.uintp(i // TILE), j, np.uintp(i % TILE)] = item(z, (row, j))
    for i in range(size, size + -size % TILE):
        state[RESIDUAL, i] = state[SIDE, i] = 0
        for j in range(p):
            tiles[np.uintp(i // TILE), j, np.uintp(i % TILE)] = 0
    return seen, size, mass


@inlined
def _heights(work: Any, start: int, p: int, vector: int) -> Any:
    """A tile of rows, times one of the vectors."""
    total = zero_of(np.float64, TILE)
    for j in range(p):
        total += item(work.vectors, (vector, j)) * load(
            work.tiles, (np.uintp(start) // np.uintp(TILE), j, 0), total
        )
    return total


@inlined
def _height(z: Array, row: int, vectors: Array) -> float:
    total = 0.0
    for j in range(z.shape[1]):
        total += item(z, (row, j)) * item(vectors, (THETA, j))
    return total


@inlined
def _add_row(plane: Any, work: Any, i: int, share: float) -> None:
    """Add a share of a working row's weight times its covariates to the gradient."""
    row, zero = item(plane.order, (item(work.places, (ROW, i)),)), zero_of(np.float64, SHORT)
    amount = share * item(work.state, (WEIGHT, i))
    for j in range(0, plane.z.shape[1], SHORT):
        total = load(work.vectors, (GRADIENT, j), zero) + amount * load(plane.z, (row, j), zero)
        store(work.vectors, (GRADIENT, j), total)


@inlined
def _flip(plane: Any, work: Any, i: int) -> None:
    side = -item(work.state, (SIDE, i))
    work.state[SIDE, np.uintp(i)] = side
    _add_row(plane, work, i, side)


@helper
def _settle(plane: Any, work: Any, before: int, size: int) -> None:
    """Bring the residuals and sides of the rows just admitted up to the present theta."""
    state = work.state
    for start in range(before - before % TILE, size, TILE):
        store(state, (MOVE, start), _heights(work, start, plane.z.shape[1], THETA))
    for i in range(np.uintp(before), np.uintp(size)):
        state[RESIDUAL, i] -= state[MOVE, i]
    zero = zero_of(np.float64, TILE)
    for start in range(before - before % TILE, size, TILE):
        bits = _bits(load(state, (RESIDUAL, start), zero) * load(state, (SIDE, start), zero) < 0.0)
        while bits:
            i = start + trailing_zeros(bits)
            bits &= bits - 1
            if i >= before:
                _flip(plane, work, i)


@inlined
def _steepest(q: float, work: Any, p: int) -> tuple[int, float, float]:
    """The slot to release, which way, and how fast the loss then falls; −1 at the optimum."""
    vectors, zero = work.vectors, zero_of(np.float64, SHORT)
    for k in range(0, p, SHORT):
        dual = norm = zero
        for j in range(p):
            edge = load(work.edges, (j, k), zero)
            dual += item(vectors, (GRADIENT, j)) * edge
            norm += edge * edge
        store(vectors, (DUAL, k), dual)
        store(vectors, (NORM, k), norm)
    best, steepest, fall = -1, _FLAT**2, 0.0
    for k in range(p):
        slot, dual = work.slots[k], vectors[DUAL, k]
        weight = item(work.state, (WEIGHT, slot)) if slot >= 0 else 0.0
        descent = max(dual - weight * (1 - q), -dual - weight * q)
        rate = descent * abs(descent) / vectors[NORM, k]
        if slot < 0:  # an empty slot must be filled even if that gains nothing
            rate = rate + 2 * _FLAT**2 if slot == EMPTY else 0.0
        if rate > steepest:
            best, steepest, fall = k, rate, descent
    return best, math.copysign(1.0, item(vectors, (DUAL, max(best, 0)))), fall


@inlined
def _crossings(
    work: Any, p: int, size: int, descent: float, reach: float, still: float
) -> tuple[int, bool]:
    """List the first rows that the direction meets, and say whether they end the descent."""
    state, zero = work.state, zero_of(np.float64, TILE)
    for start in range(0, size, TILE):
        store(state, (MOVE, start), _heights(work, start, p, DIRECTION))
    count = 0
    for attempt in range(5):
        count, total = 0, 0.0
        for start in range(0, size, TILE):
            side = load(state, (SIDE, start), zero)
            speed = side * load(state, (MOVE, start), zero)
            gap = side * load(state, (RESIDUAL, start), zero)
            bits = _bits(speed > still) & _bits(gap <= reach * speed)
            while bits:
                i = start + trailing_zeros(bits)
                bits &= bits - 1
                move, at = item(state, (MOVE, i)), np.uintp(count)
                gain = abs(move) * item(state, (WEIGHT, i))
                state[TIME, at], state[GAIN, at] = item(state, (RESIDUAL, i)) / move, gain
                work.places[CROSSING, at] = i
                count += 1
                total += gain
        if count and total >= descent:
            return count, True
        reach = 3 * reach if attempt < 3 else np.inf
    return count, False


@inlined
def _swap(work: Any, a: int, b: int) -> None:
    state, places, i, j = work.state, work.places, np.uintp(a), np.uintp(b)
    state[TIME, i], state[TIME, j] = state[TIME, j], state[TIME, i]
    state[GAIN, i], state[GAIN, j] = state[GAIN, j], state[GAIN, i]
    places[CROSSING, i], places[CROSSING, j] = places[CROSSING, j], places[CROSSING, i]


@inlined
def _stopping(work: Any, count: int, descent: float) -> int:
    """The place of the crossing that ends the descent, with the earlier ones moved before it."""
    state, low, high = work.state, 0, count
    while high - low > 1:  # a weighted quickselect
        _swap(work, (low + high) >> 1, high - 1)
        time, split, total = item(state, (TIME, high - 1)), low, 0.0
        for i in range(low, high - 1):
            earlier = item(state, (TIME, i)) < time
            total += earlier * item(state, (GAIN, i))
            _swap(work, i, split)
            split += earlier
        _swap(work, split, high - 1)
        if split > low and total >= descent:
            high = split
            continue
        descent -= total + item(state, (GAIN, split))
        if descent <= 0 or split == high - 1:
            return split
        low = split + 1
    return low


@inlined
def _pivot(plane: Any, work: Any, size: int, k: int, sign: float, stop: int) -> None:
    """Move to a crossing, whose row takes slot k."""
    state, vectors, edges, p = work.state, work.vectors, work.edges, plane.z.shape[1]
    step, entering = max(item(state, (TIME, stop)), 0.0), item(work.places, (CROSSING, stop))
    wide, zero = zero_of(np.float64, TILE), zero_of(np.float64, SHORT)
    for start in range(0, size, TILE):
        moved = load(state, (RESIDUAL, start), wide) - step * load(state, (MOVE, start), wide)
        store(state, (RESIDUAL, start), moved)
    for j in range(p):
        vectors[THETA, j] += step * vectors[DIRECTION, j]
    for place in range(stop):
        _flip(plane, work, item(work.places, (CROSSING, place)))
    leaving = work.slots[k]
    if leaving >= 0:
        state[SIDE, leaving] = -sign
        _add_row(plane, work, leaving, plane.q - (sign > 0))
    _add_row(plane, work, entering, (state[SIDE, entering] < 0) - plane.q)
    state[SIDE, entering], work.slots[k] = 0, entering
    row, scale = plane.order[work.places[ROW, entering]], 1 / state[MOVE, entering]
    for column in range(0, p, SHORT):
        lift = zero
        for j in range(p):
            lift += item(plane.z, (row, j)) * load(edges, (j, column), zero)
        for j in range(p):
            along = scale * item(vectors, (DIRECTION, j))
            store(edges, (j, column), load(edges, (j, column), zero) - along * lift)
    for j in range(p):
        edges[j, np.uintp(k)] = scale * vectors[DIRECTION, j]


@inlined
def _last_crossed(plane: Any, weights: AnyArray, vectors: Array, seen: int) -> int:
    """The furthest row outside the working set that has changed sides, or −1."""
    n, p = plane.z.shape
    length, last = 0.0, -1
    for j in range(p):
        length += vectors[THETA, j] ** 2
    length = math.sqrt(length)
    for rank in range(seen, n):
        if item(plane.distance, (rank,)) > length:  # by Cauchy and Schwarz, nor has any other
            break
        residual = item(plane.residual, (rank,))
        moved = residual - _height(plane.z, item(plane.order, (rank,)), vectors)
        if moved * math.copysign(1.0, residual) < 0 and weights[plane.unit[rank]] > 0:
            last = rank
    return last
