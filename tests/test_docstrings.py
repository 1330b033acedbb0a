"""The examples in docstrings run, and everything public has one and is in the reference."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import bootjack as bj

CHECKOUT = Path(__file__).resolve().parents[1]
SOURCE = Path(bj.__file__).parent
FILES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): text
    for path in sorted(SOURCE.rglob("*.py"))
    if (text := path.read_text(encoding="utf-8"))
}
PLUMBING = {"Page", "Sampler", "Support", "View"}  # returned only to the engine and the displays


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
@pytest.mark.parametrize("name", [name for name, text in FILES.items() if ">>> " in text])
def test_examples_run(name, tmp_path, monkeypatch):
    """They see `bj`, `np`, `pd` and `examples/`, and may write files."""
    matplotlib.use("agg")
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(
        importlib.import_module(name),
        globs={"bj": bj, "np": np, "pd": pd},
        verbose=False,
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE,
    )
    assert tried
    assert not failed


def members(found):
    """A function or class itself, or the public ones of a module such as `bj.stats`."""
    if not inspect.ismodule(found):
        return [found] if callable(found) else []
    names = getattr(found, "__all__", None) or [
        name
        for name, value in vars(found).items()
        if getattr(value, "__module__", None) == found.__name__ and not name.startswith("_")
    ]
    return [value for name in names if callable(value := getattr(found, name))]


def returned_by(call):
    """The classes of ours in a return annotation, which may be imported for type checking only."""
    for name in re.findall(r"\w+", str(getattr(call, "__annotations__", {}).get("return"))):
        homes = [
            module for module, text in FILES.items() if re.search(rf"^class {name}\b", text, re.M)
        ]
        if homes and name not in PLUMBING:
            near = getattr(inspect.getmodule(call), name, None)
            yield near or getattr(importlib.import_module(homes[0]), name)


def public():
    """What `bj` names, and every class of ours that those, or their methods, return."""
    found = [each for name in bj.__all__ for each in members(getattr(bj, name))]
    for each in found:  # it grows as classes are met
        methods = inspect.getmembers(each, inspect.isfunction) if inspect.isclass(each) else []
        for call in [each, *(method for name, method in methods if not name.startswith("_"))]:
            found += [kind for kind in returned_by(call) if kind not in found]
    return found


def full_name(each):
    return f"{each.__module__}.{each.__qualname__}"


def test_everything_public_has_an_example():
    wanted = [each for each in public() if each not in (bj.BootjackError, bj.BootjackWarning)]
    assert [full_name(each) for each in wanted if ">>> " not in (each.__doc__ or "")] == []


def test_everything_public_is_in_the_reference():
    page = (CHECKOUT / "docs/reference.md").read_text(encoding="utf-8")
    names = re.findall(r"^::: (\S+)", page, re.MULTILINE)
    listed = [each for name in names for each in members(pkgutil.resolve_name(name))]
    assert [full_name(each) for each in public() if each not in listed] == []
