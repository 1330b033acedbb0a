"""Results as text for a terminal."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH = 100


@dataclass(frozen=True)
class View:
    """A result as a reader sees it, whatever the medium. Every part is plain text."""

    title: str
    lines: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell names the row
    notes: Sequence[str]


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a label cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def number(value: float, scale: float) -> str:
    """A value, to the place at which `scale` (a standard error, say) has three digits."""
    if not math.isfinite(value):
        return {"nan": "NaN"}.get(str(value), str(value))
    if not 0 < scale < math.inf:
        return f"{value:.6g}"
    place = math.floor(math.log10(scale)) - 2
    if -9 <= place <= 9 and abs(value) < 1e15:
        return f"{value:z.{max(-place, 0)}f}"
    digits = math.floor(math.log10(abs(value) or scale)) - place
    return f"{value:.{min(max(digits, 0), 15)}e}"


def as_text(view: View) -> str:
    cells = [[printable(cell) for cell in row] for row in (view.header, *view.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    ]
    notes = [
        textwrap.fill(printable(note), WIDTH, initial_indent="- ", subsequent_indent="  ")
        for note in view.notes
    ]
    parts = [[printable(line) for line in (view.title, *view.lines)], table, notes]
    return "\n\n".join("\n".join(part) for part in parts if part)
