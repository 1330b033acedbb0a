"""From a design to a law's fit: each of these is a `solution.Factory`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.columns import require
from bootjack.data.design import Design
from bootjack.data.responses import require_counts
from bootjack.data.specs import resolve
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.densities import builtin, tracing
from bootjack.models.densities.law import Law
from bootjack.models.densities.model import estimate
from bootjack.models.densities.solution import LawFit
from bootjack.models.glm import row_weights
from bootjack.models.specs import ModelSpec

MOST_CATEGORIES = 20  # the Hessian of a row, and the time to compile it, grow as the square
Options = Mapping[str, Any]


def _fit(law: Law, design: Design, x: Array, extras: Sequence[str], *columns: Array) -> LawFit:
    if taken := set(extras) & set(design.terms):
        raise BootjackError(f"Two terms would be named {taken.pop()!r}. Rename the column.")
    observed, weights = np.column_stack([design.y, *columns]), row_weights(design.rows.units)
    return LawFit(estimate(law, x, [x.shape[1]], observed, design.offset, weights), tuple(extras))


def negative_binomial(
    spec: ModelSpec, design: Design, x: Array, units: Units, sets: None, options: Options
) -> LawFit:
    remedy = "For a rate, model the count and pass ⟦exposure=⟧; for an amount, fit a Poisson model"
    require_counts(design.y, design.response_name, units.index, remedy)
    if not design.y.any():
        raise BootjackError("Every count is 0, which says nothing of alpha. Fit a Poisson model.")
    return _fit(builtin.negative_binomial(), design, x, ["log_alpha"])


def gamma(
    spec: ModelSpec, design: Design, x: Array, units: Units, sets: None, options: Options
) -> LawFit:
    problem = f"{design.response_name!r} must be positive, but is not"
    require(design.y > 0, design.y, units.index, problem, "A Poisson model takes zeros")
    return _fit(builtin.gamma(), design, x, ["log_shape"])


def binomial(
    spec: ModelSpec, design: Design, x: Array, units: Units, sets: None, options: Options
) -> LawFit:
    y, name, rows = design.y, design.response_name, design.rows
    trials = resolve(options["trials"], rows.source, "number", "trials").numbers(rows.kept)
    require_counts(y, name, units.index, "With ⟦trials=⟧, the response is the number of events")
    require_counts(trials, "trials", units.index, "Correct those rows")
    require(trials > 0, trials, units.index, "There are no trials", "Remove those rows")
    require(y <= trials, y, units.index, f"{name!r} exceeds ⟦trials=⟧", "Correct those rows")
    return _fit(builtin.binomial(spec.name), design, x, [], trials)


def ordered(
    spec: ModelSpec, design: Design, x: Array, units: Units, sets: None, options: Options
) -> LawFit:
    link, labels = options.get("link", "logit"), design.categories or ()
    if link not in builtin.LINKS:
        raise unknown("link", link, builtin.LINKS)
    if len(labels) > MOST_CATEGORIES:
        raise BootjackError(
            f"{design.response_name!r} has {len(labels):,} categories, and the limit is "
            f"{MOST_CATEGORIES}. Merge some, or fit a linear model."
        )
    cuts = [f"cut[{low}|{high}]" for low, high in pairwise(labels)]
    return _fit(builtin.ordered(link, len(labels)), design, x, cuts)


def parameters_of(function: Any, option: str) -> list[str]:
    """The names of those that have no default."""
    if not callable(function):
        raise BootjackError(f"{option} must be a function, not {type(function).__name__}.")
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise BootjackError(f"Give each parameter of {option} a name, as in lambda y, mean: ...")
    return [p.name for p in parameters if p.default is p.empty]


def _by_name(function: Callable[..., Any], order: Sequence[str], option: str) -> Callable[..., Any]:
    """The function with its arguments in some order. It need not take them all."""
    if strangers := [name for name in parameters_of(function, option) if name not in order]:
        raise BootjackError(f"{option} takes only predictors, and {listing(strangers)} is not one.")
    taken = inspect.signature(function).parameters
    return lambda *values: function(
        **{name: value for name, value in zip(order, values, strict=True) if name in taken}
    )


def users(
    spec: ModelSpec, design: Design, x: Array, units: Units, sets: None, options: Options
) -> LawFit:
    function, predictors, rows = options["log_density"], list(design.widths), design.rows
    names = [name for name in parameters_of(function, "log_density") if name not in predictors]
    by_position = _by_name(function, names + predictors, "log_density")
    density, mean = tracing.density(by_position, len(names), len(predictors)), None
    if "mean" in options:
        mean = tracing.mean(_by_name(options["mean"], predictors, "mean="), len(predictors))
    columns = [resolve(name, rows.source, "number").numbers(rows.kept) for name in names]
    law, start = Law(density, mean, np.eye(len(predictors))), _start(design, options.get("start"))
    widths, observed = list(design.widths.values()), np.column_stack(columns)
    return LawFit(estimate(law, x, widths, observed, None, row_weights(units), start))


def _start(design: Design, given: Any) -> Array | None:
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
            f"⟦start=⟧ takes a finite number for each of {listing(design.terms)}, or a dict of some."
        )
    return values
