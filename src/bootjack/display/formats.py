"""A summary frame as CSV or JSON, for other programs."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bootjack.display.text import printable

# Where a formula could begin. In many locales a spreadsheet starts a new cell at a semicolon.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@＝＋－＠])")
_NUMERAL = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")
NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}


def as_csv(frame: pd.DataFrame) -> str:
    """The frame with its index first, and numbers in full: NaN is empty, and infinity is `inf`.

    A label that a spreadsheet would read as a formula gets an apostrophe before it.
    """
    table = frame.reset_index().rename(columns=_inert)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_inert, na_action="ignore")
    return table.to_csv(index=False, lineterminator="\n")


def _inert(value: Any) -> Any:
    if not isinstance(value, str) or _NUMERAL.fullmatch(value):
        return value
    return _FORMULA.sub("'", printable(value))


def strict_json(value: Any, *, indent: int | None = None) -> str:
    """ASCII JSON that any parser reads.

    JSON has no number for them, so ±inf and NaN become the strings "Infinity", "-Infinity" and
    "NaN", which Python's `float`, JavaScript's `Number` and R's `as.numeric` all convert.
    """
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return NOT_FINITE[str(value)]
    return value
