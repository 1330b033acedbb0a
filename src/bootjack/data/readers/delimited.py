"""A text file to columns: its first rows show the separator and the header."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from bootjack.data.readers.cells import SAMPLE, are_plain, as_text, is_value, marks_in
from bootjack.data.readers.layouts import HEAD_ROWS, Grid, find_header, is_words
from bootjack.data.text import MARKERS
from bootjack.errors import BootjackError

# Tried in turn, after a byte-order mark. Detectors that weigh the text misread short tables.
_ENCODINGS = ["utf-8", "cp1252"]
_NO_SEPARATOR = "\x1f"
_GAPS = [spell(marker) for marker in MARKERS.to_pylist() for spell in (str, str.upper)] + ["NaN"]


def read_delimited(
    content: bytes, wanted: Collection[str], sep: str | None, skip: int | None, encoding: str | None
) -> Grid:
    """Split the bytes of a text file, whose header may have some of the `wanted` names."""
    encoding = encoding or str(UnicodeDammit(content, user_encodings=_ENCODINGS).original_encoding)
    csv.field_size_limit(2**31 - 1)
    lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    above = list(islice(lines, skip or 0))
    head = [line.lstrip("\ufeff") for line in islice(lines, HEAD_ROWS)]
    if "".join(head).count("\0") > len(head) / 2:
        raise BootjackError("it holds binary data, not text. Check its extension and --encoding.")
    sep = "\t" if sep in (r"\t", "tab") else sep or _separator(head)
    if len(sep.encode()) != 1 or sep in '"\r\n':
        raise BootjackError(f"--sep is one character, such as ';', or 'tab', not {sep!r}.")
    top = find_header([next(_split([line], sep)) for line in head], wanted, search=skip is None)
    rows = _split(chain(head[top:], lines, ["\n"]), sep)
    header, row, body = next(rows), len(above) + top + 1, list(islice(rows, 5 * SAMPLE))
    open_quote = any(line.count('"') % 2 for line in above + head[:top])  # pandas would skip on
    regular = len(body) == 5 * SAMPLE and set(map(len, body)) <= {0, len(header)}
    grid = None
    if regular and sep != " " and not open_quote:
        sample = Grid(header, _aligned(body, header, row, sep), row, sep)
        grid = _split_quickly(content, encoding, sample)
    if grid is None:
        body += rows
        if not body or body.pop():
            last = row + len(body) + 1
            raise BootjackError(f"a quote in row {last} is never closed. Correct it.")
        if sep in " \t" or head[top].startswith('"'):  # R gives its row names no header
            named = {cells[0] for cells in body if len(cells) == len(header) + 1 and cells[-1]}
            header = [""] * (len(named) == sum(map(any, body))) + header
        grid = Grid(header, _aligned(body, header, row, sep), row, sep)
    if b'"' in content:
        _require_no_rows_in_cells(grid, sep, line_end=head[top][-1])
    return grid


def _split(lines: Iterable[str], sep: str) -> Any:
    lines = (line.strip(" \t\r\n") for line in lines) if sep == " " else lines
    return csv.reader(lines, delimiter=sep, skipinitialspace=True)


def _separator(lines: list[str]) -> str:
    """The one that gives the most rows the same width, unless more lines are one value each."""
    scores: dict[str, float] = {}
    for sep in "\t;|, ":
        rows = [cells for line in lines if len(cells := next(_split([line], sep))) > 1]
        shows_values = any(map(is_value, chain(*rows))) or '" "' in "".join(lines)
        if rows and (
            sep != " " or (shows_values and (lines[0][0] == '"' or any(map(is_words, rows))))
        ):
            scores[sep] = max(Counter(map(len, rows)).values())
    scores[_NO_SEPARATOR] = sum(map(is_value, lines[1:])) + 0.5
    return max(scores, key=scores.__getitem__)


def _aligned(body: list[list[str]], header: list[str], first_row: int, sep: str) -> list[Any]:
    """Refuse a row whose values may have slipped into other columns. A lone remark has none."""
    width = max((i + 1 for i, name in enumerate(header) if name.strip()), default=0)
    for row, cells in enumerate(body, first_row + 1):
        if len(cells) == len(header):
            continue
        short = len(cells) < width and (any(cells[1:]) or is_value("".join(cells)))
        if short or "".join(cells[len(header) :]).strip():
            raise BootjackError(
                f"split at {sep!r}, row {row} has {len(cells)} fields and the header has {width}. "
                "Correct the row, or pass --sep, or --skip to say where the header is."
            )
        cells += [""] * (len(header) - len(cells))
    return [as_text([cells[i] for cells in body]) for i in range(len(header))]


def _split_quickly(content: bytes, encoding: str, sample: Grid) -> Grid | None:
    """A long file by pandas, which also converts measurements. None if any row is irregular."""
    sep, marks = str(sample.separator), marks_in(sample.columns)
    mark = "," if sep != "," and ("," in marks or (sep == ";" and not marks)) else "."
    whole = not _has_leading_zeros(content, sep)
    texts = [i for i, cells in enumerate(sample.columns) if not are_plain(cells, mark, whole)]
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=sep,
                decimal=mark,
                encoding=encoding,
                skiprows=sample.row - 1 or None,
                header=0,
                names=(names := range(len(sample.header))),
                index_col=False,
                dtype=dict.fromkeys(texts, pd.ArrowDtype(pa.large_string())),
                na_values={i: [""] if i in texts else _GAPS for i in names},
                keep_default_na=False,
                skip_blank_lines=False,  # so that rows keep their numbers
                skipinitialspace=f'{sep} "'.encode() in content[: 2**20],
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        return None
    if any(frame[i].dtype.kind not in "if" for i in names if i not in texts):
        return None
    if frame[names[-1]].hasnans:
        codes = np.frombuffer(content, np.uint8)  # pandas pads short rows, so count separators
        if b'"' in content:
            codes = codes[~np.logical_xor.accumulate(codes == ord('"'))]
        full = (frame.last_valid_index() + 2) * names[-1]
        if sample.row > 1 or np.count_nonzero(codes == ord(sep)) != full:
            return None
    columns = [as_text(c) if i in texts else _whole_despite_gaps(c) for i, c in frame.items()]
    return Grid(sample.header, columns, sample.row, sep, frozenset(marks))


def _has_leading_zeros(content: bytes, sep: str) -> bool:
    """Whether any field begins as 01 does, and is no date. In UTF-16, any may."""
    for start in range(0, len(content), step := 2**17):  # which stays in the cache
        part = np.frombuffer(content[start : start + step + 3].ljust(step + 3), np.uint8)
        begins = (part[:-3] <= ord('"')) | (part[:-3] == ord(sep))  # or a space or a line's end
        zeros = begins & (part[1:-2] == ord("0")) & (part[2:-1] - ord("0") < 10)
        if (zeros & (part[3:] - ord("-") > 2)).any():  # the three marks in dates are - . /
            return True
    return b"\0" in content[:SAMPLE]


def _whole_despite_gaps(column: pd.Series) -> Any:
    whole = not (column.head(SAMPLE) % 1).any() and column.hasnans
    return column.convert_dtypes().array if whole else column.to_numpy()


def _require_no_rows_in_cells(grid: Grid, sep: str, line_end: str) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    for cells in (each for each in grid.columns if isinstance(each, pa.ChunkedArray)):
        for cell in cells.filter(pc.match_substring(cells, line_end)).to_pylist():
            lines = re.split(r"[\r\n]+", cell)
            fits = cell.count(sep) == (len(lines) - 1) * (len(grid.header) - 1)
            if fits and any(map(is_value, sep.join(lines[1:]).split(sep))):
                raise BootjackError(
                    f"a quote in row {grid.row + 1 + pc.index(cells, cell).as_py()} runs on over "
                    "lines that look like rows. Remove it, or if they are one cell, join them."
                )
