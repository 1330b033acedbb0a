"""Linear predictors in the limit of a likelihood that has no single finite maximum."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import interrupt
from bootjack.arrays import Array
from bootjack.memo import cached_property
from bootjack.models.separation import Limit, distinct_directions
from bootjack.models.solver.basis import NEGLIGIBLE

_COSINES = 2**22  # between directions and margins, held at once


@dataclass(frozen=True)
class Tracks:
    """Some predictors, each with how it moves along the directions that the data leave open.

    Indexing, sums and differences act on the leading axes.
    """

    values: Array  # last axis: the value, its slope along each free direction, then each alias
    sizes: Array  # last axis: what slopes are small against, for free directions, then each alias

    def __getitem__(self, index: Any) -> "Tracks":
        return Tracks(self.values[index], self.sizes[index])

    def __add__(self, other: "Tracks") -> "Tracks":
        return Tracks(self.values + other.values, self.sizes + other.sizes)

    def __sub__(self, other: "Tracks") -> "Tracks":
        return Tracks(self.values - other.values, self.sizes + other.sizes)


@dataclass(frozen=True)
class Verdicts:
    """`Limit.judge` for very many predictors, which mostly share a few directions."""

    limit: Limit

    def __call__(self, tracks: Tracks) -> Array:
        """Each predictor in the limit: finite, ±inf or NaN."""
        q = self.limit.free.shape[1]
        values = tracks.values[..., 0].copy()
        if q:
            parts = tracks.values[..., 1 : q + 1]
            lengths = np.sqrt(np.einsum("...q,...q->...", parts, parts))
            loose = (lengths > NEGLIGIBLE * tracks.sizes[..., 0]) & ~np.isnan(values)
            if loose.any():
                values[loose] = self._ends(parts[loose] / lengths[loose, None])
        if tracks.values.shape[-1] > q + 1:
            aliased = np.abs(tracks.values[..., q + 1 :]) > NEGLIGIBLE * tracks.sizes[..., 1:]
            values[aliased.any(axis=-1)] = np.nan
        return values

    @cached_property
    def _within(self) -> Limit:
        """The limit in the coordinates of its free directions, with each margin once."""
        limit, q = self.limit, self.limit.free.shape[1]
        if limit.dual is None:
            kept = distinct_directions(limit.cone)[0]
            limit = replace(limit, cone=limit.cone[kept], separated=limit.separated[kept])
        return replace(limit, theta=np.zeros(q), free=np.eye(q))

    def _ends(self, directions: Array) -> Array:
        if not len(self.limit.cone):
            return np.full(len(directions), np.nan)
        first, which = distinct_directions(directions)
        step, ends = max(_COSINES // len(self._within.cone), 1), []
        for start in range(0, len(first), step):
            interrupt.poll()
            ends.append(self._within.judge(directions[first[start : start + step]]))
        return np.concatenate(ends)[which]
