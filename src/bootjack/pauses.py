"""Telling someone who waits that bootjack is at work. It speaks only on standard error."""

import contextlib
import os
import sys
import threading
import time

PATIENCE = 1.0  # seconds of silence, after which people wonder whether a program has hung
_GLANCE = 0.1  # seconds between looks at the clock
_WORKING = "bootjack is working..."


def watched() -> bool:
    """Whether standard error reaches a person: a terminal or a notebook."""
    with contextlib.suppress(AttributeError, ValueError):  # it may be None, or closed
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    return False


class _Wait(contextlib.ContextDecorator):
    """A block that may take long. Blocks that overlap, in any threads, are one wait.

    It takes no lock, so that neither Ctrl-C nor a fork can leave one held.
    """

    def __init__(self) -> None:
        self.blocks: list[None] = []
        self.began, self.explained, self.on_screen = 0.0, False, False
        self.said: set[str] = set()
        self.clock: threading.Thread | None = None

    def __enter__(self) -> None:
        if self.blocks:
            return self.blocks.append(None)
        self.began, self.explained, self.said = time.monotonic(), False, set()
        self.blocks.append(None)
        if not (self.clock and self.clock.is_alive()) and watched():
            self.clock = threading.Thread(target=self._watch, name="bootjack-clock", daemon=True)
            with contextlib.suppress(RuntimeError):  # no thread can be started
                self.clock.start()

    def __exit__(self, *error: object) -> None:
        del self.blocks[-1:]
        if not self.blocks:
            self.erase()

    def erase(self) -> None:
        if self.on_screen:
            self.on_screen = False
            _write(" " * len(_WORKING) + "\r")

    def _watch(self) -> None:
        """One thread serves calls in quick succession, which could not each afford to start one."""
        while True:
            time.sleep(_GLANCE)
            if not self.blocks:
                return
            if not self.explained and time.monotonic() - self.began > PATIENCE and watched():
                _write(_WORKING + "\r")
                overtaken = self.explained or not self.blocks
                self.explained = self.on_screen = True
                if overtaken:
                    self.erase()


announced = _Wait()
"""`with announced:` says that bootjack is working, if the block keeps a watcher waiting."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=announced.blocks.clear)


def explain(reason: str | None) -> None:
    """Give a reason for this wait, once. None stands for a progress bar, or a wish for silence."""
    announced.explained = True
    announced.erase()
    if reason is not None and reason not in announced.said:
        announced.said.add(reason)
        _write(reason + "\n")


def _write(text: str) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # it may be None, or closed
        sys.stderr.write(text)
        sys.stderr.flush()
