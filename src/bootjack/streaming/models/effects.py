"""Averages of a model's expected responses over a table that is read in pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array
from bootjack.data.stream import joined
from bootjack.effects.averages import Averages
from bootjack.effects.estimator import EffectEstimator
from bootjack.effects.plans import EffectPlan
from bootjack.effects.quantities import Planner, estimated, planned_terms
from bootjack.engine import blas
from bootjack.engine.jobs import blocks_holding
from bootjack.lanes import LANES
from bootjack.models.coefficients import Coefficients
from bootjack.models.fitting import Fitting
from bootjack.models.glm import Glm
from bootjack.models.separation import Limit
from bootjack.models.specs import ModelSpec
from bootjack.run.estimator import Estimator
from bootjack.schemes.base import Batch
from bootjack.stats.kernels import add_sums
from bootjack.streaming.models.coefficients import StreamedCoefficients
from bootjack.streaming.models.pieces import ByCode, Piece, Sums, Table
from bootjack.streaming.models.records import extended
from bootjack.streaming.models.weighing import Weighing, weighing_of
from bootjack.streaming.passes import Unstreamable


class _Planning(Coefficients):
    """As much of a model's refits as a plan reads."""

    def __init__(self, fitting: Fitting) -> None:
        self.original = self.fitting = fitting


@dataclass(frozen=True)
class _Plans:
    """Makes the same plan for each piece. It can be pickled."""

    planned: Planner
    spec: ModelSpec
    bare: Glm
    terms: Sequence[str]

    def __call__(self, piece: Piece) -> tuple[Averages, bool]:
        """The averages of its own rows, and whether all rows give them alike."""
        design = piece.design
        solution = replace(self.bare, model=replace(self.bare.model, problem=piece.led))
        plan = self.planned(
            _Planning(Fitting(self.spec, design, solution, design.rows.units, None, {}))
        )
        if list(plan.terms) != list(self.terms):
            raise Unstreamable("The terms of these effects depend on every row at once")
        led, own = plan.averages, slice(len(piece.led.y) - len(piece.problem.y), None)
        rows = {name: getattr(led.scenarios, name)[own] for name in ("x", "eta", "changes")}
        arrays = led.slots[own], led.prior[own], led.counts[own]
        return Averages(replace(led.scenarios, **rows), *arrays, piece.units), led.constant


@dataclass(frozen=True, eq=False)
class _Streamed(Averages):
    """Its rows are the abridged table's. They give gradients, and passes give the averages."""

    table: Table = field(kw_only=True)
    plans: _Plans = field(kw_only=True)
    abridged: Averages = field(kw_only=True)
    exact: Array = field(kw_only=True)
    alike: bool = field(kw_only=True)  # whether every row gives the same values
    without_clusters: Array | None = field(kw_only=True)

    @classmethod
    def over(cls, table: Table, plans: _Plans, abridged: Averages) -> "_Streamed":
        """One pass."""
        assert abridged.units is not None
        count = 0 if abridged.units.cluster is None else abridged.units.count
        sums, size, differing, *by_cluster = table.total(partial(_at_fit, plans, count))
        without = None
        if by_cluster:
            own = by_cluster[0].merged()
            without = (sums - own[:, :-1]) / (size - own[:, -1:])
        found = {"exact": sums / size, "alike": not differing, "without_clusters": without}
        return extended(abridged, cls, table=table, plans=plans, abridged=abridged, **found)

    @property
    def estimate(self) -> Array:
        return self.exact

    @property
    def blocks(self) -> int:
        return blocks_holding(self.width)

    def of(self, batch: Batch | None, steps: Array, limits: Mapping[int, Limit]) -> Array:
        if batch is None or self.alike:
            return self.abridged.of(None, steps, limits) + (self.estimate - self.abridged.estimate)
        assert self.units is not None
        weighing = weighing_of(batch, self.units)
        sums, sizes = self.table.total(partial(_at, self.plans, weighing, steps, dict(limits)))
        return sums / sizes

    def _without_each(self) -> Array:
        if self.without_clusters is not None:
            return self.without_clusters
        return self.abridged._without_each() + (self.estimate - self.abridged.estimate)


def _at_fit(plans: _Plans, clusters: int, piece: Piece) -> Sums:
    """The weighted sums and their divisor; and the same by cluster."""
    averages, alike = plans(piece)
    sizes = averages.prior * averages.counts
    found = averages.estimate * sizes.sum(), sizes.sum(), int(not alike)
    if piece.clusters is None:
        return found
    rows = np.column_stack([averages.by_row() * averages.prior[:, None], sizes])
    return *found, ByCode(clusters, [(piece.clusters, piece.units.totals(rows))])


def _at(
    plans: _Plans, weighing: Weighing, steps: Array, limits: Mapping[int, Limit], piece: Piece
) -> Sums:
    averages = plans(piece)[0]
    sums, sizes = np.empty((len(steps), averages.width)), np.empty((len(steps), 1))
    for some in weighing.spans:
        low, high = some.start * LANES, some.stop * LANES
        batch = weighing.on(piece, some).kept(piece.units.count)
        own = {i - low: limit for i, limit in limits.items() if low <= i < high}
        sizes[low:high] = size = _totals(
            piece.units.totals(averages.prior * averages.counts), batch
        )
        with np.errstate(all="ignore"):  # a resample may have none of a piece's clusters
            sums[low:high] = np.where(size > 0, averages.of(batch, steps[low:high], own) * size, 0)
    return sums, sizes


def _totals(values: Array, batch: Batch) -> Array:
    """By replicate, the weighted sum of a value for each unit."""
    out, units = lanes.zeros((batch.blocks, 1, 1, LANES)), np.arange(len(values))
    for at, weights in batch.slabs():
        add_sums(weights, at, True, units, np.array([0, len(values)]), values[None], out)
    return lanes.to_rows(out[:, 0])


class StreamedEffects(EffectEstimator):
    """It keeps the way to its plan, so as to make that again for rows in memory."""

    planned: Planner
    null: float

    def in_memory(self, reason: str) -> Estimator:
        with blas.one_thread():
            return estimated(self.parent.in_memory(reason), self.stored, self.planned, self.null)[0]


@estimated.register
def _of_stream(
    parent: StreamedCoefficients, stored: Array, planned: Planner, null: float
) -> tuple[EffectEstimator, EffectPlan]:
    plan, fitting = planned(parent), parent.fitting
    averages, table = plan.averages, fitting.solution.table
    if averages.units is not None:
        # With the abridged rows in front, each piece shows which variables vary and have slopes.
        reading = table.coder.reading
        reading = replace(reading, witnesses=joined([reading.witnesses, fitting.rows.source.table]))
        table = replace(table, coder=replace(table.coder, reading=reading))
        plans = _Plans(planned, fitting.spec, fitting.solution.bare, plan.terms)
        try:
            averages = _Streamed.over(table, plans, averages)
        except Unstreamable as reason:
            return estimated(parent.in_memory(str(reason)), stored, planned, null)
    terms = planned_terms(plan, null)
    source = StreamedEffects(parent, stored, terms, averages, plan.compare, ratios=null == 1)
    source.planned, source.null = planned, null
    return source, plan
