"""Weights that have a stratified design's variance.

Drawing n of a stratum's n units gives (n − 1) / n of the variance of its total: half, where there
are two. Leaving one unit out at random, and drawing n from the others, gives all of it. So does a
Dirichlet law on the others. Unlike Rao and Wu's rescaling, this keeps whole rows.
"""

from typing import Any

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import load, store, width, zero_for
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.schemes.orders import below
from bootjack.schemes.streams import start_counter

_LEFT_OUT = -3  # the streams of the slabs count down from here, apart from those of `orders`


@kernel
def redraw_one(key: Any, first: int, slab: int, spans: Codes, counts: AnyArray) -> None:
    """In each span of units, deal the draws of one at random among the others."""
    for block in range(counts.shape[0]):
        counter = start_counter(key, first + block, _LEFT_OUT - slab)
        for span in range(spans.shape[0]):
            start, size = spans[span, 0], spans[span, 1] - spans[span, 0]
            for lane in range(LANES):
                counter, out = below(counter, np.uint64(size))
                for _ in range(counts[block, start + out, lane]):
                    counter, other = below(counter, np.uint64(size - 1))
                    counts[block, start + other + (other >= out), lane] += 1
                counts[block, start + out, lane] = 0


@kernel
def rescale_without_one(key: Any, first: int, slab: int, spans: Codes, weights: Array) -> None:
    """In each span of units, give one no weight, and scale the others to the span's size."""
    zero = zero_for(weights)
    for block in range(weights.shape[0]):
        counter = start_counter(key, first + block, _LEFT_OUT - slab)
        for span in range(spans.shape[0]):
            own = weights[block, spans[span, 0] : spans[span, 1]]
            for lane in range(LANES):
                counter, out = below(counter, np.uint64(own.shape[0]))
                own[out, lane] = 0.0
            for lane in range(0, LANES, width(zero)):
                total = zero
                for i in range(own.shape[0]):
                    total += load(own, (i, lane), zero)
                scale = own.shape[0] / total
                for i in range(own.shape[0]):
                    store(own, (i, lane), load(own, (i, lane), zero) * scale)


def for_variances(units: Units) -> tuple[Mask, Array]:
    """By unit, what a replicate's own variance needs to make up for the one that was left out.

    The n − 1 others show (n − 2) / (n − 1) of the stratum's variance, and the second array is the
    root of its inverse. One of a pair shows none: the first marks the pairs, whose units must be
    counted as in the data.
    """
    if units.strata is None or not units.stratified:
        return np.zeros(units.count, bool), np.ones(units.count)
    n = np.bincount(units.strata, units.copies)[units.strata]
    return n == 2, np.sqrt(np.maximum(n - 1, 1) / np.maximum(n - 2, 1))


def less_one(copies: Array, rng: np.random.Generator, count: int) -> Array:
    """By (replicate, unit), a stratum's copies without one that is taken at random."""
    left = np.tile(copies, (count, 1))
    if (total := int(copies.sum())) > 1:
        left[
            np.arange(count), copies.cumsum().searchsorted(rng.integers(total, size=count), "right")
        ] -= 1
    return left
