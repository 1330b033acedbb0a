"""A model's rows, a piece at a time, and sums over the pieces."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data import stream
from bootjack.data.columns import BadRows
from bootjack.data.design import Design, build_design
from bootjack.data.frames import as_source
from bootjack.data.panels import split_formula
from bootjack.data.stream import Stream
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.memo import cached_property
from bootjack.models.problem import Problem
from bootjack.models.specs import ModelSpec
from bootjack.streaming.models.coordinates import Coordinates
from bootjack.streaming.models.levels import LevelMeans
from bootjack.streaming.passes import Frames, Unstreamable, over
from bootjack.streaming.witnesses import led_by

Sums: TypeAlias = tuple[Any, ...]
_NARROW = 16  # columns: under it, a row's weights and products take more room than its design
_FEWEST_ROWS = 2**13  # in a piece: with fewer, the work of coding it is mostly Python's


@dataclass(frozen=True)
class Coded:
    """Some rows, with the witnesses in front."""

    frame: pd.DataFrame
    design: Design
    x: Array
    lead: int  # how many of the kept rows are witnesses
    strata: Codes  # by kept row after those; all 0 if there are none
    stratum_labels: pd.Index | None

    @property
    def sizes(self) -> Codes:
        """By stratum, the kept rows after the witnesses."""
        labels = self.stratum_labels
        return np.bincount(self.strata, minlength=1 if labels is None else len(labels))


@dataclass(frozen=True, eq=False)
class Reading:
    """Codes every piece of a table alike."""

    spec: ModelSpec
    formula: str
    options: Mapping[str, Any]
    strata: str | None
    witnesses: pd.DataFrame
    width: int = 0  # the numbers in a row of a `Problem`, once that is known
    levels: LevelMeans | None = None  # of an absorbed factor, likewise

    @property
    def ordered(self) -> bool:
        """Whether a pass relies on the order of the rows. A cluster is known by its label."""
        return "cluster" not in self.options

    def design(self, data: Any) -> tuple[Design, Array]:
        columns = {
            name: each for name, each in self.options.items() if name not in self.spec.settings
        }
        spec = self.spec
        try:
            built = build_design(
                self.formula, data, response=spec.response, parts=spec.parts, whole=False, **columns
            )
        except BadRows as error:
            if not split_formula(self.formula).absorbed:
                raise
            reason = f"To tell whether only singletons have this fault ({error}) needs every row"
            raise Unstreamable(reason) from None
        return built if self.levels is None else self.levels.taken_from(*built)

    def coded(self, frame: pd.DataFrame) -> Coded:
        design, x = self.design(led := led_by(self.witnesses, frame))
        kept, lead = design.rows.kept, len(self.witnesses)
        lead = lead if kept is None else int(kept.searchsorted(lead))
        codes, labels = np.zeros(len(x), np.intp), None
        if self.strata is not None:
            codes, labels = design.rows.labels(self.strata, "strata")
        return Coded(led, design, x, lead, codes[lead:], labels)

    def each(self, frames: Frames) -> Iterator[Coded]:
        """The frames, cut so that a design is about half as large as one of them may be."""
        width, own = self.width, replace(self, levels=self.levels and self.levels.unshared())
        for frame in frames:
            while len(frame):
                most = stream.PIECE_CELLS // (2 * max(width, _NARROW)) if width else 0
                most = max(most, _FEWEST_ROWS)
                step = -(-len(frame) // max(round(len(frame) / most), 1))
                coded, frame = own.coded(frame.iloc[:step]), frame.iloc[step:]
                width = self.width or coded.x.shape[1]
                yield coded


@dataclass(frozen=True)
class Piece:
    """Some of the kept rows. Its clusters are numbered among themselves, and may have no row."""

    problem: Problem
    units: Units
    clusters: Codes | None  # each one's number in the whole table
    starts: Codes  # by stratum, the kept rows before it
    strata: Codes  # by row
    design: Design  # this and the next have the witnesses too
    led: Problem


@dataclass(frozen=True)
class ByCode:
    """Sums for `count` codes, as parts that each have distinct codes and a row for each.

    Adding may overwrite the first. The parts are merged before they outgrow the whole.
    """

    count: int
    parts: list[tuple[Codes | slice, Array]]

    def __add__(self, other: "ByCode") -> "ByCode":
        both = ByCode(self.count, self.parts + other.parts)
        if sum(len(values) for _, values in both.parts) < self.count:
            return both
        return ByCode(self.count, [(slice(None), both.merged())])

    def merged(self) -> Array:
        (codes, out), *rest = self.parts
        if not isinstance(codes, slice):
            out, rest = np.zeros((self.count, out.shape[1])), self.parts
        for codes, values in rest:
            out[codes] += values
        return out


@dataclass(frozen=True, eq=False)
class Coder:
    """Takes coded rows to the basis of a fit. It can be pickled, and holds nothing by row.

    Attributes:
        mean_weight: Over all the kept rows.
        starts: By (part, stratum), the kept rows before it; and then all of them.
    """

    reading: Reading
    coordinates: Coordinates
    mean_weight: float
    cluster_labels: pd.Index | None
    starts: Codes

    def problem(self, design: Design, x: Array) -> Problem:
        """It overwrites x."""
        given = design.rows.units.weights
        weights = np.ones(len(x)) if given is None else given / self.mean_weight
        return self.coordinates.problem(design, x, weights)

    def pieces(self, coded: Iterable[Coded], part: int) -> Iterator[Piece]:
        labels, starts = self.cluster_labels, self.starts[part]
        labels = None if labels is None else pd.Index(labels.array)  # threads share no hash table
        for each in coded:
            whole, own = each.design.rows.units, slice(each.lead, None)
            if each.lead == whole.n_rows:
                continue
            units, clusters = Units(whole.index[own]), None
            if labels is not None and whole.cluster is not None:
                codes, clusters = whole.cluster[own], labels.get_indexer(whole.labels)
                if clusters.min() < 0:
                    raise Unstreamable("Different pieces read the clusters' labels differently")
                units = replace(units, cluster=codes, cluster_labels=pd.Index(clusters))
            led = self.problem(each.design, each.x)
            yield Piece(led.rows(own), units, clusters, starts, each.strata, each.design, led)
            starts = starts + each.sizes


@dataclass(frozen=True, eq=False)
class Table:
    """All the kept rows of a fit."""

    stream: Stream
    coder: Coder
    execution: Execution

    @property
    def sizes(self) -> tuple[int, ...]:
        """The rows of each stratum."""
        return tuple(self.coder.starts[-1].tolist())

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    def total(self, function: Callable[[Piece], Sums]) -> Sums:
        """One pass, which adds up what a function gives for each piece. It must pickle."""
        task, ordered = partial(_of_part, self.coder, function), self.coder.reading.ordered
        return _added(over(self.stream, task, self.execution, ordered=ordered))

    @cached_property
    def whole(self) -> Piece:
        """All the rows as one piece, if they fit in memory."""
        reason = "A resample that is all but singular needs every row at once"
        frame = as_source(self.stream.store.load(self.stream.names, reason)).table
        return next(self.coder.pieces([self.coder.reading.coded(frame)], 0))


def _of_part(coder: Coder, function: Callable[[Piece], Sums], k: int, frames: Frames) -> Sums:
    return _added(map(function, coder.pieces(coder.reading.each(frames), k)))


def _added(parts: Iterable[Sums]) -> Sums:
    """A part with no kept row has no sums."""

    def both(one: Sums, other: Sums) -> Sums:
        return tuple(a + b for a, b in zip(one, other, strict=True)) if one else other

    return reduce(both, filter(None, parts), ())
