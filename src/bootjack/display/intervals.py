"""The plot of several terms' intervals."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREY, LITERAL, name_axis, name_ticks, points
from bootjack.display.text import accuracy, interval, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 50  # rows; with more, only some are named
_THINNEST = 0.02  # of a shared axis; a narrower interval would hide behind its own dot
_COLUMNS = ["estimate", "conf_low", "conf_high"]


def intervals_size(count: int) -> tuple[float, float]:
    """The inches that a plot of this many rows needs."""
    return 5.6, 1.0 + 0.38 * min(count, _MOST_NAMED)


def plot_intervals(ax: "Axes", table: pd.DataFrame, nulls: Sequence[float], what: str) -> "Axes":
    """A dot at each estimate, on a line between its limits; an arrow stands for infinity.

    Terms share an axis if every interval would show on it. Otherwise each row has its own scale,
    on which only its null value is in line with the others'; neighbours with no null share one.

    Args:
        ax: Where to draw.
        table: A summary frame.
        nulls: By term, the value that stands for no effect, or NaN if none does.
        what: Such as "95% interval".
    """
    values, null = table[_COLUMNS].to_numpy(float), np.asarray(nulls, float)
    places, shared = np.arange(len(table)), _share_an_axis(values)
    tested = ~np.isnan(null)
    distinct = np.unique(null[tested])
    if shared:
        line = distinct[0] if len(distinct) == 1 else math.nan
        left, right = _span(values, line)
        ax.locator_params(axis="x", nbins=5)
    else:
        values, line, left, right = _own_scales(values, null), 0, -1.1, 1.1
        name = f"{distinct[0]:g}" if len(distinct) == 1 else "no effect"
        ax.set_xticks([0], [name if tested.all() else f"{name}, where the line is dotted"])
    if left < line < right:
        heights = np.where(tested[:, None], places[:, None] + [-0.5, 0.5], np.nan).ravel()
        ax.plot(np.full(len(heights), line), heights, color=GREY, lw=0.8, ls=":")
    room = min(max(points(ax, ax.bbox.height) // 12, 2), _MOST_NAMED)  # for lines of text
    few = len(table) <= room
    _draw(ax, values, left, right, size=5 if few else 2)
    for place, row in enumerate(table.itertuples() if few else ()):
        if not (shared and np.isfinite(values[place]).all()):
            _write(ax, place, row)
    step = math.ceil(len(table) / room)
    name_ticks(ax.yaxis, places[::step], table.index[::step], most=26)
    ax.set(xlim=(left, right), ylim=(len(table) - 0.5, -0.8))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return name_axis(ax, what if shared else f"{what}, each on its own scale")


def _share_an_axis(values: Array) -> bool:
    finite = np.ma.masked_invalid(values)
    widths = np.ma.filled(finite.max(axis=1) - finite.min(axis=1), 0)
    return not widths.any() or widths[widths > 0].min() >= _THINNEST * np.ptp(finite.compressed())


def _span(values: Array, null: float) -> tuple[float, float]:
    """The axis: every finite value, and the null if that is near."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if 2 * low - high <= null <= 2 * high - low:
        low, high = min(low, null), max(high, null)
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def _own_scales(values: Array, null: Array) -> Array:
    """Distances from the null, as shares of the largest finite one in the row."""
    distances = values - null[:, None]
    reach = np.abs(np.where(np.isfinite(distances), distances, 0)).max(axis=1, keepdims=True)
    reach[np.isinf(values).any(axis=1)] *= 1.6  # room for an arrow
    scaled = distances / np.where(reach > 0, reach, 1)
    for untested, neighbours in groupby(range(len(null)), np.isnan(null).__getitem__):
        if untested:
            rows = list(neighbours)
            left, right = _span(values[rows], math.nan)
            scaled[rows] = 2 * (values[rows] - left) / (right - left) - 1
    return scaled


def _draw(ax: "Axes", values: Array, left: float, right: float, *, size: float) -> None:
    places, (estimate, low, high) = np.arange(len(values)), values.T
    ax.hlines(places, low.clip(left, right), high.clip(left, right), color=BLUE, lw=size / 3)
    ax.plot(np.where(np.isfinite(estimate), estimate, np.nan), places, "o", color=BLUE, ms=size)
    for end, infinity, marker in ((left, -np.inf, "<"), (right, np.inf, ">")):
        rows = places[(values == infinity).any(axis=1)]
        if rows.size:
            ax.plot(np.full(len(rows), end), rows, marker, color=BLUE, ms=size, clip_on=False)


def _write(ax: "Axes", place: int, row: pd.Series) -> None:
    """A row's numbers, above its line."""
    scale = accuracy(row.std_error, row.conf_low, row.conf_high)
    limits = interval(row.conf_low, row.conf_high, scale)
    text = f"{number(row.estimate, scale)}  {'no limits' if limits == '-' else limits}"
    ax.annotate(
        text,
        (0.5, place),
        (0, 5),
        xycoords=("axes fraction", "data"),
        textcoords="offset points",
        ha="center",
        fontsize="small",
        color=GREY,
        bbox={"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 0.5},
        **LITERAL,
    )
