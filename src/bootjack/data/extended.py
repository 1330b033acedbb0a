"""The user's data with some computed columns beside their own."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.columns import Column, Role
from bootjack.data.frames import Source
from bootjack.memo import cached_property


class Extended(Source):
    """The data's own columns are still read by `base`, and belong to it."""

    def __init__(self, base: Source, added: Mapping[str, Array]) -> None:
        super().__init__([*base.labels, *added], base.index)
        self.base, self.added = base, added

    def raw(self, position: int) -> AnyArray | pd.Series:
        own = position < len(self.base.names)
        return self.base.raw(position) if own else self.added[self.names[position]]

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.base.table.assign(**self.added)

    def column(self, name: str, role: Role) -> Column:
        return self.base.column(name, role) if name in self.base else super().column(name, role)

    def owns(self, column: Column) -> bool:
        return self.base.owns(column) or super().owns(column)

    def require_current_labels(self, column: Column) -> None:
        if column.name in self.base:
            self.base.require_current_labels(column)

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        added = {name: values[positions] for name, values in self.added.items()}
        return self.base.take(positions, added | dict(replace))
