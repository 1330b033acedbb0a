"""Witnesses: a few rows that show every label, gap and extreme of a table.

With them in front, the ordinary code reads each piece of the table alike: it finds the same levels
in the same order, the same event, and the same columns with gaps.
"""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from bootjack.arrays import Codes
from bootjack.data.columns import BadRows, gaps_in
from bootjack.data.frames import as_source
from bootjack.data.specs import resolve
from bootjack.data.stores.base import Changed
from bootjack.data.stream import Stream, joined
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError, listing
from bootjack.streaming.passes import Frames, Setback, Unstreamable, over

Result = TypeVar("Result")
MOST_LABELS = 5_000  # or combinations of labels: past it the witnesses would slow every piece
_EACH = 3  # rows of a label, so that it is no stratum of one, and their middle is no outlier
_TYPICAL = 256  # evenly spaced rows, from which to take centres and units
_GLANCES, _GLANCED = 3, 2**16  # the parts, and their first rows, that give the first witnesses


class Novel(Setback):
    """A piece is read otherwise than the witnesses are."""


def led_by(witnesses: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame's rows keep their numbers. The witnesses, which have been checked, need not."""
    own, index = frame.index, None
    if isinstance(own, pd.RangeIndex) and own.step == 1:
        index = pd.RangeIndex(own.start - len(witnesses), own.stop)
    return joined([witnesses, frame], index=index)


def witnessed(
    stream: Stream,
    labels: Sequence[Sequence[str]],
    execution: Execution,
    attempt: Callable[[pd.DataFrame], Result],
    *,
    ids: Collection[str] = (),
    positive: Collection[str] = (),
) -> Result:
    """`attempt(witnesses)` with those of a few pieces and, if they fall short, those of all.

    Args:
        stream: The table.
        labels: Lists of columns or expressions. Each list's combinations of values are shown, and
            so are the values of every column that does not hold numbers or dates.
        execution: Where to read.
        attempt: Raises `Novel`, or any error about the data, if it lacks some witness.
        ids: Columns of labels that need not be shown, such as clusters.
        positive: Columns, such as weights, whose zeros make a row a poor witness.
    """
    choose = _Choice(labels, ids, positive, stream.store.sorts_levels)
    glances = over(stream, choose.at_start, execution, ordered=False, most=_GLANCES)
    try:
        return attempt(choose.among(list(glances)))
    except Changed:
        raise
    except (Novel, BootjackError):
        pass
    witnesses = choose.among(list(over(stream, choose.in_part, execution, ordered=False)))
    try:
        return attempt(witnesses)
    except Novel:
        raise Unstreamable("Different pieces of these rows are coded differently") from None
    except BadRows as error:
        raise error.in_sample(stream.n_rows) from None


@dataclass(frozen=True)
class _Choice:
    labels: Sequence[Sequence[str]]
    ids: Collection[str]
    positive: Collection[str]
    sort: bool

    def at_start(self, k: int, frames: Frames) -> pd.DataFrame:
        return self(next(frames).iloc[:_GLANCED])

    def in_part(self, k: int, frames: Frames) -> pd.DataFrame:
        return self.among([self(frame) for frame in frames])

    def among(self, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
        return self(joined(frames, sort=self.sort))

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Of the rows that would serve, the first."""
        gaps = {name: frame[name].isna().to_numpy() for name in frame}
        gaps = {name: own for name, own in gaps.items() if own.any()}
        idle = np.zeros(len(frame), bool)
        for name in (name for name in self.positive if name in frame):
            idle |= (frame[name] == 0).to_numpy(bool, na_value=False)
        rows = [np.array([own.argmax() for own in gaps.values()], np.intp)]
        rows.append(np.arange(0, len(frame), len(frame) // _TYPICAL + 1))
        texts = []
        for name, column in frame.items():
            if column.dtype.kind in "biufmM" and not (name in gaps and gaps[name].all()):
                rows.append(np.array([column.argmin(), column.argmax()]))
            elif name not in self.ids and not any(name in specs for specs in self.labels):
                texts.append([name])
        lacking = sum((own.astype(np.uint16) for own in gaps.values()), 2 * idle.astype(np.uint16))
        best = np.argsort(lacking, kind="stable") if lacking.any() else np.arange(len(frame))
        for specs in [(), *self.labels, *texts]:
            codes = _combinations(frame, specs)
            rows += [_firsts(codes, np.arange(len(frame)), 1), _firsts(codes, best, _EACH)]
            rows += [_firsts(codes, best[~own[best]], 1) for own in gaps.values()]
        return frame.iloc[np.unique(np.concatenate(rows))].copy()


def _combinations(frame: pd.DataFrame, specs: Sequence[str]) -> Codes:
    codes = np.zeros(len(frame), np.intp)
    for spec in specs:
        own, levels = _codes(frame, spec)
        codes, found = pd.factorize(codes * (levels + 1) + own + 1)
        if len(found) > MOST_LABELS:
            raise Unstreamable(
                f"With over {MOST_LABELS:,} labels in {listing(specs)} every row is needed at once"
            )
    return codes


def _codes(frame: pd.DataFrame, spec: str) -> tuple[Codes, int]:
    """By row a code, which is −1 at a gap; and how many others there are."""
    if spec in frame:
        codes, levels = pd.factorize(frame[spec])
        return codes, len(levels)
    codes, levels = np.full(len(frame), -1), ()
    # A piece alone may not tell the day from the month. A true fault shows again on the witnesses.
    with contextlib.suppress(BootjackError):
        quantity = resolve(spec, as_source(frame), "label")
        if len(kept := np.flatnonzero(~gaps_in(quantity.columns, len(frame)))):
            codes[kept], levels = pd.factorize(quantity.values(kept))
    return codes, len(levels)


def _firsts(codes: Codes, rows: Codes, count: int) -> Codes:
    """Of these rows, the first few that have each code."""
    found, places = [], np.empty(codes.max() + 1, np.intp)
    for _ in range(count):
        places.fill(len(rows))
        np.minimum.at(places, codes[rows], np.arange(len(rows)))
        found.append(rows[own := places[places < len(rows)]])
        rows = np.delete(rows, own)
    return np.concatenate(found)
