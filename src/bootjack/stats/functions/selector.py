"""A replicate as rows of the user's data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.errors import BootjackError, listing
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.run.resamples import Members, data_rows
from bootjack.schemes.base import Batch
from bootjack.schemes.orders import listed
from bootjack.stats.sample import GroupedSample
from bootjack.stats.stack import Stack

# Kept rows, new values for some of their columns, and their weights if they have any.
Selection: TypeAlias = tuple[Codes, dict[str, AnyArray], Array | None]


@dataclass(frozen=True, eq=False)
class Selector:
    """Finds the rows of a replicate. With `fractional` weights they are all the rows."""

    sample: GroupedSample
    fractional: bool

    @cached_property
    def _members(self) -> Members | None:
        cluster = self.sample.units.cluster
        return None if cluster is None else Members.of(cluster)

    @cached_property
    def _id_column(self) -> str | None:
        """The column of the data that tells the clusters apart."""
        rows = self.sample.rows
        rows = rows.parts[0] if isinstance(rows, Stack) else rows
        name = rows.units.labels.name
        if rows.units.cluster is None or name not in rows.source.names:
            return None
        same = np.array_equal(
            pd.factorize(rows.frame[name])[0], pd.factorize(rows.units.cluster)[0]
        )
        return name if same else None

    @cached_property
    def _frequency_column(self) -> str | None:
        name = self.sample.request.options.get("frequency")
        return name if isinstance(name, str) and name in self.sample.rows.source else None

    @cached_property
    def plain(self) -> bool:
        """Whether a list of units is a list of rows that needs no changes."""
        units, table = self.sample.units, self.sample.table
        if table.present is not None or not (table.group is None or self.sample.by_group):
            return False
        return units.cluster is None and units.weights is None and units.frequency is None

    def data(self, selection: Selection) -> Any:
        """Some rows in the type that the user gave."""
        return self.sample.rows.native(*selection[:2])

    def whole(self) -> Selection:
        """The data themselves."""
        units = self.sample.units
        if self.fractional:
            return self._weighted(np.ones(units.count) if units.copies is None else units.copies)
        rows = np.arange(units.n_rows) if units.frequency is None else listed(units.frequency)
        return self._selection(rows, {})

    def __call__(self, batch: Batch, place: int) -> Selection:
        if batch.responses is not None:
            return self._new_values(batch.responses[place // LANES, :, place % LANES])
        if self.fractional:
            return self._weighted(batch.column(place))
        rows = listed(batch.column(place)) if batch.order is None else batch.order(place)
        if self.plain:
            return rows, {}, None
        rows, copy = data_rows(rows, self.sample.units, self._members)
        name = self._id_column
        return self._selection(rows, {} if copy is None or name is None else {name: copy})

    def _selection(self, rows: Codes, new: dict[str, AnyArray]) -> Selection:
        if self._frequency_column is not None:
            new[self._frequency_column] = np.ones(len(rows), int)
        weights = self.sample.units.weights
        return rows, new, None if weights is None else weights[rows]

    def _weighted(self, by_unit: Array) -> Selection:
        units, repeats = self.sample.units, self.sample.table.repeats
        rows = np.arange(units.n_rows)
        weights = by_unit[self.sample.table.unit_of(rows)] * (1 if repeats is None else repeats)
        _, new, own = self._selection(rows, {})
        return rows, new, weights if own is None else weights * own

    def _new_values(self, values: Array) -> Selection:
        new, variables = {}, self.sample.variables
        for variable, column in zip(variables, values.reshape(len(variables), -1), strict=True):
            if variable.outcomes is not None:
                column = pd.Index(variable.outcomes).to_numpy()[column.astype(np.intp)]
            new[variable.name] = column
        return self._selection(np.arange(self.sample.units.n_rows), new)

    def split(self, selection: Selection, *, in_order: bool) -> list[Selection]:
        """Each group's present rows. If `in_order`, the groups come in turn, at their own sizes."""
        table, (rows, new, weights) = self.sample.table, selection
        parts: Iterable[Any] = table.spans
        if table.in_place:
            return [selection]
        if not in_order:
            group = 0 if table.group is None else table.group[rows]
            group = group if table.present is None else np.where(table.present[rows], group, -1)
            parts = (np.flatnonzero(group == g) for g in range(len(table.spans)))
        return [
            (
                rows[part],
                new and {name: values[part] for name, values in new.items()},
                None if weights is None else weights[part],
            )
            for part in parts
        ]


def require_own_columns(sample: GroupedSample, scheme: str) -> None:
    """Refuse to put new values into the data when some are not of the data's own columns."""
    names = [variable.name for variable in sample.variables]
    if foreign := [v.name for v in sample.variables if not v.own or names.count(v.name) > 1]:
        raise BootjackError(
            f"The {scheme} scheme draws new values of {listing(foreign)}, which cannot be put back "
            "as rows of the data. Make it a column of its own first."
        )
