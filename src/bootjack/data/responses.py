"""Outcomes coded as numbers: events, counts and categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.data.columns import as_labels, is_numbers, require
from bootjack.errors import BootjackError, listing, unknown


def find_level(value: Any, levels: Sequence[Any]) -> int | None:
    """The position of a level, which may be spelt as text, as it is on a command line."""
    for position, level in enumerate(levels):
        spellings = {str(level), str(level).removesuffix(".0")}
        if isinstance(level, bool):
            spellings |= {str(level).lower(), str(level).upper(), str(int(level))}
        if level == value or str(value) in spellings:
            return position
    return None


def binary(values: Any, event: Any = None, *, name: str = "values") -> tuple[Array, tuple]:
    """Code complete values as 0 and 1, and return them with the labels (non-event, event).

    The event is `event`, or else 1, True, the second sorted label or a categorical's second
    level. The values may be all alike; a label that is then unknown is None.
    """
    values = values.array if isinstance(values, pd.Series) else values
    values = np.asarray(values) if isinstance(values, list) else values
    codes, found = as_labels(name, values)
    seen = levels = found.tolist()
    if len(seen) > 2:
        raise BootjackError(
            f"{name!r} must have two values, but has {len(seen):,}: {listing(seen)}. "
            "Recode it, for example with a comparison such as I(y > 0), or use a multinomial model."
        )
    if len(seen) == 1:
        levels = _both_levels(values, seen[0], event, name)
    position = 1 if event is None else find_level(event, levels)
    if position is None:
        raise unknown("event", event, seen)
    is_event = np.array([level == levels[position] for level in seen], dtype=float)
    return is_event[codes], (levels[1 - position], levels[position])


def _both_levels(values: Any, only: Any, event: Any, name: str) -> list[Any]:
    """The two outcomes, when just one of them occurs."""
    if isinstance(values, pd.Categorical) and len(values.categories) == 2:
        return values.categories.tolist()
    if is_numbers(np.asarray(only)) and only in (0, 1):
        return [type(only)(0), type(only)(1)]
    if event is None:
        raise BootjackError(
            f"{name!r} is {only!r} in every row, so the event is unclear. Name it with ⟦event=⟧."
        )
    same = str(event).strip().casefold() == str(only).strip().casefold()
    return [None, only] if same or event == only else [only, event]


def categories(values: Any, base: Any, *, name: str) -> tuple[Array, tuple]:
    """Category codes and their labels, with the base last."""
    codes, found = as_labels(name, values)
    levels = found.tolist()
    last = len(levels) - 1 if base is None else find_level(base, levels)
    if last is None:
        raise unknown("base category", base, levels)
    order = np.append(np.delete(np.arange(len(levels)), last), last)
    return np.argsort(order)[codes].astype(float), tuple(levels[i] for i in order)


def require_counts(values: Array, name: str, index: pd.Index, remedy: str) -> None:
    whole = (values >= 0) & (values == np.floor(values))
    require(
        whole, values, index, f"{name!r} must hold counts, but is negative or fractional", remedy
    )
