"""The columns of simulated data: where a fit's response and options go, for a refit."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.expressions import hide_quoted
from bootjack.data.formulas import parse_formula
from bootjack.data.rows import resolve_options
from bootjack.data.specs import Quantity
from bootjack.errors import BootjackError
from bootjack.models.fitting import Fitting

_COLUMN_OPTIONS = ("choice_set", "cluster", "weights", "frequency", "offset", "exposure", "trials")
_Inverse = Callable[[Array], Array]
_INVERSES: dict[str, Any] = {
    "I": np.positive,
    "log": np.exp,
    "log2": np.exp2,
    "log10": partial(np.power, 10.0),
    "log1p": np.expm1,
}
_OPPOSITES: dict[type, Any] = {
    ast.Add: operator.sub,
    ast.Sub: operator.add,
    ast.Mult: operator.truediv,
    ast.Div: operator.mul,
}


@dataclass(frozen=True, eq=False)
class Columns:
    """A fit's data, laid out for new responses.

    Attributes:
        table: The kept rows. Options that were arrays are columns, and a frequency column is 1.
        options: The keyword options that fit the same model to rows of that table.
        response: The column that the response is computed from.
        inverse: Turns a numeric response into that column.
        examples: For a response of labels, a row of the table that has each.
    """

    table: pd.DataFrame
    options: dict[str, Any]
    response: str
    inverse: _Inverse
    examples: Codes | None

    @classmethod
    def of(cls, fitting: Fitting) -> "Columns":
        design, source = fitting.design, fitting.design.rows.source
        specs = {name: fitting.options.get(name) for name in _COLUMN_OPTIONS}
        quantities = resolve_options(source, specs)
        outcome = parse_formula(
            design.formula, source.names, "label", _read_by(quantities)
        ).response
        table, options = _with_options(fitting, quantities, outcome.inputs[0].column)
        response, *others = (each.column for each in outcome.inputs)
        inverse: _Inverse | None = np.positive
        examples = None
        if design.categories is not None:
            examples = np.unique(design.y, return_index=True)[1]
            if outcome.code is not None and table[response].nunique() > len(examples):
                inverse = None
        elif outcome.code is not None:
            tree = ast.parse(hide_quoted(outcome.name), mode="eval").body
            inverse = _inverse(tree) if fitting.spec.normal_errors else None
        if inverse is None or others:
            raise BootjackError(
                f"A simulated {outcome.name!r} cannot be turned back into a column of the data. "
                "Compute the response as a column of its own, and fit that."
            )
        causes = [*design.factors, *(each for each in quantities.values() if not each.given)]
        if any(column.name == response for each in causes for column in each.columns):
            raise BootjackError(
                f"The response {response!r} is also an input of the model, so it cannot be "
                "simulated. Compute that input as a column of its own."
            )
        return cls(table, options, response, inverse, examples)

    def values(self, y: Any, column: Any) -> Any:
        """Coded responses as the data hold them. `column` is the response's, as an array."""
        if self.examples is None:
            return self.inverse(y)
        return column.take(self.examples[y.astype(np.intp)])


def _read_by(quantities: dict[str, Quantity]) -> frozenset[str]:
    return frozenset(c.name for each in quantities.values() if not each.given for c in each.columns)


def _with_options(
    fitting: Fitting, quantities: dict[str, Quantity], response: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    design, options = fitting.design, dict(fitting.options)
    table, quantities = design.rows.frame.copy(deep=False), dict(quantities)
    frequency = quantities.pop("frequency", None)
    inputs = _read_by(quantities) | {c.name for each in design.factors for c in each.columns}
    for option, quantity in quantities.items():
        if quantity.given or (option == "choice_set" and quantity.expression.code is not None):
            values = pd.Series(_values_of(option, fitting), table.index)
            name = quantity.name if quantity.given else option
            while name == response or (name in table and not (table[name] == values).all()):
                name += "_"
            table[name], options[option] = values, name
        elif quantity.expression.code is None:
            options[option] = quantity.name
    if frequency is not None:
        if frequency.name in table and frequency.name not in {*inputs, response}:
            table[frequency.name], options["frequency"] = 1, frequency.name
        else:
            del options["frequency"]
    return table, options


def _values_of(option: str, fitting: Fitting) -> Any:
    """An option's value in each kept row, from the fit's own copy."""
    design, units = fitting.design, fitting.design.rows.units
    if option in design.offsets:
        return design.offsets[option].numbers(design.rows.kept)
    if option == "trials":
        return design.rows.options[option].numbers(design.rows.kept)
    if option == "weights":
        return units.weights
    if option == "cluster":
        return units.labels.array.take(units.cluster)
    return fitting.units.index.array.take(design.choice_set)


def _inverse(node: ast.expr) -> _Inverse | None:
    """The inverse of logarithms and of arithmetic with constants, applied to one column."""
    step: Any = None
    match node:
        case ast.Name() | ast.Attribute():
            return np.positive
        case ast.Call(func=function, args=[inner], keywords=[]):
            step = _INVERSES.get(ast.unparse(function).removeprefix("np."))
        case ast.BinOp(inner, op, ast.Constant(constant)) | ast.BinOp(
            ast.Constant(constant), ast.Add() | ast.Mult() as op, inner
        ) if type(op) in _OPPOSITES and constant:
            step = partial(_undone, _OPPOSITES[type(op)], constant)
    rest = None if step is None else _inverse(inner)
    return None if rest is None else lambda values: rest(step(values))


def _undone(opposite: Callable[[Array, Any], Array], constant: Any, values: Array) -> Array:
    return opposite(values, constant)
