"""Influence functions: leverage, units' scores, one-step deletions and the sandwich covariance."""

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.errors import BootjackError, unknown
from bootjack.models.model import Model
from bootjack.models.problem import Problem
from bootjack.models.solver.basis import chunks
from bootjack.models.thin import Matrix, by_row, row_products, thin

COVARIANCES = ("model", "hc0", "hc1", "hc3", "cluster")


def row_leverage(model: Model) -> Array:
    """The trace of each row's share of the information."""
    problem = model.problem
    if problem.quadratic:  # the information is the identity
        return problem.weights * problem.lengths
    out = np.empty(len(problem.y))
    for rows in problem.chunks():
        part = problem.rows(rows)
        curvature = part.slopes(model.limit.theta)[1]
        out[rows] = np.einsum("ikj,ikj->i", curvature, _predictor_covariances(part, model))
    return problem.weights * out


def _predictor_covariances(problem: Problem, model: Model) -> Array:
    """By row, the (m, m) covariance of its predictors, if theta's is the model's `bread`."""
    z, m, p, bread = problem.z, problem.m, problem.z.shape[2], model.bread
    if not isinstance(model.root, np.ndarray):
        own = (np.broadcast_to(axis, (len(z), m)) for axis in np.eye(m))
        roots = [problem.thin_pull_back(each) @ model.root for each in own]
        return np.array([[row_products(a, b) for a in roots] for b in roots]).T
    if z.shape[1] == m:
        return np.einsum("ikp,ijp->ikj", (z.reshape(-1, p) @ bread).reshape(z.shape), z)
    half = z[:, 0] @ bread.reshape(m, p, m * p).transpose(1, 0, 2).reshape(p, -1)
    return np.einsum("ikjp,ip->ikj", half.reshape(-1, m, m, p), z[:, 0])


def per_unit(values: Array, units: Units) -> Array:
    """Sum weighted rows' values over each unit; for a repeated row, give one copy's."""
    totals = units.totals(values)
    return totals if units.copies is None else (totals.T / units.copies).T


def unit_leverage(model: Model, units: Units) -> Array:
    return per_unit(row_leverage(model), units)


def unit_scores(problem: Problem, theta: Array, units: Units) -> Array:
    """Each unit's share of the gradient: (units, size)."""
    scores = np.empty((len(problem.y), problem.size))
    for rows in problem.chunks():
        part = problem.rows(rows)
        scores[rows] = part.pull_back(part.weights[:, None] * part.slopes(theta)[0])
    return per_unit(scores, units)


def thin_scores(problem: Problem, theta: Array, units: Units) -> Matrix:
    """`unit_scores`, without the zeros of a wide factor."""
    if problem.groups is None:
        return unit_scores(problem, theta, units)
    if units.cluster is not None:
        return thin(unit_scores(problem, theta, units))
    return problem.thin_pull_back(
        per_unit(problem.weights[:, None] * problem.slopes(theta)[0], units)
    )


def deletions(model: Model, units: Units) -> tuple[Array, Array]:
    """By unit, one Newton step towards the fit without it, and that step in standard errors.

    The step goes the way that the full information points, as far as the remaining information
    allows. For one row of a model with one predictor, that is the exact Newton step.
    """
    problem, theta = model.problem, model.limit.theta
    scores, back = thin_scores(problem, theta, units), -model.bread
    steps = scores if isinstance(scores, np.ndarray) else np.empty(scores.shape)
    gain, own = np.empty(len(steps)), np.empty(len(problem.y))
    for rows in chunks(*steps.shape):
        step = scores[rows] @ back
        gain[rows] = -row_products(scores[rows], step)
        steps[rows] = step
    for rows in problem.chunks():
        part = problem.rows(rows)
        step = steps[rows if units.cluster is None else units.cluster[rows]]
        step = step.reshape(len(part.y), problem.parts, -1)
        shift = np.einsum("ikp,ijp->ikj", part.z, step).reshape(-1, problem.m)
        own[rows] = np.einsum("ik,ikj,ij->i", shift, part.slopes(theta)[1], shift)
    own *= problem.weights
    own = per_unit(own, units)
    for rows in problem.chunks():
        stretch, gain[rows] = _stretched(model, own[rows], gain[rows])
        steps[rows] *= stretch[:, None]
    return steps, gain


def thin_deletions(model: Model, units: Units) -> tuple[Matrix, Array]:
    """The same for units that are rows, with steps that are yet to go through `model.root`."""
    problem = model.problem
    score, curvature = problem.slopes(model.limit.theta)
    score = per_unit(problem.weights[:, None] * score, units)
    shift = np.einsum("ikj,ij->ik", _predictor_covariances(problem, model), score)
    own = per_unit(problem.weights * np.einsum("ik,ikj,ij->i", shift, curvature, shift), units)
    stretch, sizes = _stretched(model, own, row_products(score, shift))
    return by_row(problem.thin_pull_back(score), -stretch) @ model.root, sizes


def _stretched(model: Model, own: Array, gain: Array) -> tuple[Array, Array]:
    """What lengthens a step once its unit's own curvature is gone, and its size in errors."""
    stretch = 1 / np.maximum(1 - own / np.maximum(gain, 1e-300), 1e-8)
    return stretch, np.sqrt(np.maximum(gain, 0) / (model.dispersion or 1.0)) * stretch


def units_for(kind: str, units: Units) -> Units:
    """The units that a kind of covariance sums over. Without clusters, "cluster" is refused."""
    if kind not in COVARIANCES:
        raise unknown("covariance", kind, COVARIANCES)
    if kind != "cluster":
        return rows_alone(units)
    if units.cluster is None:
        raise BootjackError("⟦vcov='cluster'⟧ needs clusters. Fit the model with ⟦cluster=⟧.")
    return units


def covariance(model: Model, units: Units, kind: str) -> Array:
    """The covariance of theta."""
    units = units_for(kind, units)
    if kind == "model":
        return model.bread * model.dispersion
    if kind == "hc3":
        steps = deletions(model, units)[0]
    else:
        steps = thin_scores(model.problem, model.limit.theta, units) @ model.bread
    n, df = model.n_obs, model.residual_df or np.nan
    if kind == "cluster":
        return clustered(steps, units) * (n - 1) / df
    return sandwich(steps, units.copies) * (n / df if kind == "hc1" else 1.0)


def clustered(influences: Array, units: Units) -> Array:
    """The sandwich of influences by (unit, quantity), times G / (G − 1) for G clusters.

    For crossed clusters it is the sum of each way's less that of their cells (Cameron, Gelbach and
    Miller), which need not be positive.
    """

    def one_way(totals: Array) -> Array:
        return sandwich(totals, None) * len(totals) / max(len(totals) - 1, 1)

    if not units.crossed:
        return one_way(influences)
    by_way = (sums_by(units.of_cells(way), influences) for way in units.crossed)
    return sum(map(one_way, by_way), -one_way(influences))


def sums_by(codes: Codes, values: Array) -> Array:
    """The sums of the rows that share a code."""
    return np.stack([np.bincount(codes, column) for column in values.T], axis=1, dtype=float)


def sandwich(influences: Array, counts: Array | None, strata: Codes | None = None) -> Array:
    """The covariance of a sum of units' influences (units, quantities), each counted so often.

    With strata, the influences are taken about their strata's means.
    """
    if strata is not None:
        sizes = np.bincount(strata, counts)
        weighted = influences if counts is None else influences * counts[:, None]
        means = np.column_stack([np.bincount(strata, each) / sizes for each in weighted.T])
        influences = influences - means[strata]
    return influences.T @ (influences if counts is None else influences * counts[:, None])


def rows_alone(units: Units) -> Units:
    """The same rows, each a unit."""
    return Units(units.index, weights=units.weights, frequency=units.frequency)


def standard_errors(functionals: Array, covariance: Array) -> Array:
    known, variances = ~np.isnan(functionals).any(axis=1), np.full(len(functionals), np.nan)
    rows = thin(functionals[known])  # a row of NaN would be a full one
    variances[known] = row_products(rows, rows @ covariance)
    return np.sqrt(np.maximum(variances, 0))
