"""Ctrl-C and forks: stopping work in other threads, and steps that must not be cut short."""

import concurrent.futures.thread  # its fork hooks, and logging's, must be registered before ours
import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from types import FrameType

from bootjack import pauses

_local = threading.local()


def watch(stopped: threading.Event) -> None:
    """Make `poll` in this thread raise once the event is set."""
    _local.stopped = stopped


def poll() -> None:
    """Call between the steps of anything that can last a second."""
    stopped = getattr(_local, "stopped", None)
    if stopped is not None and stopped.is_set():
        raise concurrent.futures.CancelledError


_inside: list[int] = []  # the thread of each uninterrupted block that is under way
_changed = threading.Condition()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, and a fork by another thread, wait for the end of the block.

    For imports, compilations and whatever holds a lock that the process shares. A library that is
    half imported stays broken, and a child would wait for ever on a lock that it inherits.
    """
    with _ctrl_c_postponed(), pauses.announced:
        with _changed:
            _inside.append(threading.get_ident())
        try:
            yield
        finally:
            with _changed:
                _inside.remove(threading.get_ident())
                _changed.notify_all()


@contextlib.contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()
    usual = signal.getsignal(signal.SIGINT) if main else None
    if not callable(usual) or threading.get_ident() in _inside:
        yield
        return
    presses: list[FrameType | None] = []

    def note(number: int, frame: FrameType | None) -> None:
        presses.append(frame)
        if len(presses) > 1:  # the user insists
            usual(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if len(presses) == 1:
            usual(signal.SIGINT, presses[0])


def _before_fork() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: set(_inside) <= {threading.get_ident()})


def _in_child() -> None:
    global _changed
    _changed = threading.Condition()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _changed.release(), after_in_child=_in_child
    )
