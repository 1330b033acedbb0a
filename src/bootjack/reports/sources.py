"""The program that repeats a run, with the user's functions written out where they can be."""

import ast
import builtins
import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from bootjack.run.provenance import Call, Recipe
from bootjack.run.replicates import Replicates
from bootjack.saving.recipes import UNKNOWN_STEP, python_lines, recipe_of
from bootjack.saving.values import Omitted, encode, parts


def program(boot: Replicates) -> tuple[list[str], bool] | None:
    """Its lines, and whether nothing is left for the reader to supply. None if it has no recipe."""
    if (recipe := recipe_of(boot)) is None:
        return None
    calls, steps = list(recipe.calls), boot.provenance.steps
    for i, step in enumerate(steps, len(calls) - len(steps)):
        if calls[i] == UNKNOWN_STEP and all(
            map(str.isidentifier, own := step.arguments["functions"])
        ):
            calls[i] = Call(step.name, {name: encode(each) for name, each in own.items()})
    definitions, whole = [], True
    for part in (part for call in calls for part in parts({"dict": call.arguments})):
        found = isinstance(part, Omitted) and callable(part.value) and source_of(part.value)
        if found:
            definitions += found[0]
            part.code = found[1]
        elif isinstance(part, dict) and "omitted" in part:
            whole = False
    first, *rest = python_lines(Recipe(tuple(calls)), boot.n_resamples, boot.provenance.seed)
    return [first, *"\n".join(dict.fromkeys(definitions)).splitlines(), *rest], whole


def source_of(function: Callable[..., Any]) -> tuple[list[str], str] | None:
    """Statements that define a function, and its name. None if it needs more than modules."""
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
    public = ".".join(part for part in module.split(".") if not part.startswith("_"))
    if "site-packages" in (getattr(sys.modules.get(public), "__file__", None) or ""):
        with contextlib.suppress(AttributeError, ImportError, ValueError):
            if pkgutil.resolve_name(f"{public}:{name}") is function:
                return [f"import {public}"], f"{public}.{name}"
    if not inspect.isfunction(function) or function.__closure__ or function.__defaults__:
        return None
    if (node := _node(function.__code__)) is None:
        return None
    lines = []
    for used in sorted({each.id for each in ast.walk(node) if isinstance(each, ast.Name)}):
        if used in function.__globals__ and used != name and not hasattr(builtins, used):
            if not isinstance(value := function.__globals__[used], ModuleType):
                if used in _locals(node):
                    continue
                return None
            lines.append(f"import {value.__name__}" + f" as {used}" * (used != value.__name__))
    if isinstance(node, ast.Lambda):
        return lines, ast.unparse(node)
    return [*lines, ast.unparse(node)], name


def _locals(node: ast.AST) -> set[str]:
    stored = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
    return {*stored, *(n.arg for n in ast.walk(node) if isinstance(n, ast.arg))}


def _node(code: CodeType) -> ast.Lambda | ast.FunctionDef | None:
    """The innermost definition whose body holds all the code's instructions."""
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    places = [(line, start) for line, _, start, end in code.co_positions() if start != end]
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda | ast.FunctionDef)
        and node.lineno == code.co_firstlineno
        and not getattr(node, "decorator_list", None)
        and all(_holds(node, at) for at in places)
    ]
    return found[-1] if found else None


def _holds(node: Any, place: Any) -> bool:
    return bool((node.lineno, node.col_offset) < place < (node.end_lineno, node.end_col_offset))
