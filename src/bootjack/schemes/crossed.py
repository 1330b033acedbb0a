"""Weights for two-way clusters: each way is resampled, and a cell gets the product of the two.

That is Owen's (2007) pigeonhole bootstrap. It counts a cell's own variance three times, where the
estimate has it once. No law of weights can mend that for every quantity, so pilot runs measure the
excess of each, and its replicates are drawn in towards the estimate.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.schemes.base import Batch, Sampler, Slab, describe
from bootjack.schemes.sections import Sections
from bootjack.schemes.streams import generator

PILOT_RESAMPLES = 1024  # leaves an error of at most about 3% in a standard error
PILOTS = ((0, 1), (0,), (1,), (2,))  # what each resamples: both ways, each alone, and the cells
_APART = 2**32  # blocks between the pilots' numbers: more than any run has
_SLAB = 2**14  # cells at a time
_MOST_COPIES = 15  # so that a product fits a byte; a cluster is drawn more often once in 10¹³
_TRIM = 0.01  # of each tail of a pilot, so that a few wild replicates do not set the ratio
_LEAST = 0.5  # the factor is 1 / √3 or more, but for noise


@dataclass(frozen=True)
class _Products:
    """Draws the cells' weights. Blocks from `_APART` on are those of the pilots."""

    draws: Sequence[Sections]  # of the two ways and of the cells
    codes: Sequence[Codes]  # by cell, its unit in each of those

    def __call__(self, first: int, blocks: int) -> Batch:
        number, own = divmod(first, _APART)
        parts = PILOTS[max(number - 1, 0)]
        first = own + _APART * bool(number)  # the pilots share their draws, so that noise cancels
        factors = [(self.draws[k](first, blocks).weights(), self.codes[k]) for k in parts]
        if not self.draws[0].dirichlet:
            factors = [(np.minimum(drawn, _MOST_COPIES), codes) for drawn, codes in factors]
        return Batch(blocks, partial(_slabs, factors))


def _slabs(factors: Sequence[tuple[AnyArray, Codes]]) -> Iterator[Slab]:
    (first, codes), *others = factors
    for at in range(0, len(codes), _SLAB):
        cells = slice(at, at + _SLAB)
        out = lanes.empty((len(first), len(codes[cells]), lanes.LANES), first.dtype)
        np.take(first, codes[cells], axis=1, out=out, mode="clip")
        for drawn, own in others:
            out *= drawn.take(own[cells], axis=1)
        yield at, out


def crossed_sampler(units: Units, seed: int, *, dirichlet: bool) -> Sampler:
    each = (*units.crossed, units)
    seeds = generator(seed, _APART).integers(2**53, size=len(each)).tolist()
    draws = [Sections.of(*pair, dirichlet=dirichlet) for pair in zip(each, seeds, strict=True)]
    draw = _Products(draws, [units.of_cells(way) for way in each])
    kind = "Bayesian (Dirichlet) weights on" if dirichlet else "case resampling of"
    text = f"two-way {kind} {describe(units)}"
    return Sampler(draw, text, "crossed", units.fewest, fractional=dirichlet, widening=1.0)


def pilot_draw(draw: Callable[[int, int], Batch], number: int, first: int, blocks: int) -> Batch:
    """A crossed sampler's batches for one of the `PILOTS`."""
    return draw(_APART * (number + 1) + first, blocks)


def measured(pilots: Sequence[Array], units: Units, *, dirichlet: bool) -> tuple[Array, Array]:
    """By term, the factor that gives its replicates the two-way variance, and Satterthwaite's
    degrees of freedom for that.

    The variance is each way's less the cells', but no less than either way's alone (MacKinnon,
    Nielsen and Webb's largest of three).
    """
    counts = np.array([each.count for each in (*units.crossed, units)])
    both, *parts = ([*map(_variance, each.T)] for each in pilots)
    one, other, cells = ((counts + dirichlet) / (counts - 1))[:, None] * np.array(parts)
    wanted = np.max([one + other - cells, one, other], axis=0)
    known, least = (np.array(both) > 0) & (wanted > 0), units.fewest - 1
    with np.errstate(all="ignore"):
        factors = np.sqrt(wanted / both).clip(_LEAST)
        df = 1 / ((one / wanted) ** 2 / (counts[0] - 1) + (other / wanted) ** 2 / (counts[1] - 1))
    return np.where(known, factors, 1.0), np.where(known, df.clip(least), least)


def _variance(values: Array) -> float:
    values = values[np.isfinite(values)]
    if len(values) < PILOT_RESAMPLES / 10:
        return float("nan")
    return float(values.clip(*np.quantile(values, [_TRIM, 1 - _TRIM])).var())
