"""The functions of `bj.stats` in outline, for the command's help and options.

They are read from their source, since importing them would load NumPy and numba.
"""

import ast
import re
from importlib.resources import files
from typing import Any, NamedTuple

_ARGUMENT = re.compile(r"^    (\w+): (.*(?:\n        .*)*)", re.MULTILINE)  # under "Args:"


class Keyword(NamedTuple):
    """An option of a statistic: its annotation, its default or None, and what it does."""

    annotation: str
    default: Any
    text: str


class Outline(NamedTuple):
    """A statistic's first line of documentation, the names of its columns, and its options."""

    about: str
    columns: tuple[str, ...]
    options: dict[str, Keyword]


def _statements(module: str) -> list[ast.stmt]:
    return ast.parse(files("bootjack").joinpath("stats", f"{module}.py").read_bytes()).body


def _outline(function: ast.FunctionDef) -> Outline:
    doc, given = ast.get_docstring(function) or "", function.args
    texts = {name: " ".join(text.split()) for name, text in _ARGUMENT.findall(doc)}
    options = {
        each.arg: Keyword(
            ast.unparse(each.annotation) if each.annotation else "",
            getattr(default, "value", None),
            texts.get(each.arg, ""),
        )
        for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    }
    return Outline(doc.partition("\n")[0], tuple(each.arg for each in given.args), options)


STATISTICS = {
    function.name: _outline(function)
    for line in _statements("__init__")
    if isinstance(line, ast.ImportFrom) and line.module and line.names[0].name == "*"
    for function in _statements(line.module.rpartition(".")[2])
    if isinstance(function, ast.FunctionDef) and not function.name.startswith("_")
}
