"""Multinomial and Dirichlet weights of any length, drawn a cache-sized section at a time.

A stratum's total is shared among its sections first; after that the sections are independent.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Codes
from bootjack.data.units import Units
from bootjack.schemes import kernels, streams
from bootjack.schemes.base import Batch, Slab
from bootjack.schemes.kernels import SECTION

_SLAB = 4 * SECTION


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
    position: Codes | None  # by unit, its place when sorted by stratum; None if it is in place

    @classmethod
    def of(
        cls, units: Units, seed: int, *, dirichlet: bool = False, draws: int | None = None
    ) -> "Sections":
        """Each stratum's total is its size; `draws` sets another, where there are no strata."""
        sizes, position = [units.count], None
        if units.strata is not None:
            sizes = np.bincount(units.strata).tolist()
            if (np.diff(units.strata) < 0).any():
                position = np.argsort(np.argsort(units.strata, kind="stable"))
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
        return cls(seed, key, dirichlet, draws is None, *arrays, shared, slabs, position)

    def __call__(self, first: int, blocks: int) -> Batch:
        draw = partial(self._draw, first, self._share(first, blocks))
        batch = Batch(blocks, draw, balanced=self.balanced, passing=partial(draw, reuse=True))
        if self.position is None:
            return batch
        weights = np.take(batch.weights(), self.position, axis=1)
        return Batch(blocks, lambda: [(0, weights)], balanced=self.balanced)

    def _share(self, first: int, blocks: int) -> AnyArray:
        """The total of each section, by (block, section, lane)."""
        totals = np.empty((blocks, len(self.totals), lanes.LANES), float if self.dirichlet else int)
        totals[:] = self.totals[:, None]
        for block in range(blocks if self.shared else 0):
            rng = streams.generator(self.seed, first + block)
            for part in self.shared:
                sizes, total = np.diff(self.edges)[part], self.totals[part.start]
                if self.dirichlet:
                    totals[block, part] = total * rng.dirichlet(sizes, lanes.LANES).T
                else:
                    totals[block, part] = rng.multinomial(total, sizes / sizes.sum(), lanes.LANES).T
        return totals

    def _draw(self, first: int, totals: AnyArray, *, reuse: bool = False) -> Iterator[Slab]:
        words, *scratch = kernels.scratch()
        dtype = np.float64 if self.dirichlet else np.uint8
        most = len(totals) * min(_SLAB, int(self.edges[-1])) * lanes.LANES
        room = lanes.empty((most,), dtype) if reuse else None
        for slab, (start, stop) in enumerate(zip(self.slabs, self.slabs[1:], strict=False)):
            at = int(self.edges[start])
            edges = self.edges[start : stop + 1] - at
            part = np.ascontiguousarray(totals[:, start:stop])
            shape = (len(totals), int(edges[-1]), lanes.LANES)
            out = lanes.empty(shape, dtype) if room is None else np.ndarray(shape, dtype, room)
            if self.dirichlet:
                kernels.dirichlet(self.key, first, slab, edges, part, out, words)
            else:
                kernels.multinomial(self.key, first, slab, edges, part, out, words, *scratch)
            yield at, out
