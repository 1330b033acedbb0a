"""Where pieces of work run: here, in our threads, on a user's executor or on a Dask cluster."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import cloudpickle

from bootjack import interrupt
from bootjack.engine import blas, build, clusters
from bootjack.errors import BootjackError

Work = Callable[[int, int], Any]
Pieces = Generator[Any, None, None]
_PIECES_A_WORKER = 16  # enough to balance the load, and few enough that sending them is cheap
_local = threading.local()


def cores() -> int:
    """The processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def nested() -> bool:
    """Whether this thread is doing a piece of some parallel work, which already has the cores."""
    return getattr(_local, "working", False)


def _as_worker(work: Work, start: int, stop: int) -> Any:
    outer, _local.working = nested(), True
    try:
        return work(start, stop)
    finally:
        _local.working = outer


def spans(start: int, stop: int, step: int) -> Iterator[tuple[int, int]]:
    """Cut a range at the multiples of a step."""
    for low in range(start - start % step, stop, step):
        yield max(low, start), min(low + step, stop)


def on_threads(work: Work, start: int, stop: int, step: int, workers: int) -> Pieces:
    """The results of the pieces, in order."""
    if workers == 1 or stop - start <= step:
        yield from (work(*span) for span in spans(start, stop, step))
        return
    stopped = threading.Event()
    pool = ThreadPoolExecutor(workers, "bootjack", interrupt.watch, (stopped,))
    try:
        pieces = spans(start, stop, step)
        yield from _in_order(pool, (_as_worker, work), pieces, 4 * workers)
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


def on_executor(work: Work, start: int, stop: int, step: int, executor: Any) -> Pieces:
    """As `on_threads`. Each task is several steps, and its result a list with one for each."""
    if clusters.is_client(executor):
        with clusters.watched(executor):
            sent = clusters.send(work, executor)
            workers = max(sum(executor.nthreads().values()), 1)
            yield from _in_tasks(sent, start, stop, step, executor, workers)
    elif isinstance(executor, Executor):
        sent = work if isinstance(executor, ThreadPoolExecutor) else _Pickled(work)
        workers = getattr(executor, "_max_workers", None) or cores()
        yield from _in_tasks(sent, start, stop, step, executor, workers)
    else:
        raise BootjackError(
            f"executor= takes a Dask Client or a concurrent.futures executor, not {executor!r}."
        )


def _in_tasks(sent: Any, start: int, stop: int, step: int, executor: Any, workers: int) -> Pieces:
    size = step * max(1, (stop - start) // (step * workers * _PIECES_A_WORKER))
    ahead = 4 * _PIECES_A_WORKER * workers
    tasks = _in_order(executor, (_steps, build.BUILD, sent, step), spans(start, stop, size), ahead)
    with contextlib.closing(tasks):
        for results in tasks:
            yield from results


class _Pickled:
    """Carries work to another process, lambdas and all. It arrives as the work itself."""

    def __init__(self, work: Work) -> None:
        self.content = cloudpickle.dumps(work)

    def __reduce__(self) -> tuple[Any, ...]:
        return cloudpickle.loads, (self.content,)


def _steps(caller: str, work: Work, step: int, start: int, stop: int) -> list[Any]:
    build.require(caller)  # a worker may have joined since the run began
    with blas.one_thread():
        return [_as_worker(work, *span) for span in spans(start, stop, step)]


def _in_order(
    pool: Any, call: tuple[Any, ...], pieces: Iterator[tuple[int, int]], ahead: int
) -> Pieces:
    waiting: deque[Any] = deque()
    try:
        for span in pieces:
            waiting.append(pool.submit(*call, *span))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
