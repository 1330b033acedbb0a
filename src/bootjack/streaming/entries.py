"""Sums for each entry: the rows of one cluster that are in one cell."""

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.limits import memory_limit
from bootjack.data.stream import joined
from bootjack.streaming.hashes import ODD, hashed
from bootjack.streaming.kernels import add_rows, number_keys
from bootjack.streaming.passes import Unstreamable

_AT_ONCE = 2**21  # entries, up to which the tables grow in long strides
_BYTES_AN_ENTRY = 400  # besides its sums: its label, and its place in orders and the jackknife


class Entries:
    """An entry is known by a 64-bit hash. Of a million, two share one in 40 million tables."""

    def __init__(self, width: int) -> None:
        self.count, self._sums = 0, np.zeros((0, width))
        self._slots = np.zeros((1, 2), np.uint64)
        self._ids: list[pd.Series] = []
        self._cells, self._keys = [np.zeros(0, np.intp)], [np.zeros(0, np.uint64)]

    def add(self, ids: pd.Series, cells: Codes, features: Array) -> None:
        """Take in rows, whose features are by (feature, row)."""
        self._add(ids, cells, hashed(ids) + cells.view(np.uint64) * ODD, features)

    def absorb(self, other: "Entries") -> None:
        self._add(other.ids, other.cells, other._keys[0], other.sums.T)

    @property
    def ids(self) -> pd.Series:
        """Once it is `closed`, each entry's cluster."""
        return self._ids[0]

    @property
    def cells(self) -> Codes:
        return self._cells[0]

    @property
    def sums(self) -> Array:
        """By (entry, feature)."""
        return self._sums[: self.count]

    def closed(self, *, sort: bool = False) -> "Entries":
        """With no room for more rows. `sort` is as for `joined`."""
        self._ids = [joined([each.to_frame("id") for each in self._ids], sort=sort)["id"]]
        self._cells, self._keys = [np.concatenate(self._cells)], [np.concatenate(self._keys)]
        self._slots, self._sums = self._slots[:0].copy(), self.sums
        return self

    def _add(self, ids: pd.Series, cells: Codes, keys: AnyArray, features: Array) -> None:
        if 4 * (self.count + len(keys)) > 3 * len(self._slots):
            needed = 3 * (self.count + len(keys)) // 2
            size = 2 ** max(needed, min(4 * needed, _AT_ONCE - 1)).bit_length()
            self._slots, self.count = np.zeros((size, 2), np.uint64), 0
            self._number(np.concatenate(self._keys))
        held = self.sums
        entries, new = self._number(keys)
        if len(new) or not self._ids:
            self._ids.append(pd.Series(ids.array.take(new)))
            self._cells.append(cells[new])
            self._keys.append(keys[new])
        if self.count > len(self._sums):
            if self.count * (24 * len(features) + _BYTES_AN_ENTRY) > memory_limit():
                raise Unstreamable(f"Over {self.count:,} clusters are too many to sum")
            self._sums = np.zeros((self.count + min(4 * self.count, _AT_ONCE), len(features)))
            self._sums[: len(held)] = held
        add_rows(entries, features, self._sums)

    def _number(self, keys: AnyArray) -> tuple[Codes, Codes]:
        (entries, new), before = np.empty((2, len(keys)), np.intp), self.count
        self.count = number_keys(keys, self._slots, before, entries, new)
        return entries, new[: self.count - before]
