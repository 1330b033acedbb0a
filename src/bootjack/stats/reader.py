"""One sample's kept rows, and the columns and rows that each statistic reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.columns import Column, as_labels, as_numbers, is_numbers
from bootjack.data.frames import Source
from bootjack.data.reach import Reach, find_reach
from bootjack.data.responses import binary
from bootjack.data.rows import columns_of, gaps_by_column, gaps_in, keep_rows, resolve_options
from bootjack.data.specs import Quantity, as_vector, resolve
from bootjack.errors import BootjackError
from bootjack.notes import Tally
from bootjack.run.resamples import repeated_rows, written_out
from bootjack.stats.declaration import Coded, Statistic, Use
from bootjack.stats.layout import MOST_GROUPS, Labels
from bootjack.stats.pairs import vector_names
from bootjack.stats.request import StatisticsRequest, default_name
from bootjack.stats.table import is_binary


@dataclass(frozen=True)
class Heading:
    """What a column of the table was read from."""

    name: str
    own: bool  # whether it is a column of the data, not an expression or a separate array
    outcomes: tuple[Any, Any] | None = None  # the labels that 0 and 1 stand for
    unit: str | None = None  # of a duration
    quantity: Quantity | None = None  # None if it only marks another's gaps


class Reader:
    """`read` fills in the rows and columns. A mask is by kept row, or None for all of them.

    Attributes:
        columns: Each distinct column of the built-in statistics, with 0 outside its mask.
        masks: By column, the rows of the statistics that read it.
        present: The rows that the user's functions get.
        gaps: The columns that reach those functions with gaps.
    """

    def __init__(self, source: Source, request: StatisticsRequest) -> None:
        self.source, self.request = source, request
        self.columns: list[Array] = []
        self.variables: list[Heading] = []
        self.masks: list[Mask | None] = []
        self._read: Mask | None = None  # the rows that any statistic reads
        self._places: dict[object, int] = {}
        self._whole = [
            resolve(name, source, "untouched") for name in source.names if request.has_functions
        ]
        self._wanted = [self._quantities(each) for _, each in request.statistics]
        self._compare = []
        if request.compare is not None:
            self._compare = [resolve(request.compare, source, "label", "compare")]
        self._by = [resolve(spec, source, "label", "by") for spec in request.by]
        self._covariates = {
            each: [resolve(spec, source, "number", "adjust") for spec in each.adjust]
            for each in request.built_in
        }
        for covariate in chain(*self._covariates.values()):
            read = {covariate.name, *(column.name for column in covariate.columns)}
            if any(
                not (each.given or covariate.given) and each.name in read for each in self._compare
            ):
                raise BootjackError(
                    f"⟦adjust=⟧ reads {self._compare[0].name!r}, which ⟦compare=⟧ compares. Adjust "
                    "only for values from before the groups were assigned."
                )

    def _quantities(self, statistic: Any) -> list[Quantity]:
        """What must be complete in a row for a statistic to use it."""
        if not isinstance(statistic, Statistic):
            vectors = vector_names(self.source)
            return [each for each in self._whole if each.name in vectors]
        return [
            resolve(spec, self.source, "label" if k < statistic.n_labels else "number")
            for k, spec in enumerate(self.request.specs(statistic, self.source.names))
        ]

    def _with_rivals(self) -> list[list[Quantity]]:
        """What each statistic needs. Models that are compared must be scored on the same rows."""
        stems = [
            each.entry.statistic if isinstance(each, Statistic) and each.entry else None
            for _, each in self.request.statistics
        ]
        gapped: dict[str | None, list[Quantity]] = {}
        for stem, own in zip(stems, self._wanted, strict=True):
            if stem is not None and any(c.missing is not None for c in columns_of(own[1:])):
                gapped.setdefault(stem, []).extend(own[1:])
        pairs = zip(stems, self._wanted, strict=True)
        return [[*own, *gapped.get(stem, ())] for stem, own in pairs]

    def read(
        self, new_values: bool, draws_units: bool, stratify: bool, partners: Sequence["Reader"]
    ) -> None:
        """A row needs its `partners`' rows to be complete.

        The scheme may draw `new_values` for each row, or choose among the units (`draws_units`), so
        that one which adds nothing counts; it may `stratify` by group.
        """
        source, request = self.source, self.request
        free = request.free_columns(source.names) if new_values and request.has_functions else ()
        drawn = [resolve(name, source, "number") for name in free]
        built_in = [isinstance(each, Statistic) for _, each in request.statistics]
        used = [q for own, known in zip(self._wanted, built_in, strict=True) if known for q in own]
        labels, covariates = [*self._compare, *self._by], chain(*self._covariates.values())
        used = [*drawn, *used, *covariates, *self._whole, *labels]
        needs = [
            [*drawn, *own, *(q for other in partners for q in other._wanted[k]), *labels]
            for k, own in enumerate(self._with_rivals())
        ]
        if request.missing != "drop":
            needs = [[*used, *(q for own in needs for q in own)]] * len(needs)
        masks = self._keep(used, needs, new_values, draws_units, stratify)
        self.present = masks[built_in.index(False) if False in built_in else 0]
        self.gaps = self._gaps_passed()
        for quantity in drawn:
            self._place(quantity, None)
        every = zip(request.statistics, self._wanted, masks, strict=True)
        self.uses: tuple[Use, ...] = tuple(
            self._use(each, own, mask)
            for (_, each), own, mask in every
            if isinstance(each, Statistic)
        )

    def _keep(
        self,
        used: list[Quantity],
        needs: list[list[Quantity]],
        new_values: bool,
        draws_units: bool,
        stratify: bool,
    ) -> list[Mask | None]:
        """Choose the rows, and give each statistic's mask."""
        source, request = self.source, self.request
        options = resolve_options(source, request.options)
        keep = partial(keep_rows, source, used, options, request.missing, weightless=draws_units)
        complete = all(c.missing is None for own in needs for q in own for c in q.columns)
        if complete and "weights" not in options and not new_values:
            self.rows = keep(required=())
            return [None] * len(needs)
        gaps = [gaps_in(columns_of(own), len(source.index)) for own in needs]
        # A row that no statistic reads still varies a total, and the make-up of its stratum.
        # Groups that are resampled apart are held at their sizes, so there it has no place.
        idle = draws_units and (request.has_totals or "strata" in options)
        idle = idle and request.missing == "drop" and not (stratify and self._compare)
        shared = not idle and all(np.array_equal(gaps[0], each) for each in gaps[1:])
        if new_values and not shared:
            raise BootjackError(
                "The scheme draws whole rows of new values, but the statistics' columns have gaps "
                "in different rows. Pass ⟦missing='listwise'⟧, or use ⟦scheme='case'⟧."
            )
        required = needs[0] if shared else []
        among = None if shared or idle else ~np.logical_and.reduce(gaps)
        notes = [] if shared else self._notes(needs, gaps)
        among = among if among is None or among.any() else None  # refused below, by name
        rows = keep(required=required, among=among)
        if new_values and (units := written_out(rows.units)) is not rows.units:
            again = repeated_rows(rows.units)
            rows = replace(rows, kept=again if rows.kept is None else rows.kept[again], units=units)
        self.rows = replace(rows, notes=(*rows.notes, *notes)) if notes else rows
        masks = [~each if rows.kept is None else ~each[rows.kept] for each in gaps]
        if rows.units.weights is not None:
            masks = [mask & (rows.units.weights > 0) for mask in masks]
        for k, mask in enumerate(masks):
            if not mask.any():
                raise BootjackError(
                    f"No rows are left for {self._name(k)!r}: all have missing values or no "
                    "weight. Leave it out, or fill in its columns."
                )
        if not (read := np.logical_or.reduce(masks)).all():
            self._read = read
        return [None if mask.all() else mask for mask in masks]

    def _name(self, k: int) -> str:
        name, statistic = self.request.statistics[k]
        return name or default_name(statistic, [each.name for each in self._wanted[k]])

    def _notes(self, needs: list[list[Quantity]], gaps: list[Mask]) -> list[str]:
        return [
            Tally(
                *("Dropped ", own.sum(), " of ", len(own), f" rows from {self._name(k)!r}, "),
                *("with missing values in ", gaps_by_column(columns_of(needs[k])), "."),
            )
            for k, own in enumerate(gaps)
            if own.any()
        ]

    def _gaps_passed(self) -> tuple[Column, ...]:
        gapped = [column for column in columns_of(self._whole) if column.missing is not None]
        rows = self._positions(self.present)
        return tuple(
            column
            for column in gapped
            if rows is None or gaps_in([column], len(self.source.index))[rows].any()
        )

    def _positions(self, mask: Mask | None) -> Codes | None:
        """A mask's rows, as positions in the data."""
        kept = self.rows.kept
        if mask is None:
            return kept
        return np.flatnonzero(mask) if kept is None else kept[mask]

    def _values(self, quantity: Quantity, mask: Mask | None) -> Any:
        """An expression such as x > x.median() sees the repeats of `frequency=`."""
        rows, frequency = self._positions(mask), self.rows.units.frequency
        if frequency is not None and quantity.expression.code is not None:
            quantity.learn_from_repeats(rows, frequency if mask is None else frequency[mask])
        return quantity.values(rows)

    def _use(self, statistic: Statistic, quantities: list[Quantity], mask: Mask | None) -> Use:
        beside = tuple(each.name for each in quantities)
        if statistic.coding:
            values = [self._values(each, mask) for each in quantities]
            pairs = zip(quantities, statistic.coding.code(statistic, beside, values), strict=True)
            return Use(statistic, tuple(self._place(each, mask, coded=own) for each, own in pairs))
        columns = tuple(
            self._place(each, mask, statistic if statistic.has_event and not k else None, beside)
            for k, each in enumerate(quantities)
        )
        covariates = (self._covariate(each, mask) for each in self._covariates.get(statistic, ()))
        return Use(statistic, (*columns, *chain(*covariates)))

    def _covariate(self, quantity: Quantity, mask: Mask | None) -> list[int]:
        """Its column, with any gaps filled by its mean; and then one that marks the gaps."""
        known = ~gaps_in(quantity.columns, len(self.source.index))
        known = known if self.rows.kept is None else known[self.rows.kept]
        within = np.ones(len(known), bool) if mask is None else mask
        if not (known := known & within).any():
            raise BootjackError(f"{quantity.name!r} has no values. Leave it out of ⟦adjust=⟧.")
        values = as_numbers(quantity.name, self._values(quantity, known))
        _require_row_by_row(quantity, self._positions(known))
        columns, gaps = [_spread(values, known)], within & ~known
        if gaps.any():
            columns[0][gaps] = values.mean()
            columns.append(gaps.astype(float))
        self.columns += columns
        self.masks += [mask] * len(columns)
        self.variables += [Heading(quantity.name, False, quantity=quantity)]
        self.variables += [Heading(quantity.name, False)] * (len(columns) - 1)
        return list(range(len(self.columns) - len(columns), len(self.columns)))

    def _place(
        self,
        quantity: Quantity,
        mask: Mask | None,
        events_of: Statistic | None = None,
        beside: tuple[str, ...] = (),
        coded: Coded | None = None,
    ) -> int:
        """A column's number. A duration's unit will depend on the columns `beside` it."""
        name, unit = quantity.name, None
        values, outcomes, reading = coded or Coded(self._values(quantity, mask))
        _require_row_by_row(quantity, self._positions(mask))
        if events_of is not None:
            if not (events_of.event is None and is_numbers(values) and is_binary(values)):
                values, outcomes = binary(values, events_of.event, name=name)
        elif values.dtype.kind == "m":
            values, unit = (pd.TimedeltaIndex(values) / pd.Timedelta(seconds=1)).values, "seconds"
        rows = None if mask is None else mask.tobytes()
        key = (quantity if quantity.given else name, outcomes, reading, rows, unit and beside)
        if key not in self._places:
            self._places[key] = len(self.columns)
            # A view of the user's frame is read-only, and so is copied.
            numbers = np.require(as_numbers(name, values), None, ["C", "W"])
            self.columns.append(_spread(numbers, mask))
            self.masks.append(mask)
            own = not (quantity.given or unit) and name in self.source
            self.variables.append(Heading(name, own, outcomes, unit, quantity))
        return self._places[key]

    def groups(self) -> tuple[Labels | None, list[Labels]]:
        """Each kept row's label under `compare=`, and in each column of `by=`."""
        compared = self._labels(self._compare[0]) if self._compare else None
        if compared and not 2 <= len(levels := compared[1]) <= MOST_GROUPS:
            raise BootjackError(
                f"⟦compare=⟧ needs from 2 to {MOST_GROUPS:,} groups, and {levels.name!r} has "
                f"{len(levels):,}. Choose another column; repeated measures go in ⟦cluster=⟧."
            )
        return compared, [self._labels(each) for each in self._by]

    def _labels(self, quantity: Quantity) -> Labels:
        """A row that no statistic reads takes the labels of the first that one does."""
        codes, levels = as_labels(quantity.name, self._values(quantity, self._read))
        if self._read is not None:
            codes = _spread(codes, self._read) + codes[0] * ~self._read
        return codes, levels


def _require_row_by_row(quantity: Quantity, rows: Codes | None) -> None:
    """An expression is computed once, so whatever it estimates would not vary."""
    expression = quantity.expression
    if expression.rowwise and not quantity.state:
        return

    def afresh(inputs: list[Any]) -> Any:
        return as_vector(quantity.name, expression.evaluate(inputs, {}, learn=True), len(inputs[0]))

    if find_reach(afresh, [column.at(rows) for column in quantity.columns]) is Reach.SET:
        raise BootjackError(
            f"{quantity.name!r} depends on the other rows, and would keep its values in every "
            "resample, which misstates the error. Compute it in a function of the data; or, to "
            "hold it fixed, make it a column first."
        )


def _spread(values: Any, mask: Mask | None) -> Any:
    if mask is None:
        return values
    out = np.zeros(len(mask), values.dtype)
    out[mask] = values
    return out
