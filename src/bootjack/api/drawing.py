"""How many replicates to draw, and drawing them."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from bootjack.api.source import Source
from bootjack.api.tables import Tables
from bootjack.arrays import Array
from bootjack.data.limits import memory_limit
from bootjack.errors import BootjackError, warn
from bootjack.schemes.base import require_whole

DEFAULT_RESAMPLES = 9999
MOST_RESAMPLES = 10**9
_MOST_FOR_PRECISION = 10**7


def count_for(source: Source, n_resamples: int | None) -> int:
    """The checked number of replicates of a new run."""
    fixed = source.run.sampler.count
    if n_resamples is None:
        n_resamples = fixed or DEFAULT_RESAMPLES
    _require_drawable(source, require_whole("n_resamples", n_resamples, 2, MOST_RESAMPLES))
    return int(n_resamples)


def _require_drawable(source: Source, total: int) -> None:
    fixed = source.run.sampler.count
    if fixed is not None and total != fixed:
        raise BootjackError(
            f"The {source.run.scheme.name} scheme has exactly {fixed:,} replicates here, so their "
            "number cannot be chosen. Leave it out."
        )
    needed, limit = 8 * total * len(source.estimate), memory_limit() / 4
    if needed > limit:
        raise BootjackError(
            f"{total:,} replicates of every term need {needed / 1e9:,.1f} GB, "
            f"over the limit of a quarter of the memory ({limit / 1e9:,.1f} GB). Ask for fewer."
        )


def draw(
    source: Source, start: int, stop: int, keep: Callable[[Array], None] | None = None
) -> Array:
    """Replicates as a result stores them. `keep` sees them before any rescaling."""
    raw = source.replicates(start, stop, keep)
    return rescaled(raw, source.estimate, source.run.sampler.spread)


def more(source: Source, draws: Array, count: int) -> Array:
    """These replicates and the next ones."""
    total = len(draws) + require_whole("The number to add", count, 1, MOST_RESAMPLES)
    _require_drawable(source, total)
    return np.concatenate([draws.T, draw(source, len(draws), total).T], axis=1).T


def rescaled(draws: Array, estimate: Array, spread: float) -> Array:
    """Each replicate's distance from a finite estimate, multiplied."""
    if spread == 1:
        return draws
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(estimate), estimate + spread * (draws - estimate), draws)


def shortfall(tables: Tables, precision: Any) -> int:
    """How many more replicates would bring every limit's Monte Carlo error within the precision."""
    if not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise BootjackError(
            f"precision is a share of the standard error, such as 0.01, not {precision!r}."
        )
    rows, count = tables.rows(0.95, "auto", "two-sided", False), len(tables.draws)
    shares = [row.mc_error / row.std_error for row in rows if 0 < row.std_error < math.inf]
    worst = max((share for share in shares if math.isfinite(share)), default=0.0)
    if worst <= float(precision):
        return 0
    if count >= _MOST_FOR_PRECISION:
        warn(
            f"After {count:,} replicates the Monte Carlo error is still {worst:.2g} of a standard "
            "error. The replicates may take few values, so that a limit jumps between two."
        )
        return 0
    wanted = min(1.1 * (worst / float(precision)) ** 2, 10) * count  # the error falls as 1 / √B
    return min(math.ceil(wanted), _MOST_FOR_PRECISION) - count
