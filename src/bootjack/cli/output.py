"""Results as text, CSV or JSON, and as the plot and the report."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from bootjack.cli import terminal
from bootjack.cli.files import picture_format
from bootjack.cli.parts import Part
from bootjack.cli.request import DERIVED, INTERVALS, Request
from bootjack.display.formats import as_csv, strict_json
from bootjack.display.text import as_text
from bootjack.saving.files import replacing

_REPEATED = ("effect", "wild_test", "implied_prior", "implied_likelihood", "posterior")


def print_parts(parts: Iterable[Part], request: Request, session: terminal.Session) -> list[Part]:
    """Print the parts in the format that was asked for, and give them back."""
    if request.format not in ("csv", "json"):
        return _print_text(parts, session)
    made = list(parts)
    if request.format == "json":
        terminal.write(strict_json(_document(made), indent=2) + "\n", data=True)
        session.shown.update(note for part in made for note in part.page.notes)
    else:
        _print_csv(made, request.only_table or "summary", session)
    return made


def _print_text(parts: Iterable[Part], session: terminal.Session) -> list[Part]:
    """Each is printed when it is ready, so one that fails does not take the others with it."""
    made: list[Part] = []
    for part in parts:
        terminal.write("\n\n" * bool(made) + _text(part, session) + "\n")
        made.append(part)
    return made


def _text(part: Part, session: terminal.Session) -> str:
    """A table leaves out the notes that have been shown under another."""
    fresh = [note for note in part.page.notes if note not in session.shown]
    session.shown.update(fresh)
    return as_text(replace(part.page, notes=fresh)) if part.is_table else part.page.text()


def _print_csv(parts: Sequence[Part], key: str, session: terminal.Session) -> None:
    chosen = [part for part in parts if part.key == key]
    terminal.write(as_csv(pd.concat([part.frame for part in chosen])), data=True)
    for note in dict.fromkeys(note for part in chosen for note in part.page.notes):
        session.shown.add(note)
        terminal.say(f"Note: {note}")
    for part in parts:
        if not part.is_table:
            terminal.say("", *_text(part, session).split("\n"))


def _document(parts: Sequence[Part]) -> dict[str, Any]:
    document = parts[0].fields()
    for part in parts[1:]:
        if part.key in _REPEATED:
            document.setdefault(part.key, []).append(part.fields())
        else:
            document[part.key] = part.fields()
    return document


def write_plot(parts: Sequence[Part], request: Request) -> None:
    """A row of the figure for each Bayes result; or else for each table of effects, or the main."""
    from matplotlib import style
    from matplotlib.figure import Figure

    rows, content = _plot_rows(parts, request), io.BytesIO()
    widths, heights = zip(*(size for size, _ in rows), strict=True)
    with style.context("default"):
        figure = Figure((max(widths), sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(rows), 1, height_ratios=heights)
        for i, (_, panels) in enumerate(rows):
            cells = grid[i].subgridspec(1, len(panels))
            for j, draw in enumerate(panels):
                draw(ax=figure.add_subplot(cells[j]))
        figure.savefig(content, format=picture_format(request.plot), dpi=150)
    with terminal.tidy_on_interrupt(), replacing(request.plot) as file:
        file.write(content.getvalue())


def _plot_rows(parts: Sequence[Part], request: Request) -> list[tuple[Any, list[Any]]]:
    """Each row's size in inches, and the functions that draw its panels."""
    readings, term = [part for part in parts if not part.is_table], request.plot_term
    if readings and term is None:
        return [((12.0, 3.6), _panels(part)) for part in readings]

    from bootjack.display.intervals import intervals_size
    from bootjack.display.replicates import REPLICATES_SIZE
    from bootjack.reports.pictures import plot

    def draw(part: Part, ax: Any) -> None:
        plot(part.result._stored, term, ax=ax, **request.given(INTERVALS))
        if part.key in DERIVED:  # their terms have the coefficients' names
            title = part.page.title.removesuffix(f". {parts[0].page.title}")
            ax.set_title(title, loc="right", fontsize="medium", parse_math=False)

    tables = [part for part in parts if part.key in DERIVED] or parts[:1]
    tables = [part for part in tables if term is None or term in part.result.terms]
    counts = [1 if term else len(part.frame) for part in tables]
    return [
        (REPLICATES_SIZE if count == 1 else intervals_size(count), [partial(draw, part)])
        for part, count in zip(tables, counts, strict=True)
    ]


def _panels(reading: Part) -> list[Any]:
    if reading.key == "posterior":
        return [reading.result.plot]
    return [partial(reading.result.plot, kind=kind) for kind in ("replicates", "scaled", "log")]


def write_report(parts: Sequence[Part], request: Request, command: Sequence[str]) -> None:
    """The page, with every part. `command` repeats the run."""
    from bootjack.reports.report import report

    main, *others = parts
    page = report(
        main.result._stored,
        implied_prior=[] if request.implied_prior else None,
        command=command,
        view=main.page,
        extras=[(part.page, getattr(part.result, "_stored", part.result)) for part in others],
        **request.given(INTERVALS),
    )
    with terminal.tidy_on_interrupt(), replacing(request.report) as file:
        file.write(page.encode())
