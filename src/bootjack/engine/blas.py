"""Holds BLAS to one thread while any of our work runs.

Our own threads then have the cores, and sums come out the same however many cores there are.
Some BLAS builds keep the setting for each thread, so overlapping callers can leave it changed.
To prevent that, a counter decides when to act, and one dedicated thread sets and restores.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from bootjack import pauses
from bootjack.interrupt import uninterrupted


class _Holders:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.limit: Any = None
        self.keeper = ThreadPoolExecutor(1, "bootjack-blas")


_holders = _Holders()


def _forget_parent() -> None:
    global _holders
    _holders = _Holders()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)


@functools.cache
def _libraries() -> ThreadpoolController:
    with uninterrupted():  # it holds the dynamic loader's lock
        return ThreadpoolController().select(user_api="blas")


def _limited(libraries: ThreadpoolController) -> contextlib.ExitStack:
    """OpenBLAS heeds only the thread that first limits it, until that leaves its `with` block."""
    stack = contextlib.ExitStack()
    stack.enter_context(libraries.limit(limits=1))
    return stack


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    holders, libraries = _holders, _libraries()
    try:
        with holders.lock:
            holders.count += 1
            if holders.count == 1 and any(e.num_threads > 1 for e in libraries.lib_controllers):
                with uninterrupted():
                    holders.limit = holders.keeper.submit(_limited, libraries).result()
        with pauses.announced:
            yield
    finally:
        with holders.lock:
            holders.count -= 1
            if not holders.count and holders.limit is not None:
                with uninterrupted():
                    limit, holders.limit = holders.limit, None
                    holders.keeper.submit(limit.close).result()
