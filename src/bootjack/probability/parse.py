"""Read a distribution from text such as 'normal(1.7, 0.05)'. The text is parsed, never run."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from bootjack.errors import BootjackError, unknown

LONGEST = 1000  # characters
_TAKE_LISTS = {"multinomial", "multi_hypergeometric", "uniform_box", "uniform_union"}


def parse_call(text: str, laws: Mapping[str, Callable[..., Any]]) -> Any:
    """What one of the laws returns when it is called as the text says."""
    name, call = _call(text)
    if name not in laws:
        raise unknown("distribution", name, laws)
    function, lists = laws[name], name in _TAKE_LISTS
    arguments = [_value(node, lists) for node in call.args]
    keywords = {str(each.arg): _value(each.value, lists) for each in call.keywords}
    if len(keywords) < len(call.keywords):
        raise BootjackError(f"{text!r} names a parameter twice. Give each once.")
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        usage = f"{name}({', '.join(signature.parameters)})"
        raise BootjackError(f"Cannot read {text!r}: {error}. Write {usage}.") from None
    return function(*arguments, **keywords)


def _call(text: str) -> tuple[str, ast.Call]:
    if len(text) > LONGEST:
        raise BootjackError(f"A distribution must be written in at most {LONGEST:,} characters.")
    try:
        node = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        node = None
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise BootjackError(
            f"Cannot read {text!r} as a distribution. Write a name and its parameters, such as "
            "normal(1.7, 0.05)."
        )
    return node.func.id, node


def _value(node: ast.expr, lists: bool) -> Any:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) if lists:
            return [_value(item, lists) for item in items]
        case ast.BinOp(left=top, op=ast.Div(), right=bottom) if _number(bottom):
            return _number(top) / _number(bottom)
    return _number(node)


def _number(node: ast.expr) -> float:
    match node:
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=ast.Constant() as operand):
            return -_number(operand) if isinstance(sign, ast.USub) else _number(operand)
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(str(value))  # by way of text, an integer too large for a float is inf
    raise BootjackError(
        "Each parameter of a distribution must be a number or a ratio, such as -0.5, 1e-3 or 1/3."
    )
