"""The plot of a discrete law."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bootjack.arrays import Array
from bootjack.display.axes import axes_or_new, name_axis, plain_legend

_MOST_MARKERS = 120
_MOST_STEMS = 4000


def plot_law(
    values: Array, chances: Array, name: str, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """A stem at each value, as high as its probability. Laws on the same axes differ in colour."""
    ax = axes_or_new(ax, (6.4, 3.6))
    if len(values) > _MOST_STEMS:  # of the stems that share a pixel, only the tallest shows
        cells = np.linspace(values[0], values[-1], _MOST_STEMS, endpoint=False)
        first = np.unique(np.searchsorted(values, cells))
        values, chances = values[first], np.maximum.reduceat(chances, first)
    few = len(values) <= _MOST_MARKERS
    shown = slice(None if few else 0)
    (dots,) = ax.plot(values[shown], chances[shown], "o", markersize=4, label=label)
    ax.vlines(values, 0, chances, color=dots.get_color(), linewidth=1.2, alpha=0.55)
    ax.set_ylim(0, 1.05 * ax.dataLim.ymax)
    if np.array_equal(values, values.round()):
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_ylabel("Probability")
    if label is not None:
        plain_legend(ax)
    return name_axis(ax, name)
