"""The plots of a bootstrap."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bootjack.display.axes import axes_or_new
from bootjack.display.curves import CURVE_SIZE, plot_curves
from bootjack.display.intervals import intervals_size, plot_intervals
from bootjack.display.quantiles import MOST_PANELS, PANEL_SIZE, new_panels, plot_across
from bootjack.display.replicates import REPLICATES_SIZE, plot_replicates
from bootjack.display.text import interval_name
from bootjack.inference.row import Row
from bootjack.reports.findings import contrasts_first, plain_names
from bootjack.reports.views import Intervals, cells_of
from bootjack.run.replicates import Replicates, as_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(boot: Replicates, term: str | None, asked: Intervals, ax: "Axes | None") -> "Axes":
    """Draw a term's replicates or, given no term of several, every interval.

    Terms at several quantiles are drawn across them, each in a panel, and predictions along a
    variable as a curve.
    """
    if term is None and is_curve(boot):
        return draw_curve(boot, asked.rows(boot), asked.level, axes_or_new(ax, CURVE_SIZE))
    curves = curves_of(boot, term)
    if len(curves) == 1 or (curves and ax is None):
        axes = [axes_or_new(ax, PANEL_SIZE)] if len(curves) == 1 else new_panels(len(curves))
        summary, what = asked.rows(boot), interval_name(asked.level)
        for panel, (name, at) in zip(axes, curves.items(), strict=True):
            table = as_frame([summary[j] for j in at.values()], pd.Index(at))
            plot_across(panel, name, table, boot.nulls[min(at.values())], what)
        return axes[0]
    j = None if term is None and len(boot.names) > 1 else boot.position(term)
    rows, level = asked.rows(boot), asked.level
    if j is None:
        return draw_intervals(boot, rows, level, axes_or_new(ax, intervals_size(len(rows))))
    return draw_replicates(boot, j, rows[j], level, axes_or_new(ax, REPLICATES_SIZE))


def is_curve(boot: Replicates) -> bool:
    """Whether the terms are predictions along one variable."""
    kinds = {(term.facets.along, term.facets.statistic) for term in boot.terms}
    points = {term.facets.at for term in boot.terms}
    return len(kinds) == 1 and None not in points and len(points) > 1


def draw_curve(boot: Replicates, rows: Sequence[Row], level: float, ax: "Axes") -> "Axes":
    facets = [term.facets for term in boot.terms]
    table = as_frame(rows, pd.Index([each.at for each in facets]))
    groups = [each.group for each in facets]
    tables = {name: table[[own == name for own in groups]] for name in dict.fromkeys(groups)}
    along, quantity = str(facets[0].along), str(facets[0].statistic)
    return plot_curves(ax, tables, along, quantity, interval_name(level))


def curves_of(boot: Replicates, name: str | None = None) -> dict[str, dict[float, int]]:
    """By name, and then by quantile, the places of terms that can be drawn across quantiles."""
    curves: dict[str, dict[float, int]] = {}
    for j, term in enumerate(boot.terms):
        if term.facets.quantile is None:
            return {}
        if name in (None, own := str(term.facets.statistic)):
            at = curves.setdefault(own, {})
            if at.setdefault(float(term.facets.quantile), j) != j:  # of two fits at once
                return {}
    return (
        curves if len(curves) <= MOST_PANELS and all(len(at) > 1 for at in curves.values()) else {}
    )


def draw_intervals(boot: Replicates, rows: Sequence[Row], level: float, ax: "Axes") -> "Axes":
    order, names, cells = contrasts_first(boot.terms), plain_names(boot.terms), cells_of(boot, rows)
    values = np.array([(row.estimate, row.conf_low, row.conf_high) for row in rows])[order]
    texts = [(names[j], cells[j][1], cells[j][3]) for j in order]
    nulls, units = [boot.nulls[j] for j in order], [boot.terms[j].unit for j in order]
    return plot_intervals(ax, values, texts, nulls, units, interval_name(level))


def draw_replicates(boot: Replicates, j: int, row: Row, level: float, ax: "Axes") -> "Axes":
    return plot_replicates(
        ax,
        boot.draws[:, j],
        boot.names[j],
        estimate=row.estimate,
        limits=(row.conf_low, row.conf_high),
        what=interval_name(level),
    )
