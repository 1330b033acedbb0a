"""Text that may be numbers, labels or a mistake. Each distinct value is examined once."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from bootjack.arrays import Mask
from bootjack.errors import BootjackError

FEW_LEVELS = 10

# What stands for "no value" among numbers, in lower case. Among labels, these are labels.
MARKERS = pa.array(["", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "."])

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# A number dressed with a bound, a currency, a unit or separators: <5, $3, 12%, 1,5, (7), 4 kg.
_DRESSED = r"^[<>=≤≥~(+\-\p{Sc}\s\p{Zs}]*[.,]?\d[\d.,'’\s\p{Zs}]*(e[+-]?\d+)?[^\d]{0,5}$"
_SEPARATED = r"^[+-]?\d+([.,'’\s\p{Zs}]\d{3})*(,\d+|[,'’\s\p{Zs}]\d{3}(\.\d+)?)(e[+-]?\d+)?$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DAY = r"((\d\d?[-/. ](\d\d?|[a-z]{3,9})|[a-z]{3,9} \d\d?,?)[-/. ]|\d\d" + _MONTH + ")"
DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|" + _DAY + r"\d\d(\d\d)?)([ t]\d\d?:.*)?$"


def respelt(cells: pa.Array, spell: Callable[[str], str]) -> pa.Array:
    """Apply a function to those cells that are not ASCII."""
    other = pc.invert(pc.string_is_ascii(cells)).fill_null(False)
    new = pa.array(map(spell, cells.filter(other).to_pylist()), cells.type)
    return pc.replace_with_mask(cells, other, new) if len(new) else cells


def cleaned(cells: pa.Array) -> pa.Array:
    """In one Unicode form, without the spaces around them, and null if they are blank."""
    cells = pc.utf8_trim_whitespace(respelt(cells, lambda cell: unicodedata.normalize("NFC", cell)))
    return pc.if_else(pc.equal(cells, ""), None, cells)


def spelt_out(series: pd.Series) -> pd.Series:
    """Bytes in hexadecimal, which keeps their order, unless all are printable text."""
    if infer_dtype(series) != "bytes":
        return series
    codes, levels = pd.factorize(series)
    if all(each.decode(errors="surrogateescape").isprintable() for each in levels):
        return series
    spelt = pd.array([f"0x{each.hex()}" for each in levels], "string[pyarrow]")
    return pd.Series(spelt.take(codes, allow_fill=True))


def row_name(index: pd.Index, position: int) -> str:
    """A row as a message shows it: by its index label, which for a file is its row there."""
    return f"row {index[position : position + 1].tolist()[0]!r}"


class Text:
    """A column of text, as codes into its sorted distinct values."""

    def __init__(self, series: pd.Series) -> None:
        codes, levels = pd.factorize(series.astype("string[pyarrow]").array, sort=True)
        raw = pa.array(pd.Series(levels)).cast(pa.large_string())
        clean = pc.replace_substring_regex(cleaned(raw), r"[\s\p{Zs}]+", " ").fill_null("")
        if len(clean.unique()) < len(raw):  # spaces and Unicode form never make two labels
            merged, levels = pd.factorize(pd.arrays.ArrowStringArray(clean), sort=True)
            codes, clean = np.append(merged, -1)[codes], clean.take(np.unique(merged, True)[1])
        self.codes, self.levels = codes, pd.Index(pa.array(levels).to_pandas())
        self.folded = pc.replace_substring(pc.utf8_lower(clean), "−", "-")
        self.blank = np.asarray(pc.equal(self.folded, ""))
        self.marker = np.asarray(pc.is_in(self.folded, MARKERS)) & ~self.blank
        self.number = self.match(_NUMBER)
        self.other = ~(self.blank | self.marker | self.number)

    def match(self, pattern: str) -> Mask:
        return np.asarray(pc.match_substring_regex(self.folded, pattern))

    def fills_most(self, chosen: Mask) -> bool:
        """Whether the chosen values fill half of the cells, or are most of many distinct ones."""
        present = self.number | self.other
        rows = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        many = chosen.sum() > max(FEW_LEVELS, present.sum() / 2)
        return bool(many or 0 < rows[chosen].sum() >= rows[present].sum() / 2)

    def _cell(self, chosen: Mask, index: pd.Index) -> str:
        rows = np.flatnonzero(np.append(chosen, False)[self.codes])
        value = self.levels[self.codes[rows[0]]]
        more = f" and {len(rows) - 1:,} more such" if len(rows) > 1 else ""
        return f"{value[:60]!r} in {row_name(index, rows[0])}{more}"

    def is_numbers(self) -> bool:
        return bool(self.number.any() and not self.other.any())

    def is_whole(self) -> bool:
        return bool(self.match(r"^[+-]?\d{1,18}$")[self.number].all())

    def has_leading_zeros(self) -> bool:
        """Whether these are codes such as 007, which would lose their form as numbers."""
        return self.is_whole() and bool(self.match(r"^0\d").any())

    def resembles_numbers(self) -> bool:
        """Whether these were meant as numbers. A few bands, such as <5 and >5, are labels."""
        dressed = self.match(_DRESSED) & ~self.match(DATE)
        if dressed.sum() <= FEW_LEVELS:
            dressed = self.match(_SEPARATED)
        return self.fills_most(self.number | dressed)

    def require_numbers(self, name: str, index: pd.Index, *, labels_allowed: bool) -> None:
        if not self.other.any():
            return
        remedy = "Correct it, or leave it empty if it is missing."
        if self.match(_SEPARATED)[self.other].all():
            remedy = (
                "Write numbers with a decimal point and no thousands separator, or read a text "
                "file with --decimal ',' (for 1.234,5) or --decimal '.' (for 1,234.5)."
            )
        if labels_allowed:
            remedy += " If the values are labels, put the column in C(...)."
        raise BootjackError(
            f"Column {name!r} has a value that is not a number: "
            f"{self._cell(self.other, index)}. {remedy}"
        )

    def is_dates(self) -> bool:
        return self.fills_most(self.match(DATE))

    def dates(self, name: str, index: pd.Index | None = None) -> pd.Series:
        """The values as dates. A number over 12 in any of them, or dots, show which is the day."""
        index = pd.RangeIndex(len(self.codes)) if index is None else index

        def refuse(unclear: pd.Index, problem: str) -> None:
            if len(unclear):
                raise BootjackError(
                    f"In {name!r}, {problem}: {self._cell(text.index.isin(unclear), index)}. "
                    "Write the dates with the whole year first, as in 2026-01-31."
                )

        text = pd.Series(self.folded.to_pylist(), dtype=object).where(self.match(DATE)).str.upper()
        short = text.str.extract(r"^(?!\d{4})(.*?\D)(\d\d)((?:[ T]\d\d?:.*)?)$").dropna()
        year = short[1].astype(int)  # spreadsheets begin the 1900s at 30, and C libraries at 69
        open_year = year.between(30, 68) | short[0].str.match(r"3[2-9]|[4-9]\d")
        refuse(short.index[open_year], "a year of two digits leaves the date unclear")
        text[short.index] = short[0] + (year + 1900 + 100 * (year < 30)).astype(str) + short[2]
        parts = text.str.extract(r"^(\d\d?)([-/. ])(\d\d?)[-/. ](.*)").dropna()
        first, second = parts[0].astype(int), parts[2].astype(int)
        day_first = (first > 12).any() or ((parts[1] == ".").all() and (second <= 12).all())
        if not (day_first or (second > 12).any()):
            refuse(parts.index[first != second], "the day cannot be told from the month")
        month, day = (parts[2], parts[0]) if day_first else (parts[0], parts[2])
        text[parts.index] = (month + "/" + day + "/" + parts[3]).where(month.astype(int) <= 12)
        dates = pd.to_datetime(text, format="mixed", errors="coerce", utc=True).dt.tz_localize(None)
        if (bad := dates.isna().to_numpy() & ~(self.blank | self.marker)).any():
            raise BootjackError(
                f"Column {name!r} has a value that is not a date like the others: "
                f"{self._cell(bad, index)}. Correct it, or leave it empty if it is missing."
            )
        return pd.Series(dates.array.take(self.codes, allow_fill=True))

    def numbers(self) -> pd.Series:
        """The values as numbers, missing where they are not."""
        plain = pc.utf8_ltrim(pc.if_else(self.number, self.folded, None), "+")
        dtype = pd.Int64Dtype() if self.is_whole() else None
        parsed = plain.cast(pa.float64() if dtype is None else pa.int64())
        values = parsed.to_pandas(types_mapper=lambda _: dtype).array
        return pd.Series(values.take(self.codes, allow_fill=True))

    def _absent(self) -> Mask:
        among_numbers = self.marker.any() and self.resembles_numbers()
        return self.blank | self.marker if among_numbers else self.blank

    def labels(self) -> pd.Categorical:
        """The values as labels, missing where they are blank or a marker among numbers."""
        absent = self._absent()
        codes = np.append(np.where(absent, -1, np.cumsum(~absent) - 1), -1)[self.codes]
        return pd.Categorical.from_codes(codes, self.levels[~absent], ordered=True)

    def alike(self, *, but_for: str) -> list[str]:
        """The labels that are the same but for their case and what a pattern matches."""
        keys = pd.Series(pc.replace_substring_regex(self.folded, but_for, "").to_pandas())
        keys = keys[~self._absent()]
        return self.levels[keys[keys.duplicated(keep=False)].sort_values().index].tolist()
