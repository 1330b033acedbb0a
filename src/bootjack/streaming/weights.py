"""The weights that the rows of a piece would have if all the rows were in memory."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Codes
from bootjack.engine import pools
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, Slab
from bootjack.schemes.kernels import SECTION
from bootjack.schemes.sections import Sections

_BYTES = 2**26  # for what a pass holds by replicate: the sections' totals, and a part's sums
_BETWEEN_CHECKPOINTS = 2**37  # weights, or about half a minute
_sharing = threading.Lock()


@dataclass(frozen=True)
class Places:
    """Case or Bayesian weights for strata of some sizes. It is small however many rows they have.

    Attributes:
        stratified: Whether the strata are those of `strata=`, and not groups that are compared.
    """

    sizes: tuple[int, ...]
    seed: int
    dirichlet: bool
    stratified: bool

    def spans(
        self, start: int, stop: int, width: int, *, kept: bool = False
    ) -> Iterator[tuple[int, int]]:
        """The replicates that each pass serves, if one has `width` sums, and is `kept` on disk."""
        sections = sum(size // SECTION + 1 for size in self.sizes)
        blocks = _BYTES // (LANES * (sections * (8 if self.dirichlet else 2) + 8 * width))
        if kept:
            blocks = min(blocks, _BETWEEN_CHECKPOINTS // (LANES * sum(self.sizes)))
        return pools.spans(start, stop, max(blocks, 1) * LANES)

    def batch(
        self, first: int, blocks: int, starts: Codes, counts: Codes, some: slice = slice(None)
    ) -> Batch:
        """Weights for `counts` rows of each stratum, after `starts` of them, stratum by stratum.

        `first` and `blocks` are those of the whole pass, whose shares each process draws once. The
        batch has `some` of those blocks, counted within the pass.
        """
        with _sharing:
            totals = _shares(self, first, blocks)[some]
        lows = np.cumsum([0, *self.sizes[:-1]]) + starts
        draw = partial(_slabs, _sections(self), first + (some.start or 0), totals, lows, counts)
        return Batch(len(totals), draw, passing=partial(draw, reuse=True))


@lru_cache(maxsize=1)
def _sections(places: Places) -> Sections:
    sizes, dirichlet = list(places.sizes), places.dirichlet
    return Sections.sized(sizes, places.seed, dirichlet=dirichlet, leave_out=places.stratified)


@lru_cache(maxsize=1)
def _shares(places: Places, first: int, blocks: int) -> AnyArray:
    return _sections(places).share(first, blocks)


def _slabs(
    sections: Sections,
    first: int,
    totals: AnyArray,
    lows: Codes,
    counts: Codes,
    *,
    reuse: bool = False,
) -> Iterator[Slab]:
    """A slab that the piece only overlaps is drawn whole, and cut."""
    lows, counts = lows[counts > 0], counts[counts > 0]
    highs, places, edges = lows + counts, counts.cumsum() - counts, sections.slab_edges
    ends = zip(edges.searchsorted(lows, "right") - 1, edges.searchsorted(highs), strict=True)
    wanted = sorted({slab for pair in ends for slab in range(*pair)})
    for at, weights in sections.draw(first, totals, wanted, reuse=reuse):
        end = at + weights.shape[1]
        own = range(highs.searchsorted(at, "right"), lows.searchsorted(end))
        cuts = [weights[:, max(lows[k] - at, 0) : highs[k] - at] for k in own]
        place = int(places[own[0]] + max(at - lows[own[0]], 0))
        if len(cuts) == 1 and cuts[0].flags.c_contiguous:
            yield place, cuts[0]
        else:
            shape = (len(weights), sum(cut.shape[1] for cut in cuts), LANES)
            yield place, np.concatenate(cuts, axis=1, out=lanes.empty(shape, weights.dtype))
