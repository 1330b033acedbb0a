"""The obvious likelihoods of the usual statistics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.likelihoods import binomial, correlation, spread, student


def of_statistic(
    name: str, columns: Sequence[Array], weights: Array, n: float
) -> Likelihood | None:
    """For n observations whose weights sum to n; None if there is no obvious or no usable one."""
    x = columns[0]
    if name in ("mean", "proportion") and ((x == 0) | (x == 1)).all():
        events = min(float(weights @ x), n)
        return replace(binomial(events, n), ratio_df=max(2 * min(events, n - events), 1))
    squares = [_products(column, column, weights) for column in columns]
    if n < 2 or not all(0 < each < np.inf for each in squares):
        return None
    variance = squares[0] / (n - 1)
    if name == "mean":
        mean = student(float(weights @ x) / n, np.sqrt(variance / n), n - 1, n=n)
        return replace(mean, ratio_df=n - 1)
    if name in ("var", "sd"):
        # The ratio is (kurtosis − 1)/2, whose variance in normal samples is 6/n.
        return replace(spread(variance, n, "variance" if name == "var" else "sd"), ratio_df=n / 3)
    if name == "correlation":
        r = _products(x, columns[1], weights) / np.sqrt(squares).prod()
        # The ratio is a standardised mean of x²y², whose variance in normal samples is 4/n.
        return replace(correlation(r, n), ratio_df=n / 2) if n >= 3 and abs(r) < 1 else None
    return None


def of_difference(
    first: tuple[Array, Array], second: tuple[Array, Array], n: float
) -> Likelihood | None:
    """The second group's mean less the first's, from each one's values and weights."""
    squares = sum(_products(x, x, weights) for x, weights in (first, second))
    if n < 3 or not 0 < squares < np.inf:
        return None
    before, after = (np.average(x, weights=weights) for x, weights in (first, second))
    variance = squares / (n - 2) * (1 / first[1].sum() + 1 / second[1].sum())
    name = f"normal with a common variance, integrated out (t on {n - 2:,.0f} degrees of freedom)"
    return replace(student(after - before, np.sqrt(variance), n - 2, n=n), name=name)


def _products(x: Array, y: Array, weights: Array) -> float:
    """The weighted sum of products about the means."""
    return float(
        weights @ ((x - np.average(x, weights=weights)) * (y - np.average(y, weights=weights)))
    )
