"""The values at which a curve of predictions is taken, and those at which the rest are held."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.design import Variable
from bootjack.data.frames import as_source
from bootjack.effects.changes import inputs
from bootjack.errors import BootjackError
from bootjack.models.fitting import Fitting
from bootjack.models.solution import row_weights
from bootjack.notes import Note
from bootjack.run.terms import Term

MOST_POINTS = 200  # more than a plot can show
_POINTS = 40  # at most, by default: enough for a spline to look smooth
_FEWEST = 3  # fewer points are no curve
_TAIL = 0.01  # of the rows on each side, which a default curve does not reach out to


def points(fitting: Fitting, variable: Variable, at: Any) -> list[Any]:
    """Those that were asked for; or a factor's levels; or round numbers across the data."""
    if at is not None:
        given = list(dict.fromkeys(np.asarray(at).tolist())) if np.ndim(at) == 1 else []
        if not 0 < len(given) <= MOST_POINTS or pd.isna(given).any():
            raise BootjackError(f"at= takes a list of 1 to {MOST_POINTS} values, with no gaps.")
        return given
    if variable.levels is not None:
        return list(variable.levels)
    column = fitting.design.rows.read[variable.name]
    if column.dtype.kind not in "iuf":
        raise BootjackError(f"{variable.name!r} holds dates or times. Give its values as at=.")
    values = column.to_numpy(float)
    low, high = (values[_row_at(values, row_weights(fitting.units), q)] for q in (_TAIL, 1 - _TAIL))
    if low == high:
        low, high = values.min(), values.max()
    least = max((high - low) / _POINTS, 1.0 if (values % 1 == 0).all() else 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= least)
    grid = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return [float(f"{each:.15g}") for each in grid] if low < high else [low]


def typical(fitting: Fitting, name: str, values: Sequence[Any]) -> tuple[pd.DataFrame, list[str]]:
    """Rows with each other number at its median and each factor at its mode, and a note."""
    design, weights, held = fitting.design, row_weights(fitting.units), {}
    factors = {each.name for each in design.variables if each.levels is not None}
    for other in inputs(*design.factors, *design.offsets.values()):
        column = design.rows.read[other]
        if other in factors:
            codes = pd.factorize(column, sort=True)[0]
            held[other] = int(np.argmax(codes == np.bincount(codes, weights).argmax()))
        else:
            held[other] = _row_at(column.to_numpy(), weights, 0.5)
    frame = design.rows.read[list(held)].iloc[np.zeros(len(values), np.intp)].copy()
    for other, row in held.items():
        frame[other] = design.rows.read[other].array.take([row] * len(values))
    frame[name] = values
    said = ", ".join(f"{other} = {frame[other].iloc[0]}" for other in held if other != name)
    text = "The other variables are at their medians or commonest levels"
    return frame.set_axis(labels(name, values)), [Note(f"{text}: {said}.", f"{text}.")] * bool(said)


def labels(name: str, values: Sequence[Any]) -> list[str]:
    return [
        f"{name}={each:.15g}" if isinstance(each, float) else f"{name}={each}" for each in values
    ]


def only_change(fitting: Fitting, data: Any) -> tuple[str, list[Any]] | None:
    """The one variable in which some new rows differ, if that makes them a curve."""
    if data is None or fitting.sets is not None:
        return None
    design, source = fitting.design, as_source(data)
    if not _FEWEST <= len(source.index) <= MOST_POINTS:
        return None
    read = [name for name in inputs(*design.factors, *design.offsets.values()) if name in source]
    changing = [name for name in read if source.table[name].nunique(dropna=False) > 1]
    if len(changing) != 1 or not (column := source.table[changing[0]]).is_unique:
        return None
    return changing[0], column.tolist()


def along(fitting: Fitting, terms: Sequence[Term], name: str, values: Sequence[Any]) -> list[Term]:
    """Predictions at these values, for each outcome in turn, marked as curves if they are."""
    factors = [each.name for each in fitting.design.variables if each.levels is not None]
    at = np.asarray(values)
    if (
        name in factors
        or len(at) < _FEWEST
        or at.dtype.kind not in "iuf"
        or not np.isfinite(at).all()
    ):
        return list(terms)
    design, lines = fitting.design, len(terms) // len(at)
    groups = (
        [None] if lines == 1 else [*map(str, fitting.solution.quantiles or design.categories or ())]
    )
    what = "quantile of" if fitting.solution.quantiles else "expected"
    if design.categories is not None:
        what = "chance of"
    response = design.response_name
    if design.categories is not None and lines == 1:
        response += f" = {design.categories[-1]}"
    own = [(group, float(each)) for group in groups for each in at]
    return [
        replace(
            term,
            facets=replace(
                term.facets, statistic=f"{what} {response}", group=group, along=name, at=x
            ),
        )
        for term, (group, x) in zip(terms, own, strict=True)
    ]


def _row_at(values: Any, weights: Array, q: float) -> int:
    """That of the least value with this share of the weight at or under it."""
    order = np.argsort(values, kind="stable")
    return int(order[np.searchsorted(weights[order].cumsum(), q * weights.sum())])
