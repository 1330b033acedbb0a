"""A fit's expected responses at some data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.columns import require
from bootjack.data.frames import as_source
from bootjack.data.specs import Quantity, resolve
from bootjack.errors import BootjackError
from bootjack.models.choice import ChoiceSets, arrange
from bootjack.models.fitting import Fitting


def predict(fitting: Fitting, data: Any, offset: Any, exposure: Any) -> pd.Series | pd.DataFrame:
    design = fitting.design
    x, offsets, sets, index = new_rows(fitting, data, offset, exposure)
    values = fitting.solution.predict(
        design, design.rows.read if data is None else data, x, offsets
    )
    if fitting.spec.shares:
        return pd.DataFrame(values, index, pd.Index(design.categories, name=design.response_name))
    if len(quantiles := fitting.solution.quantiles) > 1:
        return pd.DataFrame(values, index, pd.Index(quantiles, name="q"))
    values = values if sets is None else values[sets.codes, sets.places]
    return pd.Series(values, index, name=design.response_name)


def new_rows(
    fitting: Fitting, data: Any, offset: Any, exposure: Any
) -> tuple[Array, Array, ChoiceSets | None, pd.Index]:
    """The arranged design and offset of some data, their choice sets and their index."""
    if exposure is not None and "exposure" not in fitting.spec.options:
        raise BootjackError("⟦exposure=⟧ applies only to a model of counts.")
    if offset is not None and "offset" not in fitting.spec.options:
        raise BootjackError(f"A {fitting.spec.name} model has no offset.")
    sets = fitting.sets if data is None else choice_sets(fitting, data)
    data = fitting.design.rows.read if data is None else fitting.completed(data)
    x, total = fitting.design.encode(data, offset=offset, exposure=exposure)
    return *arrange(fitting.spec, fitting.design, x, total, sets), sets, as_source(data).index


def row_weights(fitting: Fitting, data: Any) -> tuple[Array, list[str]]:
    """The fit's weights times its frequencies at some data, with NaN for a gap, and any notes."""
    rows = fitting.design.rows
    source = as_source(rows.read if data is None else data)
    total, notes = np.ones(len(source.index)), []
    for option in ("weights", "frequency"):
        if (spec := fitting.options.get(option)) is None:
            continue
        fitted = resolve(spec, rows.source, "number", option)
        if not fitted.given and all(column.name in source for column in fitted.columns):
            total *= _sizes(resolve(spec, source, "number", option), option)
        elif fitted.given and source.index.equals(rows.units.index):
            total *= getattr(rows.units, option)
        elif fitted.given and source.index.equals(fitted.index):
            total *= _sizes(fitted, option)
        else:
            notes.append(f"These rows do not have the fit's {option}, so they count equally.")
    return total, notes


def _sizes(quantity: Quantity, option: str) -> Array:
    values, complete = np.full(len(quantity.index), np.nan), np.ones(len(quantity.index), bool)
    for column in quantity.columns:
        if column.missing is not None:
            complete &= ~column.missing
    values[complete] = quantity.numbers(np.flatnonzero(complete))
    problem = f"⟦{option}=⟧ {quantity.name!r} is negative"
    require(~(values < 0), values, quantity.index, problem, "Correct them")
    return values


def choice_sets(fitting: Fitting, data: Any) -> ChoiceSets | None:
    """For a choice model, the sets of new data."""
    if fitting.sets is None:
        return None
    column = as_source(data).column(fitting.units.index.name, "label")
    if column.missing is not None:
        raise BootjackError(f"Every row needs its choice set, and {column.name!r} has gaps.")
    sets = ChoiceSets.of(pd.factorize(column.values)[0])
    return sets if sets.m else replace(sets, places=sets.places + 1, m=1)  # one absent rival each
