"""The plots of a bootstrap."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from bootjack.api.results import Bootstrap
from bootjack.api.tables import as_frame
from bootjack.api.views import interval_name
from bootjack.display.axes import axes_or_new
from bootjack.display.intervals import intervals_size, plot_intervals
from bootjack.display.replicates import REPLICATES_SIZE, plot_replicates
from bootjack.inference.row import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    boot: Bootstrap,
    term: str | None = None,
    *,
    level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    simultaneous: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a term's replicates or, given no term of several, every interval."""
    j = None if term is None and len(boot.terms) > 1 else boot.position(term)
    rows = boot.tables.rows(level, method, alternative, simultaneous)
    if j is None:
        return draw_intervals(boot, rows, level, axes_or_new(ax, intervals_size(len(rows))))
    return draw_replicates(boot, j, rows[j], level, axes_or_new(ax, REPLICATES_SIZE))


def draw_intervals(boot: Bootstrap, rows: Sequence[Row], level: float, ax: "Axes") -> "Axes":
    """The intervals of the first terms: as many as there are rows."""
    table = as_frame(rows, pd.Index(boot.terms[: len(rows)]))
    nulls = boot.about.nulls or [0.0] * len(boot.terms)
    return plot_intervals(ax, table, nulls[: len(rows)], interval_name(level))


def draw_replicates(boot: Bootstrap, j: int, row: Row, level: float, ax: "Axes") -> "Axes":
    return plot_replicates(
        ax,
        boot.tables.draws[:, j],
        boot.terms[j],
        estimate=row.estimate,
        limits=(row.conf_low, row.conf_high),
        what=interval_name(level),
    )
