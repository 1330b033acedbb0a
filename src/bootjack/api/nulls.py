"""Default nulls: a quantity's value when there is no effect.

A coefficient or a contrast has one such value. A level, such as a group's own mean, has none: with
no effect it equals its fellows, at a value that could be anything. So each term carries its values
in a few imagined cases of no effect, and a function of terms has a null if it is the same in all.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from bootjack.arrays import Array

NoEffect: TypeAlias = tuple[float, ...]  # a term's value in each imagined case

_CASES = np.array([0.23, 0.37, 0.61])  # unremarkable, and valid as shares, variances or rates


def common_value(family: int = 0) -> NoEffect:
    """For terms that are equal under no effect. Each family gets values of its own."""
    return tuple((_CASES ** (1 + family / (family + 3.7))).tolist())


def fixed_value(null: float) -> NoEffect:
    """For a term that takes its null under no effect."""
    return (null,) * len(_CASES)


def levels(count: int, families: int = 1) -> tuple[tuple[float, ...], tuple[NoEffect, ...]]:
    """The nulls and no-effect values of levels that come family by family, such as predictions."""
    size = count // families
    return (math.nan,) * count, tuple(common_value(j // size) for j in range(count))


def carried(
    function: Callable[[Array], Array],
    nulls: Sequence[float],
    no_effect: Sequence[NoEffect] | None,
) -> tuple[float, NoEffect]:
    """The null and the no-effect values of a function of terms, given rows of their values."""
    cases = np.array(no_effect or [fixed_value(null) for null in nulls]).T
    *values, at_nulls = function(np.vstack([cases, nulls])).tolist()
    agree = np.isfinite(values).all() and np.ptp(values) <= 1e-9 * max(abs(values[0]), 1)
    null = values[0] if agree else at_nulls if math.isfinite(at_nulls) else math.nan
    return float(f"{round(null, 12):.12g}") + 0.0, tuple(values)
