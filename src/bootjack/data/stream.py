"""The columns in use of a table that is too long to load with ease."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bootjack.data.stores.base import Part, Store

# From here on, reading the rows in pieces is about as fast as loading them.
LONG_ROWS, LONG_CELLS = 2**22, 2**24
PIECE_CELLS = 3 * 2**20  # a piece and its copies then take some 150 MB a thread


@dataclass(frozen=True, eq=False)
class Stream:
    """Some columns of a store."""

    store: Store
    names: tuple[str, ...]

    @property
    def n_rows(self) -> int:
        return self.store.n_rows

    def parts(self) -> Sequence[Part]:
        """For one pass. They are the same in every pass."""
        piece = PIECE_CELLS // min(max(len(self.names), 9), 256)
        return self.store.parts(self.names, piece)

    def load(self, reason: str) -> Any:
        """The data for the ordinary code if they fit in memory, or an error that gives the reason.

        The reason is a clause, such as "A block bootstrap needs every row at once".
        """
        return self.store.opened(self.names, reason)


def joined(
    frames: Sequence[pd.DataFrame], *, sort: bool = False, index: pd.Index | None = None
) -> pd.DataFrame:
    """Pieces one under another. A factor's levels keep the order that they come in, or sort."""
    columns = {}
    for name in frames[0]:
        own = [frame[name] for frame in frames]
        if all(isinstance(each.dtype, pd.CategoricalDtype) for each in own):
            levels = own[0].cat.categories.append([e.cat.categories for e in own[1:]]).unique()
            levels = levels.sort_values() if sort and not own[0].cat.ordered else levels
            own = [each.cat.set_categories(levels) for each in own]
        columns[name] = pd.concat(own, ignore_index=True).array
    if index is None:
        index = frames[0].index.append([frame.index for frame in frames[1:]])
    return pd.DataFrame(columns, index, copy=False)
