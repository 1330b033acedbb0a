"""A frame in memory, read in pieces so that it is never copied whole."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from bootjack.data.frames import Source
from bootjack.data.stores.base import PARTS, Part, Store


class InMemory(Store):
    """Rows are numbered from 0, whatever the frame's index."""

    sorts_levels = False

    def __init__(self, source: Source) -> None:
        self.source, self.columns = source, list(source.names)
        self._raw: dict[str, Any] = {}

    @property
    def n_rows(self) -> int:
        return len(self.source.index)

    def whole(self, names: Sequence[str]) -> Source:
        return self.source

    def opened(self, names: Sequence[str], reason: str | None = None) -> Source:
        return self.source

    def parts(self, names: Sequence[str], piece: int) -> Sequence[Part]:
        for name in set(names) - set(self._raw):
            self._raw[name] = pd.Series(self.source.raw(self.columns.index(name)), copy=False).array
        rows = range(self.n_rows)
        step = max(-(-len(rows) // PARTS), 4 * piece)
        return [partial(self._pieces, names, rows[k : k + step], piece) for k in rows[::step]]

    def _pieces(self, names: Sequence[str], rows: range, piece: int) -> Iterator[pd.DataFrame]:
        for start in rows[::piece]:
            span = range(start, min(start + piece, rows.stop))
            columns = {name: self._raw[name][span.start : span.stop] for name in names}
            yield pd.DataFrame(columns, pd.RangeIndex.from_range(span), copy=False)
