"""A file to a frame whose index is each row's number in the file."""

import io
import mmap
import os
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle, infer_compression

from bootjack.data.delimited import Content, read_delimited
from bootjack.data.layouts import tidy
from bootjack.data.limits import memory_limit
from bootjack.errors import BootjackError, listing, unknown, warn

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    ".dta": "Stata",
}
_OPTIONS = {"text": ("sep", "decimal", "skip", "encoding"), "Excel": ("skip", "sheet")}


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or Stata file, as its extension says.

    Args:
        path: A local file, which may be compressed, or "-" for text on standard input.
        sep: The character between the fields of a text file; " " means any run of spaces.
        decimal: The decimal mark of a text file, "." or ",".
        skip: The number of lines or rows above the header.
        encoding: The encoding of a text file, if it is not UTF-8.
        sheet: The name of an Excel sheet, or its number from 1.

    Returns:
        A frame whose index is each row's number, as a spreadsheet shows it.
    """
    name = "standard input" if str(path) == "-" else repr(str(path))
    plain = Path(path).stem if infer_compression(str(path), "infer") else path
    kind = _FORMATS.get(Path(plain).suffix.lower(), "text")
    given = {"sep": sep, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    for option, value in (given | {"skip": skip or None}).items():
        if value is not None and option not in _OPTIONS.get(kind, ()):
            raise BootjackError(f"--{option} does not apply to {kind} files. Leave it out.")
    if skip < 0:
        raise BootjackError("--skip counts the rows above the header. Pass 0 or more.")
    try:
        content, local = _content(path)
        if not content:
            raise BootjackError("it is empty. It needs a header and at least one row.")
        if kind == "text":
            frame = read_delimited(
                content, local, sep=sep, decimal=decimal, skip=skip, encoding=encoding
            )
        elif kind == "Excel":
            frame = _read_excel(content, sheet, skip)
        else:
            frame = _read_typed(content, kind)
        if frame.empty:
            raise BootjackError("it has a header but no rows of data. Check the file.")
    except BootjackError as error:
        raise BootjackError(f"Cannot read {name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each reader and decompressor has its own for a damaged file
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise BootjackError(
            f"Cannot read {name}: {reason.rstrip('.')}. Check that it is an intact {kind} file."
        ) from error
    return frame


def _content(path: str | Path) -> tuple[Content, Path | None]:
    """The bytes, unpacked, and the path again if they are a large file's, mapped in place."""
    if str(path) == "-":
        return _read_all(sys.stdin.buffer), None
    local = Path(os.path.expanduser(path)).absolute()  # so that it is never taken for a URL
    if local.is_dir():
        raise BootjackError("it is a folder. Name a file inside it.")
    if not local.exists():
        raise BootjackError("there is no such file. Check the name and the current folder.")
    with get_handle(local, "rb", compression="infer", is_text=False) as opened:
        if opened.compression["method"] or not local.is_file():
            return _read_all(opened.handle), None
        _require_fits(size := local.stat().st_size)
        if size < 2**22:
            return opened.handle.read(), None
        return mmap.mmap(opened.handle.fileno(), 0, access=mmap.ACCESS_READ), local


def _read_all(stream: Any) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        _require_fits(content.tell())
    return content.getvalue()


def _require_fits(size: int) -> None:
    if size > (limit := memory_limit() / 8):
        raise BootjackError(
            f"it holds over {limit / 1e9:,.1f} GB, the limit of an eighth of the memory. "
            "Keep only the columns that are needed, or pass a frame in Python."
        )


def _read_typed(content: Content, kind: str) -> pd.DataFrame:
    if kind == "Stata":
        frame = pd.read_stata(io.BytesIO(content))
    else:  # whole numbers with gaps would otherwise become floats, and long ids would merge
        frame = pd.read_parquet(
            io.BytesIO(content), to_pandas_kwargs={"integer_object_nulls": True}
        )
    saved = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(saved) if saved else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_excel(content: Content, sheet: str | int | None, skip: int) -> pd.DataFrame:
    with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
        names = book.sheet_names
        sheets = {str(i + 1): name for i, name in enumerate(names)} | {name: name for name in names}
        if sheet is not None and str(sheet) not in sheets:
            raise unknown("--sheet", sheet, names)
        if sheet is None and len(names) > 1:
            warn(f"Read the first of the sheets {listing(names)}. Choose one with --sheet.")
        chosen = names[0] if sheet is None else sheets[str(sheet)]
        cells = pd.read_excel(
            book, chosen, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    rows = cells.set_axis(cells.index + 1).iloc[skip:]
    cells = rows.dropna(how="all")
    if cells.empty:
        raise BootjackError(f"sheet {chosen!r} has no rows to read. Check --sheet and --skip.")
    if cells.notna().any().sum() == 1:  # a lone column keeps its gaps
        cells = rows.loc[cells.index[0] : cells.index[-1]]
    header = ["" if pd.isna(cell) else str(cell) for cell in cells.iloc[0]]
    return tidy(cells.iloc[1:].infer_objects(), header)
