"""Checks of parameters. Each takes a number or an array, and returns NumPy's form of it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bootjack.arrays import Array, Mask
from bootjack.data.limits import require_memory
from bootjack.errors import BootjackError


def require(name: str, value: object, wanted: str, holds: Callable[[Array], Mask]) -> Array:
    """A copy of `value` as floats, every one finite and passing the test `holds`."""
    try:
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise BootjackError(f"{name} must be {wanted}, not {value!r}.") from None
    bad = ~(np.isfinite(numbers) & holds(numbers))
    if bad.any():
        raise BootjackError(f"{name} must be {wanted}, not {numbers[bad][0]:.15g}.")
    return numbers[()]


def finite(name: str, value: object) -> Array:
    return require(name, value, "a finite number", np.isfinite)


def positive(name: str, value: ArrayLike) -> Array:
    return require(name, value, "a positive number", lambda x: x > 0)


def non_negative(name: str, value: ArrayLike) -> Array:
    return require(name, value, "a number, 0 or more", lambda x: x >= 0)


def chance(name: str, value: ArrayLike) -> Array:
    return require(name, value, "a probability, from 0 to 1", lambda x: (x >= 0) & (x <= 1))


def whole(name: str, value: ArrayLike, least: int = 0) -> NDArray[np.int64]:
    wanted = f"a whole number from {least} to 2**53"
    numbers = require(name, value, wanted, lambda x: (x >= least) & (x <= 2**53) & (x == x.round()))
    return numbers.astype(np.int64)


def count(name: str, value: int, least: int = 1) -> int:
    """One whole number."""
    number = whole(name, value, least)
    if number.ndim:
        raise BootjackError(f"{name} must be one whole number, not {number.size} of them.")
    return int(number)


def room_to_draw(count: int) -> None:
    """Refuse a sample past the memory. A draw passes through three arrays of 8 bytes."""
    require_memory(24 * count, "The sample", f"{count:,} draws", "Draw fewer at a time")


def bounds(low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    """The two ends of one or more intervals of positive length."""
    lower, upper = finite("low", low), finite("high", high)
    if lower.ndim and upper.ndim and lower.shape != upper.shape:
        raise BootjackError(f"low has {lower.size} values and high {upper.size}. Give as many.")
    if np.any(lower >= upper):
        raise BootjackError(f"low must be below high, but they are {lower} and {upper}.")
    lower, upper = np.broadcast_arrays(lower, upper)
    return lower, upper
