"""Several fits as one response schedule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bootjack.errors import BootjackError
from bootjack.models.fitting import Fitting
from bootjack.schedules import Schedule, mechanisms
from bootjack.schedules.fitted import Response, Simulator
from bootjack.steps.graph import Graph
from bootjack.steps.shared import positions


def schedule(fits: Mapping[str, Fitting], *, resample: bool) -> Schedule:
    """Each fit is the mechanism of its response, and the other columns come from whole rows."""
    fittings = [each.fitting for each in Graph.of(fits).equations.values()]
    if any(each.sets is not None for each in fittings):
        raise BootjackError("A choice model's units are sets. Use its own fit.schedule().")
    responses = [Response(Simulator(each)) for each in fittings]
    modelled, copies = {each.name for each in responses}, []
    parts: dict[Any, list[pd.Series]] = {}
    for fitting, response in zip(fittings, responses, strict=True):
        rows, frequency = positions(fitting.design.rows), fitting.units.frequency
        copies.append(pd.Series(1.0 if frequency is None else frequency, rows))
        for name, column in response.table.set_axis(rows).items():
            parts.setdefault(name, []).append(column)
    counts = _joined(copies)
    columns = {name: _joined(own) for name, own in parts.items() if name not in modelled}
    definitions: dict[Any, Any] = {}
    if columns:
        for column in columns.values():
            counts = counts[counts.index.isin(column.index)]
        table = pd.DataFrame({name: column.loc[counts.index] for name, column in columns.items()})
        in_order = None if resample else np.arange(len(table)).repeat(counts.astype(int))
        definitions[tuple(columns)] = (
            mechanisms.rows(table, weights=counts.to_numpy())
            if in_order is None
            else mechanisms.rows(table.take(in_order), resample=False)
        )
    return Schedule(definitions | {each.name: each.mechanism for each in responses})


def _joined(parts: list[pd.Series]) -> pd.Series:
    """The rows that any of the parts has, in the order of the data."""
    whole = pd.concat(parts)
    return whole[~whole.index.duplicated()].sort_index()
