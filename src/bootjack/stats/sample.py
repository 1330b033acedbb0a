"""The data of a statistic's bootstrap: kept rows, groups, strata and numeric columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Codes, Mask
from bootjack.data.columns import Column
from bootjack.data.frames import as_source
from bootjack.data.rows import Rows
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.schemes import Scheme
from bootjack.stats import durations
from bootjack.stats.declaration import Use
from bootjack.stats.layout import Layout, lay_out
from bootjack.stats.pairs import Pairs, are_paired, for_each_sample
from bootjack.stats.reader import Heading, Reader
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.stack import Stack
from bootjack.stats.table import Table
from bootjack.stats.terms import CONTRASTS


@dataclass(frozen=True, eq=False)
class GroupedSample:
    """`layout` names the groups of `compare=` and `by=`, or the samples of a tuple.

    `table` has the rows of the user's functions, and `table.of` those of a built-in statistic.
    """

    request: StatisticsRequest
    rows: Rows
    table: Table
    variables: tuple[Heading, ...]
    uses: tuple[Use, ...]  # one for each built-in statistic
    layout: Layout
    apart: Codes | None  # by row, its sample, if the groups compared are resampled apart
    gaps: tuple[Column, ...] = ()  # the columns that reach the user's functions with gaps

    @property
    def units(self) -> Units:
        return self.table.units

    @property
    def by_group(self) -> bool:
        """Whether each group of the table is resampled apart, at its own size."""
        return self.apart is not None and self.apart is self.table.group

    @property
    def paired(self) -> bool:
        rows = self.rows
        return rows.paired if isinstance(rows, Stack) else isinstance(rows.source, Pairs)

    @property
    def facts(self) -> tuple[str, ...]:
        units, facts = self.units, [f"{self.units.n_obs:,} rows"]
        stack = self.rows if isinstance(self.rows, Stack) else None
        if isinstance(self.rows.source, Pairs):
            facts.append(f"{len(self.rows.source.parts)} paired samples")
        if stack is not None:
            facts.append(
                f"{len(stack.parts)} {'paired' if stack.paired else 'independent'} samples"
            )
        elif self.layout.compare is not None:
            facts.append(f"compared by {self.layout.compare}")
        if self.layout.by:
            facts.append(f"within each {' and '.join(self.layout.by)}")
        if "cluster" in self.request.options:
            facts.append(f"{units.counted} clusters")
        if units.weights is not None:
            facts.append("weighted")
        events = [f"event: {v.name} = {v.outcomes[1]}" for v in self.variables if v.outcomes]
        times = [f"{v.name} in {v.unit}" for v in self.variables if v.unit]
        return (*facts, *dict.fromkeys([*events, *times]))


def samples_in(data: Any) -> tuple[Any, ...]:
    """The samples of a tuple, or else the data alone."""
    several = isinstance(data, tuple) and data and not (data[0] is None or np.isscalar(data[0]))
    return data if several else (data,)


def read_sample(
    data: Any,
    request: StatisticsRequest,
    *,
    stratify: bool,
    scheme: Scheme | None = None,
    like: GroupedSample | None = None,
) -> GroupedSample:
    """Read the data for a scheme, or without one only to compute the statistics.

    With `stratify`, groups are resampled apart where that is right. The pairing and the units of
    time are those of any sample that it is to be `like`.
    """
    new_values = scheme is not None and scheme.draws_responses and not scheme.gives_datasets
    draws_units = scheme is not None and scheme.draws_units
    sources = [as_source(each) for each in samples_in(data)]
    paired = are_paired(sources, request) if like is None else like.paired
    if paired and not for_each_sample(sources, request):
        sources = [Pairs(sources)]
    if len(sources) > 1 and request.compare is not None:
        raise BootjackError("The samples of a tuple are the groups already. Leave out ⟦compare=⟧.")
    # How many rows fall in a group is part of the sampling error of its total, and of a survey.
    domains = draws_units and (request.has_totals or "weights" in request.options)
    stratify = stratify and (len(sources) > 1 or not domains)
    count, first_source = len(sources), sources[0]
    truth_first = isinstance(first_source, Pairs) and len(first_source.parts[0].names) == 1
    request = request.written_out(first_source.names, truth_first=truth_first)
    _require_groups(request, count)
    readers = [Reader(each, _for_sample(request, k, count)) for k, each in enumerate(sources)]
    for reader in readers:
        reader.read(new_values, draws_units, stratify, readers if paired and count > 1 else ())
    first = readers[0]
    rows, columns, present, masks = first.rows, first.columns, first.present, first.masks
    compared, by = first.groups()
    if len(readers) > 1:
        kinds = {(*((v.outcomes, v.unit) for v in r.variables),) for r in readers}
        if len(kinds) > 1:
            raise BootjackError(
                "The samples differ in their columns or their two outcomes. Make them agree."
            )
        rows = stack = Stack.of([reader.rows for reader in readers], paired=paired)
        columns = [np.concatenate(own) for own in zip(*(r.columns for r in readers), strict=True)]
        by_sample = ([reader.present, *reader.masks] for reader in readers)
        present, *masks = (_joined(own, stack) for own in zip(*by_sample, strict=True))
        compared = stack.sample, stack.levels
    if rows.units.size < 2:
        raise BootjackError("The data have one row, which cannot be resampled. Pass at least two.")
    variables = durations.rescale(
        columns, first.variables, first.uses, like.variables if like else None
    )
    contrast = CONTRASTS[request.contrast or "difference"]
    group, layout = lay_out(compared, by, request.base, contrast)
    # A segment's size varies with the units drawn. New values leave every row where it is.
    apart = group if new_values or not by else compared and compared[0]
    units = _within_groups(rows.units, apart) if stratify and apart is not None else None
    segments = layout.segments if by else None
    table = Table(tuple(columns), units or rows.units, group, present, tuple(masks), segments)
    gaps = tuple(column for reader in readers for column in reader.gaps)
    apart = apart if units else None
    return GroupedSample(request, rows, table, variables, first.uses, layout, apart, gaps)


def _require_groups(request: StatisticsRequest, samples: int) -> None:
    """Refuse an option that these groups, or the lack of any, would leave without effect."""
    if samples > 1 and request.by:
        raise BootjackError(
            "⟦by=⟧ takes one table, not a tuple of samples. Put them in one frame, with a column "
            "for ⟦compare=⟧."
        )
    asked = {} if request.has_entries else {"base": request.base, "contrast": request.contrast}
    asked["adjust"] = any(each.adjust for each in request.built_in) or None
    if request.compare is None and not (samples > 1 and request.built_in):
        for option in (option for option, value in asked.items() if value is not None):
            raise BootjackError(f"⟦{option}=⟧ has no use without groups. Name them in ⟦compare=⟧.")


def _joined(masks: tuple[Mask | None, ...], stack: Stack) -> Mask | None:
    if all(mask is None for mask in masks):
        return None
    parts = zip(masks, stack.parts, strict=True)
    return np.concatenate([np.ones(p.units.n_rows, bool) if m is None else m for m, p in parts])


def _for_sample(request: StatisticsRequest, k: int, count: int) -> StatisticsRequest:
    """With several samples, an option may be a tuple that has a part for each."""
    if count == 1:
        return request
    options = {
        option: spec[k] if isinstance(spec, tuple | list) and len(spec) == count else spec
        for option, spec in request.options.items()
    }
    return replace(request, options=options)


def _within_groups(units: Units, group: Codes) -> Units | None:
    """The units with the groups as strata, inside any others; None if a cluster spans groups."""
    if units.crossed:
        return None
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
    return replace(units, strata=strata, stratum_labels=pd.RangeIndex(strata.max() + 1))
