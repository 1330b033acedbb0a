"""Terms, and their default nulls: a quantity's value when there is no effect.

A coefficient or a contrast has one such value. A level, such as a group's own mean, has none: with
no effect it equals its fellows, at a value that could be anything. So each term carries its values
in a few imagined cases of no effect, and a function of terms has a null if it is the same in all.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import numpy as np

from bootjack.arrays import Array

NoEffect: TypeAlias = tuple[float, ...]  # a term's value in each imagined case

_CASES = np.array([0.23, 0.37, 0.61])  # unremarkable, and valid as shares, variances or rates


@dataclass(frozen=True)
class Facets:
    """What a term is of, as text to filter and arrange by. None where it does not apply.

    Attributes:
        statistic: The name of its statistic, which is its own less any group and segment.
        group: Its group, or of a contrast the group that is compared with the base.
        base: What a contrast compares its group with.
        contrast: How it does so: "difference", "ratio" or "lift".
        segment: Its value in each column of `by=`.
        by: The names of those columns.
        quantile: The quantile at which a regression is fitted, if it is one of several.
        along: For a point of a curve of predictions, the variable that changes.
        at: That variable's value.
    """

    statistic: str | None = None
    group: str | None = None
    base: str | None = None
    contrast: str | None = None
    segment: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    quantile: str | None = None
    along: str | None = None
    at: float | None = None


@dataclass(frozen=True)
class Term:
    """One number that an estimator gives.

    Attributes:
        name: What tables call it. Nothing reads facts out of a name.
        null: The value that a p-value tests by default; NaN if there is none.
        no_effect: Its values in the imagined cases, if they are not simply its null.
        is_total: Whether it grows with the number of units, as a sum does.
        facets: Its statistic, group, contrast and segment.
        percent: Whether it prints as a percentage. Its values are plain shares all the same.
        whole: Whether its values are whole numbers, and print as such.
        unit: A key that terms have in common if they can share an axis; None if it is unknown.
    """

    name: str
    _: KW_ONLY
    null: float = 0.0
    no_effect: NoEffect | None = None
    is_total: bool = False
    facets: Facets = Facets()
    percent: bool = False
    whole: bool = False
    unit: str | None = None


@dataclass(frozen=True)
class Levels:
    """The levels of a factor, the base among them, as linear functions of some terms.

    Attributes:
        factor: What it is called: in the formula, and then in the data.
        names: What to call each level.
        coding: By (level, term). None if each level is one of the terms.
    """

    factor: tuple[str, ...]
    names: tuple[str, ...]
    terms: tuple[str, ...]
    coding: Array | None = None


def common_value(family: int = 0) -> NoEffect:
    """For terms that are equal under no effect. Each family gets values of its own."""
    return tuple((_CASES ** (1 + family / (family + 3.7))).tolist())


def level(name: str, family: int = 0) -> Term:
    """A term with no null of its own, such as a prediction."""
    return Term(name, null=math.nan, no_effect=common_value(family))


def function_of(terms: Sequence[Term], name: str, function: Callable[[Array], Array]) -> Term:
    """The term that a function makes of others, given rows of their values."""
    cases = [(*(term.no_effect or [term.null] * len(_CASES)), term.null) for term in terms]
    *values, at_nulls = function(np.array(cases).T).tolist()
    agree = np.isfinite(values).all() and np.ptp(values) <= 1e-9 * max(abs(values[0]), 1)
    null = values[0] if agree else at_nulls if math.isfinite(at_nulls) else math.nan
    return Term(name, null=float(f"{round(null, 12):.12g}") + 0.0, no_effect=tuple(values))
