"""The built-in statistics, as plain descriptions that hold no data."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bootjack.errors import BootjackError

Column = Any  # a name, an expression, a value for each row, or None for the data's own columns


@dataclass(frozen=True, eq=False)
class Statistic:
    """A built-in statistic and its columns. Make one with `bj.stats.mean` and the like."""

    name: str
    columns: tuple[Column, ...]
    q: tuple[float, ...] = ()  # the levels of a median or of quantiles
    trim: float = 0.0
    event: Any = None

    @property
    def width(self) -> int:
        """The number of values that it gives."""
        return len(self.q) or 1

    @property
    def is_total(self) -> bool:
        """Whether it grows with the number of rows."""
        return self.name == "sum"

    @property
    def has_event(self) -> bool:
        """Whether its first column holds two outcomes."""
        return self.name in ("proportion", "auc")


def mean(column: Column = None) -> Statistic:
    """The mean of a column, which may be left out if the data have just one."""
    return Statistic("mean", (column,))


def sum(column: Column = None) -> Statistic:
    """The total. With `weights=` it is Σ w·x, with the weights as given."""
    return Statistic("sum", (column,))


def proportion(column: Column = None, *, event: Any = None) -> Statistic:
    """The share of rows with the event: by default 1, True or the second sorted label."""
    return Statistic("proportion", (column,), event=event)


def var(column: Column = None) -> Statistic:
    """The variance, with divisor n − 1."""
    return Statistic("var", (column,))


def sd(column: Column = None) -> Statistic:
    """The standard deviation, with divisor n − 1."""
    return Statistic("sd", (column,))


def median(column: Column = None) -> Statistic:
    """The median."""
    return Statistic("median", (column,), q=(0.5,))


def quantile(column: Column = None, *, q: float | Sequence[float]) -> Statistic:
    """One quantile or several, interpolated as NumPy does by default."""
    levels = np.ravel(q).tolist()
    if not levels or not all(
        isinstance(level, Real) and 0 <= float(level) <= 1 for level in levels
    ):
        raise BootjackError(
            f"q must be one or more numbers from 0 to 1, not {q!r}. For the 90th percentile, "
            "give q=0.9."
        )
    return Statistic("quantile", (column,), q=tuple(map(float, levels)))


def trimmed_mean(column: Column = None, *, trim: float = 0.1) -> Statistic:
    """The mean without the ⌊trim · n⌋ lowest values and as many of the highest."""
    if not (isinstance(trim, Real) and 0 <= trim < 0.5):
        raise BootjackError(
            f"trim is the share cut from each end, at least 0 and under 0.5, not {trim!r}."
        )
    return Statistic("trimmed_mean", (column,), trim=float(trim))


def ratio(numerator: Column = None, denominator: Column = None) -> Statistic:
    """One column's total over another's. Both may be left out if the data have just two."""
    return Statistic("ratio", (numerator, denominator))


def covariance(x: Column = None, y: Column = None) -> Statistic:
    """The covariance, with divisor n − 1."""
    return Statistic("covariance", (x, y))


def correlation(x: Column = None, y: Column = None) -> Statistic:
    """Pearson's correlation. It is undefined where a column does not vary."""
    return Statistic("correlation", (x, y))


def auc(label: Column = None, score: Column = None, *, event: Any = None) -> Statistic:
    """The area under the ROC curve: how often an event outscores a non-event, ties as half."""
    return Statistic("auc", (label, score), event=event)


BY_NAME = {
    make.__name__: make()
    for make in (
        *(mean, sum, proportion, var, sd, median, trimmed_mean),
        *(ratio, covariance, correlation, auc),
    )
}
