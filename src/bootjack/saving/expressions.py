"""Which formulas and expressions from a file may be computed.

An expression is Python, which through `np` or an attribute could do anything. One from a file is
computed only if it is arithmetic on columns, with functions from the short lists below.
"""

import ast
import contextlib

import numpy as np

from bootjack.data.expressions import Expression, parse_spec
from bootjack.data.formulas import parse_formula
from bootjack.data.panels import split_formula
from bootjack.errors import BootjackError

_NAMES = {
    *("_call", "_slots"),  # only the parser can write these
    *("log", "log10", "log2", "log1p", "exp", "exp10", "exp2", "expm1", "sqrt", "abs"),
    *("sin", "cos", "tan", "floor", "ceil", "round", "min", "max", "bool", "float", "int"),
    *("I", "C", "Treatment", "Poly", "Sum", "Helmert", "Diff"),
    *("bs", "cc", "cr", "cs", "poly", "center", "scale", "standardize"),
}
_METHODS = {"mean", "median", "std", "var", "sum", "min", "max", "clip", "round", "abs"}
_UFUNCS = {name for name, each in vars(np).items() if isinstance(each, np.ufunc)}
_MEMBERS = {
    "np": _UFUNCS | _METHODS | {"where", "pi", "e", "inf"},
    "contr": {"treatment", "sum", "helmert", "diff", "poly", "SAS"},
}
_VALUE_METHODS = _METHODS | {"isin", "between", "astype"}
_SYNTAX = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Call, ast.keyword, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def is_plain(text: str, names: tuple[str, ...]) -> bool:
    """Whether a text is plain on data with these columns, however an argument may read it.

    That is as an expression, as a formula or as a formula's right side. Nothing is computed, and a
    label, which none of those can read, never is.
    """
    readings: list[Expression] = []
    with contextlib.suppress(BootjackError):
        readings.append(parse_spec(text, names, "either"))
    whole = "~" in text and not readings
    with contextlib.suppress(*() if whole else [BootjackError]):
        parts = split_formula(text if whole else f"0 ~ {text}")
        readings += [each for factor in parts.groupings(names) for each in factor]
        for formula in (parts.structural, *[parts.reduced] * bool(parts.instruments)):
            parsed = parse_formula(formula, names, "either", frozenset())
            readings += [parsed.response, *parsed.factors]
    return all(map(_is_plain, readings))


def _is_plain(expression: Expression) -> bool:
    return expression.code is None or _allowed(ast.parse(expression.code, mode="eval").body)


def _allowed(node: ast.AST) -> bool:
    match node:
        case ast.Name(name):
            return name in _NAMES
        case ast.Subscript(ast.Name("_slots"), ast.Constant()):
            return True
        case ast.Attribute(ast.Name(module), member):
            return member in _MEMBERS.get(module, ())
        case ast.Attribute(value, method):
            return method in _VALUE_METHODS and _allowed(value)
    return isinstance(node, _SYNTAX) and all(map(_allowed, ast.iter_child_nodes(node)))
