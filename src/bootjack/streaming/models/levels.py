"""The means in each level of an absorbed factor, which take its effects out of any piece."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Mask
from bootjack.data.design import Design
from bootjack.data.panels import dropped_note
from bootjack.streaming.witnesses import Novel


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """Every level that has a kept row. Each lies in one cluster, so no resample moves its means."""

    ids: pd.Index  # as they are stored, and named after their column
    single: Mask  # whether a level has one row
    means: Array  # by (level, term); last, of the response less its offset
    swallowed: Mask  # by term, whether it is constant within levels

    def unshared(self) -> "LevelMeans":
        """Threads share no hash table."""
        return replace(self, ids=pd.Index(self.ids.array, name=self.ids.name))

    def taken_from(self, design: Design, x: Array) -> tuple[Design, Array]:
        """Without singletons, and with x net of its means. The response's means join the offset."""
        levels = self.ids.get_indexer(stored(design, self.ids.name))
        if levels.min() < 0 or x.shape[1] != len(self.swallowed):
            raise Novel  # as when only singletons have some label
        if (single := self.single[levels]).any():
            design, x, levels = _among(design, ~single), x[~single], levels[~single]
        means = self.means[levels]
        x -= means[:, :-1]
        x[:, self.swallowed] = 0
        offset = means[:, -1] + (0 if design.offset is None else design.offset)
        return replace(design, offset=offset), x

    def counted_in(self, design: Design) -> Design:
        """The design of some rows, with the levels of all and the note on singletons."""
        single, rows = int(self.single.sum()), design.rows
        factors = (replace(design.absorbed[0], levels=len(self.ids) - single, singletons=single),)
        notes = (*rows.notes, dropped_note(factors, single)) if single else rows.notes
        return replace(design, absorbed=factors, rows=replace(rows, notes=notes))


def stored(design: Design, name: Any) -> Any:
    """A column's values in the kept rows, before they are read as labels."""
    values, kept = design.rows.source.table[name].array, design.rows.kept
    return values if kept is None else values[kept]


def _among(design: Design, chosen: Mask) -> Design:
    """Some of the kept rows, coded as they were among all."""
    rows, units, offset = design.rows, design.rows.units, design.offset
    assert units.cluster is not None
    cluster, present = pd.factorize(units.cluster[chosen], sort=True)
    units = replace(
        units,
        index=units.index[chosen],
        cluster=cluster,
        cluster_labels=units.labels[present],
        weights=None if units.weights is None else units.weights[chosen],
    )
    kept = np.flatnonzero(chosen) if rows.kept is None else rows.kept[chosen]
    return replace(
        design,
        rows=replace(rows, kept=kept, units=units),
        y=design.y[chosen],
        offset=None if offset is None else offset[chosen],
        absorbed=tuple(replace(each, codes=each.codes[chosen]) for each in design.absorbed),
    )
