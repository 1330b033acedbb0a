"""The one decorator that compiles and caches kernels.

numba's disk cache has two faults for us: it ignores edits to the files that a kernel calls into,
and processes that add different signatures to one function's index can corrupt it. So each
signature is compiled under its own name, which holds a digest of everything it depends on.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from bootjack import pauses
from bootjack.compiled.cache import Cache
from bootjack.compiled.packs import FEATURES
from bootjack.compiled.pipeline import ForHelpers, ForKernels
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted

# Kernels allocate nothing, so they need no reference counting; x / 0 is inf, as in NumPy.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER: dict[str, Any] = {"pipeline_class": ForHelpers, **_OPTIONS}
OVERLOAD: dict[str, Any] = {"strict": False, "jit_options": {"forceinline": True, **_HELPER}}
"""Options for numba's `overload`, where a function means something else in kernels."""

_LAYOUT_FLAGS = 0x403  # C order, Fortran order, writeable
_compiling = threading.Lock()

helper: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(**_HELPER)
"""Marks a function that kernels may call. It stays an ordinary function for Python."""

inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(
    forceinline=True, **_HELPER
)
"""A `helper` that is compiled into its caller, where results that go unused cost nothing."""


class _Notice(event.Listener):
    """Says that the wait is a compilation."""

    def on_start(self, event: event.Event) -> None:
        pauses.explain("bootjack is compiling for this machine (first use only)...")

    def on_end(self, event: event.Event) -> None:
        pass


def kernel(function: Any) -> Callable[..., Any]:
    """Compile on first use for each kind of argument, to run without the interpreter lock."""
    compiled: dict[tuple[object, ...], Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        kinds = tuple(
            (a.dtype, a.ndim, a.flags.num & _LAYOUT_FLAGS) if type(a) is np.ndarray else type(a)
            for a in args
        )
        if kinds not in compiled:
            with uninterrupted(), _compiling:
                if kinds not in compiled:
                    compiled[kinds] = _compile(function, tuple(map(numba.typeof, args)))
        return compiled[kinds](*args)

    return call


def _compile(function: FunctionType, signature: tuple[Any, ...]) -> Callable[..., Any]:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{_digest(function, signature)}"
    dispatcher: Any = numba.njit(nogil=True, pipeline_class=ForKernels, **_OPTIONS)(copy)
    if dispatcher is copy:
        raise BootjackError("bootjack needs numba's compiler. Unset NUMBA_DISABLE_JIT.")
    with contextlib.suppress(RuntimeError, OSError):  # nothing is writable: compile in each process
        dispatcher._cache = Cache(copy)
    with event.install_listener("numba:compile", _Notice()), _uncollected():
        return dispatcher.compile(signature)


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """The compiler makes millions of objects, and to search them for cycles adds a fifth."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _digest(function: FunctionType, signature: tuple[Any, ...]) -> str:
    """Names the processor, the signature and the sources of a kernel and of what it may call."""
    parts = _closed_over(function)
    near = [each for each in function.__globals__.values() if isinstance(each, FunctionType)]
    ours = [each for each in near if each.__module__.startswith("bootjack.")]
    files = {*Path(__file__).parent.glob("*.py"), *(Path(inspect.getfile(f)) for f in parts + ours)}
    names = [f.__qualname__ for f in parts]
    digest = hashlib.sha256(repr((FEATURES, signature, names)).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _closed_over(function: FunctionType) -> list[FunctionType]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    inner = [_closed_over(cell) for cell in cells if isinstance(cell, FunctionType)]
    return [function, *(f for each in inner for f in each)]
