"""How much an implied prior changes when the data do."""

from collections.abc import Iterable

import numpy as np

from bootjack.bayes.directions import Quotient

POINTS = 41


def median_difference(original: Quotient, others: Iterable[Quotient]) -> tuple[float, int]:
    """The median RMS difference between centred log priors, and how many could be compared."""
    differences = np.array([_difference(original, other) for other in others])
    known = differences[~np.isnan(differences)]
    return (float(np.median(known)) if len(known) else np.nan), len(known)


def _difference(original: Quotient, other: Quotient) -> float:
    """Over the overlap of the central 95% ranges, unless that is under a quarter of the first."""
    first, second = original.density.sample.span, other.density.sample.span
    low, high = max(first[0], second[0]), min(first[1], second[1])
    if high - low < np.ptp(first) / 4:
        return np.nan
    theta = np.linspace(low, high, POINTS)
    discrete = [each.grid for each in (original, other) if each.density.discrete]
    if discrete:
        theta = discrete[0][(discrete[0] >= low) & (discrete[0] <= high)]
    gap = original.log(theta) - other.log(theta)
    gap = gap[~np.isnan(gap)]
    return float(gap.std()) if len(gap) >= 3 else np.nan
