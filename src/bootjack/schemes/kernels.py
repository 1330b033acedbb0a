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
from bootjack.schemes.streams import WORDS, next_pack, next_word, start_stream, uniform

SECTION = 8192  # units: a section's counts stay in cache, and its total fits 16 bits
TABLED = 7  # counts below this are read off 16 random bits
_CELLS = 65536.0
_LONGEST = 24  # counts that a Poisson draw can take: beyond lies less than 1e-24


def scratch() -> tuple[AnyArray, AnyArray, Array]:
    """The working arrays of `multinomial`."""
    return np.empty((4, WORDS), np.uint64), np.empty((3, LANES), np.uint16), np.empty(_LONGEST)


@helper
def _poisson_rate(draws: AnyArray, size: int) -> float:
    """A rate, at most 1, that balances the cost of making up against that of starting again."""
    mean = square = 0.0
    for lane in range(LANES):
        mean += draws[lane] / LANES
        square += draws[lane] * draws[lane] / LANES
    sd = math.sqrt(max(1.0, mean + square - mean * mean))
    return min(1.0, (mean - sd * math.sqrt(2 * math.log(max(mean / (2 * sd), 1.2)))) / size)


@helper
def _tabulate(rate: float, bounds: AnyArray, rest: Array) -> None:
    """Give each small count its whole share of the 65,536 cells; the last cells are left over.

    `rest` is the running total of what was rounded off or left out.
    """
    share, cells, left = math.exp(-rate) * _CELLS, 0, 0.0
    for count in range(_LONGEST):
        whole = int(share) if count < TABLED else 0
        cells, left = cells + whole, left + (share - whole)
        bounds[count], rest[count] = cells, left
        share *= rate / (count + 1)


@helper
def _left_over(rest: Array, word: Any) -> int:
    position, count = float(word >> np.uint64(11)) * 2.0**-53 * rest[_LONGEST - 1], 0
    while rest[count] < position:
        count += 1
    return count


@helper
def _poisson(counter: Any, state: Any, counts: AnyArray, small: AnyArray, rest: Array) -> Any:
    """Fill in the counts, and put their totals in `small[1]`.

    The loop calls nothing outside itself, so that the generator stays in the registers.
    """
    total = zero = zero_of(np.uint16, LANES)
    bounds = small[0]
    b0, b1, b2, b3 = bounds[0], bounds[1], bounds[2], bounds[3]
    b4, b5, b6 = bounds[4], bounds[5], bounds[6]
    for i in range(counts.shape[0]):
        state, random = next_pack(state)
        cell = bits_as(random, np.uint16)
        count = where(cell >= b0, 1, zero)
        count = where(cell >= b1, 2, count)
        count = where(cell >= b2, 3, count)
        count = where(cell >= b3, 4, count)
        count = where(cell >= b4, 5, count)
        count = where(cell >= b5, 6, count)
        if anywhere(cell >= b6):
            store(small, (1, 0), cell)
            store(small, (2, 0), count)
            for lane in range(LANES):
                if small[1, lane] >= b6:
                    counter, word = next_word(counter)
                    small[2, lane] = _left_over(rest, word)
            count = load(small, (2, 0), zero)
        store(counts, (i, 0), count)
        total += count
    store(small, (1, 0), total)
    return counter, state


@helper
def _make_up(state: Any, counts: AnyArray, draws: AnyArray, small: AnyArray) -> Any:
    """Bring each lane from its total in `small[1]` to its number of draws."""
    size, picks = counts.shape[0], small[2]
    for lane in range(LANES):
        wanted = draws[lane] - np.int64(small[1, lane])
        if wanted < 0:
            wanted = draws[lane]
            for i in range(size):
                counts[i, lane] = 0
        for left in range(wanted, 0, -WORDS):
            state, random = next_pack(state)
            store(picks, (0,), ((random >> 13) * size) >> 51)
            for k in range(WORDS):
                counts[picks[k], lane] += k < left
    return state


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
    rest: Array,
) -> None:
    """Share `draws[block, section, lane]` evenly at random among each section's units.

    The sections lie between the `edges`. With about one draw a unit or fewer, a count reaches
    the 256 that would overflow its byte with probability below 1e-400.
    """
    zero, tabled = zero_of(np.uint16, LANES), 0.0
    for block in range(out.shape[0]):
        counter, state = start_stream(key, first + block, slab, words)
        for section in range(edges.size - 1):
            counts = out[block, edges[section] : edges[section + 1]]
            rate = _poisson_rate(draws[block, section], counts.shape[0])
            if rate > 0.05:
                if rate != tabled:
                    tabled = rate
                    _tabulate(rate, small[0], rest)
                counter, state = _poisson(counter, state, counts, small, rest)
            else:
                store(small, (1, 0), zero)
                for i in range(counts.shape[0]):
                    store(counts, (i, 0), zero)
            state = _make_up(state, counts, draws[block, section], small)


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
                    weight = 0 - log(uniform(random))
                    store(weights, (i, lane), weight)
                    total += weight
                scale = load(totals, (block, section, lane), zero) / total
                for i in range(weights.shape[0]):
                    store(weights, (i, lane), load(weights, (i, lane), zero) * scale)
