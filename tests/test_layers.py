"""Imports run one way, in the order of the architecture page."""

import ast
import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SOURCE = CHECKOUT / "src" / "bootjack"


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("bootjack"):
            yield from (f"{node.module}.{name.name}".split(".")[1] for name in node.names)


def test_each_folder_imports_only_from_those_before_it():
    page = (CHECKOUT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)
    assert set(order) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    backwards = {
        (str(path.relative_to(SOURCE)), name)
        for place, folder in enumerate(order)
        for path in (SOURCE / folder).rglob("*.py")
        for name in imported(path)
        if name in order[place + 1 :]
    }
    assert backwards == set()
