"""A formula's text to its response and terms, by formulaic's parser with limits on its growth."""

import ast
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Factor, Operator, OrderedSet, Token

from bootjack.data.columns import Role
from bootjack.data.expressions import (
    Expression,
    column_expression,
    hide,
    hide_quoted,
    parse_code,
    parse_spec,
    reveal,
)
from bootjack.data.limits import MAX_COLUMNS, too_many_columns
from bootjack.errors import BootjackError

Term = tuple[int | str, ...]  # a product of factors, by position, and of literal numbers, as text


@dataclass(frozen=True)
class ParsedFormula:
    response: Expression
    factors: tuple[Expression, ...]
    terms: tuple[Term, ...]


@functools.lru_cache(maxsize=256)
def parse_formula(
    formula: str, names: tuple[str, ...], role: Role, reserved: frozenset[str]
) -> ParsedFormula:
    """Parse a formula on these columns. A `.` stands for those not in the response or reserved."""
    left, tilde, right = hide_quoted(formula).partition("~")
    if not (tilde and left.strip() and right.strip()):
        raise BootjackError(f"The formula {formula!r} needs two sides, as in 'y ~ x' or 'y ~ 1'.")
    try:
        response = _response(left.strip(), names, role)
        taken = reserved | {each.column for each in response.inputs}
        terms = _terms(right, names, [name for name in names if name not in taken])
        found = dict.fromkeys(f for term in terms for f in term.factors if not _is_literal(f))
        factors = tuple(_expression(factor, names) for factor in found)
    except BootjackError as error:
        raise BootjackError(f"{error}{_quoting_hint(formula, names)}") from None
    if any(_meaning(factor) == _meaning(response) for factor in factors):
        raise BootjackError(f"{response.name!r} is on both sides of the formula. Remove one.")
    position = {factor: i for i, factor in enumerate(found)}
    products = (tuple(position.get(f, f.expr) for f in term.factors) for term in terms)
    return ParsedFormula(response, factors, tuple(products))


def _meaning(expression: Expression) -> tuple[Any, ...]:
    return expression.code, *(each.column for each in expression.inputs)


def dot_without(formula: str, columns: Sequence[str]) -> str:
    """The formula, with these columns taken out of any `.` that stands for the other columns."""
    less = "".join(f" - `{column}`" for column in columns)
    dot = r"""`[^`]*`|'[^']*'|"[^"]*"|(?<![\w.)\]`])\.(?![\w.])"""
    return re.sub(dot, lambda found: f"(.{less})" if found[0] == "." else found[0], formula)


def _response(text: str, names: tuple[str, ...], role: Role) -> Expression:
    response = parse_spec(text.removeprefix("{").removesuffix("}"), names, role)
    if response.code is not None:
        root = ast.parse(text, mode="eval").body
        if isinstance(root, ast.Tuple) or isinstance(getattr(root, "op", None), ast.Add):
            raise BootjackError("A model has one response. For a sum, write I(a + b) ~ ...")
    return response


def _terms(text: str, names: tuple[str, ...], others: list[str]) -> SimpleFormula:
    def as_written(name: str) -> str:
        bare = re.fullmatch(r"[^\W\d_][\w.]*", name) and reveal(name) == name
        return name if bare and hide(name) not in text else hide(name)

    parser = DefaultFormulaParser(operator_resolver=_LimitedOperators())
    typed: dict[str, str] = {}  # each column as the formula spells it
    try:
        for token in parser.get_tokens(text):  # a mistyped name is wrong even after a minus
            if token.kind is Token.Kind.NAME:
                name = reveal(token.token)
                column = column_expression(name, names).inputs[0].column
                if typed.setdefault(column, name) != name:
                    raise BootjackError(f"{typed[column]!r} and {name!r} are one column. Use one.")
        dot = [as_written(typed.get(name, name)) for name in others]
        context = {"__formulaic_variables_available__": dot}
        terms = Formula(text, _parser=parser, _context=context)
    except BootjackError:
        raise
    except (FormulaicError, SyntaxError, ValueError, TypeError, RecursionError) as error:
        reason = reveal(str(error).partition("\n")[0], "`").rstrip(".")
        raise BootjackError(f"Cannot read the formula: {reason}.") from None
    if not isinstance(terms, SimpleFormula):
        raise BootjackError(
            "This formula can have only one ~, and no |. For grouped rows pass ⟦cluster=⟧, or add "
            "C(group). Linear and Poisson models absorb effects, as in 'y ~ x | group'."
        )
    return terms


def _is_literal(factor: Factor) -> bool:
    return factor.eval_method is Factor.EvalMethod.LITERAL


def _expression(factor: Factor, names: tuple[str, ...]) -> Expression:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return column_expression(reveal(factor.expr), names)
    return parse_code(factor.expr, names)


def _quoting_hint(formula: str, names: tuple[str, ...]) -> str:
    for name in sorted(names, key=len, reverse=True):
        if name.strip() and hide(name) != name and name in formula and f"`{name}`" not in formula:
            return f" Put the name {name!r} in backticks (`...`)."
    return ""


class _LimitedOperators(DefaultOperatorResolver):
    """formulaic's operators, which stop as soon as a formula has too many terms."""

    @property
    def operators(self) -> list[Operator]:
        operators: list[Any] = super().operators
        for operator in operators:
            if operator.symbol in ("**", "^"):
                operator.to_terms = _power
            elif not operator.structural:
                operator.to_terms = functools.partial(_limited, operator.to_terms)
        return operators


def _limited(expand: Callable[..., OrderedSet], *sides: OrderedSet, **context: Any) -> OrderedSet:
    if len(sides) == 2 and len(sides[0]) * len(sides[1]) > 100 * MAX_COLUMNS:
        raise too_many_columns("The formula")
    terms = expand(*sides, **context)
    if len(terms) > MAX_COLUMNS:
        raise too_many_columns("The formula")
    return terms


def _power(base: OrderedSet, exponent: OrderedSet, context: Any = None) -> OrderedSet:
    """All interactions up to an order, one order at a time."""
    order = " ".join(map(str, exponent))
    if not order.isdecimal():
        raise BootjackError("In a formula, ** takes a whole number. For a power, write I(x**p).")
    if len(base) == 1:
        name = reveal(str(next(iter(base))), "`")
        raise BootjackError(
            f"In a formula, {name}^{order} and {name}**{order} mean just {name}. "
            f"For a power, write I({name}**{order})."
        )
    terms = base
    for _ in range(min(int(order), len(base)) - 1):
        terms = _limited(lambda a, b: OrderedSet(s * t for s in a for t in b), terms, base)
    return terms
