"""The joint law of the number of times that each ticket is drawn."""

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bootjack.arrays import AnyArray, Array, Seed
from bootjack.errors import BootjackError, listing, unknown
from bootjack.interrupt import uninterrupted
from bootjack.probability import dist
from bootjack.probability.laws import FiniteLaw
from bootjack.probability.regions import Size
from bootjack.probability.sums import MOST_CELLS, Whole, taken, too_large

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tally = ArrayLike | Mapping[Any, float]
_MOST_PLOTTED = 10


class Counts:
    """The counts of every category: multinomial with replacement, multi-hypergeometric without.

    Counts are given in the order of `categories`, or as a mapping by category. `counts[label]`
    is the law of one count.

    Attributes:
        categories: The distinct tickets.

    Examples:
        >>> bj.Box({"red": 1, "blue": 3}).counts(8).mean().to_dict()
        {'red': 2.0, 'blue': 6.0}
    """

    def __init__(
        self,
        categories: tuple[Hashable, ...],
        copies: Whole,
        n: int,
        replace: bool,
        marginal: Callable[[Hashable], FiniteLaw],
    ) -> None:
        self.categories = categories
        self._copies, self._n, self._replace, self._marginal = copies, n, replace, marginal
        self._shares = copies / copies.sum()
        self._joint = (
            dist.multinomial(n, self._shares) if replace else dist.multi_hypergeometric(copies, n)
        )

    def __repr__(self) -> str:
        return f"<Counts of {listing(self.categories)} in {self._n:,} draws>"

    def __getitem__(self, category: Hashable) -> FiniteLaw:
        return self._marginal(category)

    def pmf(self, counts: Tally) -> Array:
        """The probability of exactly these counts. A category left out of a mapping has 0."""
        x = self._ordered(counts, absent=0)
        # Category by category, each count given those before it.
        draws = np.maximum(self._n - (np.cumsum(x, axis=-1) - x), 0).round()
        chance = np.ones(x.shape[:-1]) * (x.sum(axis=-1) == self._n)
        for i, (good, remaining) in enumerate(self._stages()):
            chance = chance * taken(x[..., i], draws[..., i], good, remaining, self._replace)
        return chance[()]

    def logpmf(self, counts: Tally) -> Array:
        """The logarithm of `pmf`, which does not underflow."""
        x = self._ordered(counts, absent=0)
        whole = x.astype(np.int64)
        return np.where((x == whole).all(axis=-1), self._joint.logpmf(whole), -np.inf)[()]

    def cdf(self, counts: Tally) -> Array:
        """The probability that no count exceeds its limit. One left out of a mapping has none."""
        return np.apply_along_axis(self._tails, -1, self._ordered(counts, self._n))[..., 0][()]

    def sf(self, counts: Tally) -> Array:
        """The probability that some count exceeds its limit: 1 − `cdf`, without subtraction."""
        return np.apply_along_axis(self._tails, -1, self._ordered(counts, self._n))[..., 1][()]

    def mean(self) -> pd.Series:
        """The expected counts."""
        return pd.Series(self._n * self._shares, index=list(self.categories))

    def var(self) -> pd.Series:
        """The variance of each count."""
        return self.mean() * (1 - self._shares) * self._correction()

    def std(self) -> pd.Series:
        """The standard deviation of each count."""
        return self.var() ** 0.5

    def cov(self) -> pd.DataFrame:
        """The covariances of the counts."""
        one = np.diag(self._shares) - np.outer(self._shares, self._shares)
        labels = list(self.categories)
        return pd.DataFrame(self._n * self._correction() * one, index=labels, columns=labels)

    def rvs(self, size: Size = None, random_state: Seed = None) -> AnyArray:
        """Random counts, with the categories along the last axis."""
        return self._joint.rvs(size=size, random_state=np.random.default_rng(random_state))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the law of each count, on new axes unless some are given."""
        with uninterrupted():
            from bootjack.display.axes import name_axis

        if len(self.categories) > _MOST_PLOTTED:
            raise BootjackError(
                f"One plot holds at most {_MOST_PLOTTED} categories, and there are "
                f"{len(self.categories):,}. Plot one of them with counts[label].plot()."
            )
        for category in self.categories:
            ax = self[category].plot(ax, label=str(category))
        assert ax is not None
        return name_axis(ax, f"Count in {self._n:,} draws")

    def _correction(self) -> float:
        total = int(self._copies.sum())
        return 1 if self._replace else (total - self._n) / max(total - 1, 1)

    def _stages(self) -> list[tuple[int, int]]:
        """For each category, its tickets and those of it and all later categories."""
        remaining = np.cumsum(self._copies[::-1])[::-1]
        return list(zip(self._copies.tolist(), remaining.tolist(), strict=True))

    def _ordered(self, counts: Tally, absent: int) -> Array:
        if isinstance(counts, Mapping | pd.Series):
            given = dict(counts)
            for label in given.keys() - set(self.categories):
                raise unknown("ticket", label, self.categories)
            counts = [given.get(label, absent) for label in self.categories]
        x = np.asarray(counts, dtype=float)
        if x.shape[-1:] != (len(self.categories),) or not np.isfinite(x).all():
            raise BootjackError(f"Give one finite count for each of {listing(self.categories)}.")
        return x

    def _tails(self, limits: Array) -> Array:
        """The chances that all counts keep within their limits, and that one does not."""
        n = self._n
        if (len(self.categories) - 2) * (n + 1) ** 2 > MOST_CELLS or n > MOST_CELLS / 10:
            raise too_large(f"joint tails need (categories − 2) × draws² within {MOST_CELLS:,}")
        within, exceeded = np.zeros(n + 1), 0.0  # by the number of draws not yet accounted for
        within[n] = 1
        for limit, (good, remaining) in zip(limits[:-1], self._stages(), strict=False):
            before, within = within, np.zeros(n + 1)
            for draws in np.flatnonzero(before):
                k = np.arange(draws + 1)
                chances = before[draws] * taken(k, draws, good, remaining, self._replace)
                within[draws - k] += chances * (k <= limit)
                exceeded += chances[k > limit].sum()
        fits = np.arange(n + 1) <= limits[-1]  # the last category takes the rest
        tails = np.array([within[fits].sum(), exceeded + within[~fits].sum()])
        return tails / tails.sum()
