"""Which intervals share an axis, and where that axis runs."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bootjack.arrays import Array

_THINNEST = 0.02  # of a shared axis; a narrower interval would hide behind its own dot


class Scale(NamedTuple):
    """An axis for some rows. `null` is NaN unless they have one in common."""

    rows: list[int]
    left: float
    right: float
    null: float


def scales(values: Array, nulls: Sequence[float], units: Sequence[str | None]) -> list[Scale]:
    """Axes for rows of (estimate, lower limit, upper limit), in the order of their first rows.

    Rows in one unit with one null share an axis. Those whose unit is unknown do so if each would
    show on it; otherwise only neighbours with no null do, such as the levels of one quantity.
    """
    groups: dict[object, list[int]] = {}
    for j, (null, unit) in enumerate(zip(nulls, units, strict=True)):
        groups.setdefault(unit and (unit, str(null)), []).append(j)
    unknown = groups.pop(None, [])
    parts = list(groups.values())
    if unknown and _all_show(values[unknown]):
        parts.append(unknown)
    else:
        for untested, run in groupby(unknown, lambda j: math.isnan(nulls[j])):
            rows = list(run)
            parts += [rows] if untested else [[j] for j in rows]
    return [_scale(rows, values[rows], [nulls[j] for j in rows]) for rows in sorted(parts)]


def _all_show(values: Array) -> bool:
    finite = np.ma.masked_invalid(values)
    widths = np.ma.filled(finite.max(axis=1) - finite.min(axis=1), 0)
    return not widths.any() or widths[widths > 0].min() >= _THINNEST * np.ptp(finite.compressed())


def _scale(rows: list[int], values: Array, nulls: Sequence[float]) -> Scale:
    """It holds every finite value, the null if that is near, and room for any arrow."""
    distinct, finite = {each for each in nulls if not math.isnan(each)}, values[np.isfinite(values)]
    null = distinct.pop() if len(distinct) == 1 else math.nan
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if abs(null - (low + high) / 2) <= (high - low) / _THINNEST / 2:
        low, high = min(low, null), max(high, null)
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 1.0
    left, right = (margin * (4 if (values == end).any() else 1) for end in (-np.inf, np.inf))
    return Scale(rows, low - left, high + right, null)
