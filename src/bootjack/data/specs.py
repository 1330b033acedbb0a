"""What may be given where a column is asked for: a name, an expression, or a value per row."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.columns import (
    Column,
    Role,
    Values,
    as_labels,
    as_numbers,
    find_column,
    gaps_in,
    is_numbers,
    read_column,
    require,
)
from bootjack.data.expressions import Categories, Expression, State, column_expression, parse_spec
from bootjack.data.frames import UNNAMED, Source, lone_column, require_same_order
from bootjack.data.limits import require_room
from bootjack.data.reach import Reach, find_reach, matching_rows
from bootjack.errors import BootjackError, listing
from bootjack.interrupt import uninterrupted

Spec: TypeAlias = Any  # a name, an expression, an array or Series, or None for a lone column

_LITERAL = re.compile(r"(?<![\w.])\d|'")  # a number or text within an expression


@dataclass(frozen=True, eq=False)
class Quantity:
    """A spec, resolved against the data."""

    expression: Expression
    columns: tuple[Column, ...]  # the expression's inputs
    index: pd.Index
    given: bool = False  # passed as values, so that other data do not have it
    state: State = field(default_factory=dict)
    _reach: dict[int, Reach] = field(default_factory=dict)  # by the number of rows kept

    @property
    def name(self) -> str:
        return self.expression.name

    def evaluate(self, kept: Codes | None) -> Any:
        result = self.expression.evaluate(self._inputs(kept), self.state, learn=True)
        skips = kept is not None and len(kept) < len(self.index)
        if skips and self.reach(kept) is Reach.ORDER:
            raise self._needs_a_column(Reach.ORDER, "would reach across the rows that are dropped")
        return result

    def reach(self, kept: Codes | None) -> Reach:
        """What a row's value depends on, once summaries such as x.mean() have been learnt."""
        if self.expression.rowwise:
            return Reach.ROW
        if (n_rows := len(self.index if kept is None else kept)) not in self._reach:
            inputs = self._inputs(kept)
            self.expression.evaluate(inputs, self.state, learn=True)
            self._reach[n_rows] = find_reach(
                lambda part: as_rows(self.name, self._recomputed(part), len(part[0])), inputs
            )
        return self._reach[n_rows]

    def replay(
        self, inputs: Sequence[Values], kept: Codes | None, prepare: Callable[[Any, int], Any]
    ) -> Any:
        """`prepare(result, n_rows)` at new inputs, with what was learnt from the `kept` rows."""
        if (reach := self.reach(kept)) is Reach.ROW:
            return prepare(self._recomputed(inputs), len(inputs[0]))
        fitted = self._inputs(kept)
        if (rows := matching_rows(inputs, fitted, reach)) is None:
            raise self._needs_a_column(reach, "has no value at data other than the fitted")
        return prepare(self._recomputed(fitted), len(fitted[0]))[rows]

    def _inputs(self, kept: Codes | None) -> list[Values]:
        return [column.at(kept) for column in self.columns]

    def _recomputed(self, inputs: Sequence[Values]) -> Any:
        return self.expression.evaluate(inputs, self.state, learn=False)

    def _needs_a_column(self, reach: Reach, consequence: str) -> BootjackError:
        return BootjackError(
            f"{self.name!r} depends on {reach.value}, so it {consequence}. "
            "Compute it as a column of the data first, and use that column."
        )

    def learn_from_repeats(self, kept: Codes | None, frequency: Array) -> None:
        """Take any means and knots from the rows repeated, as if they had been given so."""
        self.evaluate(kept)
        if (reach := self.reach(kept)) is not Reach.ROW and (frequency > 1).any():
            raise self._needs_a_column(reach, "would differ among the repeats of ⟦frequency=⟧")
        if self.state:
            require_room(int(frequency.sum()), 8, f"Learning {self.name!r} from the repeated rows")
            rows = np.arange(len(self.index)) if kept is None else kept
            self.state.clear()
            repeated = self._inputs(rows.repeat(frequency.astype(np.intp)))
            self.expression.evaluate(repeated, self.state, learn=True)

    def values(self, kept: Codes | None) -> Any:
        """One value for each kept row, none of them missing or infinite."""
        for column in self.columns:
            column.require_complete(kept, self.index, "Fill in or remove those rows")
        result = self.evaluate(kept)
        if self.expression.code is None:
            return result
        values = as_vector(self.name, result, len(self.index if kept is None else kept))
        require_defined(self.name, values, self.rows(kept))
        if isinstance(result, Categories) and not (result.contrasts is result.levels is None):
            codes, found = as_labels(self.name, values)
            order = result.base_first(self.name, found.tolist())
            return pd.Categorical.from_codes(codes, found).reorder_categories(order)
        return values

    def numbers(self, kept: Codes | None) -> Array:
        """The values as a new float64 array."""
        return np.array(as_numbers(self.name, self.values(kept)))

    def rows(self, kept: Codes | None) -> pd.Index:
        return self.index if kept is None else self.index[kept]


def bind(expression: Expression, source: Source) -> Quantity:
    columns = tuple(source.column(each.column, each.role) for each in expression.inputs)
    if expression.about_gaps and (gaps := [c.name for c in columns if c.missing is not None]):
        raise BootjackError(
            f"{expression.name!r} would never see the gaps in {listing(dict.fromkeys(gaps))}: "
            "incomplete rows are dropped before an expression is computed. Compute it as a column "
            "of the data first, and use that column."
        )
    return Quantity(expression, columns, source.index)


def resolve(spec: Spec, source: Source, role: Role, option: str = "values") -> Quantity:
    """Find what a spec refers to. `option` names an array that has no name of its own.

    The labels of a named option, such as cluster=, form groups.
    """
    if spec is None:
        if len(source.names) != 1:
            raise BootjackError(f"Name a column: the data have {listing(source.names)}.")
        spec = source.names[0]
    if isinstance(spec, str):
        named = option != "values"  # its column goes by the data's name, in whichever case
        spec = (find_column(spec, source.names) or spec) if named else spec
        quantity = bind(parse_spec(spec, source.names, role), source)
        grouping = named and role in ("label", "id") and quantity.expression.code is not None
        return _as_groups(quantity, option) if grouping else quantity
    if np.isscalar(spec) or (isinstance(spec, tuple) and str(spec) in source):
        return bind(column_expression(str(spec), source.names, role), source)
    given = lone_column(spec, f"{option}=")
    if len(given.index) != len(source.index):
        raise BootjackError(
            f"⟦{option}=⟧ has {len(given.index):,} values, but the data have "
            f"{len(source.index):,} rows. Pass the name of one column, or one value for each row."
        )
    require_same_order(given, source, f"{option}=")
    name = option if given.names[0] in (UNNAMED, "0") else given.names[0]
    column = read_column(name, given.raw(0).copy(), role, source.index)
    return Quantity(column_expression(name, [name], role), (column,), source.index, given=True)


def _as_groups(quantity: Quantity, option: str) -> Quantity:
    """Keep long ids whole, and refuse "firm + year", which reads as two groupings but adds them."""
    columns, expression = quantity.columns, quantity.expression
    uses = zip(expression.inputs, columns, strict=True)
    inputs = tuple(replace(use, exact=use.exact or _is_long(c.values)) for use, c in uses)
    quantity = replace(quantity, expression=replace(expression, inputs=inputs))
    if not expression.combines:
        return quantity
    kept = np.flatnonzero(~gaps_in(columns, len(quantity.index)))
    parts = [column.at(kept) for column in columns]
    with contextlib.suppress(BootjackError):  # text has no sum, and gets the same advice
        groups = as_vector(
            quantity.name, quantity.expression.evaluate(parts, {}, learn=True), len(kept)
        )
        if groups.dtype == bool:  # a condition, such as (age > 65) & smoker
            return quantity
        crossed = len(pd.MultiIndex.from_arrays(parts).unique())
        if _LITERAL.search(quantity.name) and len(pd.unique(groups)) == crossed:
            return quantity  # a key, such as 100 * state + county
    raise BootjackError(
        f"{option}={quantity.name!r} would do arithmetic on the labels in "
        f"{listing(dict.fromkeys(c.name for c in columns))}, and group the rows by the result. "
        f"⟦{option}=⟧ takes one grouping: name one column, or make a column with a label for each "
        f"combination. If the arithmetic is meant, write I({quantity.name})."
    )


def _is_long(values: Values) -> bool:
    """Whether these are whole numbers that float64 would round."""
    whole = is_numbers(values) and values.dtype.kind in "iu"
    return whole and bool(np.abs(values.astype(float)).max(initial=0) >= 2**53)


def basis_of(result: Any) -> dict[Any, Any] | None:
    """The columns, by name, of a result that has several, such as a spline."""
    if isinstance(result, Categories) or np.ndim(result) == 1:
        return None
    with uninterrupted():
        from formulaic.utils.cast import as_columns
    return basis if isinstance(basis := as_columns(result), dict) else None


def as_rows(name: str, result: Any, n_rows: int) -> Any:
    """What an expression gave, as a vector, or as a matrix if it is a basis."""
    if (basis := basis_of(result)) is None:
        return as_vector(name, result, n_rows)
    return np.column_stack(list(basis.values())).astype(float, copy=False)


def as_vector(name: str, result: Any, n_rows: int) -> Any:
    """What an expression gave, as a NumPy or pandas array."""
    if isinstance(result, Categories):
        result = result.data
    result = getattr(result, "__wrapped__", result)  # formulaic's transforms return a proxy
    if np.shape(result) != (n_rows,):
        raise BootjackError(f"{name!r} must give one value for each row. Check the expression.")
    if is_numbers(result):
        return result
    series = pd.Series(result, copy=False)
    if series.dtype.kind not in "biuf":
        return series.to_numpy() if series.dtype == object else series.array
    return series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()


def require_defined(name: str, values: Any, index: pd.Index) -> None:
    """Refuse what an expression could not compute, such as log(0) or log(-1)."""
    good = np.isfinite(values) if is_numbers(values) else ~pd.isna(values)
    remedy = "Change the expression or remove those rows"
    require(good, values, index, f"{name!r} is infinite or undefined", remedy)
