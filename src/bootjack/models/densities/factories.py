"""From a design to a law's fit: each of these is a `solution.Factory`."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.data.columns import require
from bootjack.data.design import Design
from bootjack.data.responses import require_counts
from bootjack.data.units import Units
from bootjack.errors import BootjackError, unknown
from bootjack.models.densities import builtin
from bootjack.models.densities.law import Law
from bootjack.models.densities.model import estimate
from bootjack.models.densities.solution import LawFit
from bootjack.models.solution import row_weights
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
    return _fit(builtin.binomial(spec.name), design, x, [], trials_of(design))


def trials_of(design: Design) -> Array:
    """Each row's trials, which must be able to give its events."""
    y, name, rows = design.y, design.response_name, design.rows
    trials, units = rows.options["trials"].numbers(rows.kept), rows.units
    require_counts(y, name, units.index, "With ⟦trials=⟧, the response is the number of events")
    require_counts(trials, "trials", units.index, "Correct those rows")
    require(trials > 0, trials, units.index, "There are no trials", "Remove those rows")
    require(y <= trials, y, units.index, f"{name!r} exceeds ⟦trials=⟧", "Correct those rows")
    return trials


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
