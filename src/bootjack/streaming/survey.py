"""The first pass for statistics: counts, totals, sketches of ranks and an abridged table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.stream import Stream, joined
from bootjack.engine.execution import Execution
from bootjack.errors import listing
from bootjack.notes import Tally
from bootjack.schemes import shortcuts
from bootjack.stats.moments import Moment
from bootjack.stats.plan import tie_keys
from bootjack.stats.sample import GroupedSample, read_sample
from bootjack.streaming.abridged import Abridged, thinned
from bootjack.streaming.bands import Counted, Key, condensed, sketches_of
from bootjack.streaming.passes import Frames, Unstreamable, over
from bootjack.streaming.reading import Piece, Reading, added, coding

MOST_SUMS = 128  # the abridged table keeps each, at a cost that grows as their square
_ROWS = 2**14  # of the abridged table, unless its cells or its sums are many
_ROWS_A_SUM = 64  # in each cell, so that it keeps every event of a column that has under 32
_MOST_VALUES = 2**26


@dataclass(frozen=True)
class Survey:
    """What some rows have shown.

    Attributes:
        frame: Rows that stand for all that were kept, `counts` each.
        exact: Whether they stand only for their equals.
        sizes: The kept rows, by (part, stratum).
        totals: The sums, by (feature, group).
    """

    frame: pd.DataFrame
    counts: Array
    exact: bool
    sizes: Codes
    totals: Array
    tallies: list[Tally]
    sketches: dict[Key, list[Counted]]


class Surveyor:
    """Abridges each piece, and then the pieces' rows together whenever they have grown."""

    def __init__(self, reading: Reading) -> None:
        self.reading, sample = reading, reading.sample
        strata = None if reading.cluster else sample.units.strata
        self.n_strata = 1 if strata is None else int(strata.max()) + 1
        self.cells = np.unique(self._cells(Piece(sample, 0, slice(None), [])))
        self.most = max(_ROWS // len(self.cells), _ROWS_A_SUM * max(reading.width, 4))
        if reading.width > MOST_SUMS or self.most * len(self.cells) * reading.width > _MOST_VALUES:
            raise Unstreamable("So many statistics, or so many in each group, need every row")

    def _cells(self, piece: Piece) -> Codes:
        return piece.cells(None if self.reading.cluster else piece.sample.units.strata)

    def of(self, stream: Stream, execution: Execution) -> Survey:
        parts = over(stream, self.of_part, execution, ordered=self.reading.cluster is None)
        return self._merged(parts)

    def of_part(self, k: int, frames: Frames) -> Survey:
        found = self._merged(map(self._of_piece, frames))
        return replace(
            found, sizes=found.sizes.sum(axis=0, keepdims=True), sketches=condensed(found.sketches)
        )

    def _of_piece(self, frame: pd.DataFrame) -> Survey:
        piece = self.reading(frame)
        features, strata = self.reading.features(piece), piece.own(piece.sample.units.strata)
        sizes = np.array([piece.n_rows])
        if self.n_strata > 1:
            sizes = np.bincount(strata, minlength=self.n_strata)
        if (group := piece.group) is None:
            totals = features.sum(axis=1, keepdims=True)
        else:
            count = len(piece.sample.layout.cells)
            totals = np.array([np.bincount(group, each, count) for each in features])
        abridged = self._abridged(frame, piece, features, None, exact=True)
        return Survey(*abridged, sizes[None], totals, piece.tallies, sketches_of(piece))

    def _merged(self, surveys: Iterable[Survey]) -> Survey:
        held: list[Survey] = []
        for each in surveys:
            held.append(each)
            if sum(len(own.frame) for own in held) > 4 * self.most * len(self.cells):
                held = [self._together(held)]
        return self._together(held)

    def _together(self, held: list[Survey]) -> Survey:
        if len(held) == 1:
            return held[0]
        frame, tallies = joined([each.frame for each in held]), list[Tally]()
        for each in held:
            tallies = added(tallies, each.tallies)
        piece, counts = self.reading(frame), np.concatenate([each.counts for each in held])
        exact = all(each.exact for each in held)
        abridged = self._abridged(frame, piece, self.reading.features(piece), counts, exact=exact)
        sizes = np.concatenate([each.sizes for each in held])
        totals = np.sum([each.totals for each in held], axis=0)
        sketches = {
            key: [s for each in held for s in each.sketches[key]] for key in held[0].sketches
        }
        return Survey(*abridged, sizes, totals, tallies, sketches)

    def _abridged(
        self,
        frame: pd.DataFrame,
        piece: Piece,
        features: Array,
        counts: Array | None,
        *,
        exact: bool,
    ) -> tuple[pd.DataFrame, Array, bool]:
        """Equal rows are merged if few differ, in the order in which they first come."""
        if not piece.n_rows:
            return frame.iloc[:0].copy(), np.zeros(0), exact
        keys = [piece.own(key) for key in tie_keys(piece.sample)]
        cell = shortcuts.tied_cells(keys, shortcuts.MOST_CELLS) if exact else None
        if cell is not None:
            rows, sizes = np.full(int(cell.max()) + 1, len(cell)), np.bincount(cell, counts)
            np.minimum.at(rows, cell, np.arange(len(cell)))
            rows, counts = rows[sizes > 0], sizes[sizes > 0].astype(float)
        else:
            self.require_sums_or_quantiles()
            masks = [*map(piece.own, self._masks_of_quantiles(piece))]
            own = np.vstack([features[1:], *masks]) if masks else features[1:]
            cells = self.cells.searchsorted(self._cells(piece)) if len(self.cells) > 1 else None
            rows, counts = thinned(own, cells, counts, int(frame.index[0]), self.most)
        rows = rows if isinstance(piece.positions, slice) else piece.positions[rows]
        return frame.take(rows), counts, cell is not None

    def _masks_of_quantiles(self, piece: Piece) -> list[Array]:
        columns = {use.columns[0] for use in piece.sample.uses if use.statistic.is_quantile}
        masks = (piece.sample.table.masks[column] for column in sorted(columns))
        return [mask.astype(float) for mask in masks if mask is not None]

    def require_sums_or_quantiles(self) -> None:
        reading = self.reading
        if others := [
            ("weighted " * use.statistic.is_quantile) + use.statistic.name
            for use, part in zip(reading.sample.uses, reading.parts, strict=True)
            if not isinstance(part, Moment) and (reading.weighted or not use.statistic.is_quantile)
        ]:
            raise Unstreamable(f"{listing(dict.fromkeys(others))} needs every row in sorted order")

    def sample(self, survey: Survey, stream: Stream, execution: Execution) -> GroupedSample:
        """The abridged table, as the ordinary code reads it, with the notes on all the rows."""
        reading, frame, counts = self.reading, survey.frame, survey.counts
        frame = frame[list(reading.sample.rows.source.names)]
        request, scheme = reading.request, reading.scheme
        counted = replace(request, options={**request.options, "frequency": np.ceil(counts)})
        source = Abridged(frame, stream, execution)
        found = read_sample(
            source, counted, stratify=scheme.stratifies, scheme=scheme, like=reading.sample
        )
        if coding(found) != coding(reading.sample) or found.rows.kept is not None:
            raise Unstreamable("Different pieces of these rows are coded differently")
        rows = replace(found.rows, units=replace(found.rows.units, frequency=counts))
        rows = replace(
            rows, notes=reading.notes(survey.tallies), options=reading.sample.rows.options
        )
        table = replace(found.table, units=replace(found.units, frequency=counts))
        return replace(
            found, request=replace(found.request, options=request.options), rows=rows, table=table
        )
