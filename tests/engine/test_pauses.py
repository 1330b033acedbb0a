"""A long wait is announced, once, on standard error, and only to someone who is there."""

import io
import sys
import threading
import time

import pytest

import bootjack as bj
from bootjack import pauses


class Screen(io.StringIO):
    def __init__(self, watched):
        super().__init__()
        self.isatty, self.written = lambda: watched, threading.Event()

    def write(self, text):
        if "working" in text:
            self.written.set()
        return super().write(text)


@pytest.fixture
def screen(monkeypatch):
    def install(watched):
        monkeypatch.setattr(pauses, "PATIENCE", 0.0)
        monkeypatch.setattr(pauses, "_GLANCE", 0.001)
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        monkeypatch.setattr(sys, "stderr", Screen(watched))
        return sys.stderr

    return install


def test_each_slow_call_is_announced_once(screen, capsys):
    call = bj.bootstrap
    call([1.0, 2, 4], max, n_resamples=2)  # imports are waits of their own
    for _ in range(2):
        shown = screen(watched=True)
        call([1.0, 2, 4], lambda x, shown=shown: shown.written.wait(30) * x.sum(), n_resamples=2)
        assert shown.getvalue().count("bootjack is working...\r") == 1
    assert capsys.readouterr().out == ""


def test_a_pipe_hears_only_of_compilation_and_once_in_each_call(screen):
    shown = screen(watched=False)
    for _ in range(2):
        with pauses.announced:
            time.sleep(0.02)
            pauses.explain("compiling")
            with pauses.announced:
                pauses.explain("compiling")
    assert shown.getvalue() == "compiling\n" * 2


def test_without_standard_error_nothing_goes_to_standard_output(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", None)
    with pauses.announced:
        pauses.explain("compiling")
    assert capsys.readouterr().out == ""
