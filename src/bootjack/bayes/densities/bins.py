"""A user's choice of bins: their number, or their edges."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.numerics.functions import require
from bootjack.errors import BootjackError

Bins: TypeAlias = int | Array | None

MOST_BINS = 2000  # the GAM decomposes a matrix of this order, in a second or two


def as_bins(bins: Any) -> Bins:
    """`bins=`, checked."""
    if bins is None:
        return None
    if isinstance(bins, Integral):
        require(2 <= int(bins) <= MOST_BINS, "⟦bins⟧", f"from 2 to {MOST_BINS:,}", bins)
        return int(bins)
    try:
        edges = np.array(bins, dtype=float)
    except (TypeError, ValueError):
        edges = np.empty(0)
    listed = edges.ndim == 1 and 3 <= len(edges) <= MOST_BINS + 1 and np.isfinite(edges).all()
    wanted = f"a whole number, or from 3 to {MOST_BINS + 1:,} finite edges in increasing order"
    require(listed and (np.diff(edges) > 0).all(), "⟦bins⟧", wanted, f"{bins!r:.80}")
    return edges


def count(sample: Screened, edges: Array) -> Codes:
    """The replicates in each bin. A bin holds its upper edge, and the first its lower one too."""
    below = np.searchsorted(sample.values, edges, side="right")
    below[0] = np.searchsorted(sample.values, edges[0])
    return np.diff(below)


def occupied(sample: Screened, edges: Array) -> Array:
    """The edges, less those of empty bins at the two ends, where nothing is known."""
    used = np.flatnonzero(count(sample, edges))
    if len(used) < 2:
        raise BootjackError(
            f"The replicates lie from {sample.values[0]:g} to {sample.values[-1]:g}, and fall in "
            f"{len(used)} of the bins. Give edges that divide that range."
        )
    return edges[used[0] : used[-1] + 2]


def require_enough(edges: Array, fewest: int, smoother: str) -> None:
    if len(edges) <= fewest:
        raise BootjackError(
            f"The {smoother} needs at least {fewest} bins over the replicates, and has "
            f"{len(edges) - 1}. Raise ⟦bins=⟧, or use ⟦density='histogram'⟧."
        )
