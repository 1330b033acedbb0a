"""Cheaper draws with the same law as case or Bayesian resampling.

Their batches hold something smaller than the weights. A replicate's weights are drawn only when
asked for, from their law given what the batch holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.schemes.base import Batch, members
from bootjack.schemes.exchangeable import counts, gammas
from bootjack.schemes.streams import generator

RUN = 32  # blocks that share a stream, since to start one costs more than a block's draws
_TIES = 500  # rows for each distinct one, from which a binomial is the cheaper draw
MOST_CELLS = 2048


def _in_runs(
    draw: Callable[[np.random.Generator, int], Array],
    expand: Callable[[Array, np.random.Generator], Array],
    seed: int,
    first: int,
    blocks: int,
) -> Batch:
    """`draw(rng, count)` gives (item, replicate); `expand` turns one replicate's into weights."""
    runs = range(first // RUN, (first + blocks - 1) // RUN + 1)
    drawn = np.concatenate([draw(generator(seed, run, 0), RUN * LANES) for run in runs], axis=1)
    start = first % RUN * LANES
    drawn = drawn[:, start : start + blocks * LANES]

    def weights(replicate: int) -> Array:
        return expand(drawn[:, replicate], generator(seed, first * LANES + replicate, 1))

    return Batch(blocks, lambda: [(0, lanes.from_rows(drawn.T))], expand=weights, compact=drawn)


def most_cells(n_rows: int) -> int:
    """How many distinct rows are few enough to be drawn as `Tied`."""
    return min(n_rows // _TIES, MOST_CELLS)


def tied_cells(keys: Sequence[AnyArray], most: int | None = None) -> Codes | None:
    """A code for each row, shared by the rows that agree in every key, if such codes are few."""
    most = most_cells(len(keys[0])) if most is None else most
    if not most or any(_distinct(key[: 4 * most]) > most for key in keys):
        return None
    cells, count = _codes(keys[0])
    for key in keys[1:]:
        codes, levels = _codes(key)
        cells, count = _codes(cells * np.intp(levels) + codes)
        if count > most:
            break
    return cells if count <= most else None


def tally(cell: AnyArray, copies: Array | None) -> tuple[Codes, Array]:
    """A row of each of the `tied_cells`, and its size."""
    if cell.dtype == np.uint8 and copies is None:
        seconds = np.count_nonzero(cell)
        return np.array([0, cell.argmax()]), np.array([len(cell) - seconds, seconds], float)
    sizes = np.bincount(cell, copies).astype(float)
    one = np.empty(len(sizes), np.intp)
    one[cell] = np.arange(len(cell))
    return one, sizes


def _distinct(values: AnyArray) -> int:
    return len(set(values.tolist()))


def _codes(key: AnyArray) -> tuple[AnyArray, int]:
    """Codes in order of first appearance, and their number. Two values need no hashing."""
    if _distinct(key[:64]) <= 2:
        other = key != key[0]
        if np.count_nonzero(key == key[other.argmax()]) == np.count_nonzero(other):
            return other.view(np.uint8), 2
    codes, levels = pd.factorize(key)
    return codes, len(levels)


@dataclass(frozen=True)
class Tied:
    """One binomial or gamma variable for each cell of equal rows."""

    cells: Units  # with their sizes as the frequencies
    cell: Codes  # by row
    copies: Array | None  # by row
    dirichlet: bool
    seed: int

    def __call__(self, first: int, blocks: int) -> Batch:
        return _in_runs(self._draw, self._expand, self.seed, first, blocks)

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        draw = gammas if self.dirichlet else counts
        return draw(self.cells, members(self.cells), rng, count)

    def _expand(self, totals: Array, rng: np.random.Generator) -> Array:
        copies = np.ones(len(self.cell)) if self.copies is None else self.copies
        if self.dirichlet:
            weights = rng.standard_gamma(copies)
            return weights * (totals / np.bincount(self.cell, weights))[self.cell]
        weights = np.empty(len(copies))
        order, ends = np.argsort(self.cell, kind="stable"), np.bincount(self.cell).cumsum()
        for rows, total in zip(np.split(order, ends[:-1]), totals, strict=True):
            weights[rows] = rng.multinomial(int(total), copies[rows] / copies[rows].sum())
        return weights


@dataclass(frozen=True)
class Ranked:
    """Some order statistics of each stratum's resample, as positions among its sorted rows.

    A draw is the row at a uniform position. The gaps between chosen order statistics of n uniform
    variables are Dirichlet, with the gaps between their ranks as parameters.
    """

    rows: Callable[[], list[Codes]]  # by stratum, sorted
    ranks: list[Codes]  # by stratum, rising from 0
    sizes: Array  # by stratum, counting copies
    copies: Array | None
    seed: int

    def __call__(self, first: int, blocks: int) -> Batch:
        return _in_runs(self._draw, self._expand, self.seed, first, blocks)

    def split(self, drawn: Array) -> list[Array]:
        """What a batch holds, stratum by stratum."""
        ends = accumulate(map(len, self.ranks))
        return [drawn[end - len(ranks) : end] for ranks, end in zip(self.ranks, ends, strict=True)]

    @cached_property
    def _gaps(self) -> list[list[int]]:
        ends = ([-1, *own.tolist(), int(n)] for own, n in zip(self.ranks, self.sizes, strict=True))
        return [[high - low for low, high in pairwise(own)] for own in ends]

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        positions = []
        for gaps, n in zip(self._gaps, self.sizes.tolist(), strict=True):
            sums = np.empty((len(gaps), count))
            for k, gap in enumerate(gaps):
                rng.standard_gamma(gap, out=sums[k])
                if k:
                    sums[k] += sums[k - 1]
            positions.append(sums[:-1] * (n / sums[-1]))
        return positions[0] if len(positions) == 1 else np.concatenate(positions)

    def _expand(self, drawn: Array, rng: np.random.Generator) -> Array:
        strata = self.rows()
        weights = np.zeros(sum(map(len, strata)))
        for stratum, (rows, positions) in enumerate(zip(strata, self.split(drawn), strict=True)):
            edges = np.append(0, np.ones(len(rows)) if self.copies is None else self.copies[rows])
            edges = edges.cumsum()
            np.add.at(
                weights, rows.take(edges.searchsorted(positions, "right") - 1, mode="clip"), 1
            )
            ends = [0, *positions, edges[-1]]
            for low, high, gap in zip(ends, ends[1:], self._gaps[stratum], strict=False):
                if gap > 1:  # the draws between two chosen ones are uniform between them
                    shares = np.diff(edges.clip(low, high))
                    inside = np.flatnonzero(shares)
                    weights[rows[inside]] += rng.multinomial(gap - 1, shares[inside] / shares.sum())
        return weights
