"""Results as text for a terminal."""

import math
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bootjack.errors import printable as printable

WIDTH = 100


@dataclass(frozen=True)
class View:
    """A result as a reader sees it, whatever the medium. Every part is plain text."""

    title: str
    lines: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # the first cell names the row
    notes: Sequence[str]

    def text(self) -> str:
        """The view as a terminal shows it."""
        return as_text(self)


def number(value: float, scale: float) -> str:
    """A value, to the place at which `scale` (a standard error, say) has three digits."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    if not 0 < scale < math.inf:  # an exact value keeps more digits than one of unknown accuracy
        return f"{value:z.{8 if scale == 0 else 4}g}"
    place = math.floor(math.log10(scale)) - 2
    if -9 <= place <= 9 and abs(value) < 1e15:
        return f"{value:z.{max(-place, 0)}f}"
    digits = math.floor(math.log10(abs(value) or scale)) - place
    return f"{value:z.{min(max(digits, 0), 15)}e}"


def percentage(value: float, scale: float) -> str:
    """As `number`, for a share."""
    return number(100 * value, 100 * scale) + "%" * math.isfinite(value)


def interval(
    low: float, high: float, scale: float, show: Callable[[float, float], str] = number
) -> str:
    """Two limits, or a dash if neither is known."""
    if math.isnan(low) and math.isnan(high):
        return "-"
    return f"({show(low, scale)}, {show(high, scale)})"


def interval_name(level: float) -> str:
    return f"{100 * level:.10g}% interval"


def hypothesis(terms: Sequence[str], nulls: Sequence[float]) -> str:
    """Such as 'a = 0, b = 1', cut short if there are many."""
    parts = [f"{term} = {null:g}" for term, null in zip(terms, nulls, strict=True)]
    return ", ".join(parts[:6]) + (f" and {len(parts) - 6:,} more" if len(parts) > 6 else "")


def accuracy(std_error: float, low: float, high: float) -> float:
    """The scale for a row's numbers: its standard error, or else what its limits suggest."""
    if 0 < std_error < math.inf:
        return std_error
    return math.nan if low != high and not math.isfinite(high - low) else (high - low) / 4


def p_value(value: float) -> str:
    """Three digits. A p-value is never shown as 0, which is only underflow."""
    if math.isnan(value):
        return "NaN"
    return "<1e-15" if value < 1e-15 else f"{value:#.3g}"


def as_text(view: View) -> str:
    cells = [[printable(cell) for cell in row] for row in (view.header, *view.rows)]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    notes = [
        textwrap.fill(printable(note), WIDTH, initial_indent="- ", subsequent_indent="  ")
        for note in view.notes
    ]
    heading = [printable(line) for line in (view.title, *view.lines)]
    parts = [heading, [_aligned(row, widths) for row in cells], notes]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _aligned(row: Sequence[str], widths: Sequence[int]) -> str:
    gaps = [" " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
    return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])])


def _columns(text: str) -> int:
    """The width in a terminal, where an accent takes no column and an ideograph takes two."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)
