"""Statistics that are functions of a few weighted sums.

Each takes `s`, the sums of 1 and of its features; the centres that its columns were measured from;
and n, the number of rows. They also take complex sums, which gives their derivatives.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bootjack.arrays import AnyArray

_ROUNDING = 2e-14  # a sum of squares that centring shrinks by this much is rounding error


class Formula(NamedTuple):
    features: Callable[..., list[AnyArray]]
    finish: Callable[[AnyArray, AnyArray, Any], AnyArray]
    degrees: tuple[int, ...] | None  # the power of each column's unit in the result, if it has one
    centred: bool = True
    counts_rows: bool = False  # whether it reads n
    centred_alike: bool = False  # whether every column is measured from the first one's centre

    @property
    def is_linear(self) -> bool:
        """Whether its features are its columns."""
        return self.features is _linear


def _total(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    return centres[0] * s[0] + s[1]


def _mean(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    """One division, so that whole numbers give exactly k / n; and exact where nothing varies."""
    means = _total(s, centres, n) / s[0]
    if not s[1].all():
        np.copyto(means, centres[0], where=(s[1] == 0) & (s[0] != 0))
    return means


def squares(mass: AnyArray, x: AnyArray, xx: AnyArray) -> AnyArray:
    about_mean = xx - x * x / mass
    return about_mean * (about_mean.real > _ROUNDING * xx.real)


def _unbiased(products: AnyArray, mass: AnyArray, n: Any) -> AnyArray:
    """Divide by n − 1, in units of mass. One row alone gives NaN."""
    return products / ((n - 1) * (mass / n))


def _var(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    return _unbiased(squares(s[0], s[1], s[2]), s[0], n)


def _sd(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    return np.sqrt(_var(s, centres, n))


def _ratio(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    return s[1] / s[2]


def _covariance(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    products = s[3] - s[1] * s[2] / s[0]
    return _unbiased(products * (abs(products) > _ROUNDING * abs(s[3])), s[0], n)


def _correlation(s: AnyArray, centres: AnyArray, n: Any) -> AnyArray:
    scale = np.sqrt(squares(s[0], s[1], s[4]) * squares(s[0], s[2], s[5]))
    r = (s[3] - s[1] * s[2] / s[0]) / scale
    np.copyto(r, np.sign(r.real), where=abs(r) > 1 - _ROUNDING)
    r[scale == 0] = np.nan
    return r


def _linear(*columns: AnyArray) -> list[AnyArray]:
    return list(columns)


def _quadratic(x: AnyArray) -> list[AnyArray]:
    return [x, x * x]


def _product(x: AnyArray, y: AnyArray) -> list[AnyArray]:
    return [x, y, x * y]


def _all_products(x: AnyArray, y: AnyArray) -> list[AnyArray]:
    return [x, y, x * y, x * x, y * y]


MEAN = Formula(_linear, _mean, (1,))
TOTAL = Formula(_linear, _total, (1,))
VARIANCE = Formula(_quadratic, _var, (2,), counts_rows=True)
SD = Formula(_quadratic, _sd, (1,), counts_rows=True)
RATIO = Formula(_linear, _ratio, (1, -1), centred=False)
COVARIANCE = Formula(_product, _covariance, (1, 1), counts_rows=True)
CORRELATION = Formula(_all_products, _correlation, (0, 0))
