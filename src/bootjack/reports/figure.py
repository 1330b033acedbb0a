"""One figure of several results."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from bootjack.display.curves import CURVE_SIZE
from bootjack.display.intervals import intervals_size
from bootjack.display.quantiles import ABREAST, PANEL_SIZE
from bootjack.display.replicates import REPLICATES_SIZE
from bootjack.errors import BootjackError, unknown
from bootjack.reports.pictures import curves_of, is_curve, plot
from bootjack.reports.readings import form_of
from bootjack.reports.tables import ResultTable
from bootjack.run.replicates import Replicates
from bootjack.saving.files import FilePath, replacing

_READING_SIZE = (12.0, 3.6)  # inches, for three panels abreast
_Row = tuple[tuple[float, float], list[Callable[..., Any]]]  # its size, and what draws each panel


def write_figure(tables: Sequence[ResultTable], path: FilePath, term: str | None) -> None:
    """Neither pyplot nor the user's style has any part in it."""
    rows, ending = _rows(tables, term), Path(path).suffix.lower().removeprefix(".")
    if term is None and (own := [each._panel for each in tables if each._panel]):
        size = sum(wide for _, (wide, _) in own), max(high for _, (_, high) in own)
        rows.append((size, [draw for draw, _ in own]))
    widths, heights = zip(*(size for size, _ in rows), strict=True)
    with style.context("default"):
        figure = Figure((max(widths), sum(heights)), layout="constrained")
        if ending not in (known := figure.canvas.get_supported_filetypes()):
            raise unknown("ending for a plot", ending, known)
        grid = figure.add_gridspec(len(rows), 1, height_ratios=heights)
        for i, (_, panels) in enumerate(rows):
            cells = grid[i].subgridspec(1, len(panels))
            for j, draw in enumerate(panels):
                draw(ax=figure.add_subplot(cells[j]))
        with replacing(path) as file:
            figure.savefig(file, format=ending, dpi=150)


def _rows(tables: Sequence[ResultTable], term: str | None) -> list[_Row]:
    if term is None and (readings := [each._reading for each in tables if each.in_words]):
        return [
            (_READING_SIZE, [partial(each.plot, **options) for options in form_of(each).panels])
            for each in readings
        ]
    runs = [(each, each._stored) for each in tables if each._stored is not None]
    if not runs:
        raise BootjackError("A plot needs a bootstrap or a Bayes result. Add one.")
    main, drawn = runs[0][0], runs[1:] or runs

    def draw(table: ResultTable, boot: Replicates, name: str | None, ax: Any) -> None:
        plot(boot, name, table._intervals, ax)
        if table is not main:  # its terms may have the coefficients' names
            title = table.view().title.removesuffix(f". {main.view().title}")
            ax.set_title(title, loc="right", fontsize="medium", parse_math=False)

    def rows_of(table: ResultTable, boot: Replicates) -> list[_Row]:
        if panels := [partial(draw, table, boot, name) for name in curves_of(boot, term)]:
            rows = [panels[start : start + ABREAST] for start in range(0, len(panels), ABREAST)]
            return [((len(row) * PANEL_SIZE[0], PANEL_SIZE[1]), list(row)) for row in rows]
        count = 1 if term else len(boot.names)
        size = REPLICATES_SIZE if count == 1 else intervals_size(count)
        size = CURVE_SIZE if count > 1 and is_curve(boot) else size
        return [(size, [partial(draw, table, boot, term)])]

    having = [
        each for each in drawn if term in each[1].names or (term and curves_of(each[1], term))
    ]
    return [row for each in having or drawn for row in rows_of(*each)]
