"""The loop over replicates: a scheme's draws, through an estimator, into one array."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bootjack.arrays import Array
from bootjack.engine.execution import Execution
from bootjack.lanes import LANES, blocks_for

_CELLS = 2**21  # weights in a batch: a few milliseconds of work, which hides Python's share


class BatchFunction(Protocol):
    """Turns a batch into values. A replicate's values must not depend on the rest of its batch."""

    @property
    def width(self) -> int:
        """The number of values that a replicate gives."""

    @property
    def blocks(self) -> int:
        """The number of blocks that it likes in a batch."""

    def __call__(self, batch: Any, wanted: range) -> Array:
        """Values by (replicate, quantity) for the wanted replicates, counted within the batch."""


def blocks_holding(cells: int) -> int:
    """The blocks in a batch, if each replicate takes this many cells of memory or steps of work."""
    return max(1, _CELLS // (cells * LANES))


@dataclass(frozen=True)
class Job:
    """Replicates `start` to `stop`, wherever it is called."""

    draw: Callable[[int, int], Any]
    estimator: BatchFunction

    def __call__(self, start: int, stop: int) -> Array:
        first = start // LANES
        batch = self.draw(first, blocks_for(stop) - first)
        return self.estimator(batch, range(start - first * LANES, stop - first * LANES))


def replicate(
    job: Job,
    start: int,
    stop: int,
    execution: Execution,
    keep: Callable[[Array], None] | None = None,
) -> Array:
    """Values by (replicate, quantity), a quantity's together in memory.

    `keep` is shown each batch's values, in order, as they arrive.
    """
    values = np.empty((stop - start, job.estimator.width), order="F")
    done = 0
    pieces: Any = execution.pieces(job, start, stop, job.estimator.blocks * LANES)
    with contextlib.closing(pieces):
        for piece in pieces:
            values[done : done + len(piece)] = piece
            done += len(piece)
            if keep is not None:
                keep(piece)
    return values
