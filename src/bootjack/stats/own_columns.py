"""Built-in statistics of replicates that each have columns of their own, such as predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.schemes.base import Batch
from bootjack.stats.batches import on_batch
from bootjack.stats.declaration import Computation, Use
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.moments import Moment
from bootjack.stats.ranks import Concordance
from bootjack.stats.table import Table

_CELLS = 2**15  # rows times replicates at a time, so that temporaries stay near the cache
_FEWEST = 8  # replicates at a time: one cache line of a row's lanes


def pieces_of(wanted: range, n_rows: int) -> list[range]:
    """Some lanes of a block in runs that are small enough. No run depends on what is wanted."""
    step = min(max(_CELLS // n_rows // _FEWEST, 1) * _FEWEST, lanes.LANES)
    runs = (range(at, min(at + step, lanes.LANES)) for at in range(0, lanes.LANES, step))
    return [run for run in runs if run.start < wanted.stop and run.stop > wanted.start]


@dataclass(frozen=True)
class OwnColumns:
    """Some replicates of a table.

    Attributes:
        columns: By the number of a column that they replace, values by (replicate, row).
        counts: One or more sets of weights, by (set, replicate, unit).
        weights: By (replicate, row), what replaces the table's own sampling weights.
    """

    columns: Mapping[int, Array]
    counts: AnyArray
    weights: Array | None = None

    def table(self, whole: Table, i: int) -> Table:
        """One replicate's table."""
        own = (self.columns[k][i] if k in self.columns else c for k, c in enumerate(whole.columns))
        units = (
            whole.units if self.weights is None else replace(whole.units, weights=self.weights[i])
        )
        return replace(whole, columns=tuple(own), units=units)

    def values(self, evaluator: Evaluator) -> list[Array]:
        """Each built-in statistic by (term, group, set × replicate), with totals unscaled."""
        return [
            self._of(*pair, evaluator)
            for pair in zip(evaluator.sample.uses, evaluator.parts, strict=True)
        ]

    def _of(self, use: Use, part: Computation, evaluator: Evaluator) -> Array:
        if type(part) is Moment:
            return self._of_sums(part)
        if type(part) is Concordance and use.columns[0] not in self.columns:
            return self._concordance(use, part.table)
        found, sets = [], len(self.counts)
        for i in range(self.counts.shape[1]):
            interrupt.poll()
            own = use.part(self.table(evaluator.sample.table, i), evaluator.fractional)
            found.append(
                on_batch([own], Batch.of(lanes.from_rows(self.counts[:, i])))[0][..., :sets]
            )
        return np.stack(found, axis=-1).reshape(*found[0].shape[:2], -1)

    def _column(self, table: Table, column: int) -> Array:
        """By (replicate, row in the table's order)."""
        values = self.columns.get(column, table.columns[column])
        values = values if table.in_place else values[..., table.order]
        return np.broadcast_to(values, (self.counts.shape[1], len(table.order)))

    def _drawn(self, table: Table) -> AnyArray:
        """By (set, replicate, row in the table's order)."""
        plain = table.in_place and table.units.cluster is None
        return self.counts if plain else self.counts[..., table.unit_of(table.order)]

    def _reweighting(self, table: Table) -> Array | None:
        if self.weights is None or table.units.weights is None:
            return None
        return self.weights[:, table.order] / table.units.weights[table.order]

    def _of_sums(self, part: Moment) -> Array:
        table = part.table
        features = part.row_features([self._column(table, column) for column in part.columns])
        if (change := self._reweighting(table)) is not None:
            features[: len(features) - part.counted] *= change
        by_replicate = features.transpose(1, 0, 2)
        drawn = self._drawn(table).astype(float, copy=False).transpose(1, 2, 0)
        sums = np.array([by_replicate[..., span] @ drawn[:, span] for span in table.spans])
        return part.finish(sums.transpose(2, 0, 3, 1).reshape(len(features), len(sums), -1))[None]

    def _concordance(self, use: Use, table: Table) -> Array:
        events, scores = (
            table.grouped(table.columns[use.columns[0]]),
            self._column(table, use.columns[1]),
        )
        drawn = self._drawn(table).astype(float, copy=False)
        for factor in (
            None if table.mass is None else table.grouped(table.mass),
            self._reweighting(table),
        ):
            drawn = drawn if factor is None else drawn * factor
        out = np.empty((len(table.spans), *drawn.shape[:2]))
        for span, own in zip(table.spans, out, strict=True):
            parts = (
                np.require(each[..., span], float, ["C", "W"]) for each in (scores, events, drawn)
            )
            _ordered_pairs(scores[:, span].argsort(), *parts, own)
        return out.reshape(1, len(out), -1)


@kernel
def _ordered_pairs(order: Codes, scores: Array, events: Array, drawn: Array, out: Array) -> None:
    """As `kernels.concordance`, where each replicate sorts the rows in an `order` of its own."""
    n = order.shape[1]
    for i in range(len(order)):
        for k in range(len(drawn)):
            below = through = tied = total = pairs = 0.0
            for place in range(n):
                row = order[i, place]
                through += (1 - events[row]) * drawn[k, i, row]
                tied += events[row] * drawn[k, i, row]
                if place == n - 1 or scores[i, order[i, place + 1]] != scores[i, row]:
                    pairs += tied * (below + through)
                    total += tied
                    below, tied = through, 0.0
            out[k, i] = pairs / (2 * total * through)
