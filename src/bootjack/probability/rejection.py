"""Rejection sampling that gives up on an event too rare to sample."""

from collections.abc import Callable
from typing import TypeVar

from bootjack.errors import BootjackError

MOST_CANDIDATES = 50_000_000
MOST_WITHOUT_SUCCESS = 5_000_000
_LARGEST_BATCH = 2**18

Batch = TypeVar("Batch")


def accept(
    propose: Callable[[int, int], tuple[Batch, int]], n: int, *, event: str, remedy: str
) -> list[Batch]:
    """Batches of accepted candidates, at least `n` in all.

    Args:
        propose: Takes a batch's number and size; returns those accepted and how many they are.
        n: How many are wanted.
        event: What a candidate must do, for the error.
        remedy: What to do if that is too rare.
    """
    batches: list[Batch] = []
    most = max(MOST_CANDIDATES, 20 * n)
    size, drawn, kept = max(2 * n, 256), 0, 0
    while True:
        size = min(size, _LARGEST_BATCH)
        batch, accepted = propose(len(batches), size)
        batches.append(batch)
        drawn, kept, size = drawn + size, kept + accepted, 2 * size
        if kept >= n:
            return batches
        best_rate = (kept + 4 * kept**0.5 + 10) / drawn  # a generous upper confidence limit
        if best_rate * most < n or drawn >= (most if kept else MOST_WITHOUT_SUCCESS):
            raise BootjackError(
                f"{event} is too rare to sample: {kept:,} of {drawn:,} draws qualified, and "
                f"{n:,} are wanted from at most {most:,}. {remedy}"
            )
