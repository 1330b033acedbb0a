"""Users' log densities, made safe to call on an array."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bootjack.arrays import Array
from bootjack.errors import BootjackError

LogDensity: TypeAlias = Callable[[Array], Array]

CHUNK = 2048  # a function may build a table of observations by points


def on_points(function: Callable[[Any], Any], what: str) -> LogDensity:
    """A user's function of one point, or of an array of points, as a function of an array.

    Points run along the first axis. Where the function is undefined the density is zero.
    """

    def evaluate(points: Array) -> Array:
        values = np.empty(len(points))
        with np.errstate(all="ignore"):
            for start in range(0, len(points), CHUNK):
                chunk = points[start : start + CHUNK]
                together = _together(function, chunk)
                values[start : start + CHUNK] = (
                    [_one(function, point, what) for point in chunk]
                    if together is None
                    else together
                )
        return np.where(np.isnan(values), -np.inf, values)

    return evaluate


def _together(function: Callable[[Any], Any], points: Array) -> Array | None:
    """The values from a single call, if the function turns out to act point by point."""
    try:
        values = np.asarray(function(points.copy()), dtype=float)
    except Exception:  # a real fault recurs, and is raised, when the points go in singly
        return None
    if values.shape != points.shape[:1]:
        return None
    with suppress(Exception):  # some functions take arrays only
        alone = function(points[-1])
        if not np.allclose(alone, values[-1], rtol=1e-9, atol=1e-9, equal_nan=True):
            return None
    return values


def _one(function: Callable[[Any], Any], point: Any, what: str) -> float:
    try:
        value = function(point)
    except (ValueError, ArithmeticError) as error:
        if isinstance(error, ValueError) and not _is_domain_error(error):
            raise
        return -np.inf
    if value is None or np.size(value) != 1:
        got = "None" if value is None else f"{np.size(value):,} numbers"
        raise BootjackError(
            f"The {what} must return one number for each parameter value, and returned {got}. "
            "If it has a term for each observation, add them up."
        )
    return float(np.asarray(value).item())


def _is_domain_error(error: ValueError) -> bool:
    """Whether this is how the math module refuses, say, the logarithm of a negative number."""
    return str(error).startswith(("math domain error", "expected a "))


def like_input(function: LogDensity, theta: ArrayLike) -> Any:
    """Apply a function of a vector to a number, giving a number, or to an array of any shape."""
    points = np.asarray(theta, dtype=float)
    return function(points.ravel()).reshape(points.shape)[()]


def require(holds: Any, name: str, condition: str, value: object) -> None:
    """Refuse an argument that does not meet its condition."""
    if not holds:
        raise BootjackError(f"{name} must be {condition}; got {value}.")
