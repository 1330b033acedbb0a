"""The user's data in any container: a snapshot of it, its columns, and its rows given back."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace as changed
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from bootjack.arrays import AnyArray, Codes
from bootjack.data.columns import READ_AS, Column, Role, for_role, is_numbers, read_as
from bootjack.data.copies import snapshot
from bootjack.data.labelled import labels_of
from bootjack.errors import BootjackError, listing, unknown
from bootjack.memo import cached_property
from bootjack.notes import Note

UNNAMED = "x"  # the name of a lone column that has none


def as_source(data: Any) -> "Source":
    """Take a snapshot of a frame, a dict of arrays, a Series, an array or a list."""
    if isinstance(data, Source):
        return data
    if isinstance(data, np.ndarray | list | tuple | range):
        return ArraySource(_array(data))
    if isinstance(data, pd.DataFrame | pd.Series):
        return PandasSource(snapshot(data))
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return PandasSource(pd.Series(data, copy=True))
    if isinstance(data, Mapping):
        return DictSource(data)
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return NarwhalsSource(wrapped)
    if hasattr(data, "__array__") and np.ndim(data) > 0:
        return ArraySource(_array(data))
    raise BootjackError(
        f"Cannot use a {type(data).__name__} as data. Pass a pandas, polars or Arrow frame, "
        "a dict of arrays, an array or a list."
    )


def _array(data: Any) -> AnyArray:
    try:
        array = data.copy() if np.ma.isMaskedArray(data) else np.array(data)
    except ValueError as error:
        raise BootjackError("The rows of the data differ in length. Make them equal.") from error
    if array.ndim not in (1, 2):
        raise BootjackError(f"The data have {array.ndim} dimensions. Pass one or two, rows first.")
    if array.dtype.kind in "OU" and not isinstance(data, np.ndarray):  # None or NaN in a list
        array = (pd.Series if array.ndim == 1 else pd.DataFrame)(data).to_numpy(copy=True)
    return array


class Source:
    """A snapshot of the user's data, whose columns are checked when first used."""

    def __init__(self, labels: list[Any], index: pd.Index) -> None:
        self.labels = labels  # the columns as the user names them
        self.names = tuple(map(str, labels))
        self.index = index
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._columns: dict[tuple[str, Role], Column] = {}
        self._readings: dict[tuple[str, Role], Column] = {}

    def raw(self, position: int) -> AnyArray | pd.Series:
        """A column as it was given."""
        raise NotImplementedError

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        """Rows in the type that was given, with a fresh index and some columns replaced."""
        raise NotImplementedError

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def owns(self, column: Column) -> bool:
        return column in self._columns.values()

    def require_current_labels(self, column: Column) -> None:
        """Refuse value labels that the column's numbers have lost. Only pandas carries any."""

    def checksum_of_whole(self, names: Collection[str]) -> list[int] | None:
        """If these rows only stand for a longer table, the `checksum` of that."""
        return None

    def label(self, name: str) -> Any:
        return self.labels[self._positions[name]] if name in self else name

    def column(self, name: str, role: Role) -> Column:
        if (name, role) not in self._columns:
            if name not in self:
                raise unknown("column", name, self.names)
            if len(self._positions) < len(self.names) and Counter(self.names)[name] > 1:
                raise BootjackError(f"Several columns are named {name!r}. Rename all but one.")
            self._columns[name, role] = for_role(self._read(name, role), role, self.index)
        return self._columns[name, role]

    def _read(self, name: str, role: Role) -> Column:
        """Roles that read a column alike get one object, so that it counts as one column."""
        key = name, READ_AS.get(role, role)
        if key not in self._readings:
            self._readings[key] = self._reading(*key)
        return self._readings[key]

    def _reading(self, name: str, role: Role) -> Column:
        return read_as(name, self.raw(self._positions[name]), role, self.index)

    @cached_property
    def table(self) -> pd.DataFrame:
        columns = {position: self.raw(position) for position in range(len(self.names))}
        return pd.DataFrame(columns, index=self.index, copy=False).set_axis(self.names, axis=1)

    @property
    def loaded(self) -> pd.DataFrame:
        """The columns of `table` that need no more reading."""
        return self.table


class ArraySource(Source):
    """A NumPy array: plain, masked or structured."""

    def __init__(self, array: AnyArray) -> None:
        plain = [UNNAMED] if array.ndim == 1 else range(array.shape[1])
        super().__init__(list(array.dtype.names or plain), pd.RangeIndex(len(array)))
        self.array = array

    def _key(self, position: int) -> Any:
        if self.array.dtype.names:
            return self.labels[position]
        return np.s_[:] if self.array.ndim == 1 else np.s_[:, position]

    def raw(self, position: int) -> AnyArray | pd.Series:
        values = self.array[self._key(position)]
        if not np.ma.isMaskedArray(values):
            return values.astype(str) if values.dtype.kind == "S" else values
        if values.dtype.kind in "biu":
            return pd.Series(pd.array(np.ma.getdata(values))).mask(np.ma.getmaskarray(values))
        return pd.Series(values)

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        rows = self.array.take(positions, axis=0)
        if not replace:
            return rows
        new = {name: np.asarray(values) for name, values in replace.items()}
        if rows.dtype.names:
            new = {name: rows[name] for name in self.names} | new
            rows = np.empty_like(rows, [(name, values.dtype) for name, values in new.items()])
        else:
            rows = rows.astype(np.result_type(rows, *new.values()), copy=False)
        for name, values in new.items():
            rows[self._key(self._positions[name])] = values
        return rows


class PandasSource(Source):
    """A pandas frame or Series."""

    def __init__(self, data: pd.DataFrame | pd.Series) -> None:
        if isinstance(data, pd.Series):
            labels = [UNNAMED if data.name is None else data.name]
        else:
            labels = data.columns.tolist()
        super().__init__(labels, data.index)
        self.data = data

    def raw(self, position: int) -> pd.Series:
        if isinstance(self.data, pd.Series):
            return self.data
        if self.data.columns.is_unique:
            return self.data[self.labels[position]]
        return self.data.iloc[:, position]

    def require_current_labels(self, column: Column) -> None:
        name = column.name
        if not is_numbers(column.values) and (labels := labels_of(self.data, self.label(name))):
            labels.require_current(self.raw(self._positions[name]))

    def _read(self, name: str, role: Role) -> Column:
        labels = labels_of(self.data, self.label(name))
        codes = role == "operand" and labels is not None and labels.is_factor
        return super()._read(name, "number" if codes else role)

    def _reading(self, name: str, role: Role) -> Column:
        """Arithmetic sees the numbers of a column with value labels, and a factor the labels."""
        if (labels := labels_of(self.data, self.label(name))) is None or role == "untouched":
            return super()._reading(name, role)
        raw = labels.codes(self.raw(self._positions[name]))
        as_factor = role == "label" or (role == "either" and labels.is_factor)
        if raw.dtype.kind in "iuf" and as_factor:
            return read_as(name, labels.factor(raw), "untouched", self.index)
        column = read_as(name, raw, role, self.index)
        if not labels.declared or labels.is_factor or not raw.isin(list(labels)).any():
            return column
        used = listing(f"{code} = {label}" for code, label in labels.items() if (raw == code).any())
        note = f"In {name!r}, labelled values count as their numbers"
        return changed(column, notes=(Note(f"{note}: {used}.", f"{note}."),))

    @cached_property
    def table(self) -> pd.DataFrame:
        frame = self.data.to_frame() if isinstance(self.data, pd.Series) else self.data
        return frame.set_axis(self.names, axis=1)

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        if isinstance(self.data, pd.Series):
            values = replace[self.names[0]] if replace else self.data.array.take(positions)
            return pd.Series(values, name=self.data.name, copy=False)
        rows = self.data.take(positions)
        rows.index = pd.RangeIndex(len(positions))
        for name, values in replace.items():
            rows[self.label(name)] = values
        return rows


class DictSource(Source):
    """A dict of arrays, matched by position."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.parts = [lone_column(values, f"Column {key!r}") for key, values in data.items()]
        sizes = {str(key): len(part.index) for key, part in zip(data, self.parts, strict=True)}
        if len(set(sizes.values())) > 1:
            raise BootjackError(f"The columns differ in length: {sizes}. Make them equal.")
        indexed = [part for part in self.parts if isinstance(part, PandasSource)]
        for part in indexed[1:]:
            require_same_order(part, indexed[0], "A Series in the dict")
        super().__init__(list(data), pd.RangeIndex(max(sizes.values(), default=0)))

    def raw(self, position: int) -> AnyArray | pd.Series:
        values = self.parts[position].raw(0)
        return values.set_axis(self.index) if isinstance(values, pd.Series) else values

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        taken = (part.take(positions, {}) for part in self.parts)
        rows = dict(zip(self.labels, taken, strict=True))
        return rows | {self.label(name): values for name, values in replace.items()}


class NarwhalsSource(Source):
    """A polars or Arrow frame or Series."""

    def __init__(self, data: nw.DataFrame | nw.Series) -> None:
        self.is_series = isinstance(data, nw.Series)
        frame = data.to_frame() if isinstance(data, nw.Series) else data
        self.frame = frame.clone()  # shares the buffers, which the library never overwrites
        labels = [frame.columns[0] or UNNAMED] if self.is_series else frame.columns
        super().__init__(labels, pd.RangeIndex(len(frame)))

    def raw(self, position: int) -> AnyArray | pd.Series:
        series = self.frame[:, position]
        if series.dtype.is_integer() and series.null_count():
            values = pd.array(series.fill_null(0).to_numpy())
            return pd.Series(values).mask(series.is_null().to_numpy())
        if series.dtype.is_integer() or series.dtype.is_float():
            return series.to_numpy()
        values = series.to_arrow().to_pandas()  # narwhals' to_pandas fills an Arrow factor's nulls
        if series.dtype == nw.Categorical:
            return with_sorted_levels(values, self.frame.to_native().schema)
        return values

    def take(self, positions: Codes, replace: Mapping[str, Any]) -> Any:
        rows = self.frame[positions]
        for name, values in replace.items():
            column = rows.columns[0] if self.is_series else name
            new = nw.new_series(column, np.asarray(values), backend=rows.implementation)
            rows = rows.with_columns(new)
        return (rows[:, 0] if self.is_series else rows).to_native()


def declares_levels(schema: Any) -> bool:
    """Arrow lists unordered levels as they first came, unless pandas or R declared them."""
    return bool({b"pandas", b"r"} & set(getattr(schema, "metadata", None) or ()))


def with_sorted_levels(values: pd.Series, schema: Any) -> pd.Series:
    """A factor of an Arrow table or file, with its levels sorted unless they have an order."""
    if values.cat.ordered or declares_levels(schema):
        return values
    return values.cat.reorder_categories(values.cat.categories.sort_values())


def lone_column(values: Any, what: str) -> Source:
    """A snapshot of something that must be a single column."""
    source = None if np.isscalar(values) or values is None else as_source(values)
    if source is None or len(source.names) != 1:
        raise BootjackError(f"{what} must have one value for each row. Pass a 1-D array.")
    return source


def require_same_order(one: Source, other: Source, what: str) -> None:
    """Refuse pandas objects that would pair up differently by position and by index."""
    labelled = isinstance(one, PandasSource) and isinstance(other, PandasSource)
    if labelled and not one.index.equals(other.index) and one.index.isin(other.index).all():
        raise BootjackError(
            f"{what} has the index of the data in another order. Pass .reindex(data.index) to "
            "match rows by label, or .to_numpy() to match them by position."
        )
