"""A schedule's graph: causes on the left, and an arrow to each variable that responds."""

import io
import textwrap
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

import numpy as np

from bootjack.arrays import Array
from bootjack.display.axes import BLUE, GREY, LITERAL, RED, axes_or_new, label
from bootjack.interrupt import uninterrupted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Box = tuple[str, ...]  # variables that are drawn jointly

MOST_BOXES = 60  # with more, no graph can be read
_LINE, _MOST_LINES = 18, 5  # a box's letters across, and lines
_LETTER, _LEAD, _PAD = 0.085, 0.17, 0.1  # inches, at 10 points
_GAP = np.array([0.7, 0.45])  # between boxes
_BENDS = (0.0, 0.15, -0.15, 0.25, -0.25, 0.35, -0.35, 0.5, -0.5)  # the least that clears is taken


class Drawing:
    """Boxes in columns by their depth, laid out in inches."""

    def __init__(
        self, parents: Mapping[Box, Collection[Box]], set_: Collection[Box], given: Sequence[str]
    ) -> None:
        """The boxes in `set_` were intervened on, and `given` are the conditions of selection."""
        self.parents, self.set_, self.given = parents, set_, given
        self.texts = {box: _text(box, box in set_) for box in parents}
        self.sizes = {
            box: np.array([_LETTER * max(map(len, lines)), _LEAD * len(lines)]) + 2 * _PAD
            for box, lines in self.texts.items()
        }
        self.places = self._places()
        self.arrows = [(a, b, self._bend(a, b)) for b, own in parents.items() for a in own]
        reached = [self._curve(*arrow) for arrow in self.arrows]
        reached += [
            (self.places[box] + side * size / 2)[None]
            for box, size in self.sizes.items()
            for side in (-1, 1)
        ]
        every = np.concatenate(reached)
        self.low, self.high = every.min(axis=0) - _PAD, every.max(axis=0) + _PAD
        if given:
            self.low[1] -= _LEAD * (len(given) + 0.5)
            widest = _LETTER * max(len(label(each)) + len("given ") for each in given)
            self.high[0] = max(self.high[0], self.low[0] + widest)

    def _places(self) -> dict[Box, Array]:
        depth: dict[Box, int] = {}
        for box in TopologicalSorter(self.parents).static_order():
            depth[box] = 1 + max((depth[each] for each in self.parents[box]), default=-1)
        places: dict[Box, Array] = {}
        left = 0.0
        for level in range(max(depth.values()) + 1):
            column = [box for box in self.parents if depth[box] == level]
            column.sort(key=lambda box: -np.mean([places[p][1] for p in self.parents[box]] or 0))
            width = max(self.sizes[box][0] for box in column)
            heights = np.array([self.sizes[box][1] + _GAP[1] for box in column])
            tops = heights.sum() / 2 - heights.cumsum() + heights / 2
            places |= {
                box: np.array([left + width / 2, y]) for box, y in zip(column, tops, strict=True)
            }
            left += width + _GAP[0]
        return places

    def _curve(self, start: Box, end: Box, bend: float) -> Array:
        """Points along matplotlib's "arc3"."""
        a, b, t = self.places[start], self.places[end], np.linspace(0, 1, 41)[:, None]
        control = (a + b) / 2 + bend * np.array([b[1] - a[1], a[0] - b[0]])
        return (1 - t) ** 2 * a + 2 * t * (1 - t) * control + t**2 * b

    def _bend(self, start: Box, end: Box) -> float:
        others = [box for box in self.places if box not in (start, end)]
        if not others:
            return 0.0
        centres = np.array([self.places[box] for box in others])[:, None]
        reach = np.array([self.sizes[box] / 2 + _PAD for box in others])[:, None]

        def crossings(bend: float) -> int:
            return int((np.abs(self._curve(start, end, bend) - centres) < reach).all(axis=2).sum())

        side = -((-1) ** list(self.places).index(start))  # neighbours bend opposite ways
        return min((side * bend for bend in _BENDS), key=crossings)

    def plot(self, ax: "Axes | None") -> "Axes":
        with uninterrupted():
            from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

        ax, patches = axes_or_new(ax, tuple(self.high - self.low + _PAD)), {}
        for box, place in self.places.items():
            size, colour = self.sizes[box], RED if box in self.set_ else BLUE
            style: dict[str, Any] = {"boxstyle": "round,pad=0,rounding_size=0.08", "zorder": 2}
            patches[box] = ax.add_patch(
                FancyBboxPatch(place - size / 2, *size, fc="white", ec=colour, **style)
            )
            ax.text(
                place[0],
                place[1],
                "\n".join(self.texts[box]),
                ha="center",
                va="center",
                size=10,
                color="black",
                **LITERAL,
            )
        for start, end, bend in self.arrows:
            ends: Any = self.places[start], self.places[end]
            style = {"patchA": patches[start], "patchB": patches[end], "mutation_scale": 12}
            style |= {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "color": GREY}
            ax.add_patch(FancyArrowPatch(ends[0], ends[1], **style))
        said = "\n".join(f"given {label(each)}" for each in self.given)
        x, y = self.low + _PAD / 2
        ax.text(x, y, said, va="bottom", size=10, color=GREY, **LITERAL)
        (left, bottom), (right, top) = self.low, self.high
        ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        ax.set_axis_off()
        return ax

    def svg(self) -> str:
        """The picture, made with no part for pyplot."""
        with uninterrupted():
            from matplotlib.figure import Figure

        figure, text = Figure(tuple(self.high - self.low)), io.StringIO()
        self.plot(figure.add_axes((0, 0, 1, 1)))
        figure.savefig(text, format="svg", metadata={"Date": None}, facecolor="white")
        return text.getvalue()


def _text(box: Box, is_set: bool) -> list[str]:
    names = ", ".join(label(name, _LINE) for name in box)
    text = f"do({names})" if is_set else names
    return textwrap.wrap(text, _LINE + 4, max_lines=_MOST_LINES, placeholder=" …") or [" "]
