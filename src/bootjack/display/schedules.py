"""The plot of selection beside intervention."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bootjack.display.axes import LITERAL, axes_or_new, label, name_axis, name_ticks, plain_legend

_SIDES = {  # what was done to the cause, the line, the marker, and the shift along labels
    "selection": ("found", "--", "o", -0.06),
    "intervention": ("set", "-", "s", 0.06),
}


def plot_comparison(table: pd.DataFrame, outcome: str, ax: Axes | None = None) -> Axes:
    """The mean outcome against the cause, with bars of two Monte Carlo standard errors.

    Args:
        table: Indexed by the cause, and then by label if the outcome has labels.
        outcome: The outcome's name.
        ax: Where to draw; new axes by default.
    """
    ax = axes_or_new(ax, (6.4, 4))
    cause, shares = str(table.index.names[0]), table.index.nlevels > 1
    values = table.index.get_level_values(0).unique()
    numeric = values.dtype.kind in "iuf"
    groups = table.groupby(level=1, sort=False) if shares else [(None, table)]
    for i, (level, rows) in enumerate(groups):
        rows = rows.sort_index() if numeric else rows
        for j, (side, (verb, line, marker, shift)) in enumerate(_SIDES.items()):
            x = rows.index.get_level_values(0) if numeric else np.arange(len(rows)) + shift
            mean, error = rows[side].to_numpy(), 2 * rows[f"{side}_error"].to_numpy()
            colour = f"C{i if shares else j}"
            ax.plot(
                x,
                mean,
                color=colour,
                linestyle=line if numeric else "",
                marker=marker,
                markersize=5 if j else 9,  # both show where they agree
                markerfacecolor=colour if j else "white",
                label=f"{level}: {side}" if shares else f"{side.capitalize()}: {cause} as {verb}",
            )
            ax.vlines(x, mean - error, mean + error, color=colour)
    if not numeric:
        name_ticks(ax.xaxis, range(len(values)), values)
        ax.set_xlim(-0.5, len(values) - 0.5)
    elif values.dtype.kind != "f" and len(values) <= 12:
        ax.set_xticks(values)
    ax.set_ylabel(f"{'Share' if shares else 'Mean'} of {label(outcome)}", **LITERAL)
    plain_legend(ax)
    return name_axis(ax, cause)
