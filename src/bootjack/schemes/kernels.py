"""Multinomial and Dirichlet weights for the sections of a slab, 64 replicates at a time.

Independent Poisson counts are multinomial given their total. So each lane takes Poisson counts,
which vector instructions draw quickly, at a rate that nearly always falls short of the draws
wanted, and makes up the rest one draw at a time. A lane that overshoots starts again from none.
Every decision reads totals only, so the result is exactly multinomial.
"""

import math
from typing import Any

import numpy as np

from bootjack.arrays import AnyArray, Array
from bootjack.compiled.functions import log
from bootjack.compiled.jit import helper, kernel
from bootjack.compiled.packs import anywhere, bits_as, load, store, where, zero_of
from bootjack.lanes import LANES
from bootjack.schemes.streams import WORDS, next_pack, next_word, start_stream

SECTION = 8192  # units: a section's counts stay in cache, and its total fits 16 bits
TABLED = 7  # counts below this are read off 16 random bits
_CELLS = 65536.0


@helper
def _tabulate(rate: float, bounds: AnyArray) -> None:
    """Give each small count its whole share of the 65,536 cells; the last cells are left over."""
    mass, cells = math.exp(-rate), 0
    for count in range(TABLED):
        cells += int(mass * _CELLS)
        bounds[count] = cells
        mass *= rate / (count + 1)


@helper
def _left_over(rate: float, bounds: AnyArray, word: Any) -> int:
    """A count from the probability that `_tabulate` rounded off or left out."""
    remaining = float(word >> np.uint64(11)) * 2.0**-53 * (_CELLS - bounds[TABLED - 1])
    mass = math.exp(-rate)
    for count in range(32):  # beyond lies less than 1e-35
        remaining -= mass * _CELLS - (int(mass * _CELLS) if count < TABLED else 0)
        if remaining < 0:
            return count
        mass *= rate / (count + 1)
    return 0


@helper
def _poisson_rate(draws: AnyArray, size: int) -> float:
    """A rate whose total overshoots in about one lane of seventy. At most 1."""
    mean = square = 0.0
    for lane in range(LANES):
        mean += draws[lane] / LANES
        square += draws[lane] * draws[lane] / LANES
    return min(1.0, (mean - 2.2 * math.sqrt(max(0.0, mean + square - mean * mean))) / size)


@kernel
def multinomial(
    key: Any,
    first: int,
    slab: int,
    edges: AnyArray,
    draws: AnyArray,
    out: AnyArray,
    words: AnyArray,
    small: AnyArray,
) -> None:
    """Share `draws[block, section, lane]` evenly at random among each section's units.

    The sections lie between the `edges`. With about one draw a unit or fewer, a count reaches
    the 256 that would overflow its byte with probability below 1e-400.
    """
    zero = zero_of(np.uint16, LANES)
    bounds, totals = small[0], small[1]
    for block in range(out.shape[0]):
        counter, state = start_stream(key, first + block, slab, words)
        for section in range(edges.size - 1):
            counts = out[block, edges[section] : edges[section + 1]]
            size = counts.shape[0]
            rate = _poisson_rate(draws[block, section], size)
            total = zero
            if rate > 0.01:
                _tabulate(rate, bounds)
                b0, b1, b2, b3 = bounds[0], bounds[1], bounds[2], bounds[3]
                b4, b5, b6 = bounds[4], bounds[5], bounds[6]
                for i in range(size):
                    state, random = next_pack(state)
                    cell = bits_as(random, np.uint16)
                    count = where(cell >= b0, 1, zero)
                    count = where(cell >= b1, 2, count)
                    count = where(cell >= b2, 3, count)
                    count = where(cell >= b3, 4, count)
                    count = where(cell >= b4, 5, count)
                    count = where(cell >= b5, 6, count)
                    store(counts, (i, 0), count)
                    if anywhere(cell >= b6):
                        store(small, (1, 0), cell)
                        for lane in range(LANES):
                            if totals[lane] >= b6:
                                counter, word = next_word(counter)
                                counts[i, lane] = _left_over(rate, bounds, word)
                        count = load(counts, (i, 0), zero)
                    total += count
            else:
                for i in range(size):
                    store(counts, (i, 0), zero)
            store(small, (1, 0), total)
            for lane in range(LANES):
                wanted = draws[block, section, lane] - np.int64(totals[lane])
                if wanted < 0:
                    wanted = draws[block, section, lane]
                    for i in range(size):
                        counts[i, lane] = 0
                for _ in range(wanted):
                    counter, word = next_word(counter)
                    counts[((word >> np.uint64(13)) * np.uint64(size)) >> np.uint64(51), lane] += 1


@kernel
def dirichlet(
    key: Any, first: int, slab: int, edges: AnyArray, totals: Array, out: Array, words: AnyArray
) -> None:
    """Exponential weights, scaled in each section to sum to `totals[block, section, lane]`."""
    zero = zero_of(np.float64, WORDS)
    for block in range(out.shape[0]):
        _, state = start_stream(key, first + block, slab, words)
        for section in range(edges.size - 1):
            weights = out[block, edges[section] : edges[section + 1]]
            for lane in range(0, LANES, WORDS):
                total = zero
                for i in range(weights.shape[0]):
                    state, random = next_pack(state)
                    one_to_two = bits_as((random >> 12) | 0x3FF0000000000000, np.float64)
                    weight = 0 - log(one_to_two - (1 - 2.0**-53))
                    store(weights, (i, lane), weight)
                    total += weight
                scale = load(totals, (block, section, lane), zero) / total
                for i in range(weights.shape[0]):
                    store(weights, (i, lane), load(weights, (i, lane), zero) * scale)
