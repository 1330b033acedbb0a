"""A NumPy function, called once on symbols to learn its formula, which SymPy differentiates."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import sympy
from numpy.lib.mixins import NDArrayOperatorsMixin
from sympy import exp, log

from bootjack.errors import BootjackError
from bootjack.models.densities import symbols
from bootjack.models.densities.programs import Density, Mean
from bootjack.models.densities.symbols import choose, equal, expit, gammaln, less, log1p, ndtr


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_Number:
        return base**exponent
    return choose(base, exp(exponent * log(base)), equal(exponent, 0))


def _betaln(a: Any, b: Any) -> Any:
    return gammaln(a) + gammaln(b) - gammaln(a + b)


def _larger(a: Any, b: Any) -> Any:
    return choose(less(a, b), b, a)


def _smaller(a: Any, b: Any) -> Any:
    return choose(less(b, a), b, a)


def _clip(a: Any, low: Any = None, high: Any = None) -> Any:
    a = a if low is None else _larger(a, low)
    return a if high is None else _smaller(a, high)


_OPERATIONS: dict[str, Callable[..., Any]] = {  # by the names that NumPy and SciPy give them
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "positive": operator.pos,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x**2,
    "sqrt": sympy.sqrt,
    **dict.fromkeys(["power", "float_power"], _power),
    **dict.fromkeys(["absolute", "fabs"], lambda x: choose(less(x, 0), -x, x)),
    "sign": lambda x: less(0, x) - less(x, 0),
    "maximum": _larger,
    "minimum": _smaller,
    "clip": _clip,
    "where": choose,
    "less": less,
    "greater": lambda a, b: less(b, a),
    "less_equal": lambda a, b: less(a, b) + equal(a, b),
    "greater_equal": lambda a, b: less(b, a) + equal(a, b),
    "equal": equal,
    "not_equal": lambda a, b: 1 - equal(a, b),
    **dict.fromkeys(["logical_not", "invert"], lambda x: equal(x, 0)),
    **dict.fromkeys(["logical_and", "bitwise_and"], lambda a, b: choose(a, choose(b, 1, 0), 0)),
    **dict.fromkeys(["logical_or", "bitwise_or"], lambda a, b: choose(a, 1, choose(b, 1, 0))),
    "exp": exp,
    "exp2": lambda x: exp(x * math.log(2)),
    "expm1": symbols.expm1,
    "log": log,
    "log2": lambda x: log(x) / math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "log1p": log1p,
    "logaddexp": symbols.logaddexp,
    "xlogy": lambda x, y: choose(x, x * log(y), 0),
    "xlog1py": lambda x, y: choose(x, x * log1p(y), 0),
    "expit": expit,
    "log_expit": symbols.log_expit,
    "logit": lambda p: log(p) - log1p(-p),
    "tanh": lambda x: expit(2 * x) - expit(-2 * x),
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "sinh": lambda x: (symbols.expm1(x) - symbols.expm1(-x)) / 2,
    "ndtr": ndtr,
    "log_ndtr": symbols.log_ndtr,
    "erf": lambda x: 2 * ndtr(x * math.sqrt(2)) - 1,
    "erfc": lambda x: 2 * ndtr(-x * math.sqrt(2)),
    **dict.fromkeys(["gammaln", "loggamma"], gammaln),
    "gamma": lambda x: exp(gammaln(x)),
    "betaln": _betaln,
    "beta": lambda a, b: exp(_betaln(a, b)),
    "zeros_like": lambda x: sympy.Integer(0),
    "ones_like": lambda x: sympy.Integer(1),
}


def _refuse(what: str, remedy: str = "") -> NoReturn:
    remedy = remedy or (
        "Write one row's value with arithmetic, comparisons and the functions of NumPy and "
        "scipy.special, such as where, exp, log, gammaln, expit and log_ndtr. Compute anything "
        "else that needs only the data as a column"
    )
    raise BootjackError(f"{what} cannot be compiled. {remedy}.")


class Traced(NDArrayOperatorsMixin):
    """Stands for one row's value of a column or a predictor, or of something made from them."""

    def __init__(self, formula: Any) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: Any, method: str, *values: Any, **options: Any) -> Any:
        if options.get("out", [None])[0] is values[0] is self:  # x += y, which rebinds x
            del options["out"]
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _apply(name, values, options)

    def __array_function__(self, function: Any, kinds: Any, values: Any, options: Any) -> Any:
        return _apply(function.__name__, values, options)

    def __bool__(self) -> bool:
        _refuse("Python's if, and, or, min or max", "Use np.where, &, |, np.minimum or np.maximum")

    def __float__(self) -> float:
        _refuse("A function of `math`, or float(),", "Use NumPy's or scipy.special's")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("A function that needs a whole array, as those of scipy.stats do,")

    def __getitem__(self, index: Any) -> NoReturn:
        _refuse("Indexing")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(f"The attribute .{name}")


def _apply(name: str, values: Sequence[Any], options: dict[str, Any]) -> Traced:
    if name not in _OPERATIONS:
        _refuse(f"The operation {name!r}")
    if options:
        _refuse(f"The keyword {next(iter(options))}= of {name!r}", "Pass its arguments by position")
    return Traced(_OPERATIONS[name](*(None if v is None else _formula(v) for v in values)))


def _formula(value: Any) -> Any:
    if isinstance(value, Traced):
        return value.formula
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        remedy = "Use numbers, and take each column of the data as a parameter of the function"
        _refuse("An array" if np.ndim(value) else f"The value {value!r}", remedy)
    return symbols.number(float(value))


def _symbols(letter: str, count: int) -> tuple[Any, ...]:
    return sympy.symbols(f"{letter}:{count}", seq=True) if count else ()


def _called(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    try:
        return function(*map(Traced, arguments))
    except TypeError as error:
        raise BootjackError(f"The function cannot be compiled: {error}.") from error


def density(function: Callable[..., Any], columns: int, predictors: int) -> Density:
    """Trace a log density, which takes its columns and then its predictors."""
    data, eta = _symbols("c", columns), _symbols("e", predictors)
    return _density(_formula(_called(function, data + eta)), data, eta)


@functools.lru_cache(maxsize=64)
def _density(value: Any, data: tuple[Any, ...], eta: tuple[Any, ...]) -> Density:
    walled = value.has(symbols.INFINITY, symbols.NAN)
    value = value.replace(log, symbols.strict_log)
    scores = [value.diff(each) for each in eta]
    curvatures = [-score.diff(each) for k, score in enumerate(scores) for each in eta[: k + 1]]
    parts = [value], scores, [*scores, *curvatures], [value, *scores, *curvatures]
    sources = (symbols.source(data + eta, each) for each in parts)
    return Density(len(data), len(eta), walled, *sources)


def mean(function: Callable[..., Any], predictors: int, *, several: bool = False) -> Mean:
    """Trace an expected response, or a list of `several`, as a function of some predictors."""
    eta, changes = _symbols("e", predictors), _symbols("d", predictors)
    result = _called(function, eta)
    values = [_formula(each) for each in (result if several else [result])]
    slopes = [
        sympy.Add(*(value.diff(e) * d for e, d in zip(eta, changes, strict=True)))
        for value in values
    ]
    return Mean(len(values), symbols.source(eta, values), symbols.source(eta + changes, slopes))
