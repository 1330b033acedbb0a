"""What every store gives: some of its columns, whole or in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from bootjack.data.frames import as_source
from bootjack.data.limits import memory_left
from bootjack.data.stores.partial import Partial
from bootjack.errors import BootjackError, listing

PARTS = 32  # the least into which a table is cut if it can be: they share the work among workers
_BYTES_A_CELL = 3 * 8  # a number, with room for the copies that an analysis makes
_BYTES_A_ROW = 192  # in an analysis: its place in orders and groups, and a block of its weights
_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    **{pa.type_for_alias(f"int{n}"): pd.Int64Dtype() for n in (8, 16, 32, 64)},
    **{pa.type_for_alias(f"uint{n}"): pd.UInt64Dtype() for n in (8, 16, 32, 64)},
}


class Changed(BootjackError):
    """A query or a Dask frame does not give what it gave before."""

    @classmethod
    def rows(cls, *, ordered: bool = False) -> "Changed":
        fault, remedy = "changed", "Run again when nothing is writing to its source"
        if ordered:
            fault, remedy = "changed, or come in another order,", "Give it a fixed order"
        return cls(
            f"The rows of the query or Dask frame have {fault} since they were first read. "
            f"{remedy}, or write its result to Parquet and pass that."
        )


class Part(Protocol):
    """Consecutive rows that one worker reads."""

    def __call__(self) -> Iterator[pd.DataFrame]:
        """Its pieces, whose index is the rows' numbers in the whole table."""


class Store(ABC):
    """A table that is not loaded.

    Attributes:
        travels: Whether another process can read its parts.
        sorts_levels: Whether a factor's levels are sorted, having no declared order.
        imprints: By columns and part, the checksums with which later passes must agree. None if
            the store itself sees to it that its rows stay the same.
    """

    columns: list[str]
    travels = False
    sorts_levels = True
    imprints: dict[tuple[tuple[str, ...], int | None], Any] | None = None

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def whole(self, names: Sequence[str]) -> Any:
        """Some columns, as a frame."""

    @abstractmethod
    def parts(self, names: Sequence[str], piece: int) -> Sequence[Part]:
        """For one pass, in pieces of about so many rows."""

    def end_pass(self) -> None:  # noqa: B027
        """Let go of whatever `parts` opened. A database may allow only one open result."""

    def has_at_most(self, names: Sequence[str], rows: int) -> bool:
        return self.n_rows <= rows

    def load(self, names: Sequence[str], reason: str | None = None, beside: int = 0) -> Any:
        """The columns if they fit in memory, with some bytes `beside` each row.

        The `reason` says why all their rows are needed.
        """
        each = len(names) * _BYTES_A_CELL + beside
        small = self.has_at_most(names, int(min(memory_left(), 2**40) // (16 * each or 1)))
        if not small and (needed := self.n_rows * each) > memory_left():
            raise BootjackError(
                f"{reason or 'This needs every row at once'}, and {self.n_rows:,} rows of "
                f"{listing(names)} need about {needed / 1e9:,.1f} GB, more than the memory. Take a "
                "sample, or use a machine with more."
            )
        return self.whole(names)

    def opened(self, names: Sequence[str], reason: str | None = None) -> Any:
        """As `load`, with the other columns read if they are asked for."""
        held = self.load(names, reason, _BYTES_A_ROW)
        whole = len(names) == len(self.columns)
        return held if whole else Partial(self.columns, self.load, as_source(held))

    def __len__(self) -> int:
        return self.n_rows


def piece_of(batch: pa.RecordBatch | pa.Table, first: int) -> pd.DataFrame:
    """A frame that shares the numbers' memory. Whole numbers stay whole where they have gaps."""
    columns = {
        name: column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None).array
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    }
    return pd.DataFrame(columns, pd.RangeIndex(first, first + len(batch)), copy=False)


def gathered(batches: Iterator[pa.RecordBatch], piece: int, *, cut: bool) -> Iterator[pa.Table]:
    """The same rows in tables of at least `piece`, but for the last; if they are `cut`, no more."""
    held: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        while rows >= piece:
            table, size = pa.Table.from_batches(held), piece if cut else rows
            held, rows = table.slice(size).to_batches() if rows > size else [], rows - size
            yield table.slice(0, size)
    if rows:
        yield pa.Table.from_batches(held)
