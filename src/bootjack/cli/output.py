"""Results on standard output, as text, CSV or JSON, and in the plot and the report."""

from collections.abc import Iterable, Sequence
from typing import Any

import bootjack as bj
from bootjack.cli import terminal
from bootjack.cli.options import OPTIONS, spelt
from bootjack.cli.request import Request

_FOR_EACH_PRIOR = ("implied_likelihood", "posterior")


def give(
    tables: Iterable[tuple[str, "bj.ResultTable"]],
    request: Request,
    shown: set[str],
    words: Sequence[str],
) -> None:
    """Give named tables as was asked, adding their notes to `shown`. `words` repeat the run."""
    made: list[bj.ResultTable] = []
    named: dict[str, Any] = {}
    for name, given in tables:
        table = given.replace(notes=[spelt(note) for note in given.notes()])
        if request.format in (None, "table"):  # at once, so a failure takes no other with it
            terminal.write("\n\n" * bool(made) + _text(table, shown) + "\n")
        made.append(table)
        repeats = name in _FOR_EACH_PRIOR or (name in OPTIONS and OPTIONS[name].repeats)
        named[name] = [*named.get(name, ()), table] if repeats else table
    report = bj.Report(**named)
    if request.format == "json":
        terminal.write(report.to_json() + "\n", data=True)
        shown.update(note for table in made for note in table.notes())
    if request.format == "csv":
        terminal.write(report.to_csv(name := request.only_table or "summary"), data=True)
        chosen = named[name] if isinstance(named[name], list) else [named[name]]
        notes = dict.fromkeys(note for table in chosen for note in table.notes())
        shown.update(notes)
        terminal.say(*(f"Note: {note}" for note in notes))
        for table in (each for each in made if each.in_words):
            terminal.say("", *_text(table, shown).split("\n"))
    with terminal.tidy_on_interrupt():
        if request.plot is not None:
            report.plot(request.plot, request.plot_term)
        if request.report is not None:
            priors: list[str] | None = [] if request.implied_prior else None
            report.to_html(request.report, implied_prior=priors, command=words, title=request.title)


def _text(table: "bj.ResultTable", shown: set[str]) -> str:
    """A table leaves out the notes that have been shown under another."""
    fresh = [note for note in table.notes() if note not in shown]
    shown.update(fresh)
    return repr(table if table.in_words else table.replace(notes=fresh))
