"""A file to a frame whose index is each row's number in the file."""

import datetime
import io
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle, infer_compression

from bootjack import pauses
from bootjack.data.columns import spellings
from bootjack.data.labelled import ATTRIBUTE, ValueLabels
from bootjack.data.limits import memory_limit
from bootjack.data.readers.cells import as_text
from bootjack.data.readers.delimited import read_delimited
from bootjack.data.readers.folders import COLUMNAR, Files, local
from bootjack.data.readers.layouts import HEAD_ROWS, Grid, find_header, names_in, tidy
from bootjack.errors import BootjackError, Message, listing, unknown, warn
from bootjack.interrupt import uninterrupted

_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **COLUMNAR,
    **{".dta": "Stata", ".sav": "SPSS", ".zsav": "SPSS"},
}
_OPTIONS = {"text": ("sep", "decimal", "skip", "encoding"), "Excel": ("decimal", "skip", "sheet")}


@pauses.announced
def read_table(
    path: str | Path | list[str | Path],
    *,
    columns: Collection[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Feather, Stata or SPSS file, as its extension says.

    Args:
        path: A local file, which may be compressed, or "-" for text on standard input. A folder,
            a pattern such as "logs/*.csv" or a list gives the rows of all its files.
        columns: Names that you will use. They pick out the sheet and the header, and a column that
            has one of them in another case takes your spelling. Every column is read.
        sep: The character between the fields of a text file; " " means any run of spaces.
        decimal: The decimal mark of numbers that are held as text, "." or ",".
        skip: The number of lines or rows above the header. By default the header is looked for.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or cp1252.
        sheet: The name of an Excel sheet, or its number from 1.

    Returns:
        A frame whose index is each row's number, as a spreadsheet shows it.

    Examples:
        >>> bj.read_table("examples/data/engel.csv", columns=["Income"])["Income"].head(2).round()
        2    420.0
        3    541.0
        Name: Income, dtype: float64
    """
    columns = () if columns is None else columns
    options = {"sep": sep, "decimal": decimal, "skip": skip, "encoding": encoding, "sheet": sheet}
    files = None if str(path) == "-" else Files.at(path if isinstance(path, list) else [path])
    if files is None or (files.root is None and len(files.paths) == 1):
        frame = _read_file(path[0] if isinstance(path, list) else path, columns, **options)
        return _spelt(frame, columns)
    if files.are_columnar and not any(options.values()):
        return (store := _store(files, columns)).load(store.columns)
    try:
        frames = [_spelt(_read_file(each, columns, **options), columns) for each in files.paths]
    except BootjackError as error:
        remedy = " If it is no part of the table, move it, or name the others by a pattern."
        raise BootjackError(Message(error) + remedy) from error
    return _spelt(files.stacked(frames), columns)


def open_table(
    path: str | Path | list[str | Path], *, columns: Collection[str] | None = None, **options: Any
) -> Any:
    """As `read_table`, but Parquet and Feather files stay on disk until an analysis reads them.

    Args:
        path: As for `read_table`.
        columns: As for `read_table`.
        **options: Those of `read_table`.

    Returns:
        Data for any analysis, which have `columns` and a length: a frame, or the files themselves.

    Examples:
        >>> bj.read_table("examples/data/engel.csv").to_parquet("engel.parquet", index=False)
        >>> bj.open_table("engel.parquet", columns=["Income"]).columns
        ['Income', 'foodexp']
    """
    if str(path) != "-" and not any(options.values()):
        files = Files.at(path if isinstance(path, list) else [path])
        if files.are_columnar:
            return _store(files, columns or ())
    return read_table(path, columns=columns, **options)


def _store(files: Files, columns: Collection[str]) -> Any:
    with uninterrupted():
        from bootjack.data.stores.files import InFiles

    return InFiles.of(files, columns)


def _read_file(
    path: str | Path,
    columns: Collection[str],
    sep: Any,
    decimal: Any,
    skip: Any,
    encoding: Any,
    sheet: Any,
) -> pd.DataFrame:
    name = "standard input" if str(path) == "-" else repr(str(path))
    plain = Path(path).stem if infer_compression(str(path), "infer") else path
    kind = _FORMATS.get(Path(plain).suffix.lower(), "text")
    given = {"sep": sep, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    for option, value in (given | {"skip": skip or None}).items():
        if value is not None and option not in _OPTIONS.get(kind, ()):
            raise BootjackError(f"--{option} does not apply to {kind} files. Leave it out.")
    if (skip or 0) < 0:
        raise BootjackError("--skip counts the rows above the header. Pass 0 or more.")
    if decimal not in (None, ".", ","):
        raise BootjackError(f"--decimal is '.' or ',', not {decimal!r}.")
    try:
        if not (content := _content(path)):
            raise BootjackError("it is empty. It needs a header and at least one row.")
        if kind == "text":
            frame = tidy(read_delimited(content, columns, sep, skip, encoding), decimal)
        elif kind == "Excel":
            frame = tidy(_read_excel(content, columns, sheet, skip), decimal)
        else:
            frame = _read_typed(content, kind)
        if frame.empty:
            raise BootjackError("it has a header but no rows of data. Check the file.")
    except BootjackError as error:
        raise BootjackError(f"Cannot read {name}: {error}") from None
    except (MemoryError, Warning):
        raise
    except Exception as error:  # each reader and decompressor has its own for a damaged file
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        check = "that it is an intact text file, and --encoding"
        check = check if kind == "text" else f"that it is an intact {kind} file"
        raise BootjackError(f"Cannot read {name}: {reason.rstrip('.')}. Check {check}.") from error
    return frame


def _spelt(frame: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
    """With the names in the case that was asked for."""
    spelt = spellings(list(map(str, frame.columns)), columns)
    if labels := frame.attrs.get(ATTRIBUTE):
        frame.attrs[ATTRIBUTE] = {spelt.get(own, own): each for own, each in labels.items()}
    frame.columns = frame.columns.map(lambda own: spelt.get(own, own))
    return frame


def _content(path: str | Path) -> bytes:
    """The bytes, unpacked."""
    if str(path) == "-":
        return _read_all(sys.stdin.buffer)
    with get_handle(file := local(path), "rb", compression="infer", is_text=False) as opened:
        return _read_all(opened.handle, file.stat().st_size)


def _read_all(stream: Any, expected: int = 0) -> bytes:
    chunks, size, limit = [], 0, memory_limit() / 8
    while max(size, expected) <= limit and (chunk := stream.read(max(expected, 2**20))):
        chunks.append(chunk)
        size += len(chunk)
    if max(size, expected) > limit:
        raise BootjackError(
            f"it holds over {limit / 1e9:,.1f} GB, the limit of an eighth of the memory. "
            "Convert it to Parquet, or in Python pass a query such as polars.scan_csv gives."
        )
    return b"".join(chunks)


def _read_typed(content: bytes, kind: str) -> pd.DataFrame:
    if kind not in ("Stata", "SPSS"):
        with uninterrupted():
            from pyarrow import feather, parquet

            from bootjack.data.stores.files import frame_of

        library = parquet if kind == "Parquet" else feather
        return frame_of(library.read_table(pa.BufferReader(content)))
    with uninterrupted():
        import pyreadstat

    read = pyreadstat.read_dta if kind == "Stata" else pyreadstat.read_sav
    frame, about = read(io.BytesIO(content), dates_as_pandas_datetime=True)
    frame.index += 1
    frame.attrs[ATTRIBUTE] = {
        name: ValueLabels.declare(labels, frame[name])
        for name, labels in about.variable_value_labels.items()
    }
    return frame


def _read_excel(
    content: bytes, wanted: Collection[str], sheet: str | int | None, skip: int | None
) -> Grid:
    """By default, the first visible sheet with the wanted names, or else with several columns."""
    with uninterrupted():
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

    merges = b"opendocument" not in content[:100]  # calamine gives none for .ods
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    known = {str(i + 1): each for i, each in enumerate(book.sheet_names)}
    known |= {each: each for each in book.sheet_names}
    if sheet is not None and str(sheet) not in known:
        raise unknown("--sheet", sheet, book.sheet_names)
    names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    found = {}
    for name in names if sheet is None else [known[str(sheet)]]:
        page = book.get_sheet_by_name(name, load_merged_cells=merges)
        rows = page.to_python(False, (skip or 0) + HEAD_ROWS)[skip:]
        if any(map(any, head := [[str(_value(c, "")) for c in row] for row in rows])):
            top = find_header(head, wanted, search=skip is None)
            merit = names_in(head[top], wanted), sum(map(bool, head[top])) > 1
            found[name] = merit, page, head[top], (skip or 0) + top + 1
    if not found:
        raise BootjackError("it has no rows to read. Check --sheet and --skip.")
    merit, page, header, row = max(found.values(), key=lambda each: each[0])
    if len(alike := [name for name in found if found[name][0] == merit]) > 1:
        warn(f"Read the first of the sheets {listing(alike)}. Choose one with --sheet.")
    rows = page.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in page.merged_cell_ranges if merges else ():
        for cells in rows[top + 1 : bottom + 1] if top >= row and left < len(header) else ():
            cells[left] = rows[top][left]
    columns = [[_value(cells[i], None) for cells in rows[row:]] for i in range(len(header))]
    return Grid(header, list(map(_column, columns)), row)


def _value(cell: Any, empty: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return empty if cell == "" else cell


def _column(cells: list[Any]) -> Any:
    """In the type that the cells share, or else as text in which 1.234 is not like thousands."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pd.to_datetime(cells).array
    if kinds <= {int, float} or (len(kinds) == 1 and str not in kinds):
        return pd.array(cells) if kinds == {int} and None in cells else pd.Series(cells).array
    three = [isinstance(cell, float) and str(cell)[-4:-3] == "." for cell in cells]
    return as_text([c if c is None else f"{c}{'0' * n}" for c, n in zip(cells, three, strict=True)])
