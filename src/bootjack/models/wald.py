"""A fit's own intervals and p-values."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from bootjack.errors import listing
from bootjack.inference.boundary import ANDERSON_RUBIN, SCORES, Boundary, Student, Tabulated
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
        if floor is not None and not floor.rarer:  # it stands alone
            low[j], high[j], p[j] = (
                floor.limit(tail, -1),
                floor.limit(tail, 1),
                floor_p_value(floor),
            )
        elif floor is not None:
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
    methods = {term: it.method for term, it in zip(terms, model.floors, strict=False) if it}
    weak = [term for term, method in methods.items() if method == ANDERSON_RUBIN]
    names = [term for term in methods if term not in weak]
    note = (
        "Few units or events carry {}, so the intervals and p-values allow for more than the "
        "standard errors show. Name a vcov for the textbook ones."
    )
    other = (
        "The intervals and p-values of {} allow for weak instruments, by Anderson and Rubin's "
        "test. Name a vcov for the textbook ones."
    )
    return [text.format(listing(some, 6)) for text, some in ((note, names), (other, weak)) if some]
