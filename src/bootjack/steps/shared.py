"""One set of units for several steps, each of which reads the weights of its own complete rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.data.columns import is_numbers
from bootjack.data.crossing import clustered
from bootjack.data.frames import Source
from bootjack.data.rows import Rows
from bootjack.data.specs import Quantity
from bootjack.data.units import Units
from bootjack.engine.jobs import BatchFunction
from bootjack.errors import BootjackError
from bootjack.run.jackknife import Shortcut
from bootjack.schemes.base import Batch, Slab


@dataclass(frozen=True, eq=False)
class Narrowing:
    """Where a step's units stand among the shared ones."""

    places: Codes | None  # by own unit; None if they are the shared units, in order
    count: int  # of the shared units

    def __call__(self, batch: Batch) -> Batch:
        """A batch of weights on the shared units, as one on the step's own."""
        if self.places is None:
            return batch
        return Batch(batch.blocks, partial(self._slabs, batch), first=batch.first)

    def _slabs(self, batch: Batch) -> Iterator[Slab]:
        places = self.places
        assert places is not None
        in_order = bool((places[1:] > places[:-1]).all())
        for start, weights in batch.slabs() if in_order else [(0, batch.weights())]:
            low, high = 0, len(places)
            if in_order:
                low, high = np.searchsorted(places, [start, start + weights.shape[1]]).tolist()
            if high > low:
                own = lanes.empty((len(weights), high - low, lanes.LANES), weights.dtype)
                yield low, np.take(weights, places[low:high] - start, axis=1, out=own, mode="clip")

    def function(self, own: BatchFunction) -> BatchFunction:
        """A step's function of weights on its own units, as one of the shared weights."""
        return own if self.places is None else _Narrowed(own, self)

    def spread(self, values: Array, absent: Any = 0.0) -> Array:
        """Values by own unit, as values by shared unit."""
        if self.places is None:
            return values
        out = np.full((self.count, *values.shape[1:]), absent, float)
        out[self.places] = values
        return out

    def shortcut(self, own: Shortcut, estimate: Array) -> tuple[Array, Codes | None]:
        """A step's deletions by shared unit. Deleting a unit that it lacks changes nothing."""
        values, rough = own()
        if self.places is not None and rough is not None:
            rough = self.places[rough]
        return self.spread(values, estimate), rough


@dataclass(frozen=True)
class _Narrowed:
    own: BatchFunction
    narrowing: Narrowing

    @property
    def width(self) -> int:
        return self.own.width

    @property
    def blocks(self) -> int:
        return self.own.blocks

    def __call__(self, batch: Batch, wanted: range) -> Array:
        return self.own(self.narrowing(batch), wanted)


@dataclass(frozen=True)
class Joined:
    """The values of several functions of one batch, side by side. The weights are drawn once."""

    functions: Sequence[BatchFunction]
    count: int  # of the units

    @property
    def width(self) -> int:
        return sum(each.width for each in self.functions)

    @property
    def blocks(self) -> int:
        return min(each.blocks for each in self.functions)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        batch = batch.kept(self.count)
        return np.concatenate([each(batch, wanted) for each in self.functions], axis=1)


@dataclass(frozen=True, eq=False)
class SharedRows:
    """The rows that any of some steps uses, and their units, which carry no step's weights."""

    rows: Rows
    units: Units

    @classmethod
    def of(cls, steps: Mapping[str, Rows], strata: Any = None) -> "SharedRows":
        """Refuses steps whose data, clusters or frequencies differ. The keys name them."""
        widest = max(steps, key=lambda name: len(steps[name].source.names))
        source, options = steps[widest].source, _sampling(steps[widest])
        for name, rows in steps.items():
            _require_alike(name, rows, widest, steps[widest])
        used = np.zeros(len(source.index), bool)
        for rows in steps.values():
            used[positions(rows)] = True
        kept = None if used.all() else np.flatnonzero(used)
        units = Units(source.index if kept is None else source.index[kept])
        if group := options.get("cluster") or options.get("choice_set"):
            units = clustered(units, group, kept)
        if "frequency" in options:
            units = replace(units, frequency=options["frequency"].numbers(kept))
        columns = tuple(  # each step has its own reading of a column that they share
            {
                (it.name, is_numbers(it.values)) if rows.source.owns(it) else it: it
                for rows in steps.values()
                for it in rows.used
            }.values()
        )
        whole = Rows(source, kept, columns, units, (), options)
        return cls(whole, units if strata is None else whole.stratified(strata))

    def rows_of(self, rows: Rows) -> Codes:
        """Where each of a step's rows stands among the shared rows."""
        own = positions(rows)
        return own if self.rows.kept is None else np.searchsorted(self.rows.kept, own)

    def narrowing(self, rows: Rows) -> Narrowing:
        """For a step that is fitted to `rows.units`."""
        places, own, count = self.rows_of(rows), rows.units, self.units.count
        if self.units.cluster is not None:
            places = self.units.cluster[places]
        if own.cluster is not None:
            by_row, places = places, np.empty(own.count, np.intp)
            places[own.cluster] = by_row
        return Narrowing(None if np.array_equal(places, np.arange(count)) else places, count)


def positions(rows: Rows) -> Codes:
    """Where the kept rows stand in the data."""
    return np.arange(len(rows.source.index)) if rows.kept is None else rows.kept


def _sampling(rows: Rows) -> dict[str, Quantity]:
    """The options that say what a unit is."""
    group = "cluster" if "cluster" in rows.options else "choice_set"
    return {key: rows.options[key] for key in (group, "frequency") if key in rows.options}


def _require_alike(name: str, rows: Rows, other: str, widest: Rows) -> None:
    if difference := _difference(rows, widest.source):
        raise BootjackError(
            f"{name!r} and {other!r} have different data: {difference}. Give both one frame; each "
            "leaves out its own incomplete rows."
        )
    own, others = _sampling(rows), _sampling(widest)
    if "choice_set" in rows.options and "frequency" in own:
        raise BootjackError(f"{name!r} is a choice model with ⟦frequency=⟧. Repeat its sets.")
    for option in dict.fromkeys([*own, *others]):
        if not same_quantity(own.get(option), others.get(option)):
            raise BootjackError(
                f"{name!r} and {other!r} differ in ⟦{option}=⟧, so they cannot share resamples. "
                "Give both the same."
            )


def _difference(rows: Rows, source: Source) -> str:
    """How some rows' data differ from a source, in the index or a column in use."""
    own = rows.source
    if own is source:
        return ""
    if len(own.index) != len(source.index):
        return f"{len(own.index):,} rows against {len(source.index):,}"
    if not own.index.equals(source.index):
        return "their rows have different labels"
    for name in dict.fromkeys(column.name for column in rows.used if own.owns(column)):
        if name not in source:
            return f"only one has the column {name!r}"
        if not _same(*(each.raw(each.names.index(name)) for each in (own, source))):
            return f"the values of {name!r} differ"
    return ""


def same_quantity(one: Quantity | None, other: Quantity | None) -> bool:
    """Whether two steps' options have the same values, or are both absent."""
    if one is None or other is None:
        return one is other
    if len(one.columns) != len(other.columns) or (one.name != other.name and one.expression.code):
        return False
    pairs = zip(one.columns, other.columns, strict=True)
    return all(_same(a.values, b.values) for a, b in pairs)


def _same(one: Any, other: Any) -> bool:
    as_index: Callable[[Any], pd.Index] = partial(pd.Index, copy=False, tupleize_cols=False)
    return one is other or as_index(one).equals(as_index(other))
