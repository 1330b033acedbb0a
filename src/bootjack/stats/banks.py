"""One formula of many columns, whose sums are a single matrix product."""

import copy
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, load, store, width, zero_for
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.stats.declaration import Computation
from bootjack.stats.moments import Moment

_FEWEST = 32  # statistics: with fewer, to convert the weights once for all saves nothing
_PIECE = 4096  # entries to a call, so that an interrupt is soon seen
_TILE, _BAND = 64, 256  # entries whose weights, and features whose sums, stay in cache


@kernel
def _add(
    features: Array,
    first: int,
    units: Codes,
    weights: AnyArray,
    tile: Array,
    sums: Array,
    group: int,
) -> None:
    """Add the entries from `first` on to a group's sums. With 64 columns, BLAS is half as fast."""
    zero = zero_for(sums)
    for low in range(0, len(features), _BAND):
        for start in range(0, len(units), _TILE):
            count = min(_TILE, len(units) - start)
            own = features[low : low + _BAND, first + start : first + start + count]
            for block in range(len(weights)):
                for i in range(count):
                    unit = item(units, (start + i,))
                    for lane in range(0, LANES, width(zero)):
                        store(tile, (i, lane), load(weights, (block, unit, lane), zero))
                product(own, tile, sums[block, group, low : low + _BAND], True)


class Bank:
    """Stands in for its `parts` in a batch. Its sums are by (block, group, feature, lane)."""

    def __init__(self, parts: Sequence[Moment]) -> None:
        self.parts, self.first = parts, copy.copy(parts[0])
        own = (part.features[1:] for part in parts)
        self.features = np.concatenate([self.first.features[:1], *own])  # they share the mass
        self.first.centres = np.stack([part.centres for part in parts], axis=1)

    def start(self, blocks: int, *, balanced: bool = False) -> Array:
        return lanes.zeros((blocks, len(self.first.edges) - 1, len(self.features), LANES))

    def add(self, sums: Array, at: int, weights: AnyArray, *, by_entry: bool = False) -> None:
        """As for a `Moment`. Each block has its own product, so that batches change no digit."""
        tile = lanes.empty((_TILE, LANES))
        units = self.first.table.places_by_stratum if by_entry else self.first.units
        for group, (low, high) in enumerate(pairwise(self.first.edges.tolist())):
            if weights.shape[1] < self.first.count:
                low, high = low + units[low:high].searchsorted([at, at + weights.shape[1]])
            for start in range(low, high, _PIECE):
                piece = slice(start, min(start + _PIECE, high))
                _add(self.features, start, units[piece] - at, weights, tile, sums, group)

    def values(self, sums: Array) -> Array:
        """By (part, group, replicate)."""
        blocks, groups = sums.shape[:2]
        sums = sums.transpose(2, 1, 0, 3).reshape(-1, groups, blocks * LANES)
        each = np.empty((len(self.first.features), len(self.parts), *sums.shape[1:]))
        each[0] = sums[0]
        each[1:] = sums[1:].reshape(len(self.parts), -1, *sums.shape[1:]).swapaxes(0, 1)
        return self.first.finish(each)


def banks_of(parts: Sequence[Computation]) -> list[Bank]:
    """Of the plain moments that differ only in their columns, where they are many."""
    alike: dict[object, list[Moment]] = {}
    for part in parts if len(parts) >= _FEWEST else ():
        if type(part) is Moment and not part.counted:
            alike.setdefault((part.formula, part.table, part.factor), []).append(part)
    return [Bank(each) for each in alike.values() if len(each) >= _FEWEST]
