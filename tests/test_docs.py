"""Every example in the manual runs: Python blocks in order, and each `bootjack` command."""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import matplotlib
import pytest

from bootjack.cli.main import run

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|&& +\S*)bootjack (.*)", line):
                words = shlex.split(found[1], comments=True)
                assert run([*takewhile(lambda word: word != ">", words)]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.(?:md|png))", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
