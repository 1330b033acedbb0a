"""How many replicates to draw, and drawing them."""

from collections.abc import Callable

import numpy as np

from bootjack.arrays import Array
from bootjack.data.limits import memory_limit
from bootjack.errors import BootjackError
from bootjack.run.estimator import Estimator
from bootjack.schemes.base import require_whole

DEFAULT_RESAMPLES = 9999
MOST_RESAMPLES = 10**9


def count_for(estimator: Estimator, n_resamples: int | None) -> int:
    """The checked number of replicates of a new run."""
    fixed = estimator.run.sampler.count
    if n_resamples is None:
        n_resamples = fixed or DEFAULT_RESAMPLES
    _require_drawable(estimator, require_whole("n_resamples", n_resamples, 2, MOST_RESAMPLES))
    return int(n_resamples)


def _require_drawable(estimator: Estimator, total: int) -> None:
    fixed = estimator.run.sampler.count
    if fixed is not None and total != fixed:
        raise BootjackError(
            f"The {estimator.run.scheme.name} scheme has exactly {fixed:,} replicates here, so "
            "their number cannot be chosen. Leave it out."
        )
    needed, limit = 8 * total * len(estimator.estimate), memory_limit() / 4
    if needed > limit:
        raise BootjackError(
            f"{total:,} replicates of every term need {needed / 1e9:,.1f} GB, "
            f"over the limit of a quarter of the memory ({limit / 1e9:,.1f} GB). Ask for fewer."
        )


def draw(
    estimator: Estimator, start: int, stop: int, keep: Callable[[Array], None] | None = None
) -> Array:
    """Replicates as a result stores them. `keep` sees them before any rescaling."""
    raw = estimator.replicates(start, stop, keep)
    return rescaled(raw, estimator.estimate, estimator.run.sampler.spread * estimator.narrowing)


def more(estimator: Estimator, draws: Array, count: int) -> Array:
    """These replicates and the next ones."""
    total = len(draws) + require_whole("The number to add", count, 1, MOST_RESAMPLES)
    _require_drawable(estimator, total)
    return np.concatenate([draws.T, draw(estimator, len(draws), total).T], axis=1).T


def rescaled(draws: Array, estimate: Array, spread: float | Array) -> Array:
    """Each replicate's distance from a finite estimate, multiplied."""
    if not isinstance(spread, np.ndarray) and spread == 1:
        return draws
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(estimate), estimate + spread * (draws - estimate), draws)
