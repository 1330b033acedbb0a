"""A user's log density, fitted: which parameters are columns, and where to start."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.predictors import PredictorsDesign, build_predictors
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.densities import tracing
from bootjack.models.densities.law import Law
from bootjack.models.densities.model import estimate
from bootjack.models.densities.solution import LawFit
from bootjack.models.fitting import Fitting
from bootjack.models.solution import row_weights
from bootjack.models.specs import ModelSpec
from bootjack.run.provenance import Call, Public

_SPEC = ModelSpec("maximum_likelihood", "Maximum likelihood", "", "number", None, ())


def _parameters(function: Any, option: str) -> list[str]:
    """The names of those that have no default."""
    if not callable(function):
        raise BootjackError(f"{option} must be a function, not {type(function).__name__}.")
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise BootjackError(f"Give each parameter of {option} a name, as in lambda y, mean: ...")
    return [p.name for p in parameters if p.default is p.empty]


def _by_name(function: Callable[..., Any], order: Sequence[str], option: str) -> Callable[..., Any]:
    """The function with its arguments in some order. It need not take them all."""
    if strangers := [name for name in _parameters(function, option) if name not in order]:
        raise BootjackError(f"{option} takes only predictors, and {listing(strangers)} is not one.")
    taken = inspect.signature(function).parameters
    return lambda *values: function(
        **{name: value for name, value in zip(order, values, strict=True) if name in taken}
    )


class _UsersFitting(Fitting):
    @property
    def call(self) -> Call:
        settings = {k: Public(v) for k, v in self.options.items() if isinstance(v, Mapping)}
        return Call(self.spec.name, {**self.options, **settings})


def fit_users(data: Any, options: Mapping[str, Any]) -> Fitting:
    """`options` are the other arguments of `bj.maximum_likelihood`, less those that were None."""
    function, formulas = options.get("log_density"), options.get("predictors")
    parameters = _parameters(function, "log_density")
    if not (isinstance(formulas, Mapping) and formulas) or not all(
        isinstance(text, str) and "~" not in text for text in formulas.values()
    ):
        raise BootjackError(
            "⟦predictors=⟧ takes the right side of a formula for each, as in {'mean': 'x + z'}."
        )
    assert function is not None
    if unused := [name for name in formulas if name not in inspect.signature(function).parameters]:
        raise BootjackError(
            f"The log density has no parameter for the predictor {listing(unused)}."
        )
    if not (names := [name for name in parameters if name not in formulas]):
        raise BootjackError("The log density reads no data. Name a parameter for a column.")
    specs = {name: options.get(name) for name in ("cluster", "weights", "frequency")}
    design, x = build_predictors(formulas, names, data, specs, options["missing"])

    m, mean, units = len(formulas), None, design.rows.units
    density = tracing.density(_by_name(function, [*names, *formulas], "log_density"), len(names), m)
    if "mean" in options:
        mean = tracing.mean(_by_name(options["mean"], list(formulas), "mean="), m)
    law, start = Law(density, mean, np.eye(m)), _start(design, options.get("start"))
    widths, observed = list(design.widths.values()), np.column_stack([*design.observed.values()])
    model = estimate(law, x, widths, observed, None, row_weights(units), start)
    return _UsersFitting(_SPEC, design, LawFit(model), units, None, options)


def _start(design: PredictorsDesign, given: Any) -> Array | None:
    """Coefficients, from all of them in order or from some by name."""
    if given is None:
        return None
    if isinstance(given, Mapping | pd.Series):
        start = dict.fromkeys(design.terms, 0.0)
        for name, value in dict(given).items():
            term = name
            if name in design.widths and name not in start:  # a predictor stands for its intercept
                term = f"{name}:Intercept" if len(design.widths) > 1 else "Intercept"
            if term not in start:
                raise unknown("term of start=", name, design.terms)
            start[term] = value
        given = list(start.values())
    values = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
    if values.shape != (len(design.terms),) or not np.isfinite(values).all():
        raise BootjackError(
            f"⟦start=⟧ takes a number for each of {listing(design.terms)}, or a dict of some."
        )
    return values
