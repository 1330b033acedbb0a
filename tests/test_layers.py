"""Imports run one way: between folders as the architecture page lists them, and between files."""

import ast
import graphlib
import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SOURCE = CHECKOUT / "src" / "bootjack"
FILES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
PUBLIC = "bootjack"  # its stub imports the interface, so whoever imports it stands above that


def imported(path):
    """Our modules that a file imports anywhere: in functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name in FILES)
        elif isinstance(node, ast.ImportFrom):
            base = f"{PUBLIC}.{node.module or ''}".strip(".") if node.level else node.module
            for each in node.names:
                module = f"{base}.{each.name}"
                yield from [module] if module in FILES else [base] * (base in FILES)


GRAPH = {name: set(imported(path)) for name, path in FILES.items()}
GRAPH[PUBLIC] |= set(imported(SOURCE / "__init__.pyi")) - {PUBLIC}


def folder(module):
    return module.split(".")[1] if "." in module else "api"


def test_no_files_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(FILES)


def test_each_folder_imports_only_from_those_before_it():
    page = (CHECKOUT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `([a-z]+)` \|", page, re.MULTILINE)
    assert set(order) == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    backwards = {
        (name, other)
        for name, others in GRAPH.items()
        if name != PUBLIC and folder(name) in order
        for other in others
        if folder(other) in order[order.index(folder(name)) + 1 :]
    }
    assert backwards == set()


def test_the_command_imports_only_the_public_interface():
    shared = {PUBLIC, "bootjack.errors", "bootjack.pauses"}
    for name in (name for name in GRAPH if folder(name) == "cli"):
        assert {other for other in GRAPH[name] - shared if folder(other) != "cli"} == set(), name
        assert not re.search(r"\b(?!self)\w+\._[a-z]", FILES[name].read_text(encoding="utf-8")), (
            name
        )


def test_the_interface_is_under_a_tenth_of_the_source():
    lines = {name: path.read_text(encoding="utf-8").count("\n") for name, path in FILES.items()}
    assert 10 * sum(n for name, n in lines.items() if folder(name) == "api") < sum(lines.values())
