"""Intervals laid out for a page, where text must keep its size on a narrow screen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from bootjack.arrays import Array
from bootjack.display.scales import Scale


class Bar(NamedTuple):
    """One term. Places are percentages of the axis, or None where there is nothing to draw."""

    name: str
    estimate: str
    interval: str
    clear: bool  # whether it leaves its null out
    dot: float | None
    low: float | None
    high: float | None
    open_below: bool
    open_above: bool


class Panel(NamedTuple):
    """Terms on one axis."""

    bars: list[Bar]
    null: float | None
    ticks: list[tuple[float, str]]


def panel(
    scale: Scale,
    values: Array,
    texts: Sequence[Sequence[str]],
    clear: Sequence[bool],
    percent: bool,
) -> Panel:
    """`values` are each term's estimate and limits, and `texts` its name, estimate and interval."""

    def place(value: float) -> float | None:
        share = np.clip((value - scale.left) / (scale.right - scale.left), 0, 1)
        return None if np.isnan(share) else round(100 * float(share), 2)

    bars = []
    for j in scale.rows:
        (name, estimate, interval), (_, low, high) = texts[j], values[j]
        at, start, end = map(place, values[j])
        unbounded = low == -np.inf, high == np.inf
        bars.append(Bar(name, estimate, interval, clear[j], at, start, end, *unbounded))
    ticks = [
        (at, f"{100 * tick:z.6g}%" if percent else f"{tick:z.6g}")
        for tick in MaxNLocator(4).tick_values(scale.left, scale.right)
        if 4 < (at := place(tick) or 0) < 96
    ]
    return Panel(bars, place(scale.null) if scale.left < scale.null < scale.right else None, ticks)
