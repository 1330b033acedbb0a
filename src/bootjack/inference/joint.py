"""Wald's test of several terms at once, on the covariance of their replicates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from bootjack.arrays import Array
from bootjack.inference.auto import edge_rule
from bootjack.inference.boundary import Student
from bootjack.inference.calibration import Calibration
from bootjack.inference.covariance import covariance
from bootjack.inference.spread import SPREAD_ONLY

_FLAT = 1e-10  # a direction with this share of the largest variance has only rounding
_MOST_UNDEFINED = 0.1  # the share of replicates that a covariance can do without
_FAR_TAIL = 1e-3  # a term whose data vouch for this tail has the intervals that a reader asks for
_TAIL_COUNT = 10  # replicates beyond the statistic: fewer say little of the tail's size


class Wald(NamedTuple):
    """The statistic divided by its `rank`, the covariance's degrees of freedom, and the p-value."""

    statistic: float
    rank: int
    df: float
    p_value: float


def wald(estimate: Array, draws: Array, known: Sequence[Calibration], nulls: Array) -> Wald | None:
    """The test; None where a covariance does not describe the uncertainty.

    The covariance is widened as the default intervals are, and is itself an estimate, so the law
    is Hotelling's. Where the replicates have a longer tail than that, theirs is used.
    """
    whole = ~np.isnan(draws).any(axis=1)
    if whole.mean() < 1 - _MOST_UNDEFINED or np.isinf(draws).any() or any(map(_by_theory, known)):
        return None
    draws = draws[whole]
    matrix = covariance(estimate, draws, known)
    sd = np.sqrt(matrix.diagonal())
    if not (np.isfinite(estimate).all() and (sd > 1e-13 * np.abs(estimate)).all()):
        return None
    values, axes = np.linalg.eigh(matrix / np.outer(sd, sd))
    varies, distance = values > _FLAT * values[-1], (estimate - nulls) / sd @ axes
    rank = int(varies.sum())
    if (np.abs(distance[~varies]) > 1e-4 * max(np.abs(distance).max(), 1)).any():
        return None  # the nulls break a tie between the terms, or the units are too few to see it
    widening, inverse_df = np.mean([*map(_allowances, known, sd)], axis=0)
    if known[0].scheme in SPREAD_ONLY:
        inverse_df = max(inverse_df, 1 / (len(draws) - 1))
    else:
        inverse_df += 1 / (len(draws) - 1)
    if (df := 1 / inverse_df) < rank + 1:
        return None
    statistic = float((distance[varies] ** 2 / values[varies]).sum() / widening)
    p = float(special.fdtrc(rank, df - rank + 1, statistic * (df - rank + 1) / (rank * df)))
    if known[0].scheme not in SPREAD_ONLY:
        scores = (draws - draws.mean(axis=0)) / sd @ axes[:, varies]
        beyond = int(((scores**2 / values[varies]).sum(axis=1) >= statistic).sum())
        p = max(p, (beyond + 1 if beyond >= _TAIL_COUNT else 1) / (len(draws) + 1))
    return Wald(statistic / rank, rank, df, p)


def _by_theory(known: Calibration) -> bool:
    """Whether a term's default limits come from something other than a spread."""
    floor = not (known.floor is None or isinstance(known.floor, Student))
    return floor or edge_rule(known) is not None or max(known.reach) > _FAR_TAIL


def _allowances(known: Calibration, sd: float) -> tuple[float, float]:
    """What a term's variance must be multiplied by, and 1 over its degrees of freedom."""
    df = known.df
    if known.scheme in SPREAD_ONLY or known.n_units is None:
        return 1.0, 1 / df
    if known.scheme in ("residual", "parametric"):
        df = min(df, max(known.n_units - known.n_parameters, 1))
    error = sd * (known.widening or known.stretch or math.sqrt(max(known.n_units / df, 1)))
    if known.kind == "smooth" and not known.stepwise and known.stretch is not None:
        # Kurtosis makes variances noisier than it makes covariances, so it counts for half.
        error, df = max(error, known.jackknife_se or 0), math.sqrt(df * (known.jackknife_df or df))
    if isinstance(known.floor, Student):
        error, df = max(error, known.floor.std_error), min(df, known.floor.df)
    return (error / sd) ** 2, 1 / df
