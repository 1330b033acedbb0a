"""Predictions along one variable: each a line, within the band of its intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bootjack.display.axes import BLUE, LITERAL, label, name_axis, plain_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVE_SIZE = (6.4, 4.0)  # inches


def plot_curves(
    ax: "Axes", tables: Mapping[str | None, pd.DataFrame], along: str, quantity: str, what: str
) -> "Axes":
    """Each table is a summary by the variable's value. An unbounded band runs off the plot."""
    columns = ["estimate", "conf_low", "conf_high"]
    shown = np.concatenate([table[columns].to_numpy().ravel() for table in tables.values()])
    shown = shown[np.isfinite(shown)]
    bottom, top = (shown.min(), shown.max()) if shown.size else (0.0, 0.0)
    room = 0.05 * ((top - bottom) or abs(top) or 1.0)
    bottom, top = bottom - room, top + room
    for k, (name, table) in enumerate(tables.items()):
        table, colour = table.sort_index(), BLUE if name is None else f"C{k}"
        band = table[columns[1:]].to_numpy().T.clip(bottom, top)
        ax.fill_between(table.index, *band, color=colour, alpha=0.18, linewidth=0)
        ax.plot(table.index, table["estimate"], color=colour, label=name)
    if len(tables) > 1:
        plain_legend(ax)
    ax.set_ylim(bottom, top)
    ax.margins(x=0)
    ax.set_ylabel(f"{label(quantity, 40)}\nwith its {what} at each point", **LITERAL)
    return name_axis(ax, along)
