"""Elementary functions that take arrays in Python, and packs in kernels.

The packed forms are polynomials, interpolated at Chebyshev nodes when a kernel is compiled. They
are good to about 3e-7 in single precision and 1e-14 in double.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from bootjack.arrays import Array
from bootjack.compiled.jit import OVERLOAD
from bootjack.compiled.packs import Pack, bits_as, polynomial, where

_LOG_2 = math.log(2)
_ROOT_2 = math.sqrt(2)
_ROOT_HALF_PI = math.sqrt(math.pi / 2)


def _interpolant(f: Callable[[Array], Array], degree: int, *domain: float) -> tuple[float, ...]:
    power_series = Chebyshev.interpolate(f, degree, domain=domain).convert(kind=Polynomial)
    return tuple(power_series.coef[::-1].tolist())


def exp(x: Array) -> Array:
    """The exponential, held short of overflow."""
    return np.exp(np.minimum(x, 700.0))


def log(x: Array) -> Array:
    """The logarithm of positive numbers."""
    return np.log(x)


def sin(x: Array) -> Array:
    """The sine, for angles within a quarter turn of 0."""
    return np.sin(x)


def inverse_mills(x: Array) -> Array:
    """The normal density over the normal distribution function, accurate in both tails."""
    return 1 / _ROOT_HALF_PI / special.erfcx(-x / _ROOT_2)


@overload(exp, **OVERLOAD)
def _(x: Pack) -> Any:
    """exp(x) = 2^k exp(r), with k whole and |r| <= log(2) / 2."""
    single = x.dtype.bitwidth == 32
    real, whole = (np.float32, np.uint32) if single else (np.float64, np.uint64)
    limit = 60.0 if single else 300.0  # products of results stay clear of subnormal numbers
    digits = np.finfo(real).nmant
    rounder = 1.5 * 2.0**digits  # adding this leaves the nearest whole number in the low bits
    series = _interpolant(np.exp, 5 if single else 10, -_LOG_2 / 2, _LOG_2 / 2)

    def packed(x: Any) -> Any:
        x = min(max(x, -limit), limit)
        shifted = x * (1 / _LOG_2) + rounder
        r = x - (shifted - rounder) * _LOG_2
        power = bits_as(shifted, whole) << digits
        return bits_as(bits_as(polynomial(r, series), whole) + power, real)

    return packed


@overload(log, **OVERLOAD)
def _(x: Pack) -> Any:
    """log(x) = k log(2) + 2 artanh(s), for x = 2^k m and s = (m - 1) / (m + 1). Doubles only."""
    lowest, one, big = np.array([1 / _ROOT_2, 1.0, 2.0**52]).view(np.uint64).tolist()
    largest = ((_ROOT_2 - 1) / (_ROOT_2 + 1)) ** 2
    series = _interpolant(lambda u: 2 * np.arctanh(np.sqrt(u)) / np.sqrt(u), 7, 0, largest)

    def packed(x: Any) -> Any:
        moved = bits_as(x, np.uint64) + (one - lowest)
        k = bits_as((moved >> 52) | big, np.float64) - (2.0**52 + 1023)
        m = bits_as((moved & (2**52 - 1)) + lowest, np.float64)
        s = (m - 1) / (m + 1)
        return k * _LOG_2 + s * polynomial(s * s, series)

    return packed


@overload(sin, **OVERLOAD)
def _(x: Pack) -> Any:
    series = _interpolant(lambda u: np.sinc(np.sqrt(u) / math.pi), 7, 0, math.pi**2 / 4)
    return lambda x: x * polynomial(x * x, series)


@overload(inverse_mills, **OVERLOAD)
def _(x: Pack) -> Any:
    """Mills' ratio at |x|, divided by t = 1 / (4 + |x|), is smooth in t over the whole line."""

    def smooth(u: Array) -> Array:
        t = (u + 1) / 8
        return _ROOT_HALF_PI * special.erfcx((1 / t - 4) / _ROOT_2) / t

    series = _interpolant(smooth, 9 if x.dtype.bitwidth == 32 else 21, -1, 1)

    def packed(x: Any) -> Any:
        t = 1 / (4 + max(x, 0 - x))
        ratio = t * polynomial(8 * t - 1, series)
        density = exp(-0.5 * x * x) * (0.5 / _ROOT_HALF_PI)
        return where(x < 0, 1, density) / where(x < 0, ratio, 1 - density * ratio)

    return packed
