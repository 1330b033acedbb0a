"""The pieces of a stream, each read for some statistics as its witnesses are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.columns import labels_seen
from bootjack.data.frames import as_source
from bootjack.data.rows import Rows
from bootjack.data.specs import resolve
from bootjack.data.stored import mentioned
from bootjack.notes import Tally
from bootjack.schemes import Scheme
from bootjack.stats.moments import Moment
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import GroupedSample, read_sample
from bootjack.streaming.passes import Unstreamable
from bootjack.streaming.plain import Plain
from bootjack.streaming.witnesses import Novel, led_by

_ID = "id"  # an option that only needs to be present in a row, as a cluster does


@dataclass(frozen=True)
class Piece:
    """The kept rows of a frame. The sample has `skip` witnesses before them."""

    sample: GroupedSample
    skip: int
    positions: Codes | slice  # in the frame
    tallies: list[Tally]

    def own(self, values: Any) -> Any:
        """Values for the sample's rows, less those of the witnesses."""
        return None if values is None else values[self.skip :]

    @property
    def n_rows(self) -> int:
        return self.sample.units.n_rows - self.skip

    @property
    def group(self) -> Codes | None:
        return self.own(self.sample.table.group)

    def cells(self, strata: Codes | None) -> Codes:
        """By row, a code for its group and its stratum."""
        cells = np.zeros(self.n_rows, np.intp) if self.group is None else self.group
        return cells if strata is None else cells + len(self.sample.layout.cells) * self.own(strata)


class Reading:
    """Clusters are not formed here: a piece's sample has its rows as units.

    Attributes:
        sample: That of the witnesses. Its `parts` fix the centres of every piece's features.
        places: For each part that is a function of sums, where its features are in `features`.
        counts: For each column, the place of the count of the rows that have it.
    """

    def __init__(
        self,
        witnesses: pd.DataFrame,
        request: StatisticsRequest,
        scheme: Scheme,
        cluster: str | None = None,
        blanks: Sequence[Any] = (),
    ) -> None:
        self.witnesses, self.scheme, self.cluster, self.blanks = witnesses, scheme, cluster, blanks
        options = {name: spec for name, spec in request.options.items() if name != "cluster"}
        self.request = replace(request, options=options)
        mentions, names = self.request.mentions, list(witnesses)
        used = mentioned(names, mentions) if mentions else [n for n in names if n != cluster]
        self._led = witnesses[used]
        self.sample = self._sample(self._led, self._present(witnesses, None), None)
        self._require_row_by_row()
        self.parts = [use.part(self.sample.table) for use in self.sample.uses]
        self.moments = [part for part in self.parts if isinstance(part, Moment)]
        self._lay_out()
        self._plain = Plain.of(self._led, self.sample)

    def _require_row_by_row(self) -> None:
        source, request = as_source(self._led), self.request
        found = [each.quantity for each in self.sample.variables if each.quantity]
        for label in (resolve(spec, source, "label", "by") for spec in request.labels):
            gaps = [column.missing for column in label.columns if column.missing is not None]
            label.evaluate(np.flatnonzero(~np.any(gaps, axis=0)) if gaps else None)
            found.append(label)
        for each in found:
            if each.state or not each.expression.rowwise:
                raise Unstreamable(f"{each.name!r} may depend on all the rows at once")

    def _lay_out(self) -> None:
        """Statistics with no gaps share their counts and their masses."""
        table, stack = self.sample.table, {("count", -1): 0}
        self.places: list[Codes] = []
        self.counts: dict[int, int] = {}
        self.masses: dict[int, int] = {}
        self.squares: dict[int, int] = {}  # with clusters, by a mass's place, that of its square
        self._own_counts: list[int] = []  # by part: two that share a column may each have one
        for k, part in enumerate(self.moments):
            mask = -1 if table.masks[part.columns[0]] is None else part.columns[0]
            count = stack.setdefault(("count", mask), len(stack))
            mass = stack.setdefault(("mass", mask), len(stack)) if self.weighted else count
            own = range(len(part.features) - 1 - part.counted)
            places = [stack.setdefault((f"part {k}", j), len(stack)) for j in own]
            self.places.append(np.array([mass, *places, *[count] * part.counted]))
            self._own_counts.append(count)
            self.counts |= dict.fromkeys(part.columns, count)
            self.masses |= dict.fromkeys(part.columns, mass)
            if self.weighted and self.cluster:
                self.squares[mass] = stack.setdefault(("square", mask), len(stack))
        self.width = len(stack)

    @property
    def weighted(self) -> bool:
        return self.sample.units.weights is not None

    def _present(self, frame: pd.DataFrame, first: pd.DataFrame | None) -> Array | None:
        """NaN for each row with no cluster, after any `first` rows; None if all have one."""
        if self.cluster is None:
            return None
        ids = [each[self.cluster] for each in (first, frame) if each is not None]
        gaps = [own.isna() | own.isin(self.blanks) if self.blanks else own.isna() for own in ids]
        lacking = np.concatenate(gaps)
        return np.where(lacking, np.nan, 0) if lacking.any() else None

    def _sample(
        self, frame: pd.DataFrame, present: Array | None, like: GroupedSample | None
    ) -> GroupedSample:
        request = self.request
        if present is not None:
            ids = pd.Series(present, frame.index, name=self.cluster)
            request = replace(request, options={**request.options, _ID: ids})
        scheme = self.scheme
        return read_sample(frame, request, stratify=scheme.stratifies, scheme=scheme, like=like)

    def __call__(self, frame: pd.DataFrame) -> Piece:
        old, present = self.sample, self._present(frame, self.witnesses)
        if self._plain and present is None and (sample := self._plain(frame)):
            return Piece(sample, 0, slice(None), [])
        with labels_seen():
            sample = self._sample(led_by(self._led, frame), present, old)
        own, before = _tallies(sample.rows), _tallies(old.rows)
        if coding(sample) != coding(old) or [e.wording for e in own] != [e.wording for e in before]:
            raise Novel
        columns, skip, kept = sample.table.columns, old.units.n_rows, sample.rows.kept
        for j, heading in enumerate(sample.variables):
            if heading.quantity is None:  # it marks the gaps that were filled in the one before
                filled = old.table.columns[j - 1][old.table.columns[j].argmax()]
                columns[j - 1][columns[j] == 1] = filled
        positions = slice(None) if kept is None else kept[skip:] - len(self._led)
        tallies = [each.plus(less, -1) for each, less in zip(own, before, strict=True)]
        return Piece(sample, skip, positions, tallies)

    def features(self, piece: Piece) -> Array:
        """By (feature, row), with 0 where a statistic lacks the row. The first counts the rows."""
        if not self.moments:
            return np.broadcast_to(1.0, (1, piece.n_rows))
        table, out = piece.sample.table, np.empty((self.width, piece.n_rows))
        out[0], weights = 1, piece.own(table.units.weights)
        for part, places, count in zip(self.moments, self.places, self._own_counts, strict=True):
            mass = places[0]
            if count:
                out[count] = piece.own(table.masks[part.columns[0]])
            if weights is not None:
                np.multiply(out[count], weights / self.sample.table.heaviest, out=out[mass])
            values = [piece.own(table.columns[column]) for column in part.columns]
            for place, own in zip(places[1:], part.unweighted(values, piece.group), strict=False):
                if mass:
                    np.multiply(own, out[mass], out=out[place])
                else:
                    out[place] = own
        for mass, place in self.squares.items():
            np.square(out[mass], out=out[place])
        return out

    def notes(self, tallies: Sequence[Tally]) -> tuple[str, ...]:
        """The witnesses' notes, with these counts in place of theirs."""
        counted = iter(tallies)
        return tuple(next(counted) if isinstance(n, Tally) else n for n in self.sample.rows.notes)


def coding(sample: GroupedSample) -> object:
    """What gives a sample's codes and columns their meaning."""
    labels = sample.rows.units.stratum_labels
    strata = sample.units.strata
    return (
        sample.layout.cells,
        [(each.name, each.outcomes) for each in sample.variables],
        None if labels is None else labels.tolist(),
        None if strata is None else strata.max(),
    )


def _tallies(rows: Rows) -> list[Tally]:
    return [note for note in rows.notes if isinstance(note, Tally)]


def added(first: list[Tally], second: list[Tally]) -> list[Tally]:
    """The counts of two pieces. Either list may be empty, for no piece."""
    return [*map(Tally.plus, first, second)] if first and second else first or second
