"""Events: the few values that depart from one which most share, as purchases do from 0."""

import numpy as np

from bootjack.arrays import Array
from bootjack.inference.auto import FEW_EVENTS

_GLANCE = 101  # evenly spaced values: enough to find one that three quarters share


def _glance(values: Array) -> Array:
    return np.sort(values[:: len(values) // _GLANCE | 1])


def usual_value(values: Array, repeats: Array | None = None) -> float | None:
    """0 if half the values are 0, or another that three quarters share; otherwise None."""
    seen = _glance(values)
    middle = seen.item(len(seen) // 2) if repeats is None else values.item(repeats.argmax())
    for value, least in ((0.0, 0.5), (middle, 0.75)):
        same = values == value
        share = np.count_nonzero(same) / len(same) if repeats is None else repeats @ same
        if share >= least * (1 if repeats is None else repeats.sum()):
            return value
    return None


def two_values(values: Array, repeats: Array | None = None) -> tuple[float, float] | None:
    """A column's only two values, if it has enough of each to show that there are no others."""
    if np.count_nonzero(np.diff(_glance(values))) > 1:
        return None
    low, high = float(values.min()), float(values.max())
    each = np.ones(len(values)) if repeats is None else repeats
    counts = each @ (values == low), each @ (values == high)
    only = low < high and ((values == low) | (values == high)).all()
    return (low, high) if only and min(counts) > 1 and sum(counts) >= FEW_EVENTS else None


def event_size(amounts: Array, copies: Array) -> float:
    """The size of equal Poisson events whose total has the same mean and variance; 0 with none."""
    total = float(copies @ amounts)
    return float(copies @ (amounts * (amounts / total))) if total else 0.0
