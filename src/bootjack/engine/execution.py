"""Runs numbered pieces of work in order, with progress."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from bootjack import pauses
from bootjack.engine import blas, pools
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted

_PATIENCE = 0.5  # seconds before a progress bar appears unasked


@dataclass(frozen=True)
class Execution:
    """Where and how visibly to work. None of it changes a result."""

    workers: int | None = None
    executor: Any = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.workers is None:
            return
        if not isinstance(self.workers, Integral) or self.workers < 1:
            raise BootjackError(
                f"workers must be a whole number from 1 up, not {self.workers!r}. Leave it out to "
                "use every core."
            )
        if self.executor is not None:
            raise BootjackError("Give workers= or executor=, not both: an executor has its own.")

    def pieces(
        self,
        work: pools.Work,
        start: int,
        stop: int,
        step: int,
        *,
        unit: str = "replicates",
        slow: bool = False,
    ) -> Iterator[Any]:
        """`work(low, high)` for each span of the range, cut at the multiples of the step.

        Close the iterator, as `contextlib.closing` does, so that an error stops the workers. If
        each span is `slow`, a progress bar does not wait for the first.
        """
        if self.executor is None:
            workers = self.workers or (1 if pools.nested() else pools.cores())
            results = pools.on_threads(work, start, stop, step, workers)
        else:
            results = pools.on_executor(work, start, stop, step, self.executor)
        due = time.monotonic() + (0 if self.progress else _PATIENCE)
        wanted = pauses.watched() and not pools.nested() if self.progress is None else self.progress
        bar = None
        with blas.one_thread(), contextlib.closing(results), contextlib.ExitStack() as stack:
            if self.progress is not None:
                pauses.explain(None)
            if wanted and slow:
                bar = stack.enter_context(_bar(0, stop - start, unit))
            for (low, high), result in zip(pools.spans(start, stop, step), results, strict=True):
                if wanted and bar is None and time.monotonic() >= due:
                    bar = stack.enter_context(_bar(low - start, stop - start, unit))
                if bar is not None:
                    with uninterrupted():  # all bars share a lock
                        bar.update(high - low)
                yield result


def _bar(done: int, total: int, unit: str) -> Any:
    pauses.explain(None)
    with uninterrupted():
        from tqdm import tqdm

        return tqdm(initial=done, total=total, unit=f" {unit}", leave=False)
