"""The default interval's constants for a quantity of a quantile regression.

The jackknife says nothing of such a quantity, so the default is the percentile interval, expanded
by how few rows are expected beyond the plane. If m rows carry a quantity, they all lie under the
true plane with chance q^m, and no resample then reaches it. A smaller tail has no limit.
"""

from dataclasses import replace

import numpy as np

from bootjack.arrays import Array, Mask
from bootjack.data.units import Units
from bootjack.inference.calibration import Calibration
from bootjack.models.influence import per_unit
from bootjack.models.quantiles.planes import Plane, Points
from bootjack.models.quantiles.sandwich import heaped

_PLENTY = 30  # rows beyond the plane: with so many, Student's t is nearly normal
_CARRYING = 0.1  # of the typical pull on a quantity, from which a row is said to carry it
_ONE_SIDED = 0.25  # rows that pull one way count only if they have this share of the others' pull
_SIDED, _FEWEST = 4.0, 4.0  # chosen by simulation, with skewed covariates and with clusters
# A contrast of two tied quantiles, each on the edge of a jump, falls in a tail of size a with
# chance a (1 − log a). These degrees of freedom bring that under 5%.
_TIED = 6.0
_LEAST = 1e-300  # a reach of 0 would mean that none is known
ALONE = 1 - 1e-6  # a leverage of 1, to within rounding


def leverage(points: Points) -> Array:
    """By row, that of least squares."""
    return points.weights * points.lengths**2 / len(points.y)


def calibrated(
    plane: Plane, units: Units, functionals: Array, base: Calibration, together: float
) -> list[Calibration]:
    """For some combinations of theta. The scheme treats `together` units as one."""
    points, q = plane.points, plane.q
    whole = _effective(points, units, np.ones(units.n_rows, bool))
    plenty = int(_PLENTY / min(q, 1 - q))
    ample = units.cluster is None and whole > plenty
    ample = ample and float(np.sort(per_unit(leverage(points), units))[-plenty:].sum()) < ALONE
    found, tied = [], heaped(plane, units)
    for functional in functionals:
        rows, limits = {1: whole, -1: whole}, [_TIED] if tied else []
        if not ample and np.isfinite(functional).all() and functional.any():
            pulls = points.weights * (points.z @ functional)
            totals = {side: (side * pulls).clip(min=0).sum() for side in rows}
            rows = {side: whole for side in rows if totals[side] > _ONE_SIDED * totals[-side]}
            for side in rows:
                if (cell := _cell(points, units, side * pulls)) is not None:
                    rows[side] = _effective(points, units, cell)
                    limits += _among_clusters(units, cell)
            limits.append(_degrees_of_freedom(pulls, units, q))
            if units.cluster is not None:
                effect = _design_effect(plane, units, pulls)
                rows = {side: count / effect for side, count in rows.items()}
        low = high = _LEAST
        for side, count in rows.items():
            count /= together**0.5  # far values of a series come in shorter runs than its blocks
            under, over = (q**count, (1 - q) ** count)[::side]
            low, high = max(low, over), max(high, under)
        df = min(limits, default=None)
        found.append(replace(base, kind="quantile", reach=(low, high), tail_df=df))
    return found


def _degrees_of_freedom(pulls: Array, units: Units, q: float) -> float:
    """Satterthwaite's count of the units behind a variance, cut by how rare the far side is."""
    repeats = 1 if units.frequency is None else units.frequency
    shares = per_unit((pulls / np.abs(pulls).max()) ** 2 / repeats, units)
    counted = shares if units.copies is None else shares * units.copies
    return max(float(counted.sum() ** 2 / (counted @ shares) * _SIDED * min(q, 1 - q)), _FEWEST)


def _among_clusters(units: Units, cell: Mask) -> list[float]:
    """For each way of clustering, the degrees of freedom of the clusters with rows in a cell."""
    codes = [way.cluster[cell] for way in units.ways if way.cluster is not None]
    return [max(float(np.count_nonzero(np.bincount(each))) - 1, 1.0) for each in codes]


def _design_effect(plane: Plane, units: Units, pulls: Array) -> float:
    """How many rows of a cluster are worth one independent row.

    It is judged at the residuals' median, since a sample that lacks a tail hides that tail's.
    """
    scores = pulls * np.sign(plane.residuals - plane.middle)
    alone = scores @ (scores if units.frequency is None else scores / units.frequency)
    pooled = max(np.square(way.totals(scores)).sum() for way in units.ways)
    return max(float(pooled / alone), 1.0) if alone else 1.0


def _cell(points: Points, units: Units, pulls: Array) -> Mask | None:
    """The rows that pull a quantity upward, if no others could take their place."""
    pulls = pulls.clip(min=0)
    each = pulls / points.weights
    cell = each > _CARRYING * (pulls @ each) / pulls.sum()
    z = points.z[cell]
    share = (z.T * points.weights[cell]) @ z / units.n_rows
    return cell if share.trace() > ALONE and np.linalg.eigvalsh(share)[-1] > ALONE else None


def _effective(points: Points, units: Units, rows: Mask) -> float:
    """Kish's size of some rows, counting their repeats."""
    weights = points.weights[rows]
    repeats = 1 if units.frequency is None else units.frequency[rows]
    return float(weights.sum() ** 2 / (weights @ (weights / repeats)))
