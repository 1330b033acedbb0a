"""The elementary functions as SymPy knows them, and SymPy's expressions as lines of Python.

The functions are opaque to SymPy but for their derivatives, which are stated in forms that stay
accurate in the tails. In particular nothing is moved out of a branch of `choose`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy
from sympy import exp, log

INFINITY, NAN = sympy.symbols("infinity nan")  # SymPy's own would swallow the terms beside them
_SERIES_FROM = 50  # standard deviations: the series below is then good to 1e-13
_MOST_FACTORS = 64  # of a whole power that is multiplied out


def _function(name: str, *slopes: Callable[..., Any]) -> Any:
    """A function, given its derivative in each argument."""

    def fdiff(self: Any, argindex: int = 1) -> Any:
        return sympy.sympify(slopes[argindex - 1](*self.args))

    return type(name, (sympy.Function,), {"fdiff": fdiff})


class choose(sympy.Function):
    @classmethod
    def eval(cls, condition: Any, yes: Any, no: Any) -> Any:
        if yes == no or condition.is_Number:
            return yes if condition else no
        return None

    def _eval_derivative(self, symbol: Any) -> Any:
        condition, yes, no = self.args
        return choose(condition, yes.diff(symbol), no.diff(symbol))


def normal_density(x: Any) -> Any:
    return exp(-(x**2) / 2) / math.sqrt(math.tau)


def _mills_slope(x: Any) -> Any:
    series = -1 / x + 2 / x**3 - 10 / x**5 + 74 / x**7 - 706 / x**9  # of the sum, which cancels
    return -inverse_mills(x) * choose(less(x, -_SERIES_FROM), series, x + inverse_mills(x))


less = _function("less", lambda a, b: 0, lambda a, b: 0)
equal = _function("equal", lambda a, b: 0, lambda a, b: 0)
# Outside its domain a logarithm has no slope either, so a solver that reads only slopes sees it.
strict_log = _function("log", lambda x: choose(less(x, 0), NAN, 1 / x))
log1p = _function("log1p", lambda x: choose(less(x, -1), NAN, 1 / (1 + x)))
expm1 = _function("expm1", exp)
expit: Any = _function("expit", lambda x: expit(x) * expit(-x))
log_expit = _function("log_expit", lambda x: expit(-x))
logaddexp = _function("logaddexp", lambda a, b: expit(a - b), lambda a, b: expit(b - a))
inverse_mills = _function("inverse_mills", _mills_slope)
ndtr = _function("ndtr", normal_density)
log_ndtr = _function("log_ndtr", inverse_mills)
trigamma = _function("trigamma")
digamma = _function("digamma", trigamma)
gammaln = _function("gammaln", digamma)
decay = _function("decay")


def _logistic(part: Any) -> Any:
    """`expit` or `log_expit`, written so that those of x and of −x share one exponential."""
    (x,) = part.args
    small = decay(-x if x.could_extract_minus_sign() else x)
    if part.func is expit:
        return choose(less(x, 0), small, 1) / (1 + small)
    return choose(less(x, 0), x, 0) - log1p(small)


def number(value: float) -> Any:
    if not math.isfinite(value):
        return NAN if math.isnan(value) else INFINITY if value > 0 else -INFINITY
    return sympy.Integer(int(value)) if value.is_integer() else sympy.Float(value)


def source(arguments: Sequence[Any], results: Sequence[Any]) -> str:
    """The parameters and body of a function that computes each distinct part once.

    Its first parameter is a zero, which gives constants the type of the rest. It uses only the
    operators that packs have.
    """
    lines = _Lines()
    returned = "".join(f"{lines.typed(each)}, " for each in results)
    body = [f"{name} = {code}" for code, name in lines.names.items()] + [f"return ({returned})"]
    return f"(zero, {', '.join(map(str, arguments))}):\n" + "".join(f"    {s}\n" for s in body)


class _Lines:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # by line of code
        self._seen: dict[Any, str] = {}

    def typed(self, part: Any) -> str:
        name = self._plain(part)
        return self._let(f"zero + {name}") if part.is_Atom and not part.is_Symbol else name

    def _let(self, code: str) -> str:
        return self.names.setdefault(code, f"v{len(self.names)}")

    def _plain(self, part: Any) -> str:
        if part not in self._seen:
            self._seen[part] = self._new(part)
        return self._seen[part]

    def _new(self, part: Any) -> str:
        if part in (INFINITY, NAN):
            return self._let(f"zero + {part}")
        if part.is_Atom:
            real = part.is_Symbol or part.is_real
            return "nan" if not real else str(part) if part.is_Symbol else repr(float(part))
        if part.is_Add or part.is_Mul:
            operator = " + " if part.is_Add else " * "
            return self._let(operator.join([self._plain(each) for each in part.args]))
        if part.func in (expit, log_expit):
            return self._plain(_logistic(part))
        if part.is_Pow:
            return self._power(*part.args)
        return self._let(f"{part.func.__name__}({', '.join(map(self.typed, part.args))})")

    def _power(self, base: Any, exponent: Any) -> str:
        halves = float(2 * exponent) if exponent.is_Number else math.nan
        if not (halves.is_integer() and abs(halves) <= 2 * _MOST_FACTORS):
            return self._let(f"exp({self._plain(exponent)} * {self.typed(log(base))})")
        factor, count = self.typed(base), int(abs(halves))
        if halves < 0:
            factor = self._let(f"1.0 / {factor}")
        root = [self._let(f"sqrt({factor})")] if count % 2 else []
        return self._let(" * ".join([factor] * (count // 2) + root))
