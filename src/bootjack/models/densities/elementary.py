"""The functions that a traced density is written in. Each takes arrays, and in kernels packs.

The packed forms are for doubles. Unlike those that they build on, they give NaN outside their
domains and keep a NaN that they are given, since a density may be asked for any value.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload
from scipy import special

from bootjack.compiled import functions, packs
from bootjack.compiled.functions import inverse_mills
from bootjack.compiled.jit import OVERLOAD
from bootjack.compiled.packs import convert, polynomial, where

_RANGE = 600.0  # twice that of `functions.exp`
_LOG_ROOT_TAU = math.log(math.tau) / 2
_EXPM1 = tuple(1 / math.factorial(k) for k in range(12, 0, -1))  # to 1e-16, within ±0.3
# Stirling's series and its derivatives, in 1 / x². They are good to 1e-14 from x = 8.
_BERNOULLI = tuple(special.bernoulli(14)[:1:-2].tolist())
_DIGAMMA = tuple(b / k for b, k in zip(_BERNOULLI, range(14, 0, -2), strict=True))
_GAMMALN = tuple(b / (k - 1) for b, k in zip(_DIGAMMA, range(14, 0, -2), strict=True))

FUNCTIONS: dict[str, Callable[..., Any]] = {"inverse_mills": inverse_mills}


def _for_arrays(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Makes a function that is `plain` in Python, and the decorated one in kernels."""

    def define(packed: Callable[..., Any]) -> Callable[..., Any]:
        function = functools.wraps(packed)(lambda *values: plain(*values))
        overload(function, **OVERLOAD)(functools.wraps(packed)(lambda *kinds: packed))
        FUNCTIONS[packed.__name__] = function
        return function

    return define


@_for_arrays(np.where)
def choose(condition: Any, yes: Any, no: Any) -> Any:
    return where(condition == 0, no, yes)


@_for_arrays(lambda a, b: 1.0 * np.less(a, b))
def less(a: Any, b: Any) -> Any:
    return where(a < b, convert(1, a), 0)


@_for_arrays(lambda a, b: 1.0 * np.equal(a, b))
def equal(a: Any, b: Any) -> Any:
    return where(a == b, convert(1, a), 0)


@_for_arrays(np.sqrt)
def sqrt(x: Any) -> Any:
    return packs.sqrt(x)


@_for_arrays(np.exp)
def exp(x: Any) -> Any:
    root = functions.exp(0.5 * x)
    return where(x < -_RANGE, 0, where(x <= _RANGE, root * root, x * math.inf))


@_for_arrays(np.log)
def log(x: Any) -> Any:
    inside = where(x < math.inf, functions.log(x), x)
    return where(x > 0, inside, where(x == 0, -math.inf, convert(math.nan, x)))


@_for_arrays(np.log1p)
def log1p(x: Any) -> Any:
    rounded = 1 + x  # what this loses is put back to first order, where it matters
    return log(rounded) + where(x * x < 0.25, (x - (rounded - 1)) * (1 - x), 0)


@_for_arrays(np.expm1)
def expm1(x: Any) -> Any:
    return where(x * x < 0.09, x * polynomial(x, _EXPM1), exp(x) - 1)


@_for_arrays(lambda x: np.exp(-np.abs(x)))
def decay(x: Any) -> Any:
    """exp(−|x|), from which the logistic functions of both x and −x are made."""
    return exp(min(x, 0 - x))


@_for_arrays(np.logaddexp)
def logaddexp(a: Any, b: Any) -> Any:
    return max(a, b) + log1p(decay(where(a == b, 0, a - b)))


@_for_arrays(special.ndtr)
def ndtr(x: Any) -> Any:
    tail = exp(-0.5 * x * x - _LOG_ROOT_TAU) / inverse_mills(min(x, 0 - x))
    return where(x < 0, tail, 1 - tail)


@_for_arrays(special.log_ndtr)
def log_ndtr(x: Any) -> Any:
    tail = -0.5 * x * x - _LOG_ROOT_TAU - log(inverse_mills(min(x, 0 - x)))
    return where(x < 0, tail, log1p(0 - exp(tail)))


# These three step up to x + 8. With u = x (x + 7), the steps pair off as u + 0, 6, 10 and 12.


@_for_arrays(lambda x: np.where(x < 0, np.nan, special.gammaln(x)))
def gammaln(x: Any) -> Any:
    u, far = x * (x + 7), x + 8
    inverse, steps = 1 / far, log(u * (u + 6) * (u + 10) * (u + 12))
    series = inverse * polynomial(inverse * inverse, _GAMMALN) + _LOG_ROOT_TAU
    return where(x < 0, math.nan, (far - 0.5) * log(far) - far + series - steps)


@_for_arrays(special.digamma)
def digamma(x: Any) -> Any:
    u, far = x * (x + 7), x + 8
    low, high = u * (u + 6), (u + 10) * (u + 12)
    both = 1 / (low * high * far)
    steps = (2 * x + 7) * ((2 * u + 6) * high + (2 * u + 22) * low) * far * both
    inverse = low * high * both
    series = inverse * (0.5 + inverse * polynomial(inverse * inverse, _DIGAMMA))
    return where(x > 0, functions.log(far) - series - steps, math.nan)


@_for_arrays(lambda x: special.zeta(2, x))
def trigamma(x: Any) -> Any:
    u, inverse = x * (x + 7), 1 / (x + 8)
    a, b, c, d = 1 / u, 1 / (u + 6), 1 / (u + 10), 1 / (u + 12)
    steps = (2 * x + 7) * (2 * x + 7) * (a * a + b * b + c * c + d * d) - 2 * (a + b + c + d)
    series = 1 + inverse * (0.5 + inverse * polynomial(inverse * inverse, _BERNOULLI))
    return inverse * series + steps
