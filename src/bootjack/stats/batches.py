"""All the built-in statistics of a call, on one batch. Values are by (term, group, replicate)."""

from collections.abc import Sequence

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array
from bootjack.schemes.base import Batch
from bootjack.stats.banks import Bank
from bootjack.stats.declaration import Computation
from bootjack.stats.moments import Moment
from bootjack.stats.ranks import Scan


def on_batch(
    parts: Sequence[Computation], batch: Batch, scale: float = 1.0, banks: Sequence[Bank] = ()
) -> list[Array]:
    """Each part's values. `scale` times the weights has the total of the data.

    The `banks` compute some of the parts together.
    """
    if batch.responses is not None:
        return _on_values(parts, batch.responses)
    moments, balanced = [part for part in parts if isinstance(part, Moment)], batch.balanced
    by_entry = False
    if len(moments) < len(parts):
        batch = Batch.of(batch.weights())
    elif batch.by_stratum is not None and all(part.table.groups_in_strata for part in parts):
        batch, by_entry = batch.by_stratum, True
    banked = {part for bank in banks for part in bank.parts}
    summed: list[Moment | Bank] = [*banks, *(part for part in moments if part not in banked)]
    sums = {part: part.start(batch.blocks, balanced=balanced) for part in summed}
    for at, weights in batch.slabs(passing=True):
        for moment, room in sums.items():
            moment.add(room, at, weights, by_entry=by_entry)
    found, ready = [], dict[Moment, Array]()
    for bank in banks:
        ready.update(zip(bank.parts, bank.values(sums[bank]), strict=True))
    for part in parts:
        if isinstance(part, Moment):
            values = (ready[part] if part in ready else part.finish(part.gathered(sums[part])))[
                None
            ]
            found.append(values * scale if part.is_total else values)
        elif isinstance(part, Scan):
            found.append(part(batch.weights()))
    return found


def _on_values(parts: Sequence[Computation], responses: Array) -> list[Array]:
    """The responses hold each column's new values in turn."""
    table = parts[0].table
    columns = responses.reshape(len(responses), len(table.columns), -1, lanes.LANES).swapaxes(0, 1)
    if table.group is not None:
        columns = np.take(columns, table.order, axis=2)
    return [part.on_values(columns) for part in parts]
