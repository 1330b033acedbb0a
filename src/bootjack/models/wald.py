"""A fit's own intervals and p-values."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from bootjack.errors import listing
from bootjack.inference.boundary import SCORES, Boundary, Student, Tabulated
from bootjack.inference.intervals import require_level
from bootjack.run.provenance import ModelErrors


def wald_table(estimate: pd.Series, model: ModelErrors, level: float) -> pd.DataFrame:
    """Estimates with the intervals and p-values that their standard errors and floors give."""
    require_level(level)
    values, errors = estimate.to_numpy(), np.array(model.errors, dtype=float)
    df, tail = math.inf if model.df is None else model.df, (1 - level) / 2
    with np.errstate(all="ignore"):
        margin = special.stdtrit(df, (1 + level) / 2) * errors
        low, high = values - margin, values + margin
        p = 2 * special.stdtr(df, -np.abs(values / errors))
    for j, floor in enumerate(model.floors):
        if floor is not None:
            low[j], high[j] = min(low[j], floor.limit(tail, -1)), max(high[j], floor.limit(tail, 1))
            p[j] = np.fmax(p[j], floor_p_value(floor))
    columns = {"estimate": values, "std_error": errors, "conf_low": low, "conf_high": high}
    return pd.DataFrame(columns | {"p_value": p}, estimate.index, copy=True)


def floor_p_value(floor: Boundary, null: float = 0.0, sides: tuple[int, ...] = (-1, 1)) -> float:
    """The p-value that a floor gives a null. `sides` are those of the interval that are finite."""
    if isinstance(floor, Student):
        law, score = partial(special.stdtr, floor.df), (null - floor.estimate) / floor.std_error
    else:
        assert isinstance(floor, Tabulated)
        law, score = special.ndtr, np.interp(null, floor.values, SCORES, -math.inf, math.inf)
    return len(sides) * float(min(law(-side * score) for side in sides))


def widened(terms: Sequence[str], model: ModelErrors) -> list[str]:
    """A note on the terms whose intervals need not be those that their standard errors give."""
    names = [term for term, floor in zip(terms, model.floors, strict=False) if floor is not None]
    note = (
        "Few units or events carry {}, so the intervals and p-values allow for more than the "
        "standard errors show. Name a vcov for the textbook ones."
    )
    return [note.format(listing(names, 6))] if names else []
