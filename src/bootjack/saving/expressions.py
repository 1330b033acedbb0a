"""Which formulas and expressions from a file may be computed.

An expression is Python, which through `np` or an attribute could do anything. One from a file is
computed only if it is arithmetic on columns, with functions from the short lists below.
"""

import ast
import contextlib

import numpy as np

from bootjack.data.expressions import Expression, parse_spec
from bootjack.data.formulas import parse_formula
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


def is_plain_formula(formula: str, names: tuple[str, ...]) -> bool:
    """Whether every part is plain, on data with these columns. Nothing is computed."""
    parsed = parse_formula(formula, names, "either", frozenset())
    return all(map(_is_plain, (parsed.response, *parsed.factors)))


def is_plain_spec(text: str, names: tuple[str, ...]) -> bool:
    """The same for any other text. What cannot be read as an expression is never computed."""
    with contextlib.suppress(BootjackError):
        return _is_plain(parse_spec(text, names, "either"))
    return True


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
