"""Telling someone who waits that bootjack is at work. It speaks only on standard error."""

import contextlib
import os
import sys
import threading
import time

PATIENCE = 1.0  # seconds of silence, after which people wonder whether a program has hung
_GLANCE = 0.1  # seconds between looks at the clock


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
        self.began, self.explained = 0.0, False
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

    def _watch(self) -> None:
        """One thread serves calls in quick succession, which could not each afford to start one."""
        while True:
            time.sleep(_GLANCE)
            if not self.blocks:
                return
            if not self.explained and time.monotonic() - self.began > PATIENCE and watched():
                explain("bootjack is working...")


announced = _Wait()
"""`with announced:` says that bootjack is working, if the block keeps a watcher waiting."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=announced.blocks.clear)


def explain(reason: str | None) -> None:
    """Give a reason for this wait, once. None stands for a progress bar, or a wish for silence."""
    announced.explained = True
    if reason is not None and reason not in announced.said:
        announced.said.add(reason)
        if sys.stderr is not None:  # `print` would take None for standard output
            with contextlib.suppress(OSError, ValueError):
                print(reason, file=sys.stderr, flush=True)
