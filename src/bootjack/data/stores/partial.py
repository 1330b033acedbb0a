"""A stored table of which only some columns are loaded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from bootjack.arrays import AnyArray, Codes
from bootjack.data.frames import Source, as_source
from bootjack.errors import BootjackError


class Partial(Source):
    """A table whose other columns are read if they are asked for.

    A query need not give its rows in the same order twice, so the columns that are held are read
    again with them, and compared.
    """

    def __init__(
        self, names: list[str], load: Callable[[Sequence[str]], Any], held: Source
    ) -> None:
        self._load: Callable[[Sequence[str]], Any] | None = load
        self._held, self._missed = held, False
        super().__init__(names, held.index)

    def _holding(self, names: Sequence[str]) -> Source:
        before = self._held
        if self._load is not None and not all(name in before for name in names):
            both = {*before.names, *names}
            held = as_source(self._load([n for n in self.names if self._missed or n in both]))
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

    @property
    def loaded(self) -> pd.DataFrame:
        return self._held.table

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the columns that were read, and no connection."""
        return vars(self) | {"_load": None}
