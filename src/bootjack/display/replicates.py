"""The plot of one term's replicates."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREY, RED, name_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REPLICATES_SIZE = (5.6, 3.6)
_MOST_STEMS = 40
_MOST_BINS = 60


def plot_replicates(
    ax: "Axes", draws: Array, term: str, *, estimate: float, limits: tuple[float, float], what: str
) -> "Axes":
    """The share of the replicates in each bin, or at each value if they take few.

    Replicates that cannot be drawn are counted above the plot. `what` names the limits.
    """
    finite = np.sort(draws[np.isfinite(draws)])
    marks = [value for value in (estimate, *limits) if math.isfinite(value)]
    shown = _without_outliers(finite, marks)
    if shown.size:
        _distribution(ax, shown, len(draws))
        _marks(ax, estimate, limits, what)
        ax.set(ylabel="share of replicates", ylim=(0, 1.2 * ax.dataLim.ymax))
        ax.locator_params(nbins=5)
        ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    else:
        ax.text(0.5, 0.5, "No replicate is finite", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
    counts = {
        "at −∞": np.isneginf(draws).sum(),
        "at +∞": np.isposinf(draws).sum(),
        "undefined": np.isnan(draws).sum(),
        "far out": finite.size - shown.size,
    }
    if absent := ", ".join(f"{count:,} {name}" for name, count in counts.items() if count):
        ax.set_title(f"Not drawn: {absent}", loc="left", fontsize="small", color=GREY, wrap=True)
    return name_axis(ax, term)


def _marks(ax: "Axes", estimate: float, limits: tuple[float, float], what: str) -> None:
    if math.isfinite(estimate):
        ax.axvline(estimate, color=RED, lw=1.5, label="estimate", ymax=0.86)
    for i, limit in enumerate(filter(math.isfinite, limits)):
        ax.axvline(limit, color=BLUE, lw=1.2, ls="--", label=None if i else what, ymax=0.86)
    if ax.lines:
        ax.legend(frameon=False, fontsize="small", ncols=2, loc="upper center", borderaxespad=0)


def _without_outliers(ordered: Array, marks: list[float]) -> Array:
    """Leave out values so far from the bulk, and from the marks, that they would flatten it."""
    if not ordered.size:
        return ordered
    tail = ordered.size // 100
    bulk = [ordered[tail], ordered[-1 - tail], *marks]
    reach = (max(bulk) - min(bulk)) / 2 or math.inf
    start = np.searchsorted(ordered, min(bulk) - reach)
    return ordered[start : np.searchsorted(ordered, max(bulk) + reach, side="right")]


def _distribution(ax: "Axes", ordered: Array, total: int) -> None:
    span, gaps = ordered[-1] - ordered[0], np.diff(ordered)
    rounding = max(1e-9 * span, 1e-14 * abs(ordered[0]))
    steps = np.flatnonzero(gaps > rounding)
    if len(steps) < _MOST_STEMS:
        firsts = np.append(0, steps + 1)
        shares = np.diff(firsts, append=len(ordered)) / total
        ax.vlines(ordered[firsts], 0, shares, color="0.65", lw=4)
        return
    width = span / min(_MOST_BINS, math.ceil(2 * len(ordered) ** (1 / 3)))
    step = np.median(gaps[steps])
    width = math.ceil(width / step) * step  # on a lattice, each bin must hold as many points
    edges = ordered[0] - step / 2 + width * np.arange(math.ceil((span + step) / width) + 1)
    ax.stairs(np.diff(np.searchsorted(ordered, edges)) / total, edges, fill=True, color="0.78")
