"""Collects the warnings of each run of a coverage check, whichever thread it is in.

`warnings.catch_warnings` changes state that all threads share, so overlapping uses would leave it
changed. Here the first user sets one hook, and the last removes it.
"""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any


class _Hook:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.restore = contextlib.ExitStack()
        self.local = threading.local()

    def show(self, usual: Callable[..., None], message: Any, *args: Any, **options: Any) -> None:
        messages = getattr(self.local, "messages", None)
        if messages is None:
            usual(message, *args, **options)
        else:
            messages.append(str(message))


_hook = _Hook()


@contextlib.contextmanager
def collected() -> Iterator[list[str]]:
    """A list that takes the text of this thread's warnings, which are not shown."""
    with _hook.lock:
        if not _hook.users:
            _hook.restore.enter_context(warnings.catch_warnings())
            # Otherwise a run's warnings would depend on which runs came before it.
            for category in (UserWarning, RuntimeWarning):
                warnings.simplefilter("always", category)
            warnings.showwarning = partial(_hook.show, warnings.showwarning)
        _hook.users += 1
    outer, _hook.local.messages = getattr(_hook.local, "messages", None), []
    try:
        yield _hook.local.messages
    finally:
        _hook.local.messages = outer
        with _hook.lock:
            _hook.users -= 1
            if not _hook.users:
                _hook.restore.close()
