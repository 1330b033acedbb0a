"""The law of the sum of draws from a box of whole numbers.

Every probability is a sum of products of positive terms, with no subtraction and no Fourier
transform, so that far tails are as accurate, relatively, as the centre.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from bootjack.arrays import Array
from bootjack.errors import BootjackError

Whole: TypeAlias = NDArray[np.int64]

MOST_STEPS = 1e10  # multiplications and additions, with overheads counted as so many of them
MOST_VALUES = 5_000_000  # in a law
MOST_CELLS = 50_000_000  # in the table of the dynamic programme
_CALL_STEPS = 3000  # the cost of one NumPy call
_SORT_STEPS = 40  # the cost of merging one entry of a sparse row


class Sparse(NamedTuple):
    """Increasing sums, and their probabilities."""

    sums: Whole
    chances: Array


class Dense(NamedTuple):
    """The probabilities of the sums start, start + 1, ..."""

    start: int
    chances: Array

    def sparse(self) -> Sparse:
        return Sparse(self.start + np.arange(len(self.chances)), self.chances)


Row = TypeVar("Row", Dense, Sparse)


def too_large(why: str) -> BootjackError:
    """The refusal of a law that would take too long or too much memory."""
    return BootjackError(
        f"The exact law is too large: {why}. Sample it instead: "
        "box.sample(n, runs=10_000, replace=...) has one row of draws for each run."
    )


def taken(k: ArrayLike, draws: ArrayLike, good: int, total: int, replace: bool) -> Array:
    """The chance that `k` of `draws` draws are among `good` of `total` tickets."""
    k, draws = np.asarray(k), np.asarray(draws)
    if replace:
        return stats.binom.pmf(k, draws, good / total)
    # The hypergeometric law is that of one binomial given the sum of two, whatever their p. This
    # keeps its relative accuracy in a huge box, and is far quicker than SciPy's own.
    p = np.minimum(draws / total, 1)
    joint = stats.binom.pmf(k, good, p) * stats.binom.pmf(draws - k, total - good, p)
    return joint / stats.binom.pmf(np.minimum(draws, total), total, p)


def law_of_sum(values: Whole, copies: Whole, n: int, replace: bool) -> Sparse:
    """The sum of `n` draws from a box with `copies` of `values`, which increase from 0."""
    total = int(copies.sum())
    if not replace and 2 * n > total:  # the tickets left behind are fewer
        left = law_of_sum(values, copies, total - n, replace)
        return Sparse(values @ copies - left.sums[::-1], left.chances[::-1])
    if n == 0 or len(values) == 1:
        return Sparse(np.zeros(1, np.int64), np.ones(1))
    if n == 1:
        return Sparse(values, copies / total)
    if len(values) == 2:
        law = _two_values(values, copies, n, replace)
    else:
        law = _quickest(values, copies, n, replace)()
    possible = law.chances > 0
    return Sparse(law.sums[possible], law.chances[possible] / law.chances.sum())


def _width(n: float, span: float) -> float:
    """By Hoeffding's inequality, at most this many sums have a chance that a float can hold."""
    return min(n, 39 * n**0.5) * span + 1


def _two_values(values: Whole, copies: Whole, n: int, replace: bool) -> Sparse:
    good, total, reach = int(copies[1]), int(copies.sum()), int(_width(n, 1))
    if reach > MOST_VALUES:
        raise too_large(f"it has over {MOST_VALUES:,} values")
    centre = n * good // total
    k = np.arange(max(centre - reach, 0), min(centre + reach, n) + 1)
    return Sparse(k * values[1], taken(k, n, good, total, replace))


def _quickest(values: Whole, copies: Whole, n: int, replace: bool) -> Callable[[], Sparse]:
    """The method that needs the fewest steps, if any is within the limits."""
    dense, sparse = _programme_steps(values, copies, n, replace)
    start = Sparse(np.zeros(1, np.int64), np.ones(1))
    methods = [
        (
            dense,
            lambda: _programme(values, copies, n, replace, Dense(0, np.ones(1)), _add).sparse(),
        ),
        (sparse, lambda: _programme(values, copies, n, replace, start, _merge)),
    ]
    if replace:  # a dot product takes about a third of a step for each term
        steps = 2 * _width(n / 2, float(values[-1])) ** 2 / 3
        methods.append((steps, lambda: _power(values, copies, n).sparse()))
    steps, method = min(methods, key=lambda pair: pair[0])
    if steps > MOST_STEPS:
        raise too_large(
            f"{n:,} draws from these {len(values):,} distinct tickets need over {MOST_STEPS:.0e} "
            f"steps or {MOST_VALUES:,} values (tickets rounded to fewer digits need fewer)"
        )
    return method


def _power(values: Whole, copies: Whole, n: int) -> Dense:
    """Draws with replacement: the n-fold convolution, by repeated squaring."""
    one = Dense(0, np.bincount(values, copies) / float(copies.sum()))
    law = one
    for bit in f"{n:b}"[1:]:
        law = _convolve(law, law)
        if bit == "1":
            law = _convolve(law, one)
    return law


def _convolve(a: Dense, b: Dense) -> Dense:
    chances = np.convolve(a.chances, b.chances)
    first, last = np.flatnonzero(chances >= np.finfo(float).tiny)[[0, -1]]
    return Dense(a.start + b.start + int(first), chances[first : last + 1])


def _programme(
    values: Whole,
    copies: Whole,
    n: int,
    replace: bool,
    start: Row,
    combine: Callable[[list[tuple[float, int, Row]]], Row],
) -> Row:
    """Decide, value by value, how many of the draws show it.

    `rows[j]` holds the chances that j draws show the values seen so far, with each sum.
    """
    rows, remaining = {0: start}, int(copies.sum())
    for value, good in zip(values[:-1].tolist(), copies[:-1].tolist(), strict=True):
        k = np.arange((n if replace else min(good, n)) + 1)
        weights = taken(k, n - np.array(list(rows))[:, None], good, remaining, replace)
        parts: dict[int, list[tuple[float, int, Row]]] = {}
        for (j, row), chances in zip(rows.items(), weights.tolist(), strict=True):
            for more, chance in enumerate(chances):
                if chance > 0:
                    parts.setdefault(j + more, []).append((chance, more * value, row))
        rows, remaining = {j: combine(part) for j, part in parts.items()}, remaining - good
    return combine([(1.0, (n - j) * int(values[-1]), row) for j, row in rows.items()])


def _add(parts: list[tuple[float, int, Dense]]) -> Dense:
    """The total of rows, each weighted and shifted."""
    start = min(shift + row.start for _, shift, row in parts)
    stop = max(shift + row.start + len(row.chances) for _, shift, row in parts)
    total = np.zeros(stop - start)
    for weight, shift, row in parts:
        first = shift + row.start - start
        total[first : first + len(row.chances)] += weight * row.chances
    return Dense(start, total)


def _merge(parts: list[tuple[float, int, Sparse]]) -> Sparse:
    """As `_add`, for sums that are few and far between."""
    sums = np.concatenate([shift + row.sums for _, shift, row in parts])
    chances = np.concatenate([weight * row.chances for weight, _, row in parts])
    order = np.argsort(sums, kind="stable")
    sums = sums[order]
    first = np.flatnonzero(np.diff(sums, prepend=-1))
    return Sparse(sums[first], np.add.reduceat(chances[order], first))


def _programme_steps(values: Whole, copies: Whole, n: int, replace: bool) -> tuple[float, float]:
    """Bounds on the steps of `_programme` with dense and with sparse rows; inf past a limit."""
    if n * _CALL_STEPS > MOST_STEPS:
        return np.inf, np.inf
    j = np.arange(n + 1)
    choices = (j == 0).astype(float)  # of j tickets from those seen, copies being alike
    steps = np.zeros(2)
    sizes = np.stack([choices, choices])  # of each row, dense and sparse
    for value, good in zip(values.tolist(), copies.tolist(), strict=True):
        last, most = value == values[-1], n if replace else min(good, n)
        parts = 1 if last else np.minimum(most, n - j) + 1
        steps += (parts * (sizes * [[1], [_SORT_STEPS]] + _CALL_STEPS * (sizes > 0))).sum(axis=1)
        steps += 100 * _CALL_STEPS  # for the weights
        running = np.cumsum(choices)
        choices = running - np.concatenate([np.zeros(most + 1), running[: n - most]])
        choices = np.minimum(choices, MOST_CELLS + 1)
        dense = (j * float(value) + 1) * (choices > 0)
        sizes = np.stack([dense, np.minimum(dense, choices)])
        steps[sizes[:, n] > MOST_VALUES if last else sizes.sum(axis=1) > MOST_CELLS] = np.inf
        if steps.min() > MOST_STEPS:
            break
    return steps[0], steps[1]
