"""A file's columns of text to numbers, however they are written, without merging any labels."""

import contextlib
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootjack.data.labelled import ValueLabels
from bootjack.data.text import DATE, MARKERS, cleaned, respelt
from bootjack.errors import BootjackError

SAMPLE = 1_000  # cells that show how a column is written; also the most spellings that are kept
_GROUPED = {".": "[,'’ ]", ",": "[.'’ ]"}  # by decimal mark, what may stand between thousands
_WRITTEN = {
    mark: rf"(?i)^[+-]?((([1-9]\d{{0,2}}({between}\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
    r"(e[+-]?\d+)?|inf|infinity)$"
    for mark, between in _GROUPED.items()
}
_VALUE = re.compile(r"^[+−(-]?[.,]?\d[\d.,'’\xa0\u202f]*([eE][+-]?\d+)?[)%-]?$|" + DATE, re.I)
_WHOLE = r"^-?(0|[1-9]\d{0,14})"
_TRUTH = "(?i)^(true|false)$"
_ASCII = str.maketrans("０１２３４５６７８９．，－−\xa0\u202f\u2009", "0123456789.,--   ")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, rather than words."""
    return bool(_VALUE.match(cell.strip()))


def as_text(cells: Any) -> pa.ChunkedArray:
    cells = pa.array(cells, pa.large_string(), from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _sample(cells: Any) -> pa.Array:
    """The distinct values among some cells spread over a column."""
    starts = range(0, len(cells), max(len(cells) // 10, SAMPLE // 10))
    pieces = [chunk for start in starts for chunk in cells.slice(start, SAMPLE // 10).chunks]
    return pa.chunked_array(pieces, cells.type).unique()


def _plain(cells: pa.Array, mark: str) -> pa.Array:
    """As a program writes numbers; null for what is no number with this decimal mark."""
    cells = respelt(cells, lambda cell: cell.translate(_ASCII))
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$", r"-\1")
    if _any(cells, r"[.,]\d|\d{3}"):  # among single digits, 2- is a grade
        cells = pc.replace_substring_regex(cells, "^(.+)-$", r"-\1")
    bare = pc.replace_substring_regex(cells, rf"^\+|{_GROUPED[mark]}", "")
    fits = pc.match_substring_regex(cells, _WRITTEN[mark])
    return pc.if_else(fits, pc.replace_substring(bare, ",", "."), None)


def _marks_shown(cells: pa.Array) -> set[str] | None:
    """The decimal marks that alone explain some cell. None if the cells are mostly words."""
    point, comma = (np.asarray(_plain(cells, mark).is_valid()) for mark in ".,")
    if 2 * (point | comma).sum() < pc.count(_unmarked(cells)).as_py():
        return None
    return {mark for mark, own in ((".", point > comma), (",", comma > point)) if own.any()}


def _any(cells: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _all(cells: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _unmarked(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), MARKERS), None, cells)


def marks_in(columns: list[Any]) -> set[str]:
    """The decimal marks that some columns of text show."""
    samples = (each for each in map(_sample, columns) if _any(each, r"[.,]\d"))
    return {mark for sample in samples for mark in _marks_shown(cleaned(sample)) or ()}


def are_plain(cells: Any, mark: str, if_whole: bool) -> bool:
    """Whether these numbers need no spelling, being too varied to be labels, or `if_whole`."""
    values = _unmarked(cells.unique()).drop_null()
    if _all(values, _WHOLE + "$"):
        return if_whole
    varied = len(values) > SAMPLE / 4 and _all(values, rf"{_WHOLE}([{mark}]\d+)?(e.\d+)?$")
    return varied and not _collide(pc.replace_substring(values, ",", "."))


def _numbers(plain: pa.Array) -> pa.Array:
    whole = not _any(plain, r"[^\d-]|\d{19}")
    return plain.cast(pa.int64() if whole else pa.float64())


def _collide(plain: pa.Array) -> bool:
    """Whether one number has two spellings that may be two labels: 1.1 and 1.10, 01 and 001."""
    forms = pc.replace_substring_regex(plain, r"^-([0.]+)$", r"\1")  # -0 is 0
    forms = pc.replace_substring_regex(forms, r"\.0$", "")  # and 2.0 is 2
    return len(pd.unique(_numbers(plain).drop_null().to_numpy())) < pc.count_distinct(forms).as_py()


def typed(name: str, cells: Any, mark: str | None, *, given: bool) -> tuple[Any, Any]:
    """A column as numbers, booleans or text, and any `ValueLabels` with its numbers' spelling.

    `mark` is the file's decimal mark: "" if nothing shows it, and None if it is in doubt.
    """
    if _all(sample := _sample(cells), _WHOLE + "$"):
        with contextlib.suppress(pa.ArrowInvalid):
            if (whole := cells.cast(pa.int64())).cast(cells.type).equals(cells):
                return whole, None
    is_words = _marks_shown(clean := cleaned(sample)) is None
    if is_words and not _all(clean, _TRUTH) and clean.equals(sample) and len(cells) > SAMPLE:
        return cells, None
    coded = cells.dictionary_encode().combine_chunks()
    values, spellings = cleaned(coded.dictionary), None
    if not is_words:
        values, spellings = _levels_as_numbers(name, values, mark, given)
    elif _all(values, _TRUTH):
        values = values.cast(pa.bool_())
    return values.take(coded.indices), spellings


def _levels_as_numbers(name: str, levels: Any, mark: str | None, given: bool) -> tuple[Any, Any]:
    shown = _marks_shown(levels)
    if shown is None or len(marks := shown | ({mark} if given else set())) > 1:
        return levels, None
    if not (mark := marks.pop() if marks else mark):
        unclear = levels.filter(pc.match_substring_regex(levels, r"\d[.,]\d{3}\b")).to_pylist()
        if any("," in cell for cell in unclear):  # an error only if it is used as numbers
            return levels, None
        if unclear and mark is None:
            raise BootjackError(
                f"{unclear[0]!r} in column {name!r} could be a decimal or thousands. "
                "Pass --decimal '.' for a decimal, or --decimal ',' for thousands."
            )
    plain = _plain(levels, mark or ".")
    if plain.null_count > _unmarked(levels).null_count:  # so that a message can name the stray
        return pc.coalesce(plain, levels), None
    if _collide(plain):
        return plain, None
    numbers = _numbers(plain)
    few = SAMPLE * (len(levels) <= SAMPLE)
    pairs = zip(numbers[:few].to_pylist(), plain[:few].to_pylist(), strict=True)
    odd = {n: text for n, text in pairs if re.match(r"0\d|.*\.\d+0$", text or "")}
    return numbers, ValueLabels(odd) if odd else None
