"""A short way to read a piece that has only finite numbers, and labels that were witnessed.

Its numbers are used where they lie, and each row takes the codes of a witness with its labels.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Codes
from bootjack.data.columns import find_column
from bootjack.data.units import Units
from bootjack.stats.sample import GroupedSample
from bootjack.stats.table import is_binary
from bootjack.streaming.hashes import ODD, hashed


@dataclass(frozen=True)
class Plain:
    """`keys` are the hashes of the witnesses' labels, and `rows` a witness that has each."""

    sample: GroupedSample
    labels: list[str]
    keys: AnyArray
    rows: Codes

    @classmethod
    def of(cls, witnesses: pd.DataFrame, sample: GroupedSample) -> "Plain | None":
        """None unless the witnesses' columns were all taken as they stood."""
        specs, names, table = sample.request.labels, list(witnesses), sample.table
        labels = [
            name for spec in specs if isinstance(spec, str) and (name := find_column(spec, names))
        ]
        complete = sample.rows.kept is None and all(mask is None for mask in table.masks)
        as_given = all(each.own and each.outcomes is None for each in sample.variables)
        coded = any(use.statistic.coding for use in sample.uses)
        if not (complete and as_given and len(labels) == len(specs)) or coded:
            return None
        if sample.units.weights is not None:
            return None
        return cls(sample, labels, *np.unique(_keys(witnesses, labels), return_index=True))

    def __call__(self, frame: pd.DataFrame) -> GroupedSample | None:
        """None if the piece needs the ordinary reading."""
        old, columns = self.sample, []
        if not len(frame):
            return None
        for heading in old.variables:
            column = frame[heading.name]
            if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
                return None
            columns.append(column.to_numpy(float))
            if not np.isfinite(columns[-1]).all():
                return None
        if not all(is_binary(columns[own[0]]) for each, own in old.uses if each.has_event):
            return None
        places = np.zeros(1, np.intp)
        if self.labels:
            places = pd.Index(self.keys).get_indexer(
                pd.Index(_keys(frame, self.labels), copy=False)
            )
        if places.min() < 0:
            return None

        def alike(codes: Codes | None) -> Codes | None:
            return None if codes is None else codes[self.rows].take(places)

        def units(own: Units) -> Units:
            return replace(own, index=frame.index, strata=alike(own.strata))

        group = alike(old.table.group)
        table = replace(old.table, columns=tuple(columns), units=units(old.units), group=group)
        apart = None if old.apart is None else group if old.by_group else alike(old.apart)
        rows = replace(old.rows, units=units(old.rows.units))
        return replace(old, rows=rows, table=table, apart=apart)


def _keys(frame: pd.DataFrame, labels: list[str]) -> AnyArray:
    keys = np.zeros(len(frame), np.uint64)
    for name in labels:
        keys *= ODD
        keys += hashed(frame[name])
    return keys
