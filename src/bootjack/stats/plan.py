"""How a statistic's replicates are drawn: by the scheme itself, or by a shortcut with its law."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from bootjack import schemes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.units import Units
from bootjack.engine.jobs import BatchFunction, blocks_holding
from bootjack.errors import BootjackError
from bootjack.schemes import shortcuts, streams
from bootjack.schemes.base import Batch, Sampler, Setting
from bootjack.schemes.orders import Picks, with_orders
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.moments import Moment
from bootjack.stats.new_values import fitted_for
from bootjack.stats.order import OrderStatistics
from bootjack.stats.sample import GroupedSample
from bootjack.stats.stack import Stack
from bootjack.stats.table import Table


@dataclass(frozen=True)
class DrawPlan:
    """The estimator reads the sampler's batches; the evaluator reads weights on its own units."""

    sampler: Sampler
    estimator: BatchFunction
    evaluator: Evaluator
    estimate: Array
    cost: int  # the weights that a replicate takes, or their equivalent in time
    cell: Codes | None = None  # by row, its unit in the evaluator, if equal rows were merged


def plan_for(
    sample: GroupedSample, scheme: schemes.Scheme, seed: int, most_cells: int | None = None
) -> DrawPlan:
    """`most_cells` is for a sample whose equal rows are merged already, as for `tied_cells`."""
    units, request = sample.units, sample.request
    if isinstance(sample.rows, Stack) and scheme.own_units:
        raise BootjackError(
            f"The {scheme.name} scheme takes one table, not samples to compare. Put them in one "
            "frame: side by side if they are paired in time, or in groups for ⟦compare=⟧."
        )
    if isinstance(sample.rows, Stack) and sample.paired and scheme.draws_responses:
        raise BootjackError(
            f"The {scheme.name} scheme draws each sample's values apart, which would break the "
            "pairs. Pass their differences, or use ⟦scheme='case'⟧."
        )
    fitted = partial(fitted_for, sample, scheme)
    sampler = scheme.bind(
        Setting(units, seed, partial(_series, sample), sample.rows.numbers, fitted)
    )
    counts = scheme.weight_law == "multinomial"
    if scheme.weight_law and not request.has_functions and units.cluster is None:
        if plan := ranked_plan(sample, sampler, seed) or _tied(sample, sampler, seed, most_cells):
            return plan
    elif counts and not (request.built_in or units.stratified or units.crossed):
        sampler = replace(sampler, draw=Picks.of(units, seed))
    elif request.has_functions and not scheme.draws_responses:
        sampler = replace(sampler, draw=partial(with_orders, sampler.draw, streams.key(seed)))
    kind = _OnValues if scheme.draws_responses else Evaluator
    evaluator = kind(sample, fractional=sampler.fractional, scale=sampler.scale)
    cost = units.n_rows * (1 if counts and units.copies is None else 16)
    return DrawPlan(sampler, evaluator, evaluator, evaluator.estimate(), cost)


@dataclass(frozen=True)
class _Quantiles:
    """Reads the batches of `shortcuts.Ranked`."""

    evaluator: Evaluator
    order: OrderStatistics
    ranked: shortcuts.Ranked

    @property
    def blocks(self) -> int:
        return shortcuts.RUN * max(8 // self.width, 1)  # a default run of one term is one batch

    @property
    def width(self) -> int:
        return self.evaluator.width

    def arrange(self, values: Array) -> Array:
        ends = accumulate((use.statistic.width for use in self.evaluator.sample.uses), initial=0)
        return self.evaluator.arrange([values[low:high] for low, high in pairwise(ends)], [])

    def __call__(self, batch: Batch, wanted: range) -> Array:
        assert batch.compact is not None
        positions = self.ranked.split(batch.compact[:, wanted.start : wanted.stop])
        return self.arrange(self.order(positions))


def ranked_plan(sample: GroupedSample, sampler: Sampler, seed: int) -> DrawPlan | None:
    """Quantiles of one unweighted column need only a few order statistics."""
    table, options, columns = sample.table, sample.request.options, {own for _, own in sample.uses}
    plain = not (sampler.fractional or "weights" in options or "strata" in options)
    plain = plain and not sample.layout.by  # whose sizes would be held fixed
    if not (plain and len(columns) == 1 and all(each.is_quantile for each, _ in sample.uses)):
        return None
    levels = [q for each, _ in sample.uses for q in each.q]
    order = OrderStatistics(levels, columns.pop()[0], table)
    ranked = shortcuts.Ranked(order.rows, order.ranks, table.sizes, table.units.copies, seed)
    quantiles = _Quantiles(Evaluator(sample), order, ranked)
    estimate, cost = quantiles.arrange(order.estimate()[:, :, None])[0], 200 * quantiles.width
    sampler = replace(sampler, draw=ranked, ignores_order=True)
    return DrawPlan(sampler, quantiles, quantiles.evaluator, estimate, cost)


class _OnValues(Evaluator):
    @property
    def blocks(self) -> int:
        return min(super().blocks, blocks_holding(8 * self.sample.units.n_rows))  # bytes a value


class _OnCells(Evaluator):
    @property
    def blocks(self) -> int:
        return shortcuts.RUN * max(16 // self.sample.units.count, 1)


def tie_keys(sample: GroupedSample) -> list[AnyArray]:
    """By row, everything that tells one row from another."""
    table, units = sample.table, sample.units
    kinds = (units.weights, units.strata, None if sample.by_group else table.group, *table.masks)
    return [key for key in (*table.columns, *kinds) if key is not None]


def _tied(sample: GroupedSample, sampler: Sampler, seed: int, most: int | None) -> DrawPlan | None:
    """Rows that are equal in every respect are one unit with many copies."""
    table, units = sample.table, sample.units
    if (cell := shortcuts.tied_cells(tie_keys(sample), most)) is None:
        return None
    one, sizes = shortcuts.tally(cell, units.copies)

    def pick(values: Any) -> Any:
        return None if values is None else values[one]

    cells = Units(
        pd.RangeIndex(len(sizes)),
        strata=pick(units.strata),
        stratum_labels=units.stratum_labels,
        weights=pick(units.weights),
        frequency=sizes,
    )
    columns, masks = tuple(map(pick, table.columns)), tuple(map(pick, table.masks))
    own = Table(columns, cells, pick(table.group), masks=masks, segments=table.segments)
    merged = replace(sample, table=own, apart=own.group if sample.by_group else pick(sample.apart))
    evaluator = _OnCells(merged, fractional=sampler.fractional)
    tied = shortcuts.Tied(cells, cell, units.copies, sampler.fractional, seed)
    sampler = replace(sampler, draw=tied, ignores_order=True)
    return DrawPlan(sampler, evaluator, evaluator, evaluator.estimate(), 300 * len(sizes), cell)


def _series(sample: GroupedSample) -> Array:
    """By (unit, quantity), series whose dependence is that of the statistics."""
    table, units, series, columns = sample.table, sample.units, [], []
    for use in sample.uses:
        part = use.part(table)
        if not isinstance(part, Moment):
            absent = False if part.table.present is None else ~part.table.present
            columns += [np.where(absent, np.nan, table.columns[column]) for column in use.columns]
            continue
        slopes = _finite(part.gradient(part.totals)[:, :, 0])
        series += [slopes[:, g] @ part.by_unit(g) for g in range(len(table.spans))]
    if sample.request.has_functions:
        numbers = sample.rows.frame.select_dtypes(["number", "bool"])
        columns += [  # a column that only rises is a time or a serial number
            column.to_numpy(float, na_value=np.nan)
            for _, column in numbers.items()
            if numbers.shape[1] == 1 or not column.dropna().is_monotonic_increasing
        ]
    series += [units.totals(np.nan_to_num(column - np.nanmean(column))) for column in columns]
    return _finite(np.array(series).reshape(-1, units.count).T)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)
