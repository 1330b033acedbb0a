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
from bootjack.models.solver.series import Series
from bootjack.models.solver.sweeps import Sweeps, runs

_TILE = 64  # rows
_LINE = 16  # numbers in a line of cache


class SeriesSweeps:
    """A block that leaves the series' reach, or wants Hessians, takes a precise pass of `exact`."""

    always_precise = True

    def __init__(self, series: Series, exact: Sweeps) -> None:
        self.series, self.exact = series, exact
        self.solve, self.condition = exact.solve, exact.condition
        every = np.ones(exact.batch.blocks, bool)
        self._at_fit = series.total[:, None] + self._changes(exact.start(), every, False)[0]

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient, hard = self._at_fit, refresh.any(axis=1)
        if theta.any():
            change, furthest = self._changes(theta, active.any(axis=1) & ~hard, True)
            gradient = gradient + change
            if not self.exact.problem.quadratic:
                hard = hard | (active & ~(furthest <= 1)).any(axis=1)
        if not hard.any():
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
        add = _add_for(_one_predictor if series.shares is None else _categories)
        for run, unit, weights in runs(self.exact.batch, n, self.exact.cluster):
            shares = None if series.shares is None else series.shares[run]
            add(series.z[run], series.scores[run], series.terms[run], shares, unit, weights, *rest)
        return series.whiten.T @ sums, furthest


@inlined
def _change(terms: AnyArray, at: int, u: Any) -> Any:
    slope = convert(item(terms, (at, 0)), u)
    for k in range(1, terms.shape[1]):
        slope = slope * u + item(terms, (at, k))
    return slope * u


@inlined
def _one_predictor(
    terms: AnyArray, shares: None, at: int, w: Any, tiles: AnyArray, i: int, lane: int
) -> Any:
    """Turn a row's u in `tiles` into the change in its weighted score. Gives u²."""
    u = load(tiles, (0, i, lane), w)
    store(tiles, (0, i, lane), w * _change(terms, at, u))
    return u * u


@inlined
def _categories(
    terms: AnyArray, shares: AnyArray, at: int, w: Any, tiles: AnyArray, i: int, lane: int
) -> Any:
    """If odds grow by e, with mean g, a chance grows by (e − g) / (1 + g) of itself."""
    m, furthest, mean = len(tiles), convert(0, w), convert(0, w)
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
        scores: AnyArray,
        terms: AnyArray,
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
        for first in range(0, len(z), STRETCH):
            factor = 1.0 if moved else dither(first)
            for block in range(len(sums)):
                if not active[block]:
                    continue
                for start in range(first, min(first + STRETCH, len(z)), step):
                    part = z[start : start + step]
                    for k in range(m * moved):
                        product(part, theta[block, k * p :], tiles[k], False)
                    for lane in range(0, LANES, width(zero)):
                        far = load(furthest, (block, lane), zero)
                        for i in range(len(part)):
                            at, own = start + i, item(unit, (start + i,))
                            prefetch(weights, (block, own + step, lane))
                            for j in range(0, p, _LINE):
                                prefetch(z, (at + step, j))
                            w = load(weights, (block, own, lane), zero)
                            if moved:
                                far = max(far, row(terms, shares, at, w, tiles, i, lane))
                            else:
                                for k in range(m):
                                    score = item(scores, (at, k)) * factor
                                    store(tiles, (k, i, lane), (w - 1) * score)
                        store(furthest, (block, lane), far)
                    for k in range(m):
                        product(part.T, tiles[k], scratch[k * p :], start > first)
                carry(scratch, factor, sums[block])

    return add
