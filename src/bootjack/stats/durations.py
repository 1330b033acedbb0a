"""Durations as numbers, in a unit that suits them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bootjack.arrays import Array
from bootjack.stats.declaration import Use
from bootjack.stats.reader import Heading

SECONDS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0, "milliseconds": 1e-3}


def rescale(
    columns: list[Array],
    variables: Sequence[Heading],
    uses: Sequence[Use],
    like: Sequence[Heading] | None,
) -> tuple[Heading, ...]:
    """Put each column of seconds in the largest unit that its typical value fills.

    The columns of one statistic share a unit, so that their ratio has none.
    """
    found = list(variables)
    for own in dict.fromkeys(tuple(j for j in use.columns if variables[j].unit) for use in uses):
        if not own:
            continue
        sizes = np.abs(np.concatenate([columns[j] for j in own]))
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        unit = next((name for name in SECONDS if SECONDS[name] <= typical), "milliseconds")
        unit = (like and like[own[0]].unit) or unit
        for j in set(own):
            columns[j], found[j] = columns[j] / SECONDS[unit], replace(found[j], unit=unit)
    return tuple(found)
