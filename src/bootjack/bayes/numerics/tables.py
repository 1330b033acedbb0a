"""A smooth, costly function stored as Chebyshev series on adjoining panels.

A table has one row for each panel: its two ends, then its coefficients.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from bootjack.arrays import Array
from bootjack.bayes.numerics.quadrature import DROP

DEGREES = (8, 16, 32)  # each set of nodes contains the one before
TOLERANCE = 1e-5  # in a log density, far under the Monte Carlo error of any run


def interpolate(
    function: Callable[[float], float], low: float, high: float, *, splits: int = 3
) -> Array:
    """The table of a function on an interval, leaving out parts where it is not finite."""
    known: dict[float, float] = {}
    for degree in DEGREES:
        nodes = np.cos(np.pi * (np.arange(degree + 1) / degree))
        for node in sorted(set(nodes) - set(known), key=abs):
            known[node] = function((low + high) / 2 + node * (high - low) / 2)
        values = np.array([known[node] for node in nodes])
        if not np.isfinite(values).all():
            break
        series = chebyshev.chebfit(nodes, values, degree)
        if np.abs(series[-2:]).max() < TOLERANCE or (degree == DEGREES[-1] and not splits):
            return np.concatenate([[low, high], series, np.zeros(DEGREES[-1] - degree)])[None]
    if not splits or not np.isfinite(values).any():
        return np.empty((0, DEGREES[-1] + 3))
    middle = (low + high) / 2
    halves = ((low, middle), (middle, high))
    return np.vstack([interpolate(function, *half, splits=splits - 1) for half in halves])


def tabulate(function: Callable[[float], float], low: float, high: float) -> Array:
    """The table of a log likelihood from `low` to `high`, and on until it has fallen away."""
    table = interpolate(function, low, high)
    for side, end in ((-1, low), (1, high)):
        width = high - low
        for _ in range(8):
            height = look_up(np.array([end]), table)[0]
            if np.isnan(height) or height < _top(table) - DROP:
                break
            start, end, width = end, end + side * width, 3 * width
            table = np.vstack([table, interpolate(function, *sorted((start, end)), splits=0)])
    return table


def _top(table: Array) -> float:
    return float(chebyshev.chebval(np.linspace(-1, 1, 65), table[:, 2:].T).max())


def look_up(x: Array, table: Array) -> Array:
    """The tabulated function; NaN beyond the table."""
    values = np.full(x.shape, np.nan)
    for low, high, *series in table:
        here = (x >= low) & (x <= high)
        scaled = (x[here] - (low + high) / 2) / ((high - low) / 2)
        values[here] = chebyshev.chebval(scaled, chebyshev.chebtrim(series))
    return values
