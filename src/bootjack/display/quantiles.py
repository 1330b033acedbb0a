"""A term across quantiles: its estimates joined, within the band of their intervals."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bootjack.display.axes import BLUE, GREY, LITERAL, axes_or_new, label, name_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANEL_SIZE = (3.6, 2.7)  # inches
ABREAST, MOST_PANELS = 3, 30
_MARKED = 20  # quantiles: with more, the marks would merge


def plot_across(ax: "Axes", name: str, table: pd.DataFrame, null: float, what: str) -> "Axes":
    """`table` is a summary by quantile. An unbounded interval runs off the panel, with an arrow."""
    table = table.sort_index()
    q, (estimate, low, high) = (
        table.index,
        table[["estimate", "conf_low", "conf_high"]].to_numpy().T,
    )
    shown = np.concatenate([estimate, low, high])
    shown = shown[np.isfinite(shown)]
    bottom, top = (shown.min(), shown.max()) if shown.size else (0.0, 0.0)
    room = (top - bottom) or abs(top) or 1.0
    if bottom - room < null < top + room:  # a null further off would flatten the curve
        bottom, top = min(bottom, null), max(top, null)
        ax.axhline(null, color=GREY, linewidth=0.8, linestyle="--")
    bottom, top = bottom - 0.1 * room, top + 0.1 * room
    band = low.clip(bottom, top), high.clip(bottom, top)
    ax.fill_between(q, *band, color=BLUE, alpha=0.15, linewidth=0)
    few = len(q) <= _MARKED
    if few:
        ax.vlines(q, *band, color=BLUE, alpha=0.35, linewidth=1)
    for limits, edge, marker in ((low, bottom, "v"), (high, top, "^")):
        at = q[np.isinf(limits)]
        ax.scatter(at, np.full(len(at), edge), marker=marker, color=BLUE, clip_on=False)
    ax.plot(q, estimate, color=BLUE, marker="o" if few else "", markersize=4)
    ax.set(xlim=(0, 1), ylim=(bottom, top))
    ax.set_title(label(name, 36), loc="left", fontsize="medium", **LITERAL)
    ax.set_ylabel(f"estimate and {what}", fontsize="small")
    return name_axis(ax, "quantile")


def new_panels(count: int) -> list["Axes"]:
    """A new pyplot figure's axes, in as few rows as hold them."""
    rows = math.ceil(count / ABREAST)
    columns = math.ceil(count / rows)
    whole = axes_or_new(None, (columns * PANEL_SIZE[0], rows * PANEL_SIZE[1]))
    figure = whole.figure
    figure.clear()
    return [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
