"""The jackknife's deletions: each unit in turn or, where they are many, random groups of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch
from bootjack.schemes.streams import generator
from bootjack.schemes.subsets import deletions


@dataclass(frozen=True)
class Deletions:
    """`strata` and `copies` are by deletion, and `of_unit` gives each unit's stratum."""

    draw: Callable[[int, int], Batch]
    strata: Codes
    copies: Array | None
    of_unit: Codes
    removed: Callable[[], AnyArray]  # by deletion, how many units it takes out


def one_by_one(strata: Codes, copies: Array | None) -> Deletions:
    """One copy of each unit that has any."""
    units = np.arange(len(strata)) if copies is None else np.flatnonzero(copies)
    draw = partial(deletions, len(strata), copies, units)
    own = None if copies is None else copies[units]
    return Deletions(draw, strata[units], own, strata, partial(np.ones, len(units)))


def in_groups(strata: Codes, copies: Array | None, about: int, seed: int) -> Deletions:
    """About that many groups, each within a stratum. Too many strata are combined first."""
    sizes = np.bincount(strata, copies)
    combined = np.arange(len(sizes)) % (about // 2)
    smallest = np.full(combined.max() + 1, np.inf)
    np.minimum.at(smallest, combined, sizes)
    wanted = np.round(about * np.bincount(combined, sizes) / sizes.sum())
    counts = np.minimum(np.maximum(wanted, 2), np.maximum(smallest, 1)).astype(np.intp)
    of_group, of_unit = np.arange(len(counts)).repeat(counts), combined[strata]
    if copies is not None:
        own = generator(seed, len(of_group), 2).integers(counts[of_unit])
        own += (counts.cumsum() - counts)[of_unit]
        taken = partial(_thinned, copies, of_unit, of_group, counts, seed, own)

        def removed() -> Array:
            return np.array([taken(g).sum() for g in range(len(of_group))], float)

        return Deletions(
            partial(_less, copies, taken, len(of_group)), of_group, None, of_unit, removed
        )
    # Units are dealt out in random order, stratum after stratum, so each is shared evenly.
    shuffled = generator(seed, 0, 2).permutation(len(strata))
    order = shuffled[np.argsort((of_unit * len(sizes) + strata)[shuffled], kind="stable")]
    group = np.empty_like(order)
    group[order] = np.arange(len(order))
    group = group % counts[of_unit] + (counts.cumsum() - counts)[of_unit]
    sized = partial(np.bincount, group)
    return Deletions(partial(_without, group), of_group, None, of_unit, sized)


def _without(group: Codes, first: int, blocks: int) -> Batch:
    weights = lanes.empty((blocks, len(group), LANES), np.uint8)
    weights.fill(1)
    units = np.flatnonzero((group >= first * LANES) & (group < (first + blocks) * LANES))
    weights[group[units] // LANES - first, units, group[units] % LANES] = 0
    return Batch.of(weights)


def _thinned(
    copies: Array, of_unit: Codes, of_group: Codes, counts: Codes, seed: int, own: Codes, group: int
) -> Array:
    """A group's share of each unit's copies, drawn apart from the other groups' shares.

    A unit with one copy is in its `own` group alone, or an outlier would often be in none.
    """
    stratum = of_group[group]
    share = 1 / counts[stratum] if counts[stratum] > 1 else 0.0
    whole, fraction = np.divmod(copies * (of_unit == stratum), 1)
    drawn = generator(seed, group, 2).binomial(whole.astype(np.int64), share) + fraction * share
    return np.where(copies == 1, own == group, drawn) if share else drawn


def _less(
    copies: Array, taken: Callable[[int], Array], count: int, first: int, blocks: int
) -> Batch:
    groups = range(first * LANES, min((first + blocks) * LANES, count))
    return Batch.of(lanes.from_rows(np.array([copies - taken(g) for g in groups])))
