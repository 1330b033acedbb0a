"""Text that may be numbers, labels or a mistake. Each distinct value is examined once."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootjack.arrays import Mask
from bootjack.errors import BootjackError, listing, warn

FEW_LEVELS = 10

# What stands for "no value" among numbers. Among labels, these are labels.
MARKERS = ("NA", "N/A", "n/a", "na", "n.a.", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", ".")
_MARKERS = pa.array([marker.lower() for marker in MARKERS])

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# A number dressed with a bound, a currency, a unit or separators: <5, $3, 12%, 1,5, (7), 4 kg.
_DRESSED = r"^[<>=≤≥~(+\-\p{Sc}\s\p{Zs}]*[.,]?\d[\d.,'’\s\p{Zs}]*(e[+-]?\d+)?[^\d]{0,5}$"
_SEPARATED = r"^[+-]?\d+([.,'’\s\p{Zs}]\d{3})*(,\d+|[,'’\s\p{Zs}]\d{3}(\.\d+)?)(e[+-]?\d+)?$"
_SLIPS = r"\s|[.,;]$"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d\d(\d\d)?)([ t].*)?$"


def row_name(index: pd.Index, position: int) -> str:
    """A row as a message shows it: by its index label, which for a file is its row there."""
    return f"row {index[position : position + 1].tolist()[0]!r}"


class Text:
    """A column of text, as codes into its sorted distinct values."""

    def __init__(self, series: pd.Series) -> None:
        self.codes, self.levels = pd.factorize(series.astype("str").array, sort=True)
        trimmed = pc.utf8_trim_whitespace(pa.array(self.levels))
        self.folded = pc.replace_substring(pc.utf8_lower(trimmed), "−", "-")
        self.blank = np.asarray(pc.equal(self.folded, ""))
        self.marker = np.asarray(pc.is_in(self.folded, _MARKERS))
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
        dressed = self.match(_DRESSED) & ~self.match(_DATE)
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

    def refuse_dates(self, name: str, index: pd.Index) -> None:
        dates = self.match(_DATE)
        if dates.sum() > FEW_LEVELS and self.fills_most(dates):
            raise BootjackError(
                f"Column {name!r} holds dates as text: {self._cell(dates, index)}. Convert them "
                "to numbers, such as days, or put the column in C(...) for one term a date."
            )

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

    def label_notes(self, name: str) -> tuple[str, ...]:
        """Warn of labels that may not be what they seem, and return the warnings."""
        notes, used = [], ~self._absent()
        keys = pc.replace_substring_regex(pc.utf8_normalize(self.folded, "NFKC"), _SLIPS, "")
        if len(pc.unique(keys)) < len(keys):
            alike = pd.Series(keys.to_pandas().array, self.levels)[used]
            alike = alike[alike.duplicated(keep=False)].sort_values(kind="stable")
            if len(alike):
                notes.append(
                    f"Labels of {name!r} differ only in case or spaces, or by a final stop: "
                    f"{listing(alike.index)}. They count as different; correct them if they are "
                    "the same."
                )
        if (self.marker & used).any():
            notes.append(
                f"In {name!r}, {listing(self.levels[self.marker])} counts as a label. "
                "Empty those cells if they are missing."
            )
        for note in notes:
            warn(note)
        return tuple(notes)
