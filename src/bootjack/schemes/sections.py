"""Multinomial and Dirichlet weights of any length, drawn a cache-sized section at a time.

A stratum's total is shared among its sections first; after that the sections are independent.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Codes
from bootjack.data.units import Units
from bootjack.memo import cached_property
from bootjack.schemes import kernels, strata, streams
from bootjack.schemes.base import Batch, Slab
from bootjack.schemes.kernels import SECTION

_SLAB = 4 * SECTION
_MANY = 2**13  # sections, from which their totals are drawn for a few lanes at a time


@dataclass(frozen=True)
class Sections:
    """Draws weights for units that stand for one unit each."""

    seed: int
    key: np.uint64
    dirichlet: bool
    balanced: bool
    edges: Codes  # between the sections, with the units sorted by stratum
    totals: Codes  # by section: the total of its stratum
    shared: list[slice]  # the sections of each stratum that has several
    slabs: list[int]  # the section at which each slab starts, and the end
    order: Codes | None  # the units, sorted by stratum; None if they already are
    leave_out: bool  # whether one unit of each stratum is left out, as `schemes.strata` explains

    @classmethod
    def of(
        cls, units: Units, seed: int, *, dirichlet: bool = False, draws: int | None = None
    ) -> "Sections":
        """Each stratum's total is its size; `draws` sets another, where there are no strata."""
        sizes, order = [units.count], None
        if units.strata is not None:
            sizes = np.bincount(units.strata).tolist()
            if (np.diff(units.strata) < 0).any():
                order = np.argsort(units.strata, kind="stable")
        options = {"dirichlet": dirichlet, "leave_out": units.stratified}
        return cls.sized(sizes, seed, order, draws, **options)

    @classmethod
    def sized(
        cls,
        sizes: list[int],
        seed: int,
        order: Codes | None = None,
        draws: int | None = None,
        *,
        dirichlet: bool,
        leave_out: bool,
    ) -> "Sections":
        """For strata of these sizes."""
        edges: list[int] = [0]
        totals: list[int] = []
        shared, slabs = [], [0]
        for size in sizes:
            start, pieces = edges[-1], -(-size // SECTION)
            if pieces > 1:
                shared.append(slice(len(totals), len(totals) + pieces))
            for piece in range(1, pieces + 1):
                edges.append(start + size * piece // pieces)
                if edges[-1] - edges[slabs[-1]] > _SLAB:
                    slabs.append(len(totals))
                totals.append(draws or size)
        slabs.append(len(totals))
        key, arrays = streams.key(seed), (np.array(edges), np.array(totals))
        return cls(seed, key, dirichlet, draws is None, *arrays, shared, slabs, order, leave_out)

    def __call__(self, first: int, blocks: int) -> Batch:
        draw = partial(self.draw, first, self.share(first, blocks), range(len(self.slabs) - 1))
        batch = Batch(blocks, draw, balanced=self.balanced, passing=partial(draw, reuse=True))
        if self.order is None and len(self.slabs) == 2:
            return batch
        joined = partial(self._join, batch)
        if self.order is None:
            return replace(batch, joined=joined)
        once = cache(joined)
        return Batch(blocks, lambda: [(0, once())], balanced=self.balanced, by_stratum=batch)

    def _join(self, batch: Batch) -> AnyArray:
        """All the weights, each in its unit's own place."""
        out = lanes.empty((batch.blocks, int(self.edges[-1]), lanes.LANES), self._dtype)
        for at, weights in batch.slabs(passing=True):
            span = slice(at, at + weights.shape[1])
            out[:, span if self.order is None else self.order[span]] = weights
        return out

    @property
    def _dtype(self) -> type:
        return np.float64 if self.dirichlet else np.uint8

    @cached_property
    def slab_edges(self) -> Codes:
        """The unit at which each slab starts, and the end."""
        return self.edges[self.slabs]

    def share(self, first: int, blocks: int) -> AnyArray:
        """The total of each section, by (block, section, lane)."""
        kind = float if self.dirichlet else np.uint16
        totals = np.empty((blocks, len(self.totals), lanes.LANES), kind)
        totals[:] = self.totals[:, None]
        for block in range(blocks if self.shared else 0):
            rng = streams.generator(self.seed, first + block)
            for part in self.shared:
                sizes = np.diff(self.edges[part.start : part.stop + 1])
                total, turns = self.totals[part.start], 1 if len(sizes) < _MANY else 8
                for own in np.split(totals[block, part], turns, axis=1):
                    if self.dirichlet:
                        own[:] = total * rng.dirichlet(sizes, own.shape[1]).T
                    else:
                        own[:] = rng.multinomial(total, sizes / sizes.sum(), own.shape[1]).T
        return totals

    def draw(
        self, first: int, totals: AnyArray, slabs: Iterable[int], *, reuse: bool = False
    ) -> Iterator[Slab]:
        """Some of the slabs, given the sections' totals."""
        words, *scratch = kernels.scratch()
        dtype = self._dtype
        # Slabs share large allocations, which get large pages: Dask's workers hand every freed
        # array back to the system, and would spend a fifth of their time on page faults.
        row = len(totals) * lanes.LANES
        room: AnyArray = np.empty(0, dtype)
        for slab in slabs:
            start, stop = self.slabs[slab : slab + 2]
            at = int(self.edges[start])
            edges = self.edges[start : stop + 1] - at
            part = np.ascontiguousarray(totals[:, start:stop], float if self.dirichlet else int)
            shape = (len(totals), int(edges[-1]), lanes.LANES)
            if len(room) < row * shape[1]:
                room = lanes.empty(
                    (row * min(_SLAB * (1 if reuse else 4), int(self.edges[-1]) - at),), dtype
                )
            out = np.ndarray(shape, dtype, room)
            room = room if reuse else room[out.size :]
            if self.dirichlet:
                kernels.dirichlet(self.key, first, slab, edges, part, out, words)
            else:
                kernels.multinomial(self.key, first, slab, edges, part, out, words, *scratch)
            if self.leave_out:
                # A stratum of several sections lacks under 1 / SECTION of its variance as it is.
                sizes = np.diff(edges)
                whole = np.flatnonzero((sizes == self.totals[start:stop]) & (sizes > 1))
                leave = strata.rescale_without_one if self.dirichlet else strata.redraw_one
                leave(self.key, first, slab, np.column_stack([edges[whole], edges[whole + 1]]), out)
            yield at, out
