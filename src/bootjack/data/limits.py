"""The sizes past which input is refused, before anything large is allocated."""

import contextlib
import functools
import math
import mmap
import os
import sys
from pathlib import Path

from bootjack.errors import BootjackError

if sys.platform != "win32":
    import resource

MAX_COLUMNS = 2_000
MAX_DEGREE = 50
MAX_CROSSED = 8  # factors of labels in one term; coding takes eight times longer for each more
_WORKSPACE = 150e6  # bytes that batches, compiled code and threads take, whatever the data


@functools.cache
def machine_memory() -> float:
    """The bytes of the machine, or of the container if that is less."""
    if sys.platform == "win32":
        return math.inf
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _cgroup_files(Path("/")):
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(file.read_text()))
    return min(sizes)


def _cgroup_files(root: Path) -> list[Path]:
    """Where a limit may be set: in the process's own groups, as Slurm does, or any above them."""
    groups = {Path()}
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups |= {own, *own.parents}
    top = root / "sys/fs/cgroup"
    version_1 = [top / "memory" / group / "memory.limit_in_bytes" for group in groups]
    return version_1 + [top / group / "memory.max" for group in groups]


def _caps() -> dict[int, int]:
    """The process's limits, as from ulimit, by the field of /proc/self/statm that each counts."""
    if sys.platform == "win32":
        return {}
    kinds = {0: resource.RLIMIT_AS, 5: resource.RLIMIT_DATA}
    caps = {field: resource.getrlimit(kind)[0] for field, kind in kinds.items()}
    return {field: cap for field, cap in caps.items() if cap != resource.RLIM_INFINITY}


def memory_limit() -> float:
    """The most bytes that this process could hold."""
    return min([machine_memory(), *_caps().values()])


def _left_under_caps() -> float:
    """The libraries alone can take most of a cap: Arrow reserves 1 GB of addresses."""
    if not (caps := _caps()):
        return math.inf
    with contextlib.suppress(OSError):
        pages = Path("/proc/self/statm").read_text().split()
        caps = {field: cap - int(pages[field]) * mmap.PAGESIZE for field, cap in caps.items()}
    return max(min(caps.values()), 0)


def memory_left() -> float:
    """The most bytes that this process could add to what it has."""
    return min(machine_memory(), max(_left_under_caps() - _WORKSPACE, 0))


def require_memory(
    needed: float, what: str, purpose: str, remedy: str, *, copies: float = 2
) -> None:
    """Refuse to take over half of the memory, or more than fits `copies` times under a cap."""
    half, left = machine_memory() / 2, _left_under_caps()
    room = (left - min(_WORKSPACE, left / 3)) / copies
    if needed > min(half, room):
        limit = (
            f"half the memory ({half / 1e9:,.1f} GB)"
            if needed > half
            else f"{room / 1e9:,.2f} GB that the process's memory cap leaves for it"
        )
        size = f"{needed / 1e9:,.{1 if needed > half else 2}f} GB"
        raise BootjackError(
            f"{what} needs {size} for {purpose}, over the limit of {limit}. {remedy}."
        )


def too_many_columns(what: str) -> BootjackError:
    return BootjackError(
        f"{what} needs more than the limit of {MAX_COLUMNS:,} design columns. "
        "Use fewer terms, interactions or factor levels."
    )


def require_room(n_rows: int, n_columns: int, what: str, *, copies: float = 2) -> None:
    """Refuse a matrix that is too wide, or too large for the memory."""
    if n_columns > MAX_COLUMNS:
        raise too_many_columns(what)
    remedy = (
        "Use fewer terms or factor levels, or merge equal rows and pass their number as "
        "⟦frequency=⟧"
    )
    purpose = f"{n_rows:,} rows by {n_columns:,} columns"
    require_memory(8 * n_rows * n_columns, what, purpose, remedy, copies=copies)
