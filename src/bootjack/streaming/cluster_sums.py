"""The pass that sums some statistics' features for each cluster."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.columns import read_column
from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.notes import Tally
from bootjack.streaming.entries import Entries
from bootjack.streaming.passes import Frames, over
from bootjack.streaming.reading import Piece, Reading, added


@dataclass
class Summed:
    """`kinds` are a few of each column's values, as `Table.kinds`."""

    entries: Entries
    kinds: list[Array]
    tallies: list[Tally]

    @classmethod
    def of_nothing(cls, reading: Reading) -> "Summed":
        return cls(Entries(reading.width), [np.zeros(0)] * len(reading.sample.variables), [])

    def note(self, columns: Any, tallies: list[Tally]) -> None:
        self.kinds = [_kinds(own, values) for own, values in zip(self.kinds, columns, strict=True)]
        self.tallies = added(self.tallies, tallies)


def _kinds(known: Array, values: Array) -> Array:
    """The least and the greatest, one between them, and one that is not whole, of any such."""
    if not len(values):
        return known
    found = np.append(known, [values.min(), values.max()])
    low, high = found.min(), found.max()
    if not ((low < found) & (found < high)).any():
        found = np.append(found, values[((low < values) & (values < high)).argmax()])
    if (found == np.rint(found)).all():
        found = np.append(found, values[(values != np.rint(values)).argmax()])
    inside, broken = found[(low < found) & (found < high)], found[found != np.rint(found)]
    return np.unique([low, high, *inside[:1], *broken[:1]])


def _sum_part(reading: Reading, k: int, frames: Frames) -> Summed:
    found = Summed.of_nothing(reading)
    for frame in frames:
        piece = reading(frame)
        ids, cells = frame[reading.cluster].iloc[piece.positions], cells_of(piece)
        found.entries.add(ids, cells, reading.features(piece))
        table = piece.sample.table
        pairs = zip(table.columns, table.masks, strict=True)
        found.note((x if mask is None else x[mask] for x, mask in pairs), piece.tallies)
    found.entries.closed()
    return found


def cells_of(piece: Piece) -> Codes:
    return piece.cells(piece.sample.rows.units.strata)


def summed_by_entry(
    reading: Reading, stream: Stream, execution: Execution
) -> tuple[Reading, Summed]:
    """Whether text such as "NA" is an id depends on all the others, and may cost a second pass."""
    found = Summed.of_nothing(reading)
    for each in over(stream, partial(_sum_part, reading), execution, ordered=False):
        found.entries.absorb(each.entries)
        found.note(each.kinds, each.tallies)
    ids = found.entries.closed(sort=stream.store.sorts_levels).ids
    gaps = read_column(str(reading.cluster), ids, "id", ids.index).missing
    if gaps is None:
        return reading, found
    blanks, first = [*reading.blanks, *ids[gaps].unique()], reading.witnesses
    witnesses = pd.concat([first, first.iloc[:1]])
    witnesses[reading.cluster] = witnesses[reading.cluster].where(
        np.arange(len(witnesses)) < len(first)
    )
    again = Reading(witnesses, reading.request, reading.scheme, reading.cluster, blanks)
    return summed_by_entry(again, stream, execution)
