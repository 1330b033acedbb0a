"""The solver's sums, added up over the pieces of a table. Its steps are those taken in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Mask
from bootjack.data.units import Units
from bootjack.lanes import LANES
from bootjack.models.densities.refits import LawRefits, LawSweeps
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit, examine
from bootjack.models.solver.cross_products import CrossProducts
from bootjack.models.solver.refits import Refits, centred_at
from bootjack.models.solver.sweeps import Sweeps
from bootjack.schemes.base import Batch
from bootjack.streaming.models.pieces import Piece, Sums, Table
from bootjack.streaming.models.records import extended
from bootjack.streaming.models.weighing import Weighing, weighing_of
from bootjack.streaming.weights import Places

_WEIGHT_BYTES = 2**28  # for the clusters' weights in one pass


@dataclass(frozen=True)
class _Centring:
    """Puts the fit at theta = 0 for a piece's rows."""

    theta: Array
    scale: float

    def __call__(self, piece: Piece) -> Problem:
        return centred_at(piece.problem, piece.problem.predictors(self.theta), self.scale)


@dataclass(frozen=True, eq=False)
class _Resample(Problem):
    """A replicate on the abridged rows, which show the directions that it leaves free."""

    whole: Callable[[], Problem] = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class StreamedRefits(Refits):
    """The model and the units are the abridged table's."""

    table: Table
    weight_bytes: int = 8  # that a batch holds for each unit and replicate; 0 if it is `Undrawn`

    series = None

    @staticmethod
    def on(table: Table, own: Refits, exchangeable: bool) -> "StreamedRefits":
        """From the refits of the abridged rows, which judge how to take the steps."""
        products = None if own.rules is None else _Products.on(table, own, exchangeable)
        kind = _LawRefits if isinstance(own, LawRefits) else StreamedRefits
        return extended(own, kind, products=products, table=table)

    @property
    def blocks(self) -> int:
        """As many as one pass can serve."""
        places = Places(self.table.sizes, 0, True, False)
        most = next(places.spans(0, 2**40, 4 * self.centred.size**2, kept=True))[1] // LANES
        held = LANES * self.weight_bytes * self.units.count
        return max(min(most, _WEIGHT_BYTES // max(held, 1)), 1)

    def _sweeps(self, batch: Batch) -> Sweeps:
        return _Sweeps(self, batch)

    def problem_of(self, batch: Batch, replicate: int) -> Problem:
        own = super().problem_of(batch, replicate)
        whole = partial(self._whole, batch, replicate)
        return _Resample(own.family, own.z, own.y, own.offset, own.weights, whole=whole)

    def _whole(self, batch: Batch, replicate: int) -> Problem:
        piece, (block, lane) = self.table.whole, divmod(replicate, LANES)
        weights = weighing_of(batch, self.units).on(piece, slice(block, block + 1)).column(lane)
        weights = weights if piece.units.cluster is None else weights[piece.units.cluster]
        problem = _centring(self)(piece)
        return replace(problem, weights=weights * problem.weights)

    def _limit(self, problem: Problem, theta: Array, converged: bool) -> Limit:
        assert isinstance(problem, _Resample)
        if converged and not (limit := examine(problem, theta, self.model.basis.rounding)).faint:
            return limit
        return super()._limit(problem.whole(), theta, converged)


def _centring(refits: Refits) -> _Centring:
    return _Centring(refits.model.limit.theta, refits.scale)


@dataclass(frozen=True, eq=False)
class _LawRefits(StreamedRefits, LawRefits):
    def _sweeps(self, batch: Batch) -> LawSweeps:
        return _LawSweeps(self, batch)

    def problem_of(self, batch: Batch, replicate: int) -> Problem:
        """A law solves on it, which the abridged rows would not bear."""
        return self._whole(batch, replicate)


class _Passing(Sweeps):
    """Each call for sums is one pass."""

    def __init__(self, refits: StreamedRefits, batch: Batch) -> None:
        super().__init__(refits.centred, None, batch, refits.model.bread)
        self.refits = refits

    def added(self, kind: type[Sweeps], method: Callable[..., Sums], *by_block: Any) -> Any:
        """A method of the in-memory sweeps over all the pieces. It takes theta and what is active
        first, and every argument and result is by block."""
        known = _centring(self.refits), self.bread, weighing_of(self.batch, self.refits.units)
        return self.refits.table.total(partial(_swept, kind, method, *known, by_block))


class _Sweeps(_Passing):
    def _sums(
        self, theta: Array, active: Mask, refresh: Mask, precise: Mask, edge: Array | None = None
    ) -> tuple[Array, Array]:
        return self.added(Sweeps, Sweeps._sums, theta, active, refresh, precise)


class _LawSweeps(_Passing, LawSweeps):
    def _evaluate(
        self, theta: Array, active: Mask, curved: Mask, sums: Any
    ) -> tuple[Array, Array, Array]:
        return self.added(LawSweeps, partial(LawSweeps._evaluate, sums=sums), theta, active, curved)


def _swept(
    kind: type[Sweeps],
    method: Callable[..., Sums],
    centring: _Centring,
    bread: Array,
    weighing: Weighing,
    by_block: tuple[Any, ...],
    piece: Piece,
) -> Sums:
    """Hessians have no blocks unless some block wants one."""
    problem = centring(piece)
    out: dict[int, Array] = {}
    for some in (some for some in weighing.spans if by_block[1][some].any()):
        sweeps = kind(problem, piece.units.cluster, weighing.on(piece, some), bread)
        for k, own in enumerate(method(sweeps, *(each[some] for each in by_block))):
            if not len(out.setdefault(k, own[:0])) and len(own):
                out[k] = lanes.zeros((weighing.blocks, *own.shape[1:]))
            if len(own):
                out[k][some] = own
    return tuple(out.values())


@dataclass(frozen=True, eq=False)
class _InPrecision(CrossProducts):
    """Some rows' products, in the precision that suits them all."""

    single: bool = field(kw_only=True, default=False)


@dataclass(frozen=True, eq=False)
class _Products(_InPrecision):
    """One pass gives the sums of all the replicates."""

    table: Table
    centring: _Centring

    @classmethod
    def on(cls, table: Table, refits: Refits, exchangeable: bool) -> "_Products | None":
        """None where passes for gradients are quicker."""
        problem, units = refits.centred, refits.units
        if units.copies is not None:  # the precision rests on sums of squared scores
            problem = replace(problem, weights=problem.weights * np.sqrt(units.copies))
        own = CrossProducts.of(problem, Units(units.index), exchangeable and units.cluster is None)
        if own is None:
            return None
        return cls(problem, units, exchangeable, table, _centring(refits), single=own.single)

    def sums(self, batch: Batch) -> Array:
        known = self.centring, self.single, weighing_of(batch, self.units)
        return self.table.total(partial(_multiplied, *known))[0]


def _multiplied(centring: _Centring, single: bool, weighing: Weighing, piece: Piece) -> Sums:
    products = _InPrecision(centring(piece), piece.units, True, single=single)
    return (np.concatenate([products.sums(weighing.on(piece, some)) for some in weighing.spans]),)
