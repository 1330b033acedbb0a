"""The terms of statistics: a value in a group, or a contrast of two groups' values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.inference.calibration import Span
from bootjack.run.terms import Term
from bootjack.stats.declaration import Statistic


@dataclass(frozen=True)
class Contrast:
    """How a group's values are compared with the base group's.

    Attributes:
        pattern: How it is written, given the two labels.
        slopes: Its derivatives in the group's value and in the base's.
        span: Its range, if neither value can be negative.
        divides: Whether it is a quotient, which has no unit and a pole where the base is 0.
        percent: Whether it prints as a percentage.
    """

    name: str
    pattern: str
    null: float
    function: Callable[[Array, Array], Array]
    slopes: Callable[[Array, Array], tuple[Any, Any]]
    span: Span = "line"
    divides: bool = False
    percent: bool = False

    def __call__(self, values: Array, base: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.function(values, base)

    def traits(self, unit: str) -> dict[str, Any]:
        """The fields of a `Term` that contrasts two values in some unit."""
        own = self.name if self.divides else f"{self.name} in {unit}"
        return {"null": self.null, "percent": self.percent, "unit": own}


def _lift(values: Array, base: Array) -> Array:
    return values / base - 1


def _of_difference(values: Array, base: Array) -> tuple[float, float]:
    return 1.0, -1.0


def _of_quotient(values: Array, base: Array) -> tuple[Array, Array]:
    with np.errstate(all="ignore"):
        return 1 / base, -values / base / base


DIFFERENCE = Contrast("difference", "{} - {}", 0.0, np.subtract, _of_difference)
RATIO = Contrast("ratio", "{} / {}", 1.0, np.divide, _of_quotient, "positive", divides=True)
LIFT = Contrast("lift", "{} / {} - 1", 0.0, _lift, _of_quotient, "growth", True, percent=True)
CONTRASTS = {each.name: each for each in (DIFFERENCE, RATIO, LIFT)}


@dataclass(frozen=True, kw_only=True)
class StatisticTerm(Term):
    """One value of a statistic, in one group or in contrast to the base."""

    statistic: Statistic | None = None  # None for a user's function
    columns: tuple[int, ...] = ()  # in the table
    part: int | None = None  # the statistic's place among the built-in ones
    q: float | None = None  # a quantile's level
    group: int | None = None  # None if it reads all the rows
    base: int = 0  # the group that a contrast compares it with
    contrast: Contrast | None = None
    parents: tuple[int, ...] = ()  # of a contrast: the places of its group's term and the base's

    @property
    def groups(self) -> list[int]:
        """The groups that it reads, with any base last."""
        apart = self.contrast and not self.is_paired
        return [self.group or 0, self.base] if apart else [self.group or 0]

    @property
    def is_paired(self) -> bool:
        """Whether it contrasts two statistics of one group."""
        return self.contrast is not None and self.base == (self.group or 0)
