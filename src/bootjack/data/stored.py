"""Data that are still in files or behind a query, of which only the columns in use are read."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from bootjack.data import stream
from bootjack.data.frames import Source, as_source
from bootjack.data.limits import memory_limit
from bootjack.data.stores.base import Store
from bootjack.data.stores.frames import InMemory
from bootjack.data.stores.queries import DaskFrame, Query, Scanned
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
    if (dask := sys.modules.get("dask.dataframe")) and isinstance(data, dask.DataFrame):
        return DaskFrame(data)
    if isinstance(lazy := nw.from_native(data, pass_through=True), nw.LazyFrame):
        return Query(lazy)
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


def stream_of_frame(data: Any, mentions: Iterable[object]) -> stream.Stream | None:
    """The same for a long frame in memory, which then need not be copied."""
    rows = len(data) if len(getattr(data, "shape", ())) == 2 else 0
    if rows <= stream.LONG_ROWS or isinstance(data, np.ndarray) or getattr(data, "attrs", None):
        return None
    source = as_source(data)
    names = mentioned(source.names, mentions)
    return stream.Stream(InMemory(source), tuple(names)) if len({*names}) == len(names) else None


def opened(data: Any, mentions: Iterable[object] = (), reason: str | None = None) -> Any:
    """What `as_source` takes, for any data. The `mentions` hint at the columns to read first.

    If they do not fit in memory, the error gives the `reason` why all the rows are needed.
    """
    if not isinstance(store := stored(data), Store):
        return store
    return store.opened(mentioned(store.columns, mentions), reason)


def column_names(data: Any) -> tuple[str, ...]:
    return tuple(data.columns) if isinstance(data, Store) else as_source(data).names
