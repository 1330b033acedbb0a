"""One column, checked: its values as numbers or labels, and which of them are missing."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.data.text import FEW_LEVELS, Text, row_name, spelt_out
from bootjack.errors import BootjackError, Message, listing, warn
from bootjack.notes import Note

# What the user of a column needs: numbers, labels, either as the values suggest, or no reading.
# An id is a label whose case matters. An operand is "either" for an expression to compute with.
Role: TypeAlias = Literal["number", "label", "id", "either", "operand", "untouched"]
READ_AS: dict[Role, Role] = {"id": "label", "operand": "either"}
Values: TypeAlias = AnyArray | pd.api.extensions.ExtensionArray


_WARNED = ContextVar("warned", default=False)


@contextmanager
def labels_seen() -> Iterator[None]:
    """For reading a piece of a table whose labels are warned of elsewhere."""
    token = _WARNED.set(True)
    try:
        yield
    finally:
        _WARNED.reset(token)


class BadRows(BootjackError):
    """An error that counts the rows at fault among those that it was shown."""

    def in_sample(self, n_rows: int) -> BootjackError:
        """The same, for when those were only some rows of a longer table."""
        return BootjackError(
            Message(self) + f" That count is from a sample of the table's {n_rows:,} rows."
        )


@dataclass(frozen=True, eq=False)
class Column:
    """A column over all the original rows. Its values mean nothing where it is missing."""

    name: str
    values: Any  # NumPy numbers or booleans, a Categorical of labels, or a pandas array of dates
    missing: Mask | None = None
    notes: tuple[str, ...] = ()
    text: Text | None = None  # what its labels were read from
    declared: bool = False  # whether the labels came as a categorical

    def at(self, kept: Codes | None) -> Any:
        return self.values if kept is None else self.values[kept]

    def require_complete(self, kept: Codes | None, index: pd.Index, remedy: str) -> None:
        if self.missing is None:
            return
        rows = np.flatnonzero(self.missing) if kept is None else kept[self.missing[kept]]
        if len(rows):
            raise BadRows(
                f"{self.name!r} is missing in {len(rows):,} of {len(index):,} rows "
                f"(first: {row_name(index, rows[0])}). {remedy}."
            )


def gaps_in(columns: Sequence[Column], n_rows: int) -> Mask:
    """By row, whether it lacks a value in any of the columns."""
    gaps = np.zeros(n_rows, dtype=bool)
    for column in columns:
        if column.missing is not None:
            gaps |= column.missing
    return gaps


def find_column(name: str, names: Collection[str]) -> str | None:
    """The column of this name, or else the only one that has it in another case."""
    if name in names:
        return name
    found = [each for each in names if each.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else None


def spellings(names: Collection[str], wanted: Collection[str]) -> dict[Any, str]:
    """For each name that is wanted only in another case, that spelling."""
    return {own: each for each in wanted if (own := find_column(each, names)) not in wanted}


def is_numbers(values: Values) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


def read_column(name: str, raw: AnyArray | pd.Series, role: Role, index: pd.Index) -> Column:
    """Check a column of any type; `index` names its rows in messages."""
    return for_role(read_as(name, raw, READ_AS.get(role, role), index), role, index)


def for_role(column: Column, role: Role, index: pd.Index) -> Column:
    """The same column, unless its labels are dates to compute with, slips of case or rounded."""
    text, name = column.text, column.name
    if role == "id":
        _require_exact(name, getattr(column.values, "categories", column.values))
    if text is None or role == "id":
        return column
    many = len(text.levels) > FEW_LEVELS and not column.declared
    if (role == "operand" or (role == "either" and many)) and text.is_dates():
        return read_column(name, text.dates(name, index), role, index)
    if role != "operand" and (alike := text.alike(but_for="^$")):
        code = name if name.isidentifier() else f"`{name}`"
        raise BootjackError(
            f"Labels of {name!r} differ only in case: {listing(alike)}. If they are the same, "
            f"correct them or write {code}.str.lower(); if they are different, write C({code})."
        )
    return column


def _require_exact(name: str, ids: Any) -> None:
    """Refuse floats so large that neighbouring whole numbers are the same float."""
    if ids.dtype.kind != "f":
        return
    values = np.asarray(ids)
    bits = np.finfo(values.dtype).nmant + 1
    if (large := np.abs(values) >= 2.0**bits).any():
        raise BootjackError(
            f"{name!r} holds ids as floats, such as {values[large.argmax()]:.6g}, and from "
            f"2**{bits} on different ids round to the same float. Whole numbers become floats "
            "when they have gaps: read them again as text or as nullable integers, as with "
            "dtype_backend='pyarrow' or 'numpy_nullable' in pandas and Dask."
        )


def read_as(name: str, raw: AnyArray | pd.Series, role: Role, index: pd.Index) -> Column:
    """The reading that the roles of `READ_AS` share."""
    if isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "biuf":
        return _plain(name, raw if isinstance(raw, np.ndarray) else raw.values, index)
    series = pd.Series(raw, copy=False)
    if series.dtype == object or series.dtype.type in (Decimal, bytes):
        series = _typed(series.astype(object))
    missing = _any(series.isna().to_numpy())
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _categorical(name, series, missing, role, index)
    if series.dtype.kind == "c":
        raise BootjackError(f"{name!r} holds complex numbers. Pass their real or imaginary part.")
    if is_numeric_dtype(series.dtype) or is_bool_dtype(series.dtype):
        dtype = {"b": bool, "i": np.int64, "u": np.uint64}.get(series.dtype.kind, float)
        if dtype is float:
            return _plain(name, series.astype(float).to_numpy(), index)
        return Column(name, series.to_numpy(dtype, na_value=dtype(0)), missing)
    if role == "untouched" or series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype):
        return Column(name, series.array, missing)
    return _text(name, series, role, index)


def _any(mask: Mask) -> Mask | None:
    return mask if mask.any() else None


def _plain(name: str, values: AnyArray, index: pd.Index) -> Column:
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return Column(name, values)
    require(~np.isinf(values), values, index, f"{name!r} is infinite", "Correct or remove them")
    return Column(name, values, np.isnan(values))


def _typed(series: pd.Series) -> pd.Series:
    """Python objects in the type that they share, if any."""
    kind = infer_dtype(series)
    if kind == "decimal" and any(abs(each) > 2**53 for each in series.dropna()):
        return series.map("{:f}".format, na_action="ignore")  # ids, which floats would merge
    if kind in ("floating", "mixed-integer-float", "decimal", "empty"):
        return series.where(series.notna(), np.nan).astype(float)
    if kind in ("date", "datetime"):
        return pd.to_datetime(series, utc=kind == "datetime")
    return series.convert_dtypes() if kind in ("boolean", "integer") else series


def _categorical(
    name: str, series: pd.Series, missing: Mask | None, role: Role, index: pd.Index
) -> Column:
    """Declared labels stay labels, in their declared order, unless numbers are required."""
    if role == "number":
        return read_column(name, series.astype(object), role, index)
    kind = infer_dtype(series.array.categories)
    if role == "untouched" or kind not in ("string", "mixed", "mixed-integer"):
        return Column(name, series.array, missing)
    text = Text(series)
    if role == "either" and text.number.sum() > FEW_LEVELS and text.resembles_numbers():
        text.require_numbers(name, index, labels_allowed=True)  # as from Stata's 99 = "refused"
    values, missing = series.array, _any(text.labels().codes < 0)
    if len(text.levels) < series.nunique():  # some were merged: each takes its first one's place
        order = pd.unique(text.codes[np.argsort(values.codes, kind="stable")])
        values = text.labels().set_categories(text.levels[order[order >= 0]])
    return Column(name, values, missing, _label_notes(name, text), text, declared=True)


def _label_notes(name: str, text: Text) -> tuple[str, ...]:
    """Warn of labels that may not be what they seem, and return the warnings."""
    notes = []
    if len(alike := text.alike(but_for="[.,;]$")) > len(text.alike(but_for="^$")):
        notes.append(
            f"Labels of {name!r} differ only by a final stop: {listing(alike)}. "
            "They count as different; correct them if they are the same."
        )
    if text.marker.any() and not text.resembles_numbers():
        notes.append(
            f"In {name!r}, {listing(text.levels[text.marker])} counts as a label. "
            "Empty those cells if they are missing."
        )
    for note in () if _WARNED.get() else notes:
        warn(note)
    private = f"Some labels of {name!r} may be mistyped or missing. They are not saved."
    return tuple(Note(note, private) for note in notes)


def _text(name: str, series: pd.Series, role: Role, index: pd.Index) -> Column:
    text = Text(spelt_out(series))
    if role == "number" or (role == "either" and text.resembles_numbers()):
        text.require_numbers(name, index, labels_allowed=role == "either")
    if role == "number" or (text.is_numbers() and not _are_codes(text, role)):
        column = read_column(name, text.numbers(), role, index)
        note = f"{name!r} holds numbers as text, and was read as numbers."
        return Column(name, column.values, column.missing, (note,))
    labels, notes = text.labels(), _label_notes(name, text)
    if role == "either" and text.is_numbers():
        notes += (f"{name!r} holds digits as text, and was read as labels.",)
    return Column(name, labels, _any(labels.codes < 0), notes, text)


def _are_codes(text: Text, role: Role) -> bool:
    """Whether numerals are labels. An NA among them shows why numbers were kept as text."""
    if role == "label":
        return not (text.marker.any() and text.is_whole()) or text.has_leading_zeros()
    few = text.is_whole() and len(text.levels) <= FEW_LEVELS
    return (few and not text.marker.any()) or text.has_leading_zeros()


def require(good: Mask, values: Values, index: pd.Index, problem: str, remedy: str) -> None:
    """Raise unless every row is good, showing the first that is not."""
    if not good.all():
        bad = np.flatnonzero(~good)
        raise BadRows(
            f"{problem} in {len(bad):,} of {len(good):,} rows "
            f"(first: {values[bad[0]]} in {row_name(index, bad[0])}). {remedy}."
        )


def as_numbers(name: str, values: Values) -> Array:
    """Values as float64, without a copy if they already are."""
    if is_numbers(values):
        return np.asarray(values, dtype=float)
    if values.dtype.kind in "mM":
        raise BootjackError(
            f"{name!r} holds dates or durations, which have no unit as numbers. Use, for example, "
            "I(date.dt.year) or I((date - date.min()).dt.days), or C(date) for a factor."
        )
    raise BootjackError(f"{name!r} must hold numbers, but holds labels. Recode it as numbers.")


def as_labels(name: str, values: Values) -> tuple[Codes, pd.Index]:
    """Codes from 0, and the levels that occur: sorted, or in a categorical's own order."""
    if type(values) is pd.arrays.NumpyExtensionArray:
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and values.dtype == np.float16:
        values = values.astype(float)
    codes, levels = pd.factorize(values, sort=True)
    if isinstance(levels, pd.Categorical):
        levels = levels.categories[levels.codes]
    return codes, pd.Index(levels, name=name, tupleize_cols=False)
