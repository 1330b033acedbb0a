"""The sizes past which input is refused, before anything large is allocated."""

import contextlib
import functools
import math
import os
import sys
from pathlib import Path

from bootjack.errors import BootjackError

MAX_COLUMNS = 2_000
MAX_DEGREE = 50
MAX_CROSSED = 8  # factors of labels in one term; coding takes eight times longer for each more


@functools.cache
def machine_memory() -> float:
    """The bytes of the machine, or of the container if that is less."""
    if sys.platform == "win32":
        return math.inf
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroups, versions 2 and 1
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(sizes)


def memory_limit() -> float:
    """The most bytes that this process could hold."""
    if sys.platform == "win32":
        return math.inf
    import resource

    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min([machine_memory(), *(cap for cap in caps if cap != resource.RLIM_INFINITY)])


def too_many_columns(what: str) -> BootjackError:
    return BootjackError(
        f"{what} needs more than the limit of {MAX_COLUMNS:,} design columns. "
        "Use fewer terms, interactions or factor levels."
    )


def require_room(n_rows: int, n_columns: int, what: str) -> None:
    """Refuse a matrix that is too wide, or that would take over half of the memory."""
    if n_columns > MAX_COLUMNS:
        raise too_many_columns(what)
    needed, limit = 8 * n_rows * n_columns, memory_limit()
    if needed > limit / 2:
        raise BootjackError(
            f"{what} needs {needed / 1e9:,.1f} GB for {n_rows:,} rows by {n_columns:,} columns, "
            f"over the limit of half the memory ({limit / 2e9:,.1f} GB). Use fewer terms or "
            "factor levels, or merge equal rows and pass their number as frequency=."
        )
