"""The laws that a box gives, with the methods of SciPy's distributions."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bootjack.arrays import Array, Codes, Seed
from bootjack.interrupt import uninterrupted
from bootjack.probability import checks, dist
from bootjack.probability.regions import Size, shape_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLOT_TAIL = 1e-5  # the chance that a plot may leave out at each end
_PLOT_POINTS = 2000


class FiniteLaw:
    """The exact law of a quantity with finitely many values.

    A number that differs from a possible value only by rounding, as 0.1 + 0.2 does from 0.3,
    counts as that value.

    Attributes:
        name: What the quantity is.
        values: Its values in order, less those whose probability is too small for a float.
        probabilities: The probability of each.

    Examples:
        >>> bj.Box([0, 1]).sum(2).probabilities
        array([0.25, 0.5 , 0.25])
    """

    def __init__(
        self,
        values: Array,
        probabilities: Array,
        *,
        name: str,
        mean: float,
        variance: float,
        support: tuple[float, float],
        tolerance: float = 0.0,
    ) -> None:
        self.name, self.values, self.probabilities = name, values, probabilities
        values.flags.writeable = probabilities.flags.writeable = False
        self._mean, self._variance = mean, variance
        self._support, self._tolerance = support, tolerance
        # Each tail is summed from its own end, so that neither is found by subtraction.
        below, above = np.cumsum(probabilities), np.cumsum(probabilities[::-1])
        self._below = np.concatenate([[0], below / below[-1]])
        self._above = np.concatenate([above[::-1] / above[-1], [0]])

    def __repr__(self) -> str:
        return _describe(self)

    def pmf(self, x: ArrayLike) -> Array:
        """P(X = x)."""
        points = np.asarray(x, dtype=float)
        last = np.maximum(self._reached(points) - 1, 0)
        found = np.abs(self.values[last] - points) <= self._tolerance
        return _unless_missing(points, self.probabilities[last] * found)

    def logpmf(self, x: ArrayLike) -> Array:
        """The logarithm of P(X = x)."""
        with np.errstate(divide="ignore"):
            return np.log(self.pmf(x))

    def cdf(self, x: ArrayLike) -> Array:
        """P(X ≤ x)."""
        return _unless_missing(x, self._below[self._reached(x)])

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x)."""
        return _unless_missing(x, self._above[self._reached(x)])

    def ppf(self, q: ArrayLike) -> Array:
        """The least value x with P(X ≤ x) ≥ q."""
        chance = checks.chance("q", q)
        values = self.values[np.searchsorted(self._below[1:], chance * (1 - 1e-13))]
        return np.select([chance == 0, chance == 1], self._support, values)[()]

    def isf(self, q: ArrayLike) -> Array:
        """The least value x with P(X > x) ≤ q."""
        chance = checks.chance("q", q)
        values = self.values[np.searchsorted(-self._above[1:], -chance * (1 + 1e-13))]
        return np.select([chance == 1, chance == 0], self._support, values)[()]

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The ends of a central range that has at least this probability."""
        tail = (1 - checks.chance("confidence", confidence)) / 2
        return self.ppf(tail), self.isf(tail)

    def median(self) -> float:
        """The least value x with P(X ≤ x) ≥ 1/2."""
        return float(self.ppf(0.5))

    def mean(self) -> float:
        """The expected value."""
        return self._mean

    def var(self) -> float:
        """The variance."""
        return self._variance

    def std(self) -> float:
        """The standard deviation."""
        return self._variance**0.5

    def support(self) -> tuple[float, float]:
        """The least and the greatest possible value."""
        return self._support

    def rvs(self, size: Size = None, random_state: Seed = None) -> Array:
        """Random values."""
        uniform = np.random.default_rng(random_state).random(shape_of(size))
        return self.values[np.searchsorted(self._below[1:], uniform, side="right")]

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Plot the probabilities, on new axes unless some are given."""
        with uninterrupted():
            from bootjack.display.laws import plot_law

        low, high = self.ppf(_PLOT_TAIL), self.isf(_PLOT_TAIL)
        shown = (self.values >= low) & (self.values <= high)
        return plot_law(self.values[shown], self.probabilities[shown], self.name, ax, label)

    def _reached(self, x: ArrayLike) -> Codes:
        """How many of the values are at most x."""
        return np.searchsorted(self.values, np.asarray(x, float) + self._tolerance, side="right")


class WaitingLaw:
    """The draws with replacement until a success: a negative binomial law that can be plotted.

    It has every method of SciPy's frozen distributions.

    Examples:
        >>> bj.Box([0, 1]).draws_until(1).pmf([1, 2, 3])
        array([0.5  , 0.25 , 0.125])
    """

    def __init__(self, times: int, chance: float, *, name: str) -> None:
        self.name = name
        self._frozen = dist.negative_binomial(times, chance)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._frozen, name)

    def __repr__(self) -> str:
        return _describe(self)

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Plot the probabilities, on new axes unless some are given."""
        with uninterrupted():
            from bootjack.display.laws import plot_law

        ends = self._frozen.ppf([_PLOT_TAIL, 0.999])
        values = np.unique(np.linspace(ends[0], ends[1], _PLOT_POINTS).round())
        return plot_law(values, self._frozen.pmf(values), self.name, ax, label)


def _unless_missing(x: ArrayLike, chances: Array) -> Array:
    return np.where(np.isnan(np.asarray(x, dtype=float)), np.nan, chances)[()]


def _describe(law: FiniteLaw | WaitingLaw) -> str:
    return f"<{law.name}: mean {law.mean():.6g}, SD {law.std():.6g}>"
