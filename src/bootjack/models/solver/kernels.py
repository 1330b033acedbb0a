"""Gradients, Hessians and Newton steps for a batch, with the replicates across the lanes.

The rows are taken a tile at a time, so that predictors, scores and curvatures stay in cache.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.functions import exp
from bootjack.compiled.jit import OVERLOAD, helper, inlined, kernel
from bootjack.compiled.packs import (
    convert,
    item,
    load,
    sqrt,
    store,
    store_sum,
    where,
    width,
    zero_for,
)
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.models.families import Family


def by_lane(values: AnyArray | None, index: tuple[int, int, int], like: Any) -> Any:
    """In kernels, a pack from values by (block, row, lane), or by row only. None means 1."""
    raise NotImplementedError


@overload(by_lane, **OVERLOAD)
def _(values: Any, index: Any, like: Any) -> Any:
    if isinstance(values, types.NoneType):
        return lambda values, index, like: convert(1, like)
    if values.ndim == 1:
        return lambda values, index, like: convert(item(values, (index[1],)), like)
    return lambda values, index, like: load(values, index, like)


@inlined
def _one_predictor(
    slopes: Any,
    y: Any,
    w: Any,
    offset: Array,
    at: int,
    tiles: AnyArray,
    i: int,
    lane: int,
    curved: bool,
) -> None:
    """Turn a row's predictor in `tiles[0]` into its weighted score; `tiles[1]` is curvature."""
    score, curvature = slopes(y, load(tiles, (0, i, lane), w) + item(offset, (at, 0)))
    store(tiles, (0, i, lane), w * score)
    if curved:
        store(tiles, (1, i, lane), w * curvature)


@inlined
def _categories(
    slopes: None,
    y: Any,
    w: Any,
    offset: Array,
    at: int,
    tiles: AnyArray,
    i: int,
    lane: int,
    curved: bool,
) -> None:
    """The same for m predictors, whose m × m curvatures follow the scores in `tiles`."""
    m = offset.shape[1]
    top = convert(0, w)
    for k in range(m):
        top = max(top, load(tiles, (k, i, lane), w) + item(offset, (at, k)))
    total = exp(0 - top)
    for k in range(m):
        odds = exp(load(tiles, (k, i, lane), w) + item(offset, (at, k)) - top)
        store(tiles, (k, i, lane), odds)
        total += odds
    scale = 1 / total
    for k in range(m if curved else 0):
        share = load(tiles, (k, i, lane), w) * scale
        for j in range(m):
            other = load(tiles, (j, i, lane), w) * scale
            store(tiles, (m + k * m + j, i, lane), w * share * ((1.0 if j == k else 0.0) - other))
    for k in range(m):
        share = load(tiles, (k, i, lane), w) * scale
        store(tiles, (k, i, lane), w * where(y == k, 1 - share, 0 - share))


@helper
def _add_hessian(z: AnyArray, m: int, p: int, tiles: AnyArray, hessian: Array) -> None:
    """Add a tile's share to the lower triangle. The last of the tiles is scratch."""
    zero, scaled = zero_for(tiles), tiles[tiles.shape[0] - 1]
    own_z = z.shape[1] > p
    for k in range(m):
        for h in range(m if own_z else k + 1):
            z_k, z_h, theta_k, theta_h = (k * p, h * p, 0, 0) if own_z else (0, 0, k * p, h * p)
            for j in range(p):
                for i in range(z.shape[0]):
                    for lane in range(0, LANES, width(zero)):
                        curvature = load(tiles, (m + k * m + h, i, lane), zero)
                        store(scaled, (i, lane), curvature * item(z, (i, z_k + j)))
                columns = j + 1 if theta_k == theta_h else p
                product(z[:, z_h : z_h + columns].T, scaled, hessian[theta_k + j, theta_h:], True)


@helper
def _add_levels(z: AnyArray, m: int, level: Codes, tiles: AnyArray, edge: Array) -> None:
    """Add a tile's share to the curvature of each level's predictors: with each predictor's
    columns of z, and then with each other."""
    zero, p = zero_for(tiles), z.shape[1]
    for i in range(z.shape[0]):
        own = item(level, (i,))
        for lane in range(0, LANES, width(zero)):
            for k in range(m):
                for h in range(m):
                    curvature = load(tiles, (m + k * m + h, i, lane), zero)
                    for j in range(p):
                        more = curvature * item(z, (i, j))
                        store_sum(edge, (own, k, h * p + j, lane), more, True)
                    store_sum(edge, (own, k, m * p + h, lane), curvature, True)


@functools.cache
def sweep_for(family: Family) -> Callable[..., None]:
    """The kernel that adds some rows' share to the gradients and Hessians of a batch."""
    # numba can cache a kernel only if the functions that it closes over are at a module's top.
    several = family.outcome == "category"
    row, slopes = (_categories, None) if several else (_one_predictor, family.slopes)

    @kernel
    def sweep(
        z: Array,
        y: Array,
        offset: Array,
        prior: Array,
        level: Codes | None,
        unit: Codes,
        weights: AnyArray | None,
        theta: AnyArray,
        moved: bool,
        active: Mask,
        refresh: Mask,
        gradient: Array,
        hessian: Array,
        edge: Any,
        z_tile: AnyArray,
        tiles: AnyArray,
    ) -> None:
        """Row i weighs `prior[i] * weights[block, unit[i], lane]`. The tiles set the precision.

        If rows have a `level`, theta has an intercept for each after its coefficients of z.
        """
        n, m, p = z.shape[0], offset.shape[1], z.shape[2]
        own_z, zero, each = z.shape[1] > 1, zero_for(tiles), theta.shape[1] // m
        for start in range(0, n, z_tile.shape[0]):
            rows = min(z_tile.shape[0], n - start)
            for i in range(rows * z_tile.shape[1]):  # both are contiguous: one run copies them
                z_tile[0, i] = item(z, (start, 0, i))
            for block in range(theta.shape[0]):
                if not active[block]:
                    continue
                for k in range(m):
                    z_k, theta_k = (k * p, 0) if own_z else (0, k * each)
                    part = z_tile[:rows, z_k : z_k + p * moved]  # at theta = 0 there is no sum
                    product(part, theta[block, theta_k:], tiles[k], False)
                for i in range(rows):
                    at = start + i
                    for lane in range(0, LANES, width(zero)):
                        w = by_lane(weights, (block, item(unit, (at,)), lane), zero)
                        w *= item(prior, (at,))
                        response = by_lane(y, (block, at, lane), zero)
                        if level is not None:
                            for k in range(m):
                                own = (block, k * each + p + item(level, (at,)), lane)
                                store_sum(tiles, (k, i, lane), load(theta, own, zero), True)
                        row(slopes, response, w, offset, at, tiles, i, lane, refresh[block])
                        if level is not None:
                            for k in range(m):
                                own = (block, k * each + p + item(level, (at,)), lane)
                                store_sum(gradient, own, load(tiles, (k, i, lane), zero), True)
                for k in range(m):
                    z_k, theta_k = (k * p, 0) if own_z else (0, k * each)
                    part = z_tile[:rows, z_k : z_k + p]
                    product(part.T, tiles[k], gradient[block, theta_k:], True)
                if refresh[block]:
                    _add_hessian(z_tile[:rows], m, p, tiles, hessian[block])
                    if level is not None:
                        _add_levels(z_tile[:rows], m, level[start:], tiles, edge[block])

    return sweep


@kernel
def factorise(h: Array, which: Mask, ridge: float, condition: Array, variance: Array) -> None:
    """Replace the lower triangle of each Hessian by the inverse of its Cholesky factor.

    `variance` gets the largest diagonal element of the inverse Hessian, and `condition` that
    times the Hessian's own.
    """
    size, zero = h.shape[1], zero_for(h)
    for b in range(h.shape[0]):
        for lane in range(0, LANES if which[b] else 0, width(zero)):
            largest = zero
            for i in range(size):
                largest = max(largest, load(h, (b, i, i, lane), zero))
            floor = largest * ridge + 1e-100
            for i in range(size):
                for j in range(i + 1):
                    left = load(h, (b, i, j, lane), zero)
                    for k in range(j):
                        left -= load(h, (b, i, k, lane), zero) * load(h, (b, j, k, lane), zero)
                    if j < i:
                        store(h, (b, i, j, lane), left * load(h, (b, j, j, lane), zero))
                    else:
                        store(h, (b, i, i, lane), 1 / sqrt(max(left, zero) + floor))
            worst = zero
            for j in range(size):
                pivot = load(h, (b, j, j, lane), zero)
                squares = pivot * pivot
                for i in range(j + 1, size):
                    left = zero
                    for k in range(j, i):
                        left -= load(h, (b, i, k, lane), zero) * load(h, (b, k, j, lane), zero)
                    left *= load(h, (b, i, i, lane), zero)
                    store(h, (b, i, j, lane), left)
                    squares += left * left
                worst = where(squares <= worst, worst, squares)
            store(variance, (b, lane), worst)
            store(condition, (b, lane), worst * largest)


@kernel
def apply_inverse(factor: Array, which: Mask, gradient: Array, step: Array) -> None:
    """The Newton step, from what `factorise` left."""
    size, zero = factor.shape[1], zero_for(factor)
    for b in range(factor.shape[0]):
        for lane in range(0, LANES if which[b] else 0, width(zero)):
            for i in range(size):
                total = zero
                for j in range(i + 1):
                    total += load(factor, (b, i, j, lane), zero) * load(
                        gradient, (b, j, lane), zero
                    )
                store(step, (b, i, lane), zero)
                for j in range(i + 1):
                    more = total * load(factor, (b, i, j, lane), zero)
                    store(step, (b, j, lane), load(step, (b, j, lane), zero) + more)
