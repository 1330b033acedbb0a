"""Intervals, p-values and Monte Carlo error for one term, from its stored replicates."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
from scipy.special import ndtr

from bootjack.arrays import Array
from bootjack.errors import BootjackError, unknown
from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import Distribution, is_rounding
from bootjack.inference.methods import (
    METHODS,
    Errors,
    needs_jackknife,
    rule_for,
    t_ratios,
)
from bootjack.inference.remarks import notes
from bootjack.inference.row import COLUMNS, Row
from bootjack.inference.rules import Edge, Rule, tail_reaching
from bootjack.inference.spread import SPREAD_ONLY, spread

__all__ = [
    "COLUMNS",
    "METHODS",
    "Row",
    "needs_jackknife",
    "notes",
    "p_value",
    "pointwise_level",
    "summarise",
]

# The limits that each alternative has: "less" is tested by an upper limit.
_SIDES = {"two-sided": (-1, 1), "less": (1,), "greater": (-1,)}


def sides_of(alternative: str) -> tuple[int, ...]:
    """The finite sides of an interval: −1 for the lower limit and +1 for the upper."""
    if alternative not in _SIDES:
        raise unknown("alternative", alternative, _SIDES)
    return _SIDES[alternative]


def require_level(level: float) -> None:
    """Refuse a confidence level that is not strictly between 0 and 1."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise BootjackError(
            f"The confidence level must be between 0 and 1, not {level!r}. For 95%, give 0.95."
        )


def require_null(null: float) -> None:
    """Refuse a null value that is not a finite number."""
    if not (isinstance(null, Real) and math.isfinite(null)):
        raise BootjackError(f"The null value must be a finite number, such as 0, not {null!r}.")


def summarise(
    estimate: float,
    draws: Array,
    calibration: Calibration,
    *,
    level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    errors: Errors | None = None,
) -> Row:
    """One term's row of the summary.

    Args:
        estimate: The quantity on all the data.
        draws: Its replicates.
        calibration: Its constants, with the jackknife's if `needs_jackknife` says so.
        level: The confidence level.
        method: One of `METHODS`.
        alternative: "less" gives an upper limit alone, and "greater" a lower one.
        errors: For "studentized", the standard errors of the estimate and of each replicate.
    """
    require_level(level)
    sides = sides_of(alternative)
    estimate = float(estimate)
    law, rule = _prepare(estimate, draws, calibration, method, errors)
    limits = {side: rule.limit((1 - level) / len(sides), side) for side in sides}
    std_error, bias = spread(estimate, law, calibration)
    return Row(
        estimate=estimate,
        std_error=std_error,
        conf_low=limits[-1].value if -1 in limits else -math.inf,
        conf_high=limits[1].value if 1 in limits else math.inf,
        bias=bias,
        method=next((limit.method for limit in limits.values() if limit.method), rule.name),
        mc_error=max(limit.mc_error for limit in limits.values()),
        n_infinite=law.n_infinite,
        n_undefined=law.n_undefined,
        at_extreme=any(limit.at_extreme for limit in limits.values()),
    )


def p_value(
    estimate: float,
    draws: Array,
    calibration: Calibration,
    *,
    null: float = 0.0,
    method: str = "auto",
    alternative: str = "two-sided",
    errors: Errors | None = None,
) -> float:
    """One minus the level at which the interval of `summarise` just reaches the null.

    It is never 0: a tail that rests on B replicates is at least 1 / (B + 1). If they are all
    equal, it is also at least 2⁻ⁿ, the chance that a sample's n units all fall on one side.
    """
    if isinstance(null, float) and math.isnan(null):
        return math.nan
    require_null(null)
    sides = sides_of(alternative)
    law, rule = _prepare(float(estimate), draws, calibration, method, errors)
    tails = [tail_reaching(rule, null, side) for side in sides]
    if any(map(math.isnan, tails)):
        return math.nan
    tail = min(tails)
    if is_rounding(law.sd, estimate) and not (law.n_infinite or isinstance(rule, Edge)):
        units = (calibration.n_units or math.inf) / calibration.n_strata
        tail = max(tail, 1 / (law.size + 1), 0.5**units)
    return min(len(sides) * tail, 1.0)


def _prepare(
    estimate: float, draws: Array, calibration: Calibration, method: str, errors: Errors | None
) -> tuple[Distribution, Rule]:
    law = Distribution(draws)
    ratios = t_ratios(estimate, draws, errors) if method == "studentized" else None
    return law, rule_for(method, estimate, law, calibration, ratios)


def pointwise_level(
    draws: Array, calibrations: Sequence[Calibration], level: float, alternative: str
) -> float:
    """The level at which each term's interval makes all hold at once, by the sup-t method.

    The largest standardised replicate sets it, between the joint level and Bonferroni's.
    """
    sides = sides_of(alternative)
    largest = np.full(len(draws), -math.inf)
    simulated = others = 0
    for column, calibration in zip(draws.T, calibrations, strict=True):
        law = Distribution(column)
        if calibration.rests_on is not None or law.size == 0:
            continue
        if calibration.scheme in SPREAD_ONLY or law.n_infinite or not law.sd > 0:
            others += calibration.boundary is not None or law.sd != 0
            continue
        scores = (column - law.mean) / law.sd
        np.fmax(largest, np.abs(scores) if len(sides) == 2 else -sides[0] * scores, out=largest)
        simulated += 1
    effective = float(simulated)  # how many terms Bonferroni's rule would have to count
    if simulated > 1:
        beyond = len(sides) * float(ndtr(-Distribution(largest).quantile(level)))
        effective = max((1 - level) / max(beyond, (1 - level) / simulated), 1)
    return 1 - (1 - level) / max(effective + others, 1)
