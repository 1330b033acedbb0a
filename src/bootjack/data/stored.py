"""Data that are still in files or behind a query, of which only the columns in use are read."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Codes
from bootjack.data.frames import Source, as_source
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted

Read = Callable[[Sequence[str]], Any]
_IN_MEMORY = pd.DataFrame, pd.Series, np.ndarray, dict, tuple, Source


def opened(data: Any, mentions: Iterable[object] = ()) -> Any:
    """What `as_source` takes, for any data. The `mentions` hint at the columns to read first."""
    if isinstance(data, _IN_MEMORY) or (found := _reader(data)) is None:
        return data
    names, read = found
    text = " ".join(str(each) for each in mentions if isinstance(each, str | tuple))
    wanted = [name for name in names if name in text]
    return Partial(names, read, wanted) if 0 < len(wanted) < len(names) else read(names)


def _reader(data: Any) -> tuple[list[str], Read] | None:
    """The columns of files or of a query, and what reads some. None for data in memory."""
    paths = data if isinstance(data, list) else [data]
    arrow = sys.modules.get("pyarrow.dataset")
    if arrow and isinstance(data, arrow.Dataset):
        return data.schema.names, lambda names: data.to_table(list(names))
    if paths and _is_path(paths[0], listed=paths is data):
        with uninterrupted():
            from bootjack.data.readers.files import read_table
            from bootjack.data.readers.folders import Dataset, Files

        if (files := Files.at(paths)).are_columnar:
            return (stored := Dataset.of(files)).names, stored.read
        return [], lambda _: read_table(data)
    if isinstance(lazy := nw.from_native(data, pass_through=True), nw.LazyFrame):
        return lazy.collect_schema().names(), lambda some: lazy.select(*some).collect().to_native()
    return None


def _is_path(value: object, *, listed: bool) -> bool:
    """In a list, text is a label unless it names a file that has an extension."""
    if isinstance(value, str):
        return not listed or ("." in value and os.path.isfile(value))
    return isinstance(value, os.PathLike)


class Partial(Source):
    """A table whose other columns are read if they are asked for.

    A query need not give its rows in the same order twice, so the columns that are held are read
    again with them, and compared.
    """

    def __init__(self, names: list[str], read: Read, wanted: Sequence[str]) -> None:
        self._read_columns: Read | None = read
        self._held, self._missed = as_source(read(wanted)), False
        super().__init__(names, self._held.index)

    def _holding(self, names: Sequence[str]) -> Source:
        before = self._held
        if self._read_columns and not all(name in before for name in names):
            both = {*before.names, *names}  # a second miss is most likely a formula's dot
            held = as_source(
                self._read_columns([n for n in self.names if self._missed or n in both])
            )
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
        return vars(self) | {"_read_columns": None}
