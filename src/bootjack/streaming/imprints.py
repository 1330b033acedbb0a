"""A checksum of rows, which shows whether a query or a Dask frame gives the same ones again.

An engine may add floats in another order each time, so they are not hashed. They are summed, with
weights from a hash of the rest of the row, and the sums need agree only to rounding.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array
from bootjack.data.stores.base import Changed
from bootjack.data.stream import Stream
from bootjack.streaming.hashes import ODD, hashed

_ROUNDING = 1e-13  # of the sum of a column's sizes
_GAP = np.uint64(0x5851F42D4C957F2D)  # stands for a missing whole number


@dataclass(frozen=True)
class Imprint:
    """Each is by column, and then for the rows as wholes. Imprints of different rows add up."""

    content: Array  # the same in any order of the rows
    order: Array
    sizes: Array

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Imprint":
        """The index must be the rows' numbers."""
        words, floats = np.zeros(len(frame), np.uint64), {}
        for j, (_, column) in enumerate(frame.items()):
            words *= ODD
            if column.dtype.kind == "f":
                x = column.to_numpy(float, na_value=np.nan)
                words += (gaps := ~np.isfinite(x))
                floats[j] = np.where(gaps, 0, x) if gaps.any() else x
            elif column.dtype.kind in "biu":  # a piece with gaps has a wider type
                wide = np.uint64 if column.dtype.kind == "u" else np.int64
                words += column.to_numpy(wide, na_value=0).view(np.uint64)
                words[column.isna().to_numpy()] += _GAP
            else:
                words += hashed(column)
        weights, width = _scattered(words), frame.shape[1]
        placed, sums = weights * _scattered(frame.index.to_numpy()), np.zeros((3, width + 2))
        with np.errstate(all="ignore"):
            joint = sum(map(np.abs, floats.values()), np.zeros(len(frame))) ** 2
            for j, x in (floats | {width: joint, width + 1: np.ones(len(frame))}).items():
                sums[:, j] = (weights * x).sum(), (placed * x).sum(), np.abs(x).sum()
        return cls(*sums)

    def __add__(self, other: "Imprint") -> "Imprint":
        with np.errstate(all="ignore"):
            sums = self.content + other.content, self.order + other.order, self.sizes + other.sizes
        return Imprint(*sums)

    def require_as_before(self, stream: Stream, part: int | None) -> None:
        """Of one part, in the order of its rows; or of all, in any order. The first is kept."""
        assert stream.store.imprints is not None
        old: Imprint = stream.store.imprints.setdefault((stream.names, part), self)
        with np.errstate(all="ignore"):
            moves = self.content - old.content if part is None else self.order - old.order
            if (np.abs(moves) > _ROUNDING * old.sizes).any():
                raise Changed.rows(ordered=part is not None)


def _scattered(words: AnyArray) -> Array:
    """A number from −1 to 1 for each."""
    return pd.util.hash_array(words.astype(np.uint64) + ODD).view(np.int64) * 2.0**-63
