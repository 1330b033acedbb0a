"""A quantile regression's own errors, from a kernel estimate of the density at each plane."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg, special

from bootjack.arrays import Array
from bootjack.data.units import Units
from bootjack.errors import BootjackError, unknown
from bootjack.inference.rules import density
from bootjack.models import influence
from bootjack.models.quantiles.planes import Plane

COVARIANCES = ("model", "hc0", "hc1", "cluster")
_NORMAL_IQR = 1.34


def heaped(plane: Plane, units: Units) -> bool:
    """Whether ties put more rows on a plane than chance moves across it, so there is no density."""
    on = plane.residuals == 0
    count = on.sum() if units.frequency is None else units.frequency @ on
    spare = count - plane.points.z.shape[1]
    return bool(on.all() or spare > 2 * math.sqrt(units.n_obs * plane.q * (1 - plane.q)) + 2)


def covariance(planes: Sequence[Plane], units: Units, kind: str) -> Array:
    """That of the coefficients of every plane. "hc0" is Powell's sandwich."""
    if kind not in COVARIANCES:
        raise unknown("covariance of a quantile regression", kind, COVARIANCES)
    if kind == "cluster" and units.cluster is None:
        raise BootjackError("⟦vcov='cluster'⟧ needs clusters. Fit the model with ⟦cluster=⟧.")
    points, n = planes[0].points, units.n_obs
    z, weights = points.z, points.weights
    df = n - z.shape[1] or math.nan
    if kind == "cluster":
        meat = influence.clustered(np.hstack([scores(plane, units) for plane in planes]), units)
        meat *= (n - 1) / df
    else:
        q, repeats = np.array([plane.q for plane in planes]), units.frequency
        gram = (z.T * (weights**2 if repeats is None else weights**2 / repeats)) @ z
        meat = np.kron(np.minimum.outer(q, q) - np.outer(q, q), gram)
        meat *= n / df if kind == "hc1" else 1
    breads = [points.functionals @ _bread(plane, units, kind == "model") for plane in planes]
    unknowable = np.isnan(np.concatenate([each[:, 0] for each in breads]))
    bread = np.nan_to_num(linalg.block_diag(*breads))
    return np.where(unknowable | unknowable[:, None], np.nan, bread @ meat @ bread.T)


def scores(plane: Plane, units: Units) -> Array:
    """Each unit's share of the gradient. The rows on the plane balance the others."""
    points, on = plane.points, plane.residuals == 0
    signs = np.where(on, 0, plane.signs)
    if on.any():
        z, weights = points.z[on], points.weights[on]
        pull = (points.weights * signs) @ points.z
        signs[on] = -z @ np.linalg.lstsq((z.T * weights) @ z, pull)[0]
    return influence.per_unit((points.weights * signs)[:, None] * points.z, units)


def _bread(plane: Plane, units: Units, alike: bool) -> Array:
    """The inverse curvature of the expected loss, if the errors are `alike` in law or not."""
    points, residuals = plane.points, plane.residuals
    if heaped(plane, units):
        return np.full((points.z.shape[1],) * 2, np.nan)
    width = _bandwidth(plane, units.n_obs)
    heights = np.exp(-(np.clip(residuals / width, -40, 40) ** 2) / 2) * density(0) / width
    if alike:
        return np.eye(points.z.shape[1]) / (points.weights @ heights)
    curvature = (points.z.T * (points.weights * heights)) @ points.z
    return np.asarray(np.linalg.pinv(curvature, hermitian=True), float)


def _bandwidth(plane: Plane, n: int) -> float:
    """Hall and Sheather's, carried from the scale of chances to that of the residuals."""
    q, residuals, weights = plane.q, plane.residuals, plane.points.weights
    score = float(special.ndtri(q))
    shape = 1.5 * density(score) ** 2 / (2 * score**2 + 1)
    half = (special.ndtri(0.975) ** 2 * shape / n) ** (1 / 3)
    while half >= min(q, 1 - q):
        half /= 2
    centred = residuals - np.average(residuals, weights=weights)
    sd = math.sqrt(np.average(centred**2, weights=weights) * n / (n - 1))
    order = np.argsort(residuals)
    ends = np.cumsum(weights[order]) * (n / weights.sum())  # as if each row were written out
    places = np.column_stack([ends - np.diff(ends, prepend=0), ends - 1])
    ramps = np.maximum.accumulate(places.ravel()), residuals[order].repeat(2)
    low, high = np.interp([0.25 * (n - 1), 0.75 * (n - 1)], *ramps)
    spread = min(sd, (high - low) / _NORMAL_IQR or sd)
    return float(special.ndtri(q + half) - special.ndtri(q - half)) * spread
