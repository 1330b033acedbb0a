"""The cells that each replicate of a batch leaves empty, and what follows for all lanes at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, store_sum, where, width, zero_for
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.solver.cells import Sets
from bootjack.models.solver.kernels import by_lane
from bootjack.models.solver.sweeps import runs
from bootjack.schemes.base import Batch

ROUGH = 30.0  # how far a cell is sunk in single precision, whose rounding grows with the depth


@dataclass(frozen=True, eq=False)
class Gaps:
    """Arrays of cells are by (block, set, kind, lane)."""

    sets: Sets
    drawn: Mask  # by (block, class, lane)
    shares: Array  # each cell's share of its set's weight
    empty: Mask  # the cells that are needed and have no row
    sunk: Mask  # those of them whose set has a row

    @classmethod
    def of(cls, sets: Sets, problem: Problem, cluster: Codes | None, batch: Batch) -> "Gaps":
        by_class = lanes.zeros((batch.blocks, sets.n_classes, len(sets.favouring), LANES))
        for run, unit, weights in runs(batch, len(problem.y), cluster):
            y = problem.y[run] if batch.responses is None else batch.responses
            rows = sets.classes[run], y, problem.tops[run], problem.weights[run]
            _add_weights(*rows, unit, weights, by_class)
        totals = sets.totals(by_class)
        whole = totals.sum(axis=2, keepdims=True)
        empty = (totals == 0) & sets.needed[:, None]
        shares = totals / np.where(whole > 0, whole, 1)
        return cls(sets, by_class.sum(axis=2) > 0, shares, empty, empty & (whole > 0))

    @cached_property
    def limited(self) -> Mask:
        """By (block, lane), whether any cell is empty."""
        return np.asarray(self.empty.any(axis=(1, 2)))

    @cached_property
    def plain(self) -> Mask:
        """By (block, lane), whether each sunk cell's depth is itself a margin of some row."""
        return self.sets.apart(self.sunk, self.drawn)

    @cached_property
    def down(self) -> Array:
        """By (block, coefficient, lane), what takes 1 from the predictor of each sunk cell."""
        return -self.sets.raised(self.sunk)

    def start(self) -> Array:
        """Each cell moves by the log of its share's growth. From 0, Newton's step overshoots."""
        before = self.sets.shares[:, :, None]
        both = (self.shares > 0) & (before > 0)
        growth = np.divide(self.shares, before, np.ones(both.shape), where=both)
        return self.sets.raised(np.log(growth))

    def limit(self, theta: Array, replicate: int) -> Limit:
        """The limit of a replicate that has nothing else amiss, at a theta that is far `down`."""
        at = replicate // LANES, ..., replicate % LANES
        if not self.limited[at]:
            return Limit.regular(theta)
        free, cone, dual = self.sets.cone(self.empty[at], self.sunk[at], self.drawn[at])
        return Limit(theta, free, cone, np.zeros(len(cone), np.intp), dual=dual)

    def ends(self, signs: sparse.csr_array, replicates: Codes) -> Array:
        """By (replicate, quantity) in `plain` replicates: ±inf, NaN, or 0 where it is finite.

        A sunk cell can only fall, and one whose set is lost can go either way. `signs` is from
        `Sets.signs`.
        """
        at = replicates // LANES, ..., replicates % LANES
        empty, sunk = (
            cells[at].reshape(len(replicates), -1).T for cells in (self.empty, self.sunk)
        )
        moves = np.vstack([empty & ~sunk, empty]).astype(np.float32)
        rises, falls = np.split((signs @ moves).T > 0, 2, axis=1)
        return _ENDS[rises + 2 * falls.view(np.uint8)]


_ENDS = np.array([0, np.inf, -np.inf, np.nan])


@kernel
def _add_weights(
    classes: Codes,
    y: Array,
    tops: Array,
    prior: Array,
    unit: Codes,
    weights: AnyArray | None,
    totals: Array,
) -> None:
    """Add some rows' weights to totals by (block, class, kind, lane). See `Problem.tops`."""
    zero, kinds = zero_for(totals), totals.shape[2]
    for block in range(len(totals)):
        for i in range(len(classes)):
            for lane in range(0, LANES, width(zero)):
                w = by_lane(weights, (block, item(unit, (i,)), lane), zero) * item(prior, (i,))
                own = by_lane(y, (block, i, lane), zero) if kinds > 1 else zero
                for k in range(kinds):
                    within = own == k
                    if kinds == 2:
                        within = own > 0 if k else own < item(tops, (i,))
                    place = (block, item(classes, (i,)), k, lane)
                    store_sum(totals, place, where(within, w, zero), True)
