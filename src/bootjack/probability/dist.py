"""Named distributions, with the parameters that textbooks give them.

Each function checks its parameters and returns a frozen SciPy distribution, with `pmf` or `pdf`,
their logarithms, `cdf`, `sf`, `ppf`, `mean`, `var`, `support` and `rvs`. The parameters of a
distribution of one variable may be arrays.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bootjack.arrays import Array
from bootjack.errors import BootjackError
from bootjack.probability import checks
from bootjack.probability.parse import parse_call
from bootjack.probability.regions import UniformBox, UniformRegion

__all__ = [
    "bernoulli",
    "beta",
    "binomial",
    "chi_square",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "hypergeometric",
    "logistic",
    "multi_hypergeometric",
    "multinomial",
    "negative_binomial",
    "normal",
    "parse",
    "poisson",
    "t",
    "uniform",
    "uniform_box",
    "uniform_region",
    "uniform_union",
]

Frozen: TypeAlias = Any  # SciPy does not export the classes of its frozen distributions


def bernoulli(p: ArrayLike) -> Frozen:
    """One trial: 1 with probability `p`, otherwise 0.

    Examples:
        >>> bj.dist.bernoulli(0.3).pmf([0, 1])
        array([0.7, 0.3])
    """
    return stats.bernoulli(checks.chance("p", p))


def binomial(n: ArrayLike, p: ArrayLike) -> Frozen:
    """The number of successes in `n` independent trials, each with probability `p`.

    Examples:
        >>> bj.dist.binomial(2, 0.5).pmf([0, 1, 2])
        array([0.25, 0.5 , 0.25])
    """
    return stats.binom(checks.whole("n", n), checks.chance("p", p))


def geometric(p: ArrayLike) -> Frozen:
    """The number of trials up to and including the first success: 1, 2, ...

    Examples:
        >>> bj.dist.geometric(0.5).pmf([0, 1, 2])
        array([0.  , 0.5 , 0.25])
    """
    return negative_binomial(1, p)


def negative_binomial(k: ArrayLike, p: ArrayLike) -> Frozen:
    """The number of trials up to and including the `k`-th success: k, k + 1, ...

    SciPy's own `nbinom` counts only the failures.

    Examples:
        >>> float(bj.dist.negative_binomial(3, 0.5).mean())
        6.0
    """
    successes = checks.whole("k", k, least=1)
    chance = checks.require("p", p, "above 0 and at most 1", lambda x: (x > 0) & (x <= 1))
    return stats.nbinom(successes, chance, loc=successes)


def poisson(rate: ArrayLike) -> Frozen:
    """Counts with mean `rate`.

    Examples:
        >>> bj.dist.poisson(2).pmf([0, 1]).round(3)
        array([0.135, 0.271])
    """
    return stats.poisson(checks.non_negative("rate", rate))


def hypergeometric(N: ArrayLike, G: ArrayLike, n: ArrayLike) -> Frozen:
    """The number of good items in `n` draws without replacement from `N`, of which `G` are good.

    Examples:
        >>> bj.dist.hypergeometric(5, 2, 2).pmf([0, 1, 2])
        array([0.3, 0.6, 0.1])
    """
    total, good, draws = checks.whole("N", N, least=1), checks.whole("G", G), checks.whole("n", n)
    if np.any(good > total) or np.any(draws > total):
        raise BootjackError(
            f"G and n must be at most N, the size of the population, but N = {total}, G = {good} "
            f"and n = {draws}. The order is hypergeometric(N, G, n)."
        )
    return stats.hypergeom(total, good, draws)


def multinomial(n: int, p: ArrayLike) -> Frozen:
    """The counts of each category in `n` independent draws with probabilities `p`.

    Examples:
        >>> bj.dist.multinomial(10, [0.2, 0.8]).mean()
        array([2., 8.])
    """
    chances = checks.chance("p", p)
    if chances.ndim != 1 or abs(chances.sum() - 1) > 1e-7:
        raise BootjackError(
            f"p must list one probability for each category, with sum 1, but it is {chances}."
        )
    return stats.multinomial(checks.count("n", n, least=0), chances / chances.sum())


def multi_hypergeometric(counts: ArrayLike, n: int) -> Frozen:
    """The counts of each category in `n` draws without replacement.

    Args:
        counts: The number of items of each category in the population.
        n: The number of draws.

    Examples:
        >>> bj.dist.multi_hypergeometric([2, 3, 5], 5).mean()
        array([1. , 1.5, 2.5])
    """
    sizes, draws = checks.whole("counts", counts), checks.count("n", n, least=0)
    if sizes.ndim != 1 or not sizes.any():
        raise BootjackError(f"counts must list the number of items in each category, not {sizes}.")
    if draws > sizes.sum():
        raise BootjackError(f"n must be at most {sizes.sum()}, the population's size, not {draws}.")
    return stats.multivariate_hypergeom(sizes, draws)


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Frozen:
    """Uniform on the interval from `low` to `high`.

    Examples:
        >>> bj.dist.uniform(2, 6).cdf([3, 5])
        array([0.25, 0.75])
    """
    lower, upper = checks.bounds(low, high)
    return stats.uniform(lower, upper - lower)


def uniform_union(*intervals: ArrayLike) -> Frozen:
    """Uniform on a union of intervals, such as `uniform_union((0, 1), (3, 5))`.

    The intervals may overlap and come in any order, one by one or in a list.

    Examples:
        >>> bj.dist.uniform_union((0, 1), (3, 6)).cdf([2, 4])
        array([0.25, 0.5 ])
    """
    ends = checks.finite("Each end of an interval", list(intervals))
    if ends.ndim < 2 or ends.shape[-1] != 2:
        raise BootjackError("Give the intervals as pairs, such as uniform_union((0, 1), (3, 5)).")
    low, high = checks.bounds(*ends.reshape(-1, 2).T)
    edges = np.unique(ends)
    begun, ended = (np.searchsorted(np.sort(end), edges[:-1], side="right") for end in (low, high))
    covered = (begun > ended).astype(float)
    # Measured from the first edge, so that a large offset does not swamp the variance.
    return stats.rv_histogram((covered, edges - edges[0]), density=True)(loc=edges[0])


def uniform_box(low: ArrayLike, high: ArrayLike) -> UniformBox:
    """Uniform on the box with opposite corners `low` and `high`. A point is a row.

    Examples:
        >>> bj.dist.uniform_box([0, 0], [1, 4]).mean()
        array([0.5, 2. ])
    """
    return UniformBox(low, high)


def uniform_region(
    test: Callable[..., ArrayLike], low: ArrayLike, high: ArrayLike, *, volume: float | None = None
) -> UniformRegion:
    """Uniform on the points of a box that pass a test. Draws are exact, by rejection.

    Args:
        test: Takes one array for each coordinate and says which points are inside, as
            `lambda x, y: x**2 + y**2 <= 1` does.
        low: The lower corner of a box around the region; a number in one dimension.
        high: Its upper corner.
        volume: The region's volume, which scales the density. If absent, it is estimated from
            about a million Sobol points.

    Examples:
        >>> round(bj.dist.uniform_region(lambda x, y: x * x + y * y < 1, [0, 0], [1, 1]).volume, 2)
        0.79
    """
    return UniformRegion(test, low, high, volume)


def normal(mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Frozen:
    """Normal, with a mean and a standard deviation (not a variance).

    Examples:
        >>> bj.dist.normal(100, 15).ppf([0.025, 0.975]).round(1)
        array([ 70.6, 129.4])
    """
    return stats.norm(checks.finite("mean", mean), checks.positive("sd", sd))


def t(df: ArrayLike, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> Frozen:
    """Student's t with `df` degrees of freedom, times `scale`, plus `loc`.

    Examples:
        >>> bj.dist.t(10).ppf([0.95, 0.975]).round(3)
        array([1.812, 2.228])
    """
    return stats.t(
        checks.positive("df", df), checks.finite("loc", loc), checks.positive("scale", scale)
    )


def f(df1: ArrayLike, df2: ArrayLike) -> Frozen:
    """F, with `df1` degrees of freedom in the numerator and `df2` in the denominator.

    Examples:
        >>> bj.dist.f(2, 10).ppf([0.95, 0.99]).round(2)
        array([4.1 , 7.56])
    """
    return stats.f(checks.positive("df1", df1), checks.positive("df2", df2))


def chi_square(df: ArrayLike) -> Frozen:
    """Chi-square with `df` degrees of freedom.

    Examples:
        >>> bj.dist.chi_square(1).ppf([0.95, 0.99]).round(2)
        array([3.84, 6.63])
    """
    return stats.chi2(checks.positive("df", df))


def exponential(rate: ArrayLike) -> Frozen:
    """Exponential, with mean 1 / `rate`.

    Examples:
        >>> float(bj.dist.exponential(4).mean())
        0.25
    """
    return stats.expon(scale=_scale(rate))


def gamma(shape: ArrayLike, rate: ArrayLike) -> Frozen:
    """Gamma, with mean `shape` / `rate`.

    Examples:
        >>> float(bj.dist.gamma(3, rate=2).mean())
        1.5
    """
    return stats.gamma(checks.positive("shape", shape), scale=_scale(rate))


def beta(a: ArrayLike, b: ArrayLike) -> Frozen:
    """Beta, with mean `a` / (`a` + `b`): the usual prior for a proportion.

    Examples:
        >>> float(bj.dist.beta(2, 8).mean())
        0.2
    """
    return stats.beta(checks.positive("a", a), checks.positive("b", b))


def logistic(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> Frozen:
    """Logistic: the noise in the latent variable of a logit model.

    Examples:
        >>> bj.dist.logistic().cdf([0, 1]).round(3)
        array([0.5  , 0.731])
    """
    return stats.logistic(checks.finite("loc", loc), checks.positive("scale", scale))


def parse(text: str) -> Frozen:
    """The distribution that text names, with numbers or ratios as arguments. It is never run.

    Examples:
        >>> float(bj.dist.parse("gamma(2, rate=1/3)").mean())
        6.0
    """
    names = [name for name in __all__ if name not in ("parse", "uniform_region")]  # a test is code
    return parse_call(text, {name: globals()[name] for name in names})


def _scale(rate: ArrayLike) -> Array:
    return 1 / checks.positive("rate", rate)
