"""The plot of several terms' intervals."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREY, LITERAL, name_axis, name_ticks, points
from bootjack.display.scales import Scale, scales

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 50  # rows; with more, only some are named


def intervals_size(count: int) -> tuple[float, float]:
    """The inches that a plot of this many rows needs."""
    return 7.2, 1.0 + 0.3 * min(count, _MOST_NAMED)


def plot_intervals(
    ax: "Axes",
    values: Array,
    texts: Sequence[Sequence[str]],
    nulls: Sequence[float],
    units: Sequence[str | None],
    what: str,
) -> "Axes":
    """A dot at each estimate, on a line between its limits; an arrow stands for infinity.

    If the terms cannot all share an axis, each unit has its own scale, on which only its null is
    in line with the others'.

    Args:
        ax: Where to draw.
        values: By term, its estimate and its limits.
        texts: By term, its name, and its estimate and interval as printed.
        nulls: By term, the value that stands for no effect, or NaN if none does.
        units: By term, a key that it shares with those in the same unit, or None.
        what: Such as "95% interval".
    """
    axes, null, places = scales(values, nulls, units), np.array(nulls), np.arange(len(values))
    tested, shared = ~np.isnan(null), len(axes) == 1
    if shared:
        _, left, right, line = axes[0]
        ax.locator_params(axis="x", nbins=4)
    else:
        values, line, left, right = _own_scales(values, axes), 0, -1.1, 1.1
        distinct = np.unique(null[tested])
        ax.set_xticks([0], [f"{distinct[0]:g}" if len(distinct) == 1 else "no effect"])
    if left < line < right:
        heights = np.where(tested[:, None], places[:, None] + [-0.5, 0.5], np.nan).ravel()
        ax.plot(np.full(len(heights), line), heights, color=GREY, lw=0.8, ls=":")
    room = min(max(points(ax, ax.bbox.height) // 12, 2), _MOST_NAMED)  # for lines of text
    few = len(values) <= room
    _draw(ax, values, left, right, size=5 if few else 2)
    beside: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    for place, (_, estimate, interval) in enumerate(texts if few else ()):
        text = f"{estimate}  {'no limits' if interval == '-' else interval}"
        ax.annotate(text, (1, place), (8, 0), va="center", size="small", **beside, **LITERAL)
    step = math.ceil(len(values) / room)
    name_ticks(ax.yaxis, places[::step], [name for name, *_ in texts[::step]], most=36)
    ax.set(xlim=(left, right), ylim=(len(values) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return name_axis(ax, what if shared else f"{what} (scales differ)")


def _own_scales(values: Array, axes: Sequence[Scale]) -> Array:
    """Each axis mapped into −1 to 1, with its null, or else its middle, at 0."""
    scaled = np.empty(values.shape)
    for rows, left, right, null in axes:
        centre = (left + right) / 2 if math.isnan(null) else null
        scaled[rows] = (values[rows] - centre) / max(right - centre, centre - left) * 1.1
    return scaled


def _draw(ax: "Axes", values: Array, left: float, right: float, *, size: float) -> None:
    places, (estimate, low, high) = np.arange(len(values)), values.T
    ax.hlines(places, low.clip(left, right), high.clip(left, right), color=BLUE, lw=size / 3)
    ax.plot(np.where(np.isfinite(estimate), estimate, np.nan), places, "o", color=BLUE, ms=size)
    for end, infinity, marker in ((left, -np.inf, "<"), (right, np.inf, ">")):
        rows = places[(values == infinity).any(axis=1)]
        if rows.size:
            ax.plot(np.full(len(rows), end), rows, marker, color=BLUE, ms=size, clip_on=False)
