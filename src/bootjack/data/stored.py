"""Data that are still in files or behind a query, of which only the columns in use are read."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Codes
from bootjack.data import stream
from bootjack.data.frames import Source, as_source
from bootjack.data.limits import memory_limit
from bootjack.data.stores.base import Store
from bootjack.data.stores.queries import DaskFrame, Query, Scanned
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted

_IN_MEMORY = pd.DataFrame, pd.Series, np.ndarray, dict, tuple, Source, Store
_DOT = re.compile(r"[~+(*:]\s*\.(?!\d)")  # in a formula, all the other columns
_SHARED = 2**17  # rows from which an executor's workers read the files for themselves


def stored(data: Any) -> Any:
    """A `Store` for files or a query, and a frame for files that must be read whole."""
    if isinstance(data, _IN_MEMORY):
        return data
    paths = data if isinstance(data, list) else [data]
    if (arrow := sys.modules.get("pyarrow.dataset")) and isinstance(data, arrow.Dataset):
        with uninterrupted():
            from bootjack.data.stores.files import InFiles

        try:
            return InFiles(data) if isinstance(data, arrow.FileSystemDataset) else Scanned(data)
        except ValueError:  # a dataset with a filter does not list its files
            return Scanned(data)
    if paths and _is_path(paths[0], listed=paths is data):
        with uninterrupted():
            from bootjack.data.readers.files import open_table

        return open_table(data)
    if isinstance(lazy := nw.from_native(data, pass_through=True), nw.LazyFrame):
        return DaskFrame(data) if lazy.implementation.is_dask() else Query(lazy)
    return data


def _is_path(value: object, *, listed: bool) -> bool:
    """In a list, text is a label unless it names a file that has an extension."""
    if isinstance(value, str):
        return not listed or ("." in value and os.path.isfile(value))
    return isinstance(value, os.PathLike)


def mentioned(names: Sequence[str], mentions: Iterable[object]) -> list[str]:
    """The names that formulas and expressions may refer to; all of them if they show none."""
    text = " ".join(str(each) for each in mentions if isinstance(each, str | tuple | list | dict))
    folded = text.casefold()
    found = [
        name
        for name in names
        if name.casefold() in folded
        and re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", folded)
    ]
    return found if found and not _DOT.search(text) else list(names)


def stream_of(data: Any, mentions: Iterable[object], executor: Any = None) -> stream.Stream | None:
    """The columns in use, if `data` came from `stored` and are too long to be simply loaded."""
    if not isinstance(data, Store):
        return None
    names = mentioned(data.columns, mentions)
    cells = int(min(stream.LONG_CELLS, memory_limit() / 256))
    most = min(stream.LONG_ROWS, cells // max(len(names), 1))
    most = min(most, _SHARED) if executor is not None and data.travels else most
    return None if data.has_at_most(names, most) else stream.Stream(data, tuple(names))


def opened(data: Any, mentions: Iterable[object] = (), reason: str | None = None) -> Any:
    """What `as_source` takes, for any data. The `mentions` hint at the columns to read first.

    If they do not fit in memory, the error gives the `reason` why all the rows are needed.
    """
    if not isinstance(store := stored(data), Store):
        return store
    wanted = mentioned(store.columns, mentions)
    if len(wanted) == len(store.columns):
        return store.load(wanted, reason)
    return Partial(store, as_source(store.load(wanted, reason)))


def column_names(data: Any) -> tuple[str, ...]:
    return tuple(data.columns) if isinstance(data, Store) else as_source(data).names


class Partial(Source):
    """A table whose other columns are read if they are asked for.

    A query need not give its rows in the same order twice, so the columns that are held are read
    again with them, and compared.
    """

    def __init__(self, store: Store, held: Source) -> None:
        self._store: Store | None = store
        self._held, self._missed = held, False
        super().__init__(store.columns, held.index)

    def _holding(self, names: Sequence[str]) -> Source:
        before = self._held
        if self._store is not None and not all(name in before for name in names):
            both = {*before.names, *names}
            held = as_source(self._store.load([n for n in self.names if self._missed or n in both]))
            if not held.table[list(before.names)].equals(before.table):
                raise BootjackError(
                    "The data were read again for more columns, and their rows have changed or "
                    "come in another order. Load them into a frame, and pass that."
                )
            self._held, self._missed = held, True
        return self._held

    def raw(self, position: int) -> AnyArray | pd.Series:
        held = self._holding([name := self.names[position]])
        return held.raw(held.names.index(name))

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        return self._holding(self.names).take(positions, replace)

    @property
    def table(self) -> pd.DataFrame:
        return self._holding(self.names).table

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the columns that were read, and no connection."""
        return vars(self) | {"_store": None}
