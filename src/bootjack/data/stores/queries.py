"""Queries, which their own engines run again for each pass."""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from bootjack.data.frames import declares_levels
from bootjack.data.stores.base import Changed, Part, Store, gathered, piece_of
from bootjack.errors import BootjackError
from bootjack.memo import cached_property


class Sequential(Store):
    """A store that gives its rows only from first to last, and only to this process."""

    def __init__(self, columns: list[str]) -> None:
        self.columns, self.imprints = columns, {}
        self._turns: _InTurn | None = None

    def batches(self, names: Sequence[str], piece: int) -> Generator[pa.RecordBatch]:
        raise NotImplementedError

    def parts(self, names: Sequence[str], piece: int) -> Sequence[Part]:
        self._turns = turns = _InTurn(self._pieces(names, piece))
        return [partial(turns.take, k) for k in range(-(-self.n_rows // piece))]

    def end_pass(self) -> None:
        if self._turns is not None:
            self._turns.close()

    def _pieces(self, names: Sequence[str], piece: int) -> Generator[pd.DataFrame]:
        with contextlib.closing(self.batches(names, piece)) as batches:
            tables = gathered(batches, piece, cut=True)
            for first in range(0, self.n_rows, piece):
                table, last = next(tables, ()), first + piece >= self.n_rows
                if len(table) != min(piece, self.n_rows - first) or (last and next(tables, ())):
                    raise Changed.rows()
                yield piece_of(table, first)


class _InTurn:
    """Hands each piece to the thread that asks for it, though they come in one order."""

    def __init__(self, pieces: Generator[pd.DataFrame]) -> None:
        self.source, self.pieces, self.lock = pieces, enumerate(pieces), threading.Lock()
        self.ready: dict[int, pd.DataFrame] = {}
        self.error: Exception | None = None

    def take(self, k: int) -> Iterator[pd.DataFrame]:
        with self.lock:
            try:
                while k not in self.ready and self.error is None:
                    self.ready.update([next(self.pieces)])
            except Exception as error:
                self.error = error
            if self.error is not None:
                raise self.error
            return iter([self.ready.pop(k)])

    def close(self) -> None:
        with self.lock:
            self.error = self.error or CancelledError()
            self.source.close()


class Scanned(Sequential):
    """An Arrow dataset that is filtered, or is not a list of files."""

    def __init__(self, data: Any) -> None:
        super().__init__(data.schema.names)
        self.data, self.sorts_levels = data, not declares_levels(data.schema)

    @cached_property
    def n_rows(self) -> int:
        return int(self.data.count_rows())

    def whole(self, names: Sequence[str]) -> Any:
        return self.data.to_table(list(names))

    def batches(self, names: Sequence[str], piece: int) -> Generator[pa.RecordBatch]:
        options = {"batch_readahead": 1, "fragment_readahead": 1}
        yield from self.data.to_batches(list(names), **options)


class Query(Sequential):
    """A polars LazyFrame, a DuckDB relation, or whatever else narwhals takes as lazy."""

    def __init__(self, lazy: nw.LazyFrame) -> None:
        super().__init__(lazy.collect_schema().names())
        self.lazy, self._small = lazy, dict[tuple[str, ...], Any]()

    @cached_property
    def n_rows(self) -> int:
        return int(self.lazy.select(nw.len()).collect().item())

    def has_at_most(self, names: Sequence[str], rows: int) -> bool:
        """A small query runs once, as some can: what shows that it is small is kept for `whole`."""
        if tuple(names) not in self._small and "n_rows" not in vars(self):
            head = self.lazy.select(*names).head(rows + 1).collect()
            if len(head) <= rows:
                self._small[tuple(names)], self.n_rows = head.to_native(), len(head)
        return self.n_rows <= rows

    def whole(self, names: Sequence[str]) -> Any:
        if tuple(names) in self._small:
            return self._small[tuple(names)]
        return self.lazy.select(*names).collect().to_native()

    def batches(self, names: Sequence[str], piece: int) -> Generator[pa.RecordBatch]:
        native = self.lazy.select(*names).to_native()
        if hasattr(native, "collect_batches"):
            chunks = native.collect_batches(chunk_size=piece, maintain_order=True, lazy=True)
            yield from (batch for chunk in chunks for batch in chunk.to_arrow().to_batches())
        elif hasattr(native, "__arrow_c_stream__"):
            with pa.RecordBatchReader.from_stream(native) as reader:
                yield from reader
        else:
            raise BootjackError(
                f"A {type(native).__name__} this large cannot be read in pieces. Write it to "
                "Parquet, and pass that."
            )


class DaskFrame(Store):
    """Each partition is a part. A Dask client computes it where the pass will read it."""

    travels = True
    sorts_levels = False

    def __init__(self, frame: Any) -> None:
        self.frame = frame.rename(columns=str)
        self.columns, self.imprints = list(self.frame.columns), {}

    @cached_property
    def _sizes(self) -> list[int]:
        return [int(n) for n in self.frame[self.columns[:1]].map_partitions(len).compute()]

    @property
    def n_rows(self) -> int:
        return sum(self._sizes)

    def whole(self, names: Sequence[str]) -> Any:
        return self.frame[list(names)].compute()

    def parts(self, names: Sequence[str], piece: int) -> Sequence[Part]:
        found, first = [], 0
        for own, rows in zip(self.frame[list(names)].to_delayed(), self._sizes, strict=True):
            found += [Partition(own, partial(_in_pieces, first, rows, piece))] * (rows > 0)
            first += rows
        return found


@dataclass(frozen=True)
class Partition:
    delayed: Any
    cut: Callable[[pd.DataFrame], Iterator[pd.DataFrame]]

    def __call__(self) -> Iterator[pd.DataFrame]:
        return self.cut(self.delayed.compute(scheduler="synchronous"))


def _in_pieces(first: int, rows: int, piece: int, frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    if len(frame) != rows:
        raise Changed.rows()
    frame = frame.set_axis(pd.RangeIndex(first, first + rows))
    return (frame.iloc[start : start + piece] for start in range(0, rows, piece))
