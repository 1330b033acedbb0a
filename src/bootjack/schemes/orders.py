"""Resamples as lists of units in random order, for statistics that need the rows themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Codes
from bootjack.compiled.jit import helper, kernel
from bootjack.data.limits import require_room
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.schemes import streams
from bootjack.schemes.base import Batch, Slab, members
from bootjack.schemes.streams import next_word, start_counter

MOST_TOGETHER = 512  # replicates, and
_CELLS = 2**16  # units, that are drawn in one call of the kernel
_PICKS, _SHUFFLES = -1, -2  # their streams are apart from those of the slabs


@helper
def below(counter: Any, size: Any) -> tuple[Any, Any]:
    """A uniform whole number under `size`, by Lemire's (2019) exact method on 32 bits."""
    while True:
        counter, word = next_word(counter)
        product = (word >> np.uint64(32)) * size
        low = product & np.uint64(0xFFFFFFFF)
        if low >= size or low >= np.uint64(2**32) % size:
            return counter, np.int64(product >> np.uint64(32))


@kernel
def _pick(key: Any, first: int, edges: Codes, out: Codes) -> None:
    """For each replicate from `first` on, fill each span between the edges with its own places."""
    for i in range(out.shape[0]):
        counter = start_counter(key, first + i, _PICKS)
        for span in range(edges.size - 1):
            start, drawn = edges[span], out[i, edges[span] : edges[span + 1]]
            for j in range(drawn.size):
                counter, place = below(counter, np.uint64(drawn.size))
                drawn[j] = start + place


@kernel
def _shuffle(key: Any, replicate: int, units: Codes) -> None:
    counter = start_counter(key, replicate, _SHUFFLES)
    for j in range(units.size - 1, 0, -1):
        counter, other = below(counter, np.uint64(j + 1))
        units[j], units[other] = units[other], units[j]


def listed(counts: AnyArray) -> Codes:
    """Each unit, as often as its count says."""
    counts = counts.astype(np.intp)
    if (total := int(counts.sum())) > 10**7:
        require_room(total, 4, "Writing out the rows")
    return np.arange(len(counts)).repeat(counts)


@dataclass(frozen=True)
class Picks:
    """Case resampling that draws the units one by one, and lists them group by group."""

    key: np.uint64
    edges: Codes  # between the strata
    units: Codes | None  # sorted by stratum, each as often as it has copies; None if in place
    count: int

    @classmethod
    def of(cls, units: Units, seed: int) -> "Picks":
        key = streams.key(seed)
        if units.strata is None and units.copies is None:
            return cls(key, np.array([0, units.count]), None, units.count)
        strata = members(units)
        if units.copies is not None:
            strata = [each[listed(units.copies[each])] for each in strata]
        edges = np.cumsum([0, *map(len, strata)])
        return cls(key, edges, np.concatenate(strata), units.count)

    @property
    def step(self) -> int:
        """The replicates that are drawn together: a power of two."""
        return min(1 << max(_CELLS // int(self.edges[-1]), 1).bit_length() - 1, MOST_TOGETHER)

    def chunks(self, start: int, stop: int) -> Iterator[tuple[int, Codes]]:
        """The first replicate of each whole step that meets a range, and units by replicate."""
        for low in range(start - start % self.step, stop, self.step):
            yield low, self._draw(low, self.step)

    def __call__(self, first: int, blocks: int) -> Batch:
        step, held, drawn = min(self.step, LANES), -1, np.empty((0, 0), np.intp)

        def order(replicate: int) -> Codes:
            nonlocal held, drawn
            chunk, place = divmod(replicate, step)
            if chunk != held:
                held, drawn = chunk, self._draw(first * LANES + chunk * step, step)
            return drawn[place]

        def counts(replicate: int) -> AnyArray:
            return np.bincount(order(replicate), minlength=self.count).astype(float)

        def slabs() -> list[Slab]:
            return [(0, lanes.from_rows(np.array([counts(i) for i in range(blocks * LANES)])))]

        return Batch(blocks, slabs, order=order, expand=counts, first=first, chunks=self.chunks)

    def _draw(self, start: int, count: int) -> Codes:
        out = np.empty((count, self.edges[-1]), np.intp)
        _pick(self.key, start, self.edges, out)
        return out if self.units is None else self.units.take(out)


def with_orders(
    draw: Callable[[int, int], Batch], key: np.uint64, first: int, blocks: int
) -> Batch:
    """The batch of a scheme, with a random order for each replicate's units if they are whole."""
    batch = draw(first, blocks)
    if batch.order is not None:
        return replace(batch, first=first)
    weights = cache(batch.weights)

    def order(place: int) -> Codes:
        return shuffled(weights()[place // LANES, :, place % LANES], key, first * LANES + place)

    return replace(
        batch,
        source=lambda: [(0, weights())],
        passing=None,
        joined=weights,
        order=order,
        first=first,
    )


def shuffled(counts: AnyArray, key: np.uint64, replicate: int) -> Codes:
    """Each unit, as often as its count says, in the random order of a replicate."""
    units = listed(counts)
    _shuffle(key, replicate, units)
    return units
