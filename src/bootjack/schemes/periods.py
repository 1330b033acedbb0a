"""The order of time, for the schemes that keep neighbours together."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Codes
from bootjack.data.text import Text
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing
from bootjack.schemes.base import Batch, Sampler, Setting

Bind = Callable[[Any, Setting], Sampler]


def in_time_order(bind: Bind) -> Bind:
    """Let a scheme's `bind` take the units' own order for that of time."""

    @wraps(bind)
    def ordered(scheme: Any, setting: Setting) -> Sampler:
        order = time_order(setting.units)
        if order is None or (np.diff(order) == 1).all():
            return bind(scheme, setting)
        sampler = bind(scheme, replace(setting, series=lambda: setting.series()[order]))
        return replace(sampler, draw=partial(_rearranged, sampler.draw, order))

    return ordered


def _rearranged(draw: Callable[[int, int], Batch], order: Codes, first: int, blocks: int) -> Batch:
    batch = draw(first, blocks)
    weights = Batch.of(np.ascontiguousarray(batch.weights()[:, np.argsort(order)]))
    listed = batch.order
    return weights if listed is None else replace(weights, order=lambda i: order[listed(i)])


def time_order(units: Units) -> Codes | None:
    """The units from first to last, or None if they stand so already."""
    labels = units.labels
    if units.cluster is None:
        timed = isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
        if timed and not (labels.is_monotonic_increasing or labels.is_monotonic_decreasing):
            raise BootjackError(
                "Blocks join neighbouring rows, and the data's index of times is out of order. "
                "Pass data.sort_index(); for a panel, also give the period as ⟦cluster=⟧."
            )
        return None
    if labels.inferred_type != "string" or not labels.is_monotonic_increasing:
        return None  # numbers, dates, or a categorical's declared order
    if (numbered := _numbered(labels)) is not None:
        return numbered
    if (text := Text(pd.Series(labels))).is_dates():
        return np.argsort(text.dates(str(labels.name)).to_numpy(), kind="stable")
    if labels.str.contains(r"\d{4}").all():  # as in "Jan 2001"; "Jan 01" could be a day
        months = pd.to_datetime(labels, format="mixed", errors="coerce", utc=True)
        if not months.hasnans:
            return months.argsort(kind="stable")
    if (np.diff(pd.unique(units.cluster)) == 1).all():  # the alphabet agrees with the rows
        return None
    raise BootjackError(
        f"Blocks join neighbouring periods, and the labels of {labels.name!r} do not show their "
        f"order: {listing(labels, 3)}. Give dates, numbers or an ordered categorical."
    )


def _numbered(labels: pd.Index) -> Codes | None:
    """The order of labels that differ only in one number, or in a year and then its parts."""
    if len({re.sub(r"\d+", "0", label) for label in labels}) > 1:
        return None
    numbers = np.array([re.findall(r"\d+", label) for label in labels])
    years = (np.char.str_len(numbers) == 4).all(axis=0)
    if numbers.shape[1] == 2 and years[1] and not years[0]:  # as in "Q1 2001"
        numbers = numbers[:, ::-1]
    elif numbers.shape[1] > 1 and not years[0]:
        return None
    return np.lexsort(numbers.astype(float).T[::-1])
