"""The data of a statistic's bootstrap: kept rows, groups, strata and numeric columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.api.resamples import repeated_rows, written_out
from bootjack.api.statistics.request import Request
from bootjack.api.statistics.stack import Stack
from bootjack.arrays import Array, Codes
from bootjack.data.columns import is_numbers
from bootjack.data.frames import Source, as_source
from bootjack.data.responses import binary
from bootjack.data.rows import Rows, keep_rows, resolve_options
from bootjack.data.specs import Quantity, resolve
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.stats.builtins import Use
from bootjack.stats.table import Table, is_binary

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Variable:
    """What a column of the table was read from."""

    name: str
    own: bool  # whether it is a column of the data, not an expression or a separate array
    outcomes: tuple[Any, Any] | None = None  # the labels that 0 and 1 stand for


@dataclass(frozen=True, eq=False)
class Sample:
    """`levels` name the groups of `compare=`, or the samples of a tuple."""

    request: Request
    rows: Rows
    table: Table
    variables: tuple[Variable, ...]
    uses: tuple[Use, ...]  # one for each built-in statistic
    levels: pd.Index | None
    by_group: bool  # whether the groups are resampled apart

    @property
    def units(self) -> Units:
        return self.table.units

    @property
    def facts(self) -> tuple[str, ...]:
        units, facts = self.units, [f"{self.units.n_obs:,} rows"]
        if isinstance(self.rows, Stack):
            facts.append(f"{len(self.rows.parts)} independent samples")
        elif self.levels is not None:
            facts.append(f"compared by {self.levels.name}")
        if units.cluster is not None:
            facts.append(f"{units.count:,} clusters")
        if units.weights is not None:
            facts.append("weighted")
        events = [f"event: {v.name} = {v.outcomes[1]}" for v in self.variables if v.outcomes]
        return (*facts, *events)


def samples_in(data: Any) -> tuple[Any, ...]:
    """The independent samples of a tuple, or else the data alone."""
    several = isinstance(data, tuple) and data and not (data[0] is None or np.isscalar(data[0]))
    return data if several else (data,)


def read_sample(data: Any, request: Request, *, stratify: bool, new_values: bool = False) -> Sample:
    """`stratify` makes strata of the groups. `new_values` will be drawn for each row."""
    given = samples_in(data)
    if len(given) > 1 and request.compare is not None:
        raise BootjackError("The samples of a tuple are the groups already. Leave out compare=.")
    requests = [_for_sample(request, k, len(given)) for k in range(len(given))]
    readers = [
        _Reader(as_source(each), own, new_values) for each, own in zip(given, requests, strict=True)
    ]
    first = readers[0]
    rows, columns = first.rows, first.columns
    group, levels = None, None
    if len(readers) > 1:
        if len({(len(r.columns), *(v.outcomes for v in r.variables)) for r in readers}) > 1:
            raise BootjackError(
                "The samples differ in their columns or their two outcomes. Make them agree."
            )
        rows = stack = Stack.of([reader.rows for reader in readers])
        columns = [np.concatenate(own) for own in zip(*(r.columns for r in readers), strict=True)]
        group, levels = stack.sample, stack.levels
    elif request.compare is not None:
        group, levels = _groups(rows, request.compare)
    if rows.units.size < 2:
        raise BootjackError("The data have one row, which cannot be resampled. Pass at least two.")
    units = _within_groups(rows.units, group) if stratify and group is not None else None
    table = Table(tuple(columns), units or rows.units, group)
    return Sample(request, rows, table, tuple(first.variables), first.uses, levels, bool(units))


def _for_sample(request: Request, k: int, count: int) -> Request:
    """With several samples, an option may be a tuple that has a part for each."""
    if count == 1:
        return request
    options = {
        option: spec[k] if isinstance(spec, tuple | list) and len(spec) == count else spec
        for option, spec in request.options.items()
    }
    return replace(request, options=options)


class _Reader:
    """One sample's kept rows, and each distinct column that the built-in statistics read."""

    def __init__(self, source: Source, request: Request, new_values: bool) -> None:
        self.columns: list[Array] = []
        self.variables: list[Variable] = []
        self._places: dict[object, int] = {}
        wanted = [
            [
                resolve(spec, source, "label" if each.has_event and not k else "number")
                for k, spec in enumerate(request.specs(each, source.names))
            ]
            for each in request.built_in
        ]
        free = request.free_columns(source.names) if new_values and request.has_functions else ()
        own = [resolve(name, source, "number") for name in free]
        used = [*own, *(quantity for each in wanted for quantity in each)]
        if request.has_functions:
            used += [resolve(name, source, "untouched") for name in source.names]
        if request.compare is not None:
            used.append(resolve(request.compare, source, "label", "compare"))
        options = resolve_options(source, request.options)
        self.rows = rows = keep_rows(source, used, options, request.missing)
        if new_values and (units := written_out(rows.units)) is not rows.units:
            again = repeated_rows(rows.units)
            kept = again if rows.kept is None else rows.kept[again]
            self.rows = replace(rows, kept=kept, units=units)
        for quantity in own:
            self._place(quantity, False, None)
        self.uses = tuple(
            (
                each,
                tuple(
                    self._place(q, each.has_event and not k, each.event) for k, q in enumerate(qs)
                ),
            )
            for each, qs in zip(request.built_in, wanted, strict=True)
        )

    def _place(self, quantity: Quantity, has_event: bool, event: Any) -> int:
        name, outcomes, kept = quantity.name, None, self.rows.kept
        if has_event:
            values = quantity.values(kept)
            if not (event is None and is_numbers(values) and is_binary(values)):
                values, outcomes = binary(values, event, name=name)
        key = (quantity if quantity.given else name, outcomes)
        if key not in self._places:
            self._places[key] = len(self.columns)
            self.columns.append(np.array(values, float) if has_event else quantity.numbers(kept))
            own = not quantity.given and name in self.rows.source
            self.variables.append(Variable(name, own, outcomes))
        return self._places[key]


def _groups(rows: Rows, compare: Any) -> tuple[Codes, pd.Index]:
    group, levels = rows.labels(compare)
    if not 2 <= len(levels) <= MOST_GROUPS:
        raise BootjackError(
            f"compare= needs from 2 to {MOST_GROUPS:,} groups, and {levels.name!r} has "
            f"{len(levels):,}. Choose another column; repeated measures go in cluster=."
        )
    return group, levels


def _within_groups(units: Units, group: Codes) -> Units | None:
    """The units with the groups as strata, inside any others; None if a cluster spans groups."""
    if units.cluster is not None:
        by_row, group = group, np.empty(units.count, np.intp)
        group[units.cluster] = by_row
        if (group[units.cluster] != by_row).any():
            return None
    if units.strata is None:
        return replace(units, strata=group)
    strata = np.unique(group * (units.strata.max() + 1) + units.strata, return_inverse=True)[1]
    if (lone := np.bincount(strata, units.copies)[strata] < 2).any():
        raise BootjackError(
            f"Unit {units.labels[lone.argmax()]!s} is the only one of its group in its stratum, so "
            "its variation cannot be resampled. Merge that stratum with a similar one."
        )
    return replace(units, strata=strata, stratum_labels=None)
