"""A batch's gradients from the rows' series, in single precision and accurate enough to end on."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.jit import inlined, kernel
from bootjack.compiled.packs import convert, item, load, prefetch, store, width, zero_for
from bootjack.compiled.products import STRETCH, carry, dither, product
from bootjack.lanes import LANES
from bootjack.models.solver.series import ScoreSeries
from bootjack.models.solver.sweeps import Sweeps, runs

_TILE = 64  # rows
_LINE = 16  # numbers in a line of cache


class SeriesSweeps:
    """Once a block leaves the series' reach, or wants Hessians, it takes `exact`'s passes."""

    always_precise = True

    def __init__(self, series: ScoreSeries, exact: Sweeps) -> None:
        self.series, self.exact = series, exact
        self.solve, self.condition = exact.solve, exact.condition
        every = np.ones(exact.batch.blocks, bool)
        self._left = ~every
        self._at_fit = series.total[:, None] + self._changes(exact.start(), every, False)[0]

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient, hard = self._at_fit, self._left | refresh.any(axis=1)
        if theta.any():
            change, furthest = self._changes(theta, active.any(axis=1) & ~hard, True)
            gradient = gradient + change
            if not self.exact.problem.quadratic:  # whose series has no end to its reach
                hard = hard | (active & ~(furthest <= 1)).any(axis=1)
        self._left = hard
        if not (hard & active.any(axis=1)).any():
            return gradient
        exact = self.exact.gradient(theta, active & hard[:, None], refresh, hard)
        return np.where(hard[:, None, None], exact, gradient)

    def _changes(self, theta: Array, blocks: Mask, moved: bool) -> tuple[Array, AnyArray]:
        """What theta adds to the gradient, or else what the weights do; and the largest u²."""
        series, n, m = self.series, len(self.series.z), self.exact.problem.m
        sums, white = lanes.zeros(theta.shape), lanes.empty(theta.shape, np.float32)
        white[:] = series.whiten @ theta
        furthest = lanes.zeros((len(theta), LANES), np.float32)
        tiles = lanes.empty((m, _TILE // min(m, 2), LANES), np.float32)
        rest = white, moved, blocks, sums, furthest, tiles, lanes.empty(theta.shape[1:], np.float32)
        add = _add_for(_categories if series.shares is not None else _two if m > 1 else _one)
        for run, unit, weights in runs(self.exact.batch, n, self.exact.cluster):
            shares = None if series.shares is None else series.shares[run]
            own = series.changes.terms[run], series.changes.lengths, shares
            add(series.z[run], series.spans, series.scores[run], *own, unit, weights, *rest)
        return series.whiten.T @ sums, furthest


@inlined
def _change(terms: AnyArray, at: int, u: Any) -> Any:
    slope = convert(item(terms, (at, 0, 0)), u)
    for k in range(1, terms.shape[1]):
        slope = slope * u + item(terms, (at, k, 0))
    return slope * u


@inlined
def _one(own: Any, at: int, w: Any, tiles: AnyArray, i: int, lane: int) -> Any:
    """Turn a row's u in `tiles` into the change in its weighted score. Gives u²."""
    u = load(tiles, (0, i, lane), w)
    store(tiles, (0, i, lane), w * _change(own[0], at, u))
    return u * u


@inlined
def _two(own: Any, at: int, w: Any, tiles: AnyArray, i: int, lane: int) -> Any:
    """The same for the u and v of two predictors. Gives the larger square."""
    (terms, lengths, _), t = own, 0
    u, v = load(tiles, (0, i, lane), w), load(tiles, (1, i, lane), w)
    first = second = convert(0, w)
    for power in range(len(lengths)):
        a, b = convert(item(terms, (at, t, 0)), w), convert(item(terms, (at, t, 1)), w)
        for k in range(t + 1, t + item(lengths, (power,))):
            a, b = a * u + item(terms, (at, k, 0)), b * u + item(terms, (at, k, 1))
        t += item(lengths, (power,))
        if power == len(lengths) - 1:
            a, b = a * u, b * u
        first, second = first * v + a, second * v + b
    store(tiles, (0, i, lane), w * first)
    store(tiles, (1, i, lane), w * second)
    return max(u * u, v * v)


@inlined
def _categories(own: Any, at: int, w: Any, tiles: AnyArray, i: int, lane: int) -> Any:
    """If odds grow by e, with mean g, a chance grows by (e − g) / (1 + g) of itself."""
    (terms, _, shares), m = own, len(tiles)
    furthest, mean = convert(0, w), convert(0, w)
    for k in range(m):
        u = load(tiles, (k, i, lane), w)
        growth = _change(terms, at, u)
        store(tiles, (k, i, lane), growth)
        furthest, mean = max(furthest, u * u), mean + growth * item(shares, (at, k))
    scale = w * item(shares, (at, m)) / (1 + mean)
    for k in range(m):
        fall = (mean - load(tiles, (k, i, lane), w)) * item(shares, (at, k))
        store(tiles, (k, i, lane), fall * scale)
    return furthest


@functools.cache
def _add_for(row: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def add(
        z: AnyArray,
        spans: Codes,
        scores: AnyArray,
        terms: AnyArray,
        lengths: Codes,
        shares: AnyArray | None,
        unit: Codes,
        weights: AnyArray,
        theta: AnyArray,
        moved: bool,
        active: Mask,
        sums: Array,
        furthest: AnyArray,
        tiles: AnyArray,
        scratch: AnyArray,
    ) -> None:
        """Add some rows' share to `sums`. Row i weighs `weights[block, unit[i], lane]`."""
        zero, p, m, step = zero_for(tiles), z.shape[1], len(tiles), tiles.shape[1]
        own = terms, lengths, shares
        for first in range(0, len(z), STRETCH):
            factor = 1.0 if moved else dither(first)
            for block in range(len(sums)):
                if not active[block]:
                    continue
                for start in range(first, min(first + STRETCH, len(z)), step):
                    part = z[start : start + step]
                    for k in range(m * moved):
                        columns = part[:, spans[k, 0] : spans[k, 1]]
                        product(columns, theta[block, spans[k, 2] :], tiles[k], False)
                    for lane in range(0, LANES, width(zero)):
                        far = load(furthest, (block, lane), zero)
                        for i in range(len(part)):
                            at, place = start + i, item(unit, (start + i,))
                            prefetch(weights, (block, place + step, lane))
                            for j in range(0, p, _LINE):
                                prefetch(z, (at + step, j))
                            w = load(weights, (block, place, lane), zero)
                            if moved:
                                far = max(far, row(own, at, w, tiles, i, lane))
                            else:
                                for k in range(m):
                                    score = item(scores, (at, k)) * factor
                                    store(tiles, (k, i, lane), (w - 1) * score)
                        store(furthest, (block, lane), far)
                    for k in range(m):
                        columns = part[:, spans[k, 0] : spans[k, 1]]
                        product(columns.T, tiles[k], scratch[spans[k, 2] :], start > first)
                carry(scratch, factor, sums[block])

    return add
