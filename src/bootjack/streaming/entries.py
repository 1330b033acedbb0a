"""Sums for each entry: the rows of one cluster that are in one cell."""

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.limits import memory_limit
from bootjack.data.stream import joined
from bootjack.streaming.kernels import add_rows, number_keys
from bootjack.streaming.passes import Unstreamable

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BYTES_AN_ENTRY = 400  # besides its sums: its label, and its place in orders and the jackknife


class Entries:
    """An entry is known by a 64-bit hash. Of a million, two share one in 40 million tables."""

    def __init__(self, width: int) -> None:
        self.count, self._sums = 0, np.zeros((0, width))
        self._slots = np.zeros((1, 2), np.uint64)
        self._known: list[pd.DataFrame] = []  # the entries' ids, cells and keys

    def add(self, ids: pd.Series, cells: Codes, features: Array) -> None:
        """Take in rows, whose features are by (feature, row)."""
        keys = pd.util.hash_pandas_object(ids, index=False).to_numpy()
        keys = keys + cells.view(np.uint64) * _ODD
        rows = pd.DataFrame({"id": ids.array, "cell": cells, "key": keys}, copy=False)
        entries = self._numbers(rows)
        add_rows(entries, features, self._sums)

    def absorb(self, other: "Entries") -> None:
        entries = self._numbers(other.known)
        add_rows(entries, other.sums.T, self._sums)

    @property
    def known(self) -> pd.DataFrame:
        if len(self._known) > 1:
            self._known = [joined(self._known)]
        return self._known[0]

    @property
    def sums(self) -> Array:
        """By (entry, feature)."""
        return self._sums[: self.count]

    def closed(self) -> "Entries":
        """With only what `absorb` reads of it."""
        self._known, self._slots = [self.known], self._slots[:0].copy()
        self._sums.resize((self.count, self._sums.shape[1]), refcheck=False)
        return self

    def _numbers(self, rows: pd.DataFrame) -> Codes:
        if 4 * (self.count + len(rows)) > 3 * len(self._slots):
            size = 2 ** (4 * (self.count + len(rows)) // 3).bit_length()
            self._slots, count, self.count = np.zeros((size, 2), np.uint64), self.count, 0
            if count:
                self._number(self.known["key"].to_numpy())
        entries, new = self._number(rows["key"].to_numpy())
        if len(new) or not self._known:
            self._known.append(rows.take(new))
        if self.count > len(self._sums):
            width = self._sums.shape[1]
            if self.count * (24 * width + _BYTES_AN_ENTRY) > memory_limit():
                raise Unstreamable(f"Over {self.count:,} clusters are too many to sum")
            self._sums.resize((self.count + self.count // 8, width), refcheck=False)
        return entries

    def _number(self, keys: AnyArray) -> tuple[Codes, Codes]:
        entries, new, before = (
            np.empty(len(keys), np.intp),
            np.empty(len(keys), np.intp),
            self.count,
        )
        self.count = number_keys(np.array(keys), self._slots, before, entries, new)
        return entries, new[: self.count - before]
