"""The terms of statistics: a value in a group, or a contrast of two groups' values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array
from bootjack.run.terms import Term
from bootjack.stats.declaration import Statistic


@dataclass(frozen=True)
class Contrast:
    """How a group's values are compared with the base group's."""

    symbol: str
    null: float
    function: Callable[[Array, Array], Array]

    def __call__(self, values: Array, base: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return self.function(values, base)


DIFFERENCE = Contrast("-", 0.0, np.subtract)


@dataclass(frozen=True, kw_only=True)
class StatisticTerm(Term):
    """One value of a statistic, in one group or in contrast to the first."""

    statistic: Statistic | None = None  # None for a user's function
    columns: tuple[int, ...] = ()  # in the table
    part: int | None = None  # the statistic's place among the built-in ones
    q: float | None = None  # a quantile's level
    group: int | None = None  # None if it reads all the rows
    contrast: Contrast | None = None
    parents: tuple[int, ...] = ()  # of a contrast: the places of its group's term and the base's

    @property
    def groups(self) -> list[int]:
        """The groups that it reads, with any base last."""
        return [self.group or 0, 0] if self.contrast else [self.group or 0]
