"""An abridged table: a few of the rows, each standing for so many that chosen sums are kept.

Rows are drawn by their leverage, so small groups, rare events and outliers are kept whole. The
ordinary code reads it for what an interval needs besides its replicates: the jackknife, limits from
theory and likelihoods. It never gives a replicate.
"""

from collections.abc import Collection
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.checksums import checksum
from bootjack.data.frames import PandasSource, as_source
from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.streaming.passes import Frames, over

_STEPS = 25  # of Newton's method; it takes about four
_MET = 1e-9  # of a feature's largest value: a mean that misses by more cannot be reached


class Abridged(PandasSource):
    """The source of a run that does not hold its rows. They are read again to lock a file."""

    def __init__(self, frame: pd.DataFrame, stream: Stream, execution: Execution) -> None:
        super().__init__(frame)
        self._whole: tuple[Stream, Execution] | None = stream, execution
        self._checksums: dict[frozenset[str], list[int]] = {}

    def checksum_of_whole(self, names: Collection[str]) -> list[int]:
        if (key := frozenset(names)) not in self._checksums:
            assert self._whole is not None
            stream, execution = self._whole
            parts = over(stream, partial(_checksum, key), execution, ordered=False)
            self._checksums[key] = [sum(each) for each in zip(*parts, strict=True)]
        return self._checksums[key]

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets no connection."""
        return vars(self) | {"_whole": None}


def _checksum(names: Collection[str], k: int, frames: Frames) -> list[int]:
    pieces = (checksum(as_source(frame), names) for frame in frames)
    return [sum(each) for each in zip(*pieces, strict=True)]


def thinned(
    features: Array, cell: Codes | None, counts: Array | None, seed: int, most: int
) -> tuple[Codes, Array]:
    """About `most` rows of each cell, in their order, and how many rows each stands for.

    Args:
        features: By (feature, row). Each cell keeps its count and the sums of these and of their
            squares, as far as any positive counts can.
        cell: By row, from 0; None for one cell.
        counts: By row, how many it stands for already; None for 1.
        seed: For the draw.
        most: A feature of a cell keeps every event if it has under `most / (2 * len(features))`.
    """
    n, rng = features.shape[1], np.random.default_rng(seed)
    if not len(features) and counts is None and cell is None and n > most:
        rows = np.sort(rng.choice(n, most // 2, replace=False))
        return rows, np.full(len(rows), n / len(rows))
    counts = np.ones(n) if counts is None else counts
    if cell is None or not n:
        return _drawn(features, counts, most, rng)
    order, found = np.argsort(cell.astype(np.uint16), kind="stable"), []
    for low, high in pairwise([0, *np.bincount(cell).cumsum()]):
        own = order[low:high]
        rows, kept = _drawn(features[:, own], counts[own], most, rng)
        found.append((own[rows], kept))
    rows, kept = map(np.concatenate, zip(*found, strict=True))
    return np.sort(rows), kept[np.argsort(rows)]


def _drawn(
    features: Array, counts: Array, most: int, rng: np.random.Generator
) -> tuple[Codes, Array]:
    if len(counts) <= most:
        return np.arange(len(counts)), counts
    total = counts.sum()
    x = features - (features @ counts / total)[:, None]
    squares = x * x
    spread = squares @ counts
    varies = spread > 0
    scale = np.divide(1, spread, out=np.zeros(len(x)), where=varies)
    chance = np.dot(scale / max(varies.sum(), 1), squares)
    chance += 1 / total
    chance *= counts
    chance *= most / 2
    rows = np.flatnonzero(rng.random(len(counts)) < chance)
    sure, kept = chance[rows] >= 1, counts[rows]
    if sure.all():
        return np.arange(len(counts)), counts
    rest, drawn = counts.copy(), rows[~sure]
    rest[rows[sure]] = 0
    sums = np.concatenate([x @ rest, squares @ rest]) / rest.sum()
    own = np.concatenate([x[:, drawn], squares[:, drawn]]) - sums[:, None]
    for wanted in (own, own[: len(x)]):  # if the squares cannot be kept too, the sums come first
        shares, gap = _tilted(wanted, counts[drawn] / chance[drawn])
        if gap < _MET:
            break
    kept[~sure] = shares * rest.sum()
    return rows, kept


def _tilted(x: Array, weights: Array) -> tuple[Array, float]:
    """Shares under which each row of x has the mean 0, and the worst miss: by raking, after Deville
    and Särndal (1992)."""
    shares = weights / weights.sum()
    # No shares bring a row of one sign to 0, and to try would spoil the others. A flag whose events
    # were all kept whole is such a row: a constant, from rounding.
    x = x[(x.min(axis=1) < 0) & (x.max(axis=1) > 0)]
    x /= np.abs(x).max(axis=1, keepdims=True)
    gaps = x @ shares
    for _ in range(_STEPS):
        if np.abs(gaps).max(initial=0) < 1e-14:
            break
        curvature = (x * shares) @ x.T - np.outer(gaps, gaps)
        moves = np.linalg.lstsq(curvature, gaps, rcond=1e-12)[0] @ x
        moves -= moves @ shares
        if (reach := np.abs(moves).max()) < 1e-13:
            break
        shares = shares * np.exp(-moves / max(reach, 1))
        shares /= shares.sum()
        gaps = x @ shares
    return shares, float(np.abs(gaps).max(initial=0))
