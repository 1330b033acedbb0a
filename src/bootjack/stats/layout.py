"""The groups of a table, as segments crossed with the levels compared, and which are contrasted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.responses import find_level
from bootjack.errors import BootjackError, listing, unknown
from bootjack.memo import cached_property
from bootjack.run.terms import Facets
from bootjack.stats.terms import DIFFERENCE, Contrast

Labels: TypeAlias = tuple[Codes, pd.Index]  # by row a code, and the labels that codes stand for

MOST_GROUPS = 1000


class Cell(NamedTuple):
    """A label for each column of `by=`, and one of the levels compared if there are any."""

    segment: tuple[str, ...] = ()
    level: str | None = None


@dataclass(frozen=True)
class Layout:
    """The table has a group for each cell that has rows, segment by segment.

    A statistic's terms are its value in each cell, and then a contrast for each of the `pairs`.
    """

    cells: tuple[Cell, ...] = (Cell(),)
    by: tuple[str, ...] = ()  # the names of the columns of segments
    compare: str | None = None  # that of the column of levels
    base: str | None = None
    contrast: Contrast = DIFFERENCE

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """Each cell that is contrasted, with the base cell of its segment."""
        bases = {cell.segment: g for g, cell in enumerate(self.cells) if cell.level == self.base}
        own = ((g, bases.get(cell.segment, g)) for g, cell in enumerate(self.cells))
        return [(g, base) for g, base in own if g != base]

    @cached_property
    def segments(self) -> Codes:
        """By cell, the number of its segment."""
        return _numbered([cell.segment for cell in self.cells])

    def name(self, stem: str, g: int, *, contrasted: bool = False) -> str:
        """Such as 'spend[blue]', 'spend[web]' or 'spend[blue / control - 1 | web]'."""
        segment, level = self.cells[g]
        level = self.contrast.pattern.format(level, self.base) if contrasted else level
        parts = [level] * (level is not None) + [", ".join(segment)] * bool(segment)
        return f"{stem}[{' | '.join(map(str, parts))}]"

    def facets(self, stem: str, g: int, *, contrasted: bool = False) -> Facets:
        base, contrast = (self.base, self.contrast.name) if contrasted else (None, None)
        return Facets(stem, self.cells[g].level, base, contrast, self.cells[g].segment, self.by)

    def with_contrasts(self, values: Array, contrast: Contrast) -> Array:
        """From values by (term, cell, replicate), those and then each pair's contrast."""
        if not self.pairs:
            return values
        own, bases = zip(*self.pairs, strict=True)
        return np.concatenate([values, contrast(values[:, own], values[:, bases])], 1)

    def notes(self) -> list[str]:
        """Which segments lack a contrast that the others have."""
        counts, levels = np.bincount(self.segments), {cell.level for cell in self.cells}
        sized = zip(self.cells, counts[self.segments], strict=True)
        if not (short := {", ".join(cell.segment): 0 for cell, n in sized if n < len(levels)}):
            return []
        return [f"Some groups have no rows in {listing(short)}, so their terms there are left out."]


def _numbered(keys: Sequence[Any]) -> Codes:
    places: dict[Any, int] = {}
    return np.array([places.setdefault(key, len(places)) for key in keys])


def lay_out(
    compared: Labels | None, by: Sequence[Labels], base: Any, contrast: Contrast
) -> tuple[Codes | None, Layout]:
    """Each row's cell, and the cells. The base is the first level unless another is named."""
    if not (columns := [*by, compared] if compared else by):
        return None, Layout(contrast=contrast)
    group = np.zeros(1, np.intp)
    cells: list[tuple[str, ...]] = [()]
    for codes, levels in columns:
        if len(cells) == 1:  # every level has rows
            group, found = codes, np.arange(len(levels))
        else:
            group, found = pd.factorize(group * len(levels) + codes, sort=True)
        if len(found) > MOST_GROUPS:
            raise BootjackError(
                f"⟦by=⟧ makes over {MOST_GROUPS:,} groups, which is the most. Choose columns with "
                "fewer labels, or merge some; repeated measures go in ⟦cluster=⟧."
            )
        texts = [*map(str, levels)]
        cells = [(*cells[k // len(texts)], texts[k % len(texts)]) for k in found.tolist()]
    names = tuple(str(levels.name) for _, levels in by)
    if compared is None:
        return group, Layout(tuple(map(Cell, cells)), names, contrast=contrast)
    place = 0 if base is None else find_level(base, compared[1].tolist())
    if place is None:
        raise unknown("base group", base, compared[1].tolist())
    own = tuple(Cell(cell[:-1], cell[-1]) for cell in cells)
    layout = Layout(own, names, str(compared[1].name), texts[place], contrast)
    if not layout.pairs and len(set(texts)) == len(texts):
        raise BootjackError(
            f"No segment has rows of both {texts[place]!r} and another group, so there is nothing "
            "to compare. Choose other columns for ⟦by=⟧, or leave out ⟦compare=⟧."
        )
    return group, layout
