"""Statistics of independent rows: each piece serves all the replicates as it passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.lanes import LANES
from bootjack.schemes import Scheme, shortcuts
from bootjack.stats import kernels
from bootjack.stats.declaration import Computation
from bootjack.stats.moments import Moment
from bootjack.stats.plan import plan_for, ranked_plan
from bootjack.stats.ranks import Window
from bootjack.stats.request import StatisticsRequest
from bootjack.streaming.bands import Bins, Linearised, bins_of
from bootjack.streaming.estimator import Streamed, bound, plan_with
from bootjack.streaming.kernels import add_weights
from bootjack.streaming.passes import Frames, Unstreamable, over
from bootjack.streaming.reading import Piece, Reading
from bootjack.streaming.survey import Surveyor
from bootjack.streaming.weights import Places


class ByRow(Streamed):
    """The shortcuts are those taken in memory: ranks for quantiles alone, and counts for ties."""

    def __init__(
        self,
        reading: Reading,
        stream: Stream,
        request: StatisticsRequest,
        scheme: Scheme,
        seed: int,
        execution: Execution,
    ) -> None:
        surveyor = Surveyor(reading)
        survey = surveyor.of(stream, execution)
        sample, n = surveyor.sample(survey, stream, execution), int(survey.sizes.sum())
        self.pass_for: _Pass | None = None
        if survey.exact and len(survey.frame) <= shortcuts.most_cells(n):
            plan = plan_for(sample, scheme, seed, most_cells=shortcuts.MOST_CELLS)
            super().__init__(stream, request, scheme, seed, execution, plan)
            return
        surveyor.require_sums_or_quantiles()
        sampler, bins = (
            bound(scheme, sample, seed),
            bins_of(survey.sketches, reading, stream, execution),
        )
        features, places = reading.features(reading(survey.frame)), iter(reading.places)
        parts: list[Computation] = []
        self.exact: list[Moment | Window] = []  # each statistic, as it reads a pass's sums
        for use, part in zip(sample.uses, reading.parts, strict=True):
            table = sample.table.of(use.columns)
            if isinstance(part, Moment):
                own = next(places)
                summed = part.on(table, table.grouped(features[own].T).T, sampler.fractional)
                summed.stand_for(survey.totals[own])
                self.exact.append(summed)
                parts.append(summed)
            else:
                self.exact.append(
                    window := Window(use, bins[use.columns[0]].table, sampler.fractional)
                )
                parts.append(Linearised(use, table, window))
        plan = plan_with(sample, sampler, parts)
        binned = replace(sample, table=next(iter(bins.values())).table) if bins else None
        if binned and (ranked := ranked_plan(binned, sampler, seed)):
            plan = replace(plan, sampler=ranked.sampler, estimator=ranked.estimator)
        elif execution.executor is not None and not stream.store.travels:
            raise Unstreamable("An executor's workers cannot run a query, so each needs every row")
        else:
            sizes, stratified = tuple(survey.sizes.sum(axis=0).tolist()), sample.units.stratified
            weights = Places(sizes, seed, sampler.fractional, stratified)
            self.pass_for = _Pass(reading, weights, survey.sizes.cumsum(0) - survey.sizes, bins)
        super().__init__(stream, request, scheme, seed, execution, plan)

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        if (task := self.pass_for) is None:
            return super().replicates(start, stop, keep)
        values = np.empty((stop - start, len(self.terms)), order="F")
        for low, high in task.weights.spans(start, stop, task.width, kept=keep is not None):
            first = low // LANES
            own = replace(task, first=first, blocks=lanes.blocks_for(high) - first)
            sums = own.room()
            for found in over(self.stream, own, self.run.execution):
                for total, each in zip(sums, found, strict=True):
                    total += each
            drawn = self._finished(own, sums)[low - first * LANES : high - first * LANES]
            values[low - start : high - start] = drawn
            if keep is not None:
                keep(drawn)
        return values

    def _finished(self, task: "_Pass", sums: list[Array]) -> Array:
        by_feature = sums[0].transpose(2, 1, 0, 3).reshape(*sums[0].shape[2:0:-1], -1)
        binned, places = dict(zip(task.bins, sums[1:], strict=True)), iter(task.reading.places)
        found = [
            part.finish(by_feature[next(places)])[None]
            if isinstance(part, Moment)
            else part(binned[part.column])
            for part in self.exact
        ]
        return self.plan.evaluator.arrange(found, [])

    def errors(self, count: int) -> tuple[Array, Array]:
        return self.in_memory("The studentized method needs every row at once").errors(count)

    def unordered_rows(self) -> Array | None:
        return self.in_memory("This file was made with every row in memory").unordered_rows()


@dataclass(frozen=True)
class _Pass:
    """The weighted sums of one part, for some blocks of replicates."""

    reading: Reading
    weights: Places
    starts: Codes  # by (part, stratum), the kept rows before it
    bins: dict[int, Bins]
    first: int = 0
    blocks: int = 1

    def room(self) -> list[Array]:
        """By (block, group, feature, lane); then for each binned column, by (block, bin, lane)."""
        shapes = [(len(self.reading.sample.layout.cells), self.reading.width)]
        shapes += [(each.table.units.count,) for each in self.bins.values()]  # type: ignore[misc]
        return [lanes.zeros((self.blocks, *shape, LANES)) for shape in shapes]

    @property
    def width(self) -> int:
        return sum(each.size for each in replace(self, blocks=1).room()) // LANES

    def __call__(self, k: int, frames: Frames) -> list[Array]:
        sums, starts = self.room(), self.starts[k]
        for piece in map(self.reading, frames):
            starts = starts + self._add(piece, starts, sums)
        return sums

    def _add(self, piece: Piece, starts: Codes, sums: list[Array]) -> Codes:
        """Weights come stratum by stratum, and features are summed group by group."""
        strata, n = piece.own(piece.sample.units.strata), piece.n_rows
        counts = np.array([n]) if strata is None else np.bincount(strata, minlength=len(starts))
        by_stratum = _order(strata)
        group = None if piece.group is None else piece.group[by_stratum]
        units, edges = np.arange(n)[_order(group)], np.array([0, n])
        if group is not None:
            edges = np.append(0, np.bincount(group, minlength=sums[0].shape[1]).cumsum())
        features = self.reading.features(piece) if self.reading.moments else None
        if features is not None and not (strata is None and group is None):
            features = features.take(np.arange(n)[by_stratum][units], axis=1)
        bins = [np.ascontiguousarray(each.of(piece)[by_stratum]) for each in self.bins.values()]
        for block in range(self.blocks):
            some = slice(block, block + 1)
            batch = self.weights.batch(self.first, self.blocks, starts, counts, some)
            for at, weights in batch.slabs(passing=True):
                if features is not None:
                    kernels.add_sums(weights, at, True, units, edges, features, sums[0][some])
                for own, out in zip(bins, sums[1:], strict=True):
                    add_weights(weights, own[at:], out[some])
        return counts


def _order(codes: Codes | None) -> Any:
    return slice(None) if codes is None else np.argsort(codes.astype(np.uint16), kind="stable")
