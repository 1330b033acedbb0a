"""What may be given where a column is asked for: a name, an expression, or a value per row."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.columns import Column, Role, as_numbers, is_numbers, read_column, require
from bootjack.data.expressions import Categories, Expression, State, column_expression, parse_spec
from bootjack.data.frames import UNNAMED, Source, lone_column, require_same_order
from bootjack.data.limits import require_room
from bootjack.errors import BootjackError, listing

Spec: TypeAlias = Any  # a name, an expression, an array or Series, or None for a lone column


@dataclass(frozen=True, eq=False)
class Quantity:
    """A spec, resolved against the data."""

    expression: Expression
    columns: tuple[Column, ...]  # the expression's inputs
    index: pd.Index
    given: bool = False  # passed as values, so that other data do not have it
    state: State = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.expression.name

    def evaluate(self, kept: Codes | None) -> Any:
        inputs = [column.at(kept) for column in self.columns]
        return self.expression.evaluate(inputs, self.state, learn=True)

    def learn_from_repeats(self, kept: Codes | None, frequency: Array) -> None:
        """Take any means and knots from the rows repeated, as if they had been given so."""
        self.evaluate(kept)
        if self.state:
            require_room(int(frequency.sum()), 8, f"Learning {self.name!r} from the repeated rows")
            rows = np.arange(len(self.index)) if kept is None else kept
            self.state.clear()
            self.evaluate(rows.repeat(frequency.astype(np.intp)))

    def values(self, kept: Codes | None) -> Any:
        """One value for each kept row, none of them missing or infinite."""
        for column in self.columns:
            column.require_complete(kept, self.index, "Fill in or remove those rows")
        result = self.evaluate(kept)
        if self.expression.code is None:
            return result
        values = as_vector(self.name, result, len(self.index if kept is None else kept))
        require_defined(self.name, values, self.rows(kept))
        return values

    def numbers(self, kept: Codes | None) -> Array:
        """The values as a new float64 array."""
        return np.array(as_numbers(self.name, self.values(kept)))

    def rows(self, kept: Codes | None) -> pd.Index:
        return self.index if kept is None else self.index[kept]


def bind(expression: Expression, source: Source) -> Quantity:
    columns = tuple(source.column(each.column, each.role) for each in expression.inputs)
    return Quantity(expression, columns, source.index)


def resolve(spec: Spec, source: Source, role: Role, option: str = "values") -> Quantity:
    """Find what a spec refers to. `option` names an array that has no name of its own."""
    if spec is None:
        if len(source.names) != 1:
            raise BootjackError(f"Name a column: the data have {listing(source.names)}.")
        spec = source.names[0]
    if isinstance(spec, str):
        return bind(parse_spec(spec, source.names, role), source)
    if np.isscalar(spec) or (isinstance(spec, tuple) and str(spec) in source):
        return bind(column_expression(str(spec), source.names, role), source)
    given = lone_column(spec, f"{option}=")
    if len(given.index) != len(source.index):
        raise BootjackError(
            f"{option}= has {len(given.index):,} values, but the data have {len(source.index):,} "
            "rows. Pass the name of one column, or one value for each row."
        )
    require_same_order(given, source, f"{option}=")
    name = option if given.names[0] in (UNNAMED, "0") else given.names[0]
    column = read_column(name, given.raw(0).copy(), role, source.index)
    return Quantity(column_expression(name, [name], role), (column,), source.index, given=True)


def as_vector(name: str, result: Any, n_rows: int) -> Any:
    """What an expression gave, as NumPy numbers or a pandas array."""
    if isinstance(result, Categories):
        result = result.data
    result = getattr(result, "__wrapped__", result)  # formulaic's transforms return a proxy
    if np.shape(result) != (n_rows,):
        raise BootjackError(f"{name!r} must give one value for each row. Check the expression.")
    if is_numbers(result):
        return result
    series = pd.Series(result, copy=False)
    if series.dtype.kind not in "biuf":
        return series.array
    return series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()


def require_defined(name: str, values: Any, index: pd.Index) -> None:
    """Refuse what an expression could not compute, such as log(0) or log(-1)."""
    good = np.isfinite(values) if is_numbers(values) else ~pd.isna(values)
    remedy = "Change the expression or remove those rows"
    require(good, values, index, f"{name!r} is infinite or undefined", remedy)
