"""CSV and TSV: the standard library finds the separator, and pandas reads the rest."""

import codecs
import contextlib
import csv
import io
import mmap
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from bootjack.data.layouts import tidy
from bootjack.data.text import MARKERS, Text
from bootjack.errors import BootjackError

Content: TypeAlias = bytes | mmap.mmap

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 1_000
_REMEDY = (
    "If a title stands above the header, pass --skip with its number of lines. Otherwise correct "
    "the row, or name the separator with --sep and the decimal mark with --decimal."
)

# Whole cells that are numbers, by decimal mark, with or without thousands separators.
_WRITTEN = {
    ".": r"^[+-]?([1-9]\d{0,2}([,'’\p{Zs}]\d{3})+|\d*)(\.\d+)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?([1-9]\d{0,2}([.'’\p{Zs}]\d{3})+|\d*)(,\d+)?([eE][+-]?\d+)?$",
}


def read_delimited(
    content: Content,
    path: Path | None,
    *,
    sep: str | None,
    decimal: str | None,
    skip: int,
    encoding: str | None,
) -> pd.DataFrame:
    """Read the bytes of a text file. `path` is a large file with just these bytes, if any."""
    if decimal not in (None, ".", ","):
        raise BootjackError(f"--decimal is '.' or ',', not {decimal!r}.")
    body, first_row = _from_header(_as_utf8(content, encoding), skip)
    separator = _separator(body, decimal) if sep is None else _given_separator(sep)
    sample = _parse(body, separator, first_row, header=None, dtype="str", nrows=_SAMPLE_ROWS)
    header = sample.iloc[0].fillna("").tolist()
    texts = {position: Text(cells.iloc[1:]) for position, cells in sample.items()}
    if sep is None and len(header) == 1:
        _require_one_column(texts[0])
    decimal = decimal or _decimal_mark(texts, header, separator)

    options = _column_options(texts) | {"names": range(len(header)), "decimal": decimal or "."}
    frame = None
    if path and body is content and _is_regular(body, separator, header):
        spaces = {"skipinitialspace": body.find(b" ", 0) >= 0}  # it adds a quarter to the time
        frame = _parse_in_chunks(path, separator, options | spaces)
    if frame is None:
        frame = _parse(body, separator, first_row, **options)
        _require_full_rows(frame, body, separator, header, first_row)
    frame.index = pd.RangeIndex(first_row + 1, first_row + 1 + len(frame))
    for position, text in texts.items():
        frame[position] = _finish(frame[position], text, decimal)
    return tidy(frame, header)


def _as_utf8(content: Content, encoding: str | None) -> Content:
    remedy = (
        "Name its encoding with --encoding: cp1252 for most CSV from Windows, utf-16 for Unicode "
        "text. Excel, Parquet, Stata and compressed files need their usual extension."
    )
    try:
        if encoding is not None:
            content = str(content, encoding).encode()
        elif np.frombuffer(content, np.uint8).max() > 127:
            str(content, "utf-8")
    except LookupError:
        raise BootjackError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise BootjackError(f"it is not {encoding or 'UTF-8'} text. {remedy}") from None
    if content.find(b"\0", 0) >= 0:
        raise BootjackError(f"it holds binary data, not text. {remedy}")
    return content[3:] if content[:3] == codecs.BOM_UTF8 else content


def _from_header(content: Content, skip: int) -> tuple[Content, int]:
    """The text from the header on, past skipped and empty rows, and the header's row number."""
    for row, line in enumerate(re.finditer(rb"([^\r\n]*)(?:\r\n?|\n|$)", content), start=1):
        if row > skip and line[1].strip(_SEPARATORS.encode() + b' "'):
            return content[line.start() :] if row > 1 else content, row
    raise BootjackError("nothing is left after --skip. Lower it." if skip else "it is empty.")


def _given_separator(sep: str) -> str:
    sep = "\t" if sep in (r"\t", "tab") else sep
    if len(sep.encode()) != 1 or sep in '"\r\n':
        raise BootjackError(f"--sep is one character, such as ';', or 'tab', not {sep!r}.")
    return sep


def _separator(body: Content, decimal: str | None) -> str:
    """The sniffer's verdict on the first lines, or on the header if those are irregular."""
    lines = [line for line in body[:8192].decode(errors="ignore").splitlines() if line.strip()]
    candidates = "".join(each for each in _SEPARATORS if each in lines[0])
    for sample in (lines[:10], lines[:1]) if candidates else ():
        with contextlib.suppress(csv.Error):
            return csv.Sniffer().sniff("\n".join(sample), candidates).delimiter
    return ";" if decimal == "," else ","


def _parse(body: Content | Path, separator: str, first_row: int, **options: Any) -> pd.DataFrame:
    options = {"header": 0, "na_values": [""], "low_memory": False} | options
    options.setdefault("skipinitialspace", True)
    options.setdefault("skip_blank_lines", False)  # so that rows keep their numbers
    if isinstance(body, mmap.mmap):
        body.seek(0)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(body) if isinstance(body, bytes) else body,
                sep=r"\s+" if separator == " " else separator,
                index_col=False,
                keep_default_na=False,
                **options,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            row = first_row - 1 + int(found[2])
            raise _ragged(row, int(found[3]), int(found[1]), separator) from None
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            row = first_row + int(found[1])
            raise BootjackError(f"a quote in row {row} is never closed. Correct it.") from None
        raise BootjackError(f"{str(error).strip()} {_REMEDY}") from None


def _is_regular(body: Content, separator: str, header: list[str]) -> bool:
    """Whether the separators are as many as full rows would have."""
    end = len(body) - 64 + len(body[-64:].rstrip(b"\r\n"))  # empty lines may follow the last row
    codes, separators, lines = np.frombuffer(body, np.uint8, end), 0, 1
    for block in np.array_split(codes, len(codes) // 2**18 + 1):
        separators += int(np.count_nonzero(block == ord(separator)))
        lines += int(np.count_nonzero(block == ord("\n")))
    return separators == lines * (len(header) - 1)


def _parse_in_chunks(path: Path, separator: str, options: dict[str, Any]) -> pd.DataFrame | None:
    """pandas' threaded reading. None if chunks gave a column different types, as a stray does."""
    several = len(options["names"]) > 1  # in which case any empty lines are at the end
    frame = _parse(path, separator, 1, low_memory=True, skip_blank_lines=several, **options)
    mixed = any(c.dtype == object and infer_dtype(c) != "boolean" for _, c in frame.items())
    return None if mixed else frame


def _ragged(row: int, fields: int, expected: int, separator: str) -> BootjackError:
    return BootjackError(
        f"split at {separator!r}, row {row} has {fields} fields and the header has {expected}. "
        + _REMEDY
    )


def _require_one_column(text: Text) -> None:
    if text.fills_most(text.match(r"[;\t|]|^\S+( +\S+)* +-?[\d.]+$")):
        raise BootjackError(f"the header is one field, but the rows look like several. {_REMEDY}")


def _require_full_rows(
    frame: pd.DataFrame, body: Content, separator: str, header: list[str], first_row: int
) -> None:
    """pandas pads a short row, whose values may have slipped into the wrong columns."""
    width = max(position for position, name in enumerate(header) if name.strip()) + 1
    suspects = np.flatnonzero(frame[width - 1].isna()) + 1
    if not len(suspects):
        return
    lines = body[:].splitlines()
    rows = (
        suspects.tolist() if len(lines) == len(frame) + 1 else range(len(lines))
    )  # cells may span lines
    chosen = (lines[row].decode() for row in rows)
    records = csv.reader(chosen, delimiter=separator, skipinitialspace=True)
    for row, record in zip(rows, records, strict=False):
        if len(record) < width and "".join(record).strip():
            raise _ragged(first_row + row, len(record), width, separator)


def _is_written_with(mark: str, text: Text) -> bool:
    """Whether a column is numbers, with cells that only this decimal mark explains."""
    fits, fits_other = text.match(_WRITTEN[mark]), text.match(_WRITTEN[",."[mark == ","]])
    telling = fits & ~fits_other
    if mark == "." and text.other.any():  # text after all: only 1,234.5 says what a comma is
        telling &= text.other
    return bool(telling.any() and text.fills_most(fits & ~text.blank))


def _decimal_mark(texts: Mapping[int, Text], header: list[str], separator: str) -> str | None:
    """The mark that the numbers show. It is taken for a point, except beside semicolons."""
    if separator != ";":
        grouped = any(t.other.any() and _is_written_with(".", t) for t in texts.values())
        return "." if grouped else None
    marks = [mark for mark in ".," if any(_is_written_with(mark, t) for t in texts.values())]
    if len(marks) == 1:
        return marks[0]
    for position, text in texts.items():
        unclear = text.match(r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
        if unclear.any() and text.is_numbers() and not _is_written_with(".", text):
            raise BootjackError(
                f"{text.levels[unclear][0]!r} in column {header[position]!r} could be a decimal "
                "or thousands. Pass --decimal '.' for a decimal, or --decimal ',' for thousands."
            )
    return None


def _column_options(texts: Mapping[int, Text]) -> dict[str, Any]:
    """NA is missing only among numbers, and ids too long for a float stay text."""
    return {
        "na_values": {
            i: ["", *MARKERS] if t.resembles_numbers() else [""] for i, t in texts.items()
        },
        "dtype": {i: "str" for i, text in texts.items() if text.match(r"^\d{16,}$").any()},
    }


def _finish(column: pd.Series, sample: Text, decimal: str | None) -> pd.Series:
    """Keep whole numbers whole despite gaps, and put numbers left as text in plain form."""
    if column.dtype == float and sample.is_numbers() and sample.is_whole():
        values = column.to_numpy()
        gaps = np.isnan(values)
        if (gaps | (values == np.floor(values)) & (np.abs(values) < 2**53)).all():
            whole = pd.arrays.IntegerArray(np.where(gaps, 0, values).astype(np.int64), gaps)
            return pd.Series(whole, column.index)
    if column.dtype != "str" or decimal is None:
        return column
    cells = column.str.strip().str.replace("−", "-")
    fits = cells.str.match(_WRITTEN[decimal])
    if fits.sum() < cells.count() / 2 or (~fits & cells.str.match(_WRITTEN["."])).any():
        return column  # labels, or numbers with a decimal point after all
    plain = cells.str.replace(rf"[^\d{decimal}eE+-]", "", regex=True).str.replace(",", ".")
    return plain.where(fits, column)
