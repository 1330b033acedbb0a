"""All the built-in statistics of a call, on one batch. Values are by (term, group, replicate)."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array
from bootjack.schemes.base import Batch
from bootjack.stats.formulas import FORMULAS
from bootjack.stats.moments import Moment
from bootjack.stats.ranks import Concordance, Window
from bootjack.stats.statistic import Statistic
from bootjack.stats.table import Table

_PIECE = 2**16  # values

Use: TypeAlias = tuple[Statistic, tuple[int, ...]]  # a statistic, and its columns in the table
Part: TypeAlias = Moment | Window | Concordance


def part_for(use: Use, table: Table, fractional: bool) -> Part:
    statistic, columns = use
    table = table.of(columns)
    if statistic.name in FORMULAS:
        return Moment(statistic.name, columns, table, fractional)
    if statistic.name == "auc":
        return Concordance(columns[0], columns[1], table)
    return Window(statistic, columns[0], table, fractional)


def on_batch(parts: Sequence[Part], batch: Batch, scale: float = 1.0) -> list[Array]:
    """Each part's values. `scale` times the weights has the total of the data."""
    if batch.responses is not None:
        return _on_values(parts, batch.responses)
    moments, balanced = [part for part in parts if isinstance(part, Moment)], batch.balanced
    by_entry = False
    if len(moments) < len(parts):
        batch = Batch.of(batch.weights())
    elif batch.by_stratum is not None and all(part.table.strata_are_groups for part in parts):
        batch, by_entry = batch.by_stratum, True
    sums = {part: part.start(batch.blocks, balanced=balanced) for part in moments}
    for at, weights in batch.slabs(passing=True):
        for moment, room in sums.items():
            moment.add(room, at, weights, by_entry=by_entry)
    found = []
    for part in parts:
        if isinstance(part, Moment):
            values = part.finish(part.gathered(sums[part]))[None]
            found.append(values * scale if part.is_total else values)
        else:
            found.append(part(batch.weights()))
    return found


def _on_values(parts: Sequence[Part], responses: Array) -> list[Array]:
    """The responses hold each column's new values in turn."""
    table, found = parts[0].table, []
    for rows in _in_pieces(responses):
        columns = rows.reshape(-1, len(table.columns), table.units.n_rows).transpose(1, 0, 2)
        if table.group is not None:
            columns = np.take(columns, table.order, axis=2)
        found.append([it.on_values(columns) for it in parts if not isinstance(it, Concordance)])
    return [np.concatenate(values, axis=2) for values in zip(*found, strict=True)]


def _in_pieces(responses: Array) -> Iterator[Array]:
    """By (replicate, item), a few replicates at a time, so that temporaries stay in cache."""
    count = max(_PIECE // responses.shape[1], 8)  # fewer would waste part of each cache line
    blocks = max(count // lanes.LANES, 1)
    for block in range(0, len(responses), blocks):
        for lane in range(0, lanes.LANES, count):
            piece = responses[block : block + blocks, :, lane : lane + count]
            yield np.ascontiguousarray(lanes.to_rows(piece))
