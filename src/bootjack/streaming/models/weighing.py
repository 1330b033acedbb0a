"""A batch of weights on the units of a fit, as weights on each piece of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.schemes.base import Batch
from bootjack.streaming.models.pieces import Piece, Sums, Table
from bootjack.streaming.weights import Places

_TOGETHER = 4  # blocks of bytes that serve a piece at once: a slab of them takes 8 MB


class Weighing(ABC):
    """Some blocks of replicates. It can be pickled."""

    blocks: int

    @abstractmethod
    def on(self, piece: Piece, some: slice) -> Batch:
        """Some of the blocks, on a piece's own units."""

    @property
    def spans(self) -> Iterator[slice]:
        """The blocks, a few at a time."""
        return (
            slice(k, min(k + self._step, self.blocks)) for k in range(0, self.blocks, self._step)
        )

    @property
    def _step(self) -> int:
        return _TOGETHER


@dataclass(frozen=True)
class _ByPlace(Weighing):
    """Each row's own draw, in some blocks or in some `chosen` of their replicates."""

    places: Places
    first: int
    drawn: int
    chosen: Codes | None = None

    @property
    def blocks(self) -> int:  # type: ignore[override]
        return self.drawn if self.chosen is None else lanes.blocks_for(len(self.chosen))

    @property
    def _step(self) -> int:
        return 1 if self.places.dirichlet or self.chosen is not None else _TOGETHER

    def on(self, piece: Piece, some: slice) -> Batch:
        batch = self._by_stratum(piece, some)
        if len(piece.starts) == 1:
            return batch
        weights = lanes.empty((batch.blocks, piece.units.n_rows, LANES), self._kind)
        order = np.argsort(piece.strata.astype(np.uint16), kind="stable")
        for at, slab in batch.slabs(passing=True):
            weights[:, order[at : at + slab.shape[1]]] = slab
        return Batch.of(weights)

    @property
    def _kind(self) -> type:
        return float if self.places.dirichlet else np.uint8

    def _by_stratum(self, piece: Piece, some: slice) -> Batch:
        sizes = np.bincount(piece.strata, minlength=len(piece.starts))
        draw = partial(self.places.batch, self.first, self.drawn, piece.starts, sizes)
        if self.chosen is None:
            return draw(some)
        chosen = self.chosen[some.start * LANES : some.stop * LANES]
        block, lane = np.divmod(np.pad(chosen, (0, LANES - len(chosen)), "edge"), LANES)
        out = lanes.empty((1, piece.units.n_rows, LANES), self._kind)
        for each in np.unique(block).tolist():
            for at, weights in draw(slice(each, each + 1)).slabs(passing=True):
                own = out[0, at : at + weights.shape[1]]
                own[:, block == each] = weights[0][:, lane[block == each]]
        return Batch.of(out)


@dataclass(frozen=True)
class _ByCluster(Weighing):
    blocks: int
    weights: AnyArray

    def on(self, piece: Piece, some: slice) -> Batch:
        assert piece.clusters is not None
        return Batch.of(self.weights[some].take(piece.clusters, axis=1))


@dataclass(frozen=True)
class _ByRow(Weighing):
    """Whole weights on a few rows, and 1 on the others."""

    blocks: int
    weights: AnyArray
    index: pd.Index

    def on(self, piece: Piece, some: slice) -> Batch:
        out = lanes.empty((some.stop - some.start, piece.units.n_rows, LANES), np.uint8)
        out[:] = 1
        own, places = _among(self.index, piece)
        out[:, places] = self.weights[some][:, own]
        return Batch.of(out)


def _among(index: pd.Index, piece: Piece) -> tuple[Codes, Codes]:
    """Which of some rows are in a piece, and where. Both are in the table's order."""
    rows, own = index.to_numpy(), piece.units.index.to_numpy()
    inside = np.arange(rows.searchsorted(own[0]), rows.searchsorted(own[-1], "right"))
    return inside, own.searchsorted(rows[inside])


@dataclass(frozen=True)
class Undrawn(Batch):
    """Weights for every row of a table. Each piece draws its own as it passes."""

    weighing: _ByPlace = field(kw_only=True)
    table: Table = field(kw_only=True)
    units: Units = field(kw_only=True)  # of the abridged table

    @classmethod
    def numbered(cls, places: Places, table: Table, units: Units, first: int, blocks: int) -> Batch:
        return cls(blocks, weighing=_ByPlace(places, first, blocks), table=table, units=units)

    def select(self, replicates: Codes) -> Batch:
        chosen = self.weighing.chosen
        fewer = replace(self.weighing, chosen=replicates if chosen is None else chosen[replicates])
        return replace(self, blocks=fewer.blocks, weighing=fewer)

    def column(self, replicate: int) -> Array:
        """On the abridged rows. One that stands for several has their expected weight."""
        assert self.units.copies is not None
        weights = self.units.copies.copy()
        weights[weights == 1] = self._single[replicate // LANES, :, replicate % LANES]
        return weights

    @cached_property
    def _single(self) -> Array:
        index = self.units.index[self.units.copies == 1]
        return self.table.total(partial(_on_rows, self.weighing, index))[0]


def _on_rows(weighing: Weighing, index: pd.Index, piece: Piece) -> Sums:
    out = np.zeros((weighing.blocks, len(index), LANES), np.float32)
    own, places = _among(index, piece)
    for some in weighing.spans if own.size else ():
        out[some, own] = weighing.on(piece, some).weights()[:, places]
    return (out,)


def weighing_of(batch: Batch, units: Units) -> Weighing:
    """Weights on abridged rows are those of deletions, which take one copy from a row."""
    if isinstance(batch, Undrawn):
        return batch.weighing
    if units.copies is None:
        return _ByCluster(batch.blocks, batch.weights())
    weights = np.rint(batch.weights() - units.copies[:, None] + 1).astype(np.uint8)
    changed = (weights != 1).any(axis=(0, 2))
    return _ByRow(batch.blocks, weights[:, changed], units.index[changed])
