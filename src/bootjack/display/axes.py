"""What every plot shares: new axes, and users' text shown as it is written."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bootjack.display.text import printable
from bootjack.interrupt import uninterrupted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED, GREEN, GREY = "#0b5394", "#b3261e", "#1b7f4b", "#5f6368"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # options of any matplotlib text


def axes_or_new(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    """The caller's axes, or those of a new pyplot figure with this size in inches."""
    return new_row(1, size)[0] if ax is None else ax


def new_row(count: int, size: tuple[float, float] = (4.0, 3.6)) -> list["Axes"]:
    """A new pyplot figure's axes, side by side, each with this size in inches."""
    with uninterrupted():
        from matplotlib import pyplot

    figure = pyplot.figure(figsize=(count * size[0], size[1]), layout="constrained")
    return list(figure.subplots(1, count, squeeze=False)[0])


def label(text: object, most: int = 60) -> str:
    """A name that fits a plot. A long one loses its middle, since levels differ at the end."""
    name, half = printable(str(text)), (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def points(ax: "Axes", pixels: float) -> float:
    return 72 * pixels / ax.figure.dpi


def name_axis(ax: "Axes", name: str) -> "Axes":
    """Label the horizontal axis, and drop the frame's top and right."""
    letter = 0.58 * float(ax.xaxis.label.get_fontsize())  # a typical width, in points
    line = max(int(points(ax, ax.bbox.width) / letter), 20)
    ax.set_xlabel(textwrap.fill(label(name, 2 * line), line), **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def name_ticks(axis: Any, places: Iterable[float], names: Iterable[object], most: int = 30) -> None:
    """Put names at some places of an x or y axis."""
    axis.set_ticks(list(places), [label(name, most) for name in names], **LITERAL)


def plain_legend(ax: "Axes") -> None:
    """A legend of the labelled lines, even of those whose labels begin with an underscore."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    legend = ax.legend(lines, [""] * len(lines), frameon=False)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=label(line.get_label()), **LITERAL)
