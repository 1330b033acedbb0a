"""Conditions that select units."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Mask
from bootjack.errors import BootjackError, listing, unknown
from bootjack.schedules.variables import Column, Values, parameters
from bootjack.schedules.world import World


@dataclass(frozen=True, eq=False)
class Condition:
    """A test of units, as they are in the world in which it was stated."""

    world: World
    text: str
    test: Callable[[Values], Any]

    def holds(self, values: Values, n: int) -> Mask:
        passes = np.asarray(self.test(values))
        if passes.dtype != bool or passes.shape != (n,):
            raise BootjackError(f"{self.text} must give True or False for each unit.")
        return passes


def joint_condition(world: World, test: Callable[..., Any]) -> Condition:
    """The condition that a function of several variables states."""
    names = parameters(test, "a condition", world.nodes)
    world.require(names)
    text = f"a test of {listing(names)}"
    return Condition(world, text, lambda values: test(**{v: values[v].copy() for v in names}))


def condition(world: World, name: str, wanted: Any) -> Condition:
    """The condition that one variable has a value, is in a range or a list, or passes a test."""
    world.require([name])
    if callable(wanted):
        return Condition(world, f"a test of {name!r}", lambda values: wanted(values[name].copy()))
    if isinstance(wanted, tuple):
        low, high = _ends(name, wanted)
        text = f"{low} ≤ {name} ≤ {high}"
        return Condition(world, text, lambda values: _between(name, values[name], low, high))
    several = pd.api.types.is_list_like(wanted)
    choices = list(wanted) if several else [wanted]
    if (dtype := world.nodes[name].categories.get(name)) is not None:
        for choice in choices:
            if choice not in dtype.categories:
                raise unknown(f"level of {name!r}:", choice, dtype.categories)
    text = f"{name} in {choices!r}" if several else f"{name} = {wanted!r}"
    return Condition(world, text, lambda values: pd.Series(values[name]).isin(choices))


def numeric(column: Column) -> bool:
    """Whether a column holds numbers, not labels."""
    return column.dtype.kind in "biuf"


def _ends(name: str, ends: tuple[Any, ...]) -> tuple[Any, Any]:
    if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
        low, high = -np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1]
        if low <= high:
            return low, high
    raise BootjackError(
        f"A range for {name!r} must be (low, high), in that order, with None for an open end, "
        f"not {ends!r}. For a choice of values, use a list."
    )


def _between(name: str, column: Column, low: float, high: float) -> Mask:
    numbers = np.asarray(column)
    if not numeric(numbers):
        raise BootjackError(f"{name!r} holds labels, which have no range. Give a list of them.")
    return (numbers >= low) & (numbers <= high)
