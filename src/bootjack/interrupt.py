"""Lets work in a pool thread notice that its caller has stopped waiting."""

import threading
from concurrent.futures import CancelledError

_local = threading.local()


def watch(stopped: threading.Event) -> None:
    """Make `poll` in this thread raise once the event is set."""
    _local.stopped = stopped


def poll() -> None:
    """Call between the steps of anything that can last a second."""
    stopped = getattr(_local, "stopped", None)
    if stopped is not None and stopped.is_set():
        raise CancelledError
