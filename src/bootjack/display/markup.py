"""A view's table as LaTeX, Markdown or HTML, in which every cell stays text."""

import html
import re
from collections.abc import Callable

from tabulate import tabulate

from bootjack.display.text import View, printable

# An underscore within a word is plain, and so is a bracket that no link could follow from.
_MARKDOWN = re.compile(r"[\\`*]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]|\[(?=[\^@])")
_ENTITIES = {ord(each): f"&#{ord(each)};" for each in "|$~"}  # not every dialect takes a backslash


def _table(view: View, form: str, escape: Callable[[str], str] = str) -> str:
    header, *rows = ([escape(printable(c)) for c in row] for row in (view.header, *view.rows))
    align = ["left", *["center"] * (len(header) - 1)]
    return tabulate(rows, header, form, disable_numparse=True, colalign=align) + "\n"


def as_latex(view: View) -> str:
    text = _table(view, "latex_booktabs").replace("|", r"\textbar{}")
    return re.sub(r"(?m)^ (?=[\[*])", " {}", text)  # or the line's end before would take it


def as_markdown(view: View) -> str:
    def escape(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", html.escape(cell, quote=False)).translate(_ENTITIES)

    return _table(view, "pipe", escape)


def as_html(view: View) -> str:
    return _table(view, "html")


FORMS = {"latex": as_latex, "markdown": as_markdown, "html": as_html}
