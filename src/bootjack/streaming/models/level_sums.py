"""The pass that finds the means in each level of an absorbed factor."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.limits import memory_limit
from bootjack.data.stream import Stream, joined
from bootjack.engine.execution import Execution
from bootjack.models.influence import sums_by
from bootjack.models.panels.projection import noise_in
from bootjack.streaming.models.levels import LevelMeans, stored
from bootjack.streaming.models.pieces import Coded, Reading
from bootjack.streaming.models.survey import coding_of, labels_of, require_streamable
from bootjack.streaming.passes import Frames, Unstreamable, over
from bootjack.streaming.witnesses import Novel

_COPIES = 8  # of the means, while parts that have outgrown the whole are pooled with it


@dataclass(frozen=True)
class _Groups:
    """Groups of rows, each of one level."""

    coding: tuple[Any, ...]
    ids: pd.DataFrame  # the level, and then the cluster if that is another column
    sizes: Array  # by group, its rows and its weight
    means: Array
    within: Array | float  # by column, the weighted squares about the groups' means

    @classmethod
    def of(cls, coded: Coded) -> "_Groups":
        """Each row on its own."""
        design, own = coded.design, slice(coded.lead, None)
        require_streamable(design)
        columns = (*design.absorbed[0].columns, design.rows.options["cluster"])
        names = dict.fromkeys(each.columns[0].name for each in columns)
        ids = pd.DataFrame({name: stored(design, name)[own] for name in names})
        sizes, weights = np.ones((len(ids), 2)), design.rows.units.weights
        if weights is not None:
            sizes[:, 1] = weights[own]
        y = design.y if design.offset is None else design.y - design.offset
        return cls(coding_of(design), ids, sizes, np.column_stack([coded.x[own], y[own]]), 0.0)


def _pooled(parts: list[_Groups]) -> _Groups:
    """One group for each level."""
    if any(part.coding != parts[0].coding for part in parts):
        raise Novel
    ids = joined([part.ids for part in parts])
    codes, levels = pd.factorize(ids.iloc[:, 0])
    if len(ids := ids.drop_duplicates()) > len(levels):
        raise Unstreamable("Absorbed effects that cross the clusters need every row at once")
    own, rest = np.vstack([each.sizes for each in parts]), np.vstack([each.means for each in parts])
    sizes, means = sums_by(codes, own), np.zeros((len(levels), rest.shape[1]))
    if means.nbytes * _COPIES > memory_limit():
        raise Unstreamable(f"Over {len(levels):,} absorbed levels are too many to sum")
    for _ in range(2):  # the second time removes the rounding of the first
        step = sums_by(codes, rest * own[:, 1:]) / sizes[:, 1:]
        rest -= step[codes]
        means += step
    within = sum((part.within for part in parts), own[:, 1] @ rest**2)
    return _Groups(parts[0].coding, ids, sizes, means, within)


def _gathered(parts: Iterable[_Groups | None]) -> _Groups | None:
    """The parts are pooled before they outgrow the whole."""

    def added(held: list[_Groups], part: _Groups) -> list[_Groups]:
        held = [*held, part]
        return [_pooled(held)] if sum(len(e.ids) for e in held) >= 2 * len(held[0].ids) else held

    held: list[_Groups] = reduce(added, (part for part in parts if part and len(part.ids)), [])
    return _pooled(held) if held else None


def _of_part(reading: Reading, k: int, frames: Frames) -> _Groups | None:
    return _gathered(map(_Groups.of, reading.each(frames)))


def level_means(stream: Stream, reading: Reading, execution: Execution) -> LevelMeans:
    """One pass. What leaves nothing to estimate is for the ordinary code to explain."""
    whole = _gathered(over(stream, partial(_of_part, reading), execution, ordered=reading.ordered))
    assert whole is not None  # a piece is refused unless it or a witness has a kept row
    ids, (rows, weights) = whole.ids.iloc[:, 0], whole.sizes.T
    if len(labels_of(ids)[1]) != len(ids):
        raise Unstreamable("Levels with several spellings need every row at once")
    several = rows > 1
    if several.any():
        noise = [noise_in(column, weights[several]) for column in whole.means[several].T]
        gone = whole.within <= np.array(noise)
        if not (gone[-1] or gone[:-1].all()):
            return LevelMeans(pd.Index(ids), ~several, whole.means, gone[:-1])
    raise Unstreamable("A response or a design that is constant within levels needs every row")
