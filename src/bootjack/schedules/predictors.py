"""The ways to write a linear predictor, each reduced to a mechanism that returns numbers."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.errors import BootjackError, listing
from bootjack.probability import checks
from bootjack.schedules.selection import numeric
from bootjack.schedules.variables import Column, Mechanism, Values, from_function, outputs

Predictor: TypeAlias = Mapping[str, Any] | Callable[..., Any] | Mechanism | str | float


def as_predictor(predictor: Predictor, intercept: float = 0.0) -> Mechanism:
    """An intercept plus coefficients by parent, a function, a parent's name or a number."""
    shift, inner = float(checks.finite("intercept", intercept)), _mechanism(predictor)

    def evaluate(values: Values, rng: np.random.Generator, n: int) -> Array:
        own = rng.spawn(1)[0]  # whatever a predictor draws, the model's noise stays the same
        result = inner.function({name: values[name] for name in inner.parents}, own, n)
        (column,) = outputs(result, ["predictor"], own, n)
        if not numeric(column) or np.isnan(column).any():
            raise BootjackError(
                f"The predictor made from {listing(inner.parents)} is not a number for every "
                "unit. Check its parents for missing values and labels."
            )
        return shift + np.asarray(column, dtype=float)

    return Mechanism(inner.parents, evaluate)


def combined(rule: Callable[..., Any], *parts: Mechanism, **options: Any) -> Mechanism:
    """The mechanism that calls `rule(rng, ...)` with the values of each part."""

    def generate(values: Values, rng: np.random.Generator, n: int) -> Any:
        return rule(rng, *(part.function(values, rng, n) for part in parts))

    parents = dict.fromkeys(name for part in parts for name in part.parents)
    return Mechanism(list(parents), generate, **options)


def _mechanism(predictor: Predictor) -> Mechanism:
    if isinstance(predictor, Mechanism):
        return predictor
    if callable(predictor):
        return from_function(predictor, "a predictor", ())
    if isinstance(predictor, str):
        predictor = {predictor: 1.0}
    if isinstance(predictor, Mapping | pd.Series):
        terms = {name: _term(name, coef) for name, coef in predictor.items()}
        return Mechanism(list(terms), lambda v, rng, n: sum(f(v[k]) for k, f in terms.items()))
    constant = checks.finite("A constant predictor", predictor)
    return Mechanism((), lambda values, rng, n: constant)


def _term(name: str, coef: Any) -> Callable[[Column], Array]:
    """One parent's part in the predictor: a slope times it, or the coefficient of its label."""
    by_label = isinstance(coef, Mapping)
    numbers = checks.finite(f"The coefficient of {name!r}", [*coef.values()] if by_label else coef)
    labels = pd.Index(list(coef) if by_label else [], dtype=object)

    def slope(column: Column) -> Array:
        if not numeric(array := np.asarray(column)):
            raise BootjackError(
                f"{name!r} holds labels, so it has no slope. Give a coefficient for each label, "
                f"as in {{{name!r}: {{'a': 0, 'b': 0.5}}}}."
            )
        return numbers * array

    def lookup(column: Column) -> Array:
        codes = labels.get_indexer(np.asarray(column, dtype=object))
        if (codes < 0).any():
            raise BootjackError(
                f"{name!r} takes the value {listing(pd.unique(column[codes < 0]))}, which has no "
                "coefficient. Give one for every label, with 0 for the base."
            )
        return numbers[codes]

    return lookup if by_label else slope
