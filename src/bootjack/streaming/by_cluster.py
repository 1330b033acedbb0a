"""Functions of sums with clusters: one pass leaves each cluster's sums, and they serve the run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bootjack import stats
from bootjack.arrays import Array, Codes
from bootjack.data.stored import mentioned
from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.errors import listing
from bootjack.inference.auto import FEW_EVENTS
from bootjack.memo import cached_property
from bootjack.schemes import Scheme
from bootjack.stats.declaration import Statistic
from bootjack.stats.groups import Pool
from bootjack.stats.moments import Moment
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import GroupedSample, read_sample
from bootjack.stats.table import Table
from bootjack.stats.terms import StatisticTerm
from bootjack.streaming.abridged import Abridged
from bootjack.streaming.cluster_sums import cells_of, summed_by_entry
from bootjack.streaming.entries import Entries
from bootjack.streaming.estimator import Streamed, bound, plan_with
from bootjack.streaming.passes import Unstreamable
from bootjack.streaming.reading import Piece, Reading
from bootjack.streaming.survey import Surveyor


class ByCluster(Streamed):
    """Its table has a row for each entry, which holds the means of the entry's rows."""

    def __init__(
        self,
        reading: Reading,
        stream: Stream,
        request: StatisticsRequest,
        scheme: Scheme,
        seed: int,
        execution: Execution,
    ) -> None:
        pairs = zip(reading.sample.uses, reading.parts, strict=True)
        if others := [use.statistic.name for use, part in pairs if not isinstance(part, Moment)]:
            raise Unstreamable(f"With clusters, {listing(dict.fromkeys(others))} needs every row")
        self.reading, summed = summed_by_entry(reading, stream, execution)
        reading, sums = self.reading, summed.entries.sums
        design = _design(reading, request, summed.entries)
        table = _table(reading, design.table, sums, summed.kinds)
        old, own = reading.sample, design.rows
        rows = replace(
            own,
            source=Abridged(reading.witnesses, stream, execution),
            used=(*old.rows.used, *own.options["cluster"].columns),
            units=replace(own.units, frequency=table.units.frequency),
            notes=(*own.options["cluster"].columns[0].notes, *reading.notes(summed.tallies)),
        )
        asked = replace(old.request, options=request.options)
        sample = replace(old, request=asked, rows=rows, table=table, apart=design.apart)
        sampler, parts = bound(scheme, sample, seed), []
        for part, places in zip(reading.moments, reading.places, strict=True):
            view = table.of(part.columns)
            parts.append(part.on(view, sums[view.order[:, None], places].T, sampler.fractional))
        self._by_entry = [
            _for_theory(reading, use.statistic, part, sums, places)
            for use, part, places in zip(sample.uses, parts, reading.places, strict=True)
        ]
        super().__init__(
            stream, request, scheme, seed, execution, plan_with(sample, sampler, parts)
        )

    @cached_property
    def row_table(self) -> Table:
        """Abridged in a pass of its own, without regard to the clusters."""
        stream, execution = self.stream, self.run.execution
        try:
            surveyor = Surveyor(self.reading)
            return surveyor.sample(surveyor.of(stream, execution), stream, execution).table
        except Unstreamable as reason:
            return self.in_memory(str(reason)).row_table

    @cached_property
    def _dependent_rows(self) -> Table:
        """With weights, if only of 1, so that no theory takes them for plain independent rows."""
        table, units = self.row_table, self.row_table.units
        if units.cluster is not None or units.weights is not None:
            return table
        return replace(table, units=replace(units, weights=np.ones(units.n_rows)))

    def for_theory(self, term: StatisticTerm) -> tuple[Table, float]:
        """Entries serve most statistics, but hide the skewness on which a few positive rows lean,
        and the rows on which two models differ. Then it reads rows, less their design effect."""
        assert term.part is not None
        part, group = self.plan.evaluator.parts[term.part], term.group or 0
        assert isinstance(part, Moment)
        leans = part.table.sizes[group] < FEW_EVENTS and Pool(part.table, part.columns[0]).least > 0
        if (entries := self._by_entry[term.part]) is not None and not (leans and part.is_linear):
            return entries, 1.0
        table = self._dependent_rows
        if table.units.cluster is not None:
            return table, 1.0
        own = table.of(term.columns)
        rows = own.order[own.spans[group]]
        assert own.units.copies is not None
        copies, mass = own.units.copies[rows], 1.0 if own.mass is None else own.mass[rows]
        by_entry = part.features[:, slice(*part.edges[group : group + 2])]
        values = [own.columns[column][rows] for column in term.columns]
        sizes = by_entry[0] * (self.reading.sample.table.heaviest / own.heaviest)
        if not len(rows) or not sizes.any():
            return table, 1.0
        shares = []
        features = part.unweighted(values, None if own.group is None else own.group[rows])
        for by_row, summed in zip(features, by_entry[1:], strict=False):
            mean = summed.sum() / by_entry[0].sum()
            between = np.sum((sizes * (summed / by_entry[0] - mean)) ** 2)
            shares += [copies @ (mass * (by_row - mean)) ** 2 / between] if between else []
        alike = np.sum(copies * mass**2) / np.sum(sizes**2)  # if no cluster's rows ever differed
        return table, float(np.clip(min(shares, default=alike), min(alike, 1), 1))


def _design(reading: Reading, request: StatisticsRequest, entries: Entries) -> GroupedSample:
    """The clusters, strata and groups of the entries, each read from a witness of its cell."""
    old, groups = reading.sample, len(reading.sample.layout.cells)
    cells, masks = cells_of(Piece(old, 0, slice(None), [])), old.table.masks
    read = np.any([np.ones(len(cells), bool) if m is None else m for m in masks], axis=0)
    rows = np.argsort(read, kind="stable")  # the last that is written stands
    by_stratum = np.empty(cells.max() // groups + 1, np.intp)
    by_stratum[cells[rows] // groups] = rows
    witness = by_stratum.repeat(groups)  # a row that no statistic reads may be in any group
    witness[cells[read]] = np.flatnonzero(read)
    witness = witness if old.rows.kept is None else old.rows.kept[witness]
    options = {k: spec for k, spec in request.options.items() if k in ("cluster", "strata")}
    chosen, ids = witness[entries.cells], entries.ids
    if reading.blanks:  # they are dropped again, but show how the others are to be read
        chosen = np.append(chosen, [chosen[0]] * len(reading.blanks))
        ids = pd.concat([ids, pd.Series(reading.blanks, dtype=ids.dtype)])
    if reading.weighted:
        options["weights"] = np.ones(len(chosen))
    plain = replace(
        request,
        statistics=(("entries", stats.mean(np.zeros(len(chosen)))),),
        options=options,
        sums_rows=request.has_totals,
        base=None if request.compare is None else request.base,  # it may name a model
        contrast=None,
    )
    frame = (
        reading.witnesses[mentioned(list(reading.witnesses), plain.labels)]
        .take(chosen)
        .reset_index(drop=True)
    )
    frame[reading.cluster] = ids.array
    scheme = reading.scheme
    found = read_sample(frame, plain, stratify=scheme.stratifies, scheme=scheme)
    if found.layout.cells != old.layout.cells or found.units.n_rows != entries.count:
        raise Unstreamable("Different pieces of these rows are coded differently")
    return found


def _table(reading: Reading, design: Table, sums: Array, kinds: list[Array]) -> Table:
    """Each statistic with gaps has a view in which an entry has only the rows that it reads."""
    columns = [np.broadcast_to(0.0, len(sums))] * len(kinds)
    for part, places in zip(reading.moments, reading.places, strict=True):
        if part.is_linear:
            means = part.means(sums[:, places[:3]].T, design.group)
            for column, values in zip(part.columns, means, strict=False):
                columns[column] = values

    def view(count: int, mass: int) -> Table:
        frequency, weights = sums[:, count].copy(), None
        if reading.weighted:
            weights = sums[:, mass] / np.maximum(frequency, 1) * reading.sample.table.heaviest
        units = replace(design.units, frequency=frequency, weights=weights)
        present = None if frequency.all() else frequency > 0
        return Table(tuple(columns), units, design.group, present, (), design.segments, kinds)

    masses = (reading.masses[column] for column, count in reading.counts.items() if not count)
    whole, views = view(0, next(masses, 0)), {}
    for column, count in reading.counts.items():
        if count and count not in views:
            views[count] = view(count, reading.masses[column])
        if count:
            whole.views[column] = views[count]
    return whole


def _for_theory(
    reading: Reading, statistic: Statistic, part: Moment, sums: Array, places: Codes
) -> Table | None:
    """The entries, if they hold all that the statistic's theory reads.

    Under weights, an entry is as many rows of one weight as have its mass and Kish's size.
    """
    table, mass = part.table, np.where(sums[:, places[0]] > 0, sums[:, places[0]], np.inf)
    if statistic.theory_reads_losses and statistic.entry is None and len({*part.columns}) > 1:
        losses = dict(zip(part.columns, sums[:, places[1:]].T / mass, strict=False))
        columns = tuple(losses.get(j, each) for j, each in enumerate(table.columns))
        table = replace(table, columns=columns, holds_losses=True)
    elif not part.is_linear:
        return None
    if reading.weighted:
        weights = sums[:, reading.squares[places[0]]] / mass
        frequency = sums[:, places[0]] / np.where(weights > 0, weights, np.inf)
        weights *= reading.sample.table.heaviest
        table = replace(table, units=replace(table.units, weights=weights, frequency=frequency))
    return table
