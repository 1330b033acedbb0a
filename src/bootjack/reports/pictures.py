"""The plots of a bootstrap."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bootjack.display.axes import axes_or_new
from bootjack.display.intervals import intervals_size, plot_intervals
from bootjack.display.replicates import REPLICATES_SIZE, plot_replicates
from bootjack.display.text import interval_name
from bootjack.inference.row import Row
from bootjack.reports.views import Intervals, cells_of
from bootjack.run.replicates import Replicates

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(boot: Replicates, term: str | None, asked: Intervals, ax: "Axes | None") -> "Axes":
    """Draw a term's replicates or, given no term of several, every interval."""
    j = None if term is None and len(boot.names) > 1 else boot.position(term)
    rows, level = asked.rows(boot), asked.level
    if j is None:
        return draw_intervals(boot, rows, level, axes_or_new(ax, intervals_size(len(rows))))
    return draw_replicates(boot, j, rows[j], level, axes_or_new(ax, REPLICATES_SIZE))


def draw_intervals(boot: Replicates, rows: Sequence[Row], level: float, ax: "Axes") -> "Axes":
    values = np.array([(row.estimate, row.conf_low, row.conf_high) for row in rows])
    texts = [(name, estimate, limits) for name, estimate, _, limits in cells_of(boot, rows)]
    units = [term.unit for term in boot.terms]
    return plot_intervals(ax, values, texts, boot.nulls, units, interval_name(level))


def draw_replicates(boot: Replicates, j: int, row: Row, level: float, ax: "Axes") -> "Axes":
    return plot_replicates(
        ax,
        boot.draws[:, j],
        boot.names[j],
        estimate=row.estimate,
        limits=(row.conf_low, row.conf_high),
        what=interval_name(level),
    )
