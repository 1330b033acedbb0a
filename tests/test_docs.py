"""Every example in the manual runs, and a `text` block straight after one is what it prints.

To write those blocks afresh, for all pages or some:

    python tests/test_docs.py [docs/index.md ...]
"""

import io
import re
import shlex
import shutil
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stdout
from decimal import Decimal
from itertools import takewhile
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import bootjack as bj
from bootjack.cli.main import run
from bootjack.engine import build

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
FIGURE = re.compile(r"-?\d[\d,.]*(?:e[-+]?\d+)?")
NUMPY = "2.4"  # the version whose random numbers the manual shows


def run_commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|&& +\S*)bootjack (.*)", line):
            words = shlex.split(found[1], comments=True)
            assert run([*takewhile(lambda word: word != ">", words)]) == 0, line


def run_page(page):
    """Each example of a page, with what it prints. They run in order, in one namespace."""
    matplotlib.use("agg")
    namespace, results = {"__name__": "__main__"}, []
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        warnings.catch_warnings(action="ignore", category=bj.BootjackWarning),
        pd.option_context("display.width", 100, "display.max_columns", 20),
    ):
        shutil.copytree(CHECKOUT / "examples", "examples")
        for example in EXAMPLE.finditer(page.read_text(encoding="utf-8")):
            with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding="utf-8")) as printed:
                if example["language"] == "python":
                    exec(compile(example["code"], str(page), "exec"), namespace)
                else:
                    run_commands(example["code"])
            printed.seek(0)
            results.append((example, "".join(f"{line.rstrip()}\n" for line in printed)))
    plt.close("all")
    return results


def last_place(number):
    return Decimal(1).scaleb(number.as_tuple().exponent)


def agree(shown, printed):
    """Whether two outputs differ only in spacing, and by one in the last digit of a decimal."""
    ours, theirs = NUMBER.split(shown), NUMBER.split(printed)
    if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
        return False
    pairs = zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True)
    return all(abs(a - b) <= min(last_place(a), last_place(b)) for a, b in pairs)


def rewrite(page):
    """Replace the output blocks that are out of date."""
    text = page.read_text(encoding="utf-8")
    for example, printed in reversed(run_page(page)):
        if example["output"] is not None and not agree(example["output"], printed):
            text = text[: example.start("output")] + printed + text[example.end("output") :]
    page.write_text(text, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_is_shown(page):
    for example, printed in run_page(page):
        if (shown := example["output"]) is None or agree(shown, printed):
            continue
        if not build.draws_as(NUMPY):  # Monte Carlo error may then move any figure
            shown, printed = (FIGURE.sub("#", text).split() for text in (shown, printed))
        assert printed == shown, f"if so, run `python tests/test_docs.py` with NumPy {NUMPY}"


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("x  0.123 9 rows", True),
        ("x 0.124 9 rows", True),
        ("x 0.125 9 rows", False),
        ("x 0.1234 9 rows", False),
        ("x -0.123 9 rows", False),
        ("x 0.123 8 rows", False),
        ("y 0.123 9 rows", False),
        ("x 0.123 9 rows 1.0", False),
    ],
)
def test_only_the_last_digit_may_differ(printed, same):
    assert agree("x 0.123 9 rows", printed) is same


def test_rewriting_changes_only_stale_output(tmp_path):
    page, text = tmp_path / "page.md", "```python\nprint(2)\n```\n\n```text\n{}\n```\n\nProse.\n"
    page.write_text(2 * text.format(1))
    rewrite(page)
    assert page.read_text() == 2 * text.format(2)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_fence_is_closed(page):
    fences = re.findall(r"^```(\w*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    assert [bool(language) for language in fences] == [True, False] * (len(fences) // 2)


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"[\w-]+\.md", (CHECKOUT / "mkdocs.yml").read_text(encoding="utf-8"))
    assert sorted(listed) == [page.name for page in PAGES[1:]]


if __name__ == "__main__":
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        rewrite(each)
