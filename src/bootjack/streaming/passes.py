"""A pass over a stream: one task for each of its parts, wherever the work is done."""

import contextlib
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import pandas as pd

from bootjack import interrupt
from bootjack.data.columns import BadRows, labels_seen
from bootjack.data.stores.base import Changed
from bootjack.data.stores.queries import Partition
from bootjack.data.stream import Stream
from bootjack.engine import blas, clusters
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError, Message
from bootjack.streaming.imprints import Imprint

Result = TypeVar("Result")
Frames = Iterator[pd.DataFrame]
Task = Callable[[int, Frames], Result]


class Setback(Exception):
    """No fault, but a reason to go another way. A worker returns it, since it would log a raise."""


class Unstreamable(Setback):
    """The analysis needs all the rows in memory. Its text is a reason for `Stream.load`."""


def over(
    stream: Stream,
    task: Task[Result],
    execution: Execution,
    *,
    ordered: bool = True,
    most: int | None = None,
) -> Iterator[Result]:
    """`task(k, pieces)` for each part k in order, or for at `most` a few that lie far apart.

    A store that cannot travel is read here, whatever the executor. Unless the task is `ordered`,
    a query or a Dask frame may give its rows in any order, and a change in them shows only at the
    end of the pass.
    """
    if most is not None or stream.store.imprints is None:
        yield from _results(stream, task, execution, most)
        return
    try:
        yield from _checked(stream, task, execution, ordered)
    except Changed:
        raise
    except Exception:
        if (stream.names, None) in stream.store.imprints:  # a change is the error, if there is one
            list(_checked(stream, _skim, execution, ordered))
        raise


def _checked(
    stream: Stream, task: Task[Result], execution: Execution, ordered: bool
) -> Iterator[Result]:
    imprints: list[Imprint] = []
    with contextlib.closing(_results(stream, partial(_imprinted, task), execution)) as results:
        for result, imprint in results:
            if ordered:
                imprint.require_as_before(stream, len(imprints))
            imprints.append(imprint)
            yield result
            del result
    reduce(Imprint.__add__, imprints).require_as_before(stream, None)


def _imprinted(task: Task[Result], k: int, frames: Frames) -> tuple[Result, Imprint]:
    """The imprint is taken where the part is read."""
    imprints: list[Imprint] = []

    def noted() -> Frames:
        for frame in frames:
            imprints.append(Imprint.of(frame))
            yield frame

    return task(k, noted()), reduce(Imprint.__add__, imprints)


def _skim(k: int, frames: Frames) -> None:
    deque(frames, 0)


def _results(
    stream: Stream, task: Task[Result], execution: Execution, most: int | None = None
) -> Generator[Result]:
    parts = stream.parts()
    if most is not None and len(parts) > most:
        last = len(parts) - 1 if stream.store.travels else most - 1  # a query has no way to skip
        parts = [parts[k * last // (most - 1)] for k in range(most)]
    with contextlib.ExitStack() as stack:
        stack.callback(stream.store.end_pass)
        work: Callable[[int, int], Any] = _Work(task, parts)
        partitions = [part for part in parts if isinstance(part, Partition)]
        if partitions and (client := clusters.client_for(execution.executor)):
            stack.enter_context(clusters.watched(client))
            work = partial(_awaited, stack.enter_context(_submitted(client, task, partitions)))
            execution = replace(execution, workers=1, executor=None)
        elif not stream.store.travels:
            execution = replace(execution, executor=None)
        results: Any = execution.pieces(work, 0, len(parts), 1, unit="parts", slow=most is None)
        for result in stack.enter_context(contextlib.closing(results)):
            if isinstance(result, Setback):
                raise result
            yield result
            del result  # so that it is not held while the next part is read


@dataclass(frozen=True)
class _Work:
    task: Task[Any]
    parts: Sequence[Callable[[], Frames]]

    def __call__(self, k: int, stop: int) -> Any:
        return _done(self.task, k, self.parts[k])


def _done(task: Task[Any], k: int, pieces: Callable[..., Frames], *given: Any) -> Any:
    """An error about a piece's values says which rows it has counted."""
    where = ""

    def watched() -> Frames:
        nonlocal where
        for frame in pieces(*given):
            interrupt.poll()
            where = f"In rows {frame.index[0]:,} to {frame.index[-1]:,}: "
            yield frame

    try:
        with blas.one_thread(), labels_seen():
            return task(k, watched())
    except Setback as setback:
        return setback.with_traceback(None)
    except BadRows as error:
        raise BootjackError(where + Message(error)) from None


@contextlib.contextmanager
def _submitted(client: Any, task: Task[Any], parts: Sequence[Partition]) -> Iterator[list[Any]]:
    """Each task follows its partition in Dask's graph, and so runs where that is computed."""
    with interrupt.uninterrupted():
        import dask

    sent = clusters.send(task, client)
    done = dask.delayed(_done)
    futures = client.compute(
        [done(sent, k, part.cut, part.delayed) for k, part in enumerate(parts)]
    )
    try:
        yield futures
    finally:
        for future in filter(None, futures):
            future.cancel()


def _awaited(futures: list[Any], k: int, stop: int) -> Any:
    result, futures[k] = futures[k].result(), None
    return result
