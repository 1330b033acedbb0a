"""The file of --table: this run and any saved ones, side by side."""

from __future__ import annotations

from pathlib import Path

import bootjack as bj
from bootjack.cli import terminal
from bootjack.cli.request import INTERVALS, Request

FORMS = {"tex": "to_latex", "md": "to_markdown", "html": "to_html"}


def table(boot: bj.Bootstrap, request: Request) -> bj.ResultTable:
    """With --select, every column has just the terms that were selected in the first."""
    boots = [boot]
    for other in map(bj.load, request.beside or ()):
        shared = [term for term in boot.terms if term in other.terms]
        boots.append(other.select(shared) if request.select and shared else other)
    terms = boot.terms if request.select else None
    return bj.table(boots, terms, show=request.table_show, **request.given(INTERVALS))


def write(boot: bj.Bootstrap, request: Request) -> None:
    form = FORMS[Path(request.table).suffix.lower()[1:]]
    with terminal.tidy_on_interrupt():
        getattr(table(boot, request), form)(request.table)
