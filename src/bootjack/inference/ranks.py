"""Confidence limits for ranks, from every pair's difference (Mogstad, Romano, Shaikh and Wilhelm).

Quantiles of the replicates' ranks cover too seldom where values are nearly tied. Instead a term
ranks below all that are clearly better, and above all that are clearly worse, by tests that hold
together.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bootjack.arrays import Array
from bootjack.inference.boundary import SCORES, Tabulated

_MOST_LOST = 0.01  # the share of a term's replicates that may be infinite or undefined
_WORK = 2e8  # pairs times replicates: about a second's worth
_FEWEST = 999  # replicates that give the law of the largest difference; else Bonferroni's bound
_ALIKE = 1e-12  # of two terms' variances: a difference that varies less is rounding


@dataclass(frozen=True)
class Stepped(Tabulated):
    """The limits of a whole number, which are rounded outward."""

    def limit(self, tail: float, side: int) -> float:
        return float(side * math.ceil(side * super().limit(tail, side)))


def rank_limits(estimate: Array, draws: Array, errors: Array) -> list[Stepped]:
    """Each term's limits, with the largest value ranked 1.

    `errors` are the standard errors that the terms' own intervals imply, which allow for few units
    and few events. A term with none that is finite is told apart from no other.
    """
    count, finite = len(estimate), np.isfinite(draws)
    usable = np.isfinite(estimate + errors) & (finite.mean(axis=0) >= 1 - _MOST_LOST)
    with np.errstate(all="ignore"):
        shifts = np.where(finite & usable, draws - estimate, 0)
        covariance = np.cov(shifts.T)
        variances = covariance.diagonal()
        sums = variances + variances[:, None]
        spreads = np.where(sums - 2 * covariance > _ALIKE * sums, sums - 2 * covariance, 0) ** 0.5
        stretch = np.where(variances > 0, errors / np.sqrt(variances), 1).clip(min=1)
        unseen = np.where(variances > 0, 0, errors)
        stretched = spreads * np.maximum.outer(stretch, stretch)
        scales = np.hypot(stretched, np.hypot.outer(unseen, unseen))
        told = usable & usable[:, None] & (scales > 0)
        leads = np.where(told, (estimate - estimate[:, None]) / scales, 0)
    shifts, found = shifts[: int(_WORK / count**2)], []
    for j, own in enumerate(np.sort(leads)):
        others = told[j] & (spreads[j] > 0)
        largest = np.abs((shifts[:, others] - shifts[:, [j]]) / spreads[j, others])
        critical = _critical(largest.max(axis=1, initial=0), count - 1)
        best = 1 + count - own.searchsorted(critical, "right")
        worst = count - own.searchsorted(-critical)
        limits = np.where(SCORES > 0, worst, best).astype(float)
        found.append(Stepped(tuple(limits.tolist()), "pairwise", 0.0))
    return found


def _critical(largest: Array, n_tests: int) -> Array:
    """At each of the `SCORES`, what the largest of some absolute t ratios stays under."""
    tails = 2 * ndtr(-np.abs(SCORES))
    bound = -ndtri(tails / (2 * n_tests))
    if len(largest) < _FEWEST:
        return bound
    found = np.quantile(largest, 1 - tails).clip(min=np.abs(SCORES))
    return np.where(tails * len(largest) >= 10, found, np.maximum(found, bound))
