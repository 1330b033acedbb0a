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

_PLENTY = 30  # rows beyond the plane, or clusters: with so many, Student's t is nearly normal
_CARRYING = 0.1  # of the typical pull on a quantity, from which a row is said to carry it
_ONE_SIDED = 0.25  # rows that pull one way count only if they have this share of the others' pull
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
    most = _PLENTY if units.cluster is not None else int(_PLENTY / min(q, 1 - q))
    shares = np.sort(per_unit(leverage(points), units))[-most:]
    even = shares.sum() < ALONE and whole * min(q, 1 - q) > 2 * _PLENTY
    found = []
    for functional in functionals:
        rows, n_units = {1: whole / 2, -1: whole / 2}, base.n_units
        if not even and np.isfinite(functional).all():
            pulls = points.weights * (points.z @ functional)
            totals = {side: (side * pulls).clip(min=0).sum() for side in rows}
            sides = [side for side in rows if totals[side] > _ONE_SIDED * totals[-side]]
            rows = {side: whole / len(sides) for side in sides}
            for side in sides:
                if (cell := _cell(points, units, side * pulls)) is not None:
                    rows[side] = _effective(points, units, cell)
                    if units.cluster is not None and n_units is not None:
                        clusters = len(np.unique(units.cluster[cell]))
                        n_units = min(n_units, clusters + base.n_strata - 1)
        low = high = _LEAST
        for side, count in rows.items():
            count /= together**0.5  # far values of a series come in shorter runs than its blocks
            under, over = (q**count, (1 - q) ** count)[::side]
            low, high = max(low, over), max(high, under)
        found.append(replace(base, kind="quantile", reach=(low, high), n_units=n_units))
    return found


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
