"""Penalised Poisson regression of bin counts, which estimates a log density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.special import softmax, xlogy

from bootjack.arrays import Array

SEGMENTS = 20  # more than a density needs, so that the penalty decides its shape
LAMBDAS = 10.0 ** np.arange(-4, 9.1, 0.5)  # from all but unpenalised to a normal density


@dataclass(frozen=True, eq=False)
class Smooth:
    """Log mean count less its offset, basis(x) @ coef, for x from 0 to 1."""

    basis: Callable[[Array], Array]
    coef: Array
    covariance: Array


def averaged_spline(x: Array, counts: Array, offset: Array) -> Smooth:
    """A cubic P-spline on third differences, averaged over its smoothing parameter.

    The penalty leaves a normal density alone. Each λ is weighted by its Laplace (REML) score.
    """
    penalty, rotation = _third_differences()
    coefs, hessians, objective = _fit_path(
        _b_splines(x) @ rotation, counts, offset, LAMBDAS[:, None] * penalty
    )
    score = objective + SEGMENTS / 2 * np.log(LAMBDAS) - np.linalg.slogdet(hessians)[1] / 2
    weights = softmax(score - np.log(LAMBDAS) / 2)
    coef = weights @ coefs
    apart = coefs - coef
    covariance = np.tensordot(weights, np.linalg.inv(hessians), 1) + (apart.T * weights) @ apart
    return Smooth(_b_splines, rotation @ coef, rotation @ covariance @ rotation.T)


def thin_plate_spline(x: Array, counts: Array, offset: Array) -> Smooth:
    """The default smooth of R's mgcv: rank 10, a second-order penalty, λ chosen by UBRE."""
    values, vectors = np.linalg.eigh(np.abs(x[:, None] - x) ** 3)
    kept = np.argsort(-np.abs(values))[:10]
    free = null_space(np.vander(x, 2).T @ vectors[:, kept])
    roughness, rotation = np.linalg.eigh((free.T * values[kept]) @ free)
    loadings = vectors[:, kept] @ free @ rotation / np.sqrt(roughness)

    def basis(at: Array) -> Array:
        return np.hstack([np.vander(at, 2), np.abs(at[:, None] - x) ** 3 @ loadings])

    design = basis(x)
    penalties = 10.0 ** np.arange(-7, 4, 0.125)[:, None] * (np.arange(10) >= 2)
    coefs, hessians, _ = _fit_path(design, counts, offset, penalties)
    covariances = np.linalg.inv(hessians)
    log_means = offset + coefs @ design.T
    degrees = 10 - np.einsum("lkk,lk->l", covariances, penalties)
    best = np.argmin(np.exp(log_means).sum(axis=1) - log_means @ counts + degrees)
    return Smooth(basis, coefs[best], covariances[best])


def deviance(counts: Array, means: Array) -> float:
    return float(2 * (xlogy(counts, counts) - xlogy(counts, means) - counts + means).sum())


def _b_splines(x: Array) -> Array:
    """Cubic B-splines on equal segments, with knots that continue beyond 0 and 1."""
    distance = np.abs(SEGMENTS * x[:, None] - np.arange(-1, SEGMENTS + 2))
    outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    return (outer * outer * outer - 4 * inner * inner * inner) / 6


@cache
def _third_differences() -> tuple[Array, Array]:
    differences = np.diff(np.eye(SEGMENTS + 3), 3, axis=0)
    values, vectors = np.linalg.eigh(differences.T @ differences)
    values[:3] = 0
    return values, vectors


def _fit_path(
    design: Array, counts: Array, offset: Array, penalties: Array
) -> tuple[Array, Array, Array]:
    """Maximise Σ(c log μ − μ) − ½ Σ penalty·β² for each row of penalties, by Newton's method.

    Returns the coefficients, negative Hessians and maxima.
    """
    ridge = penalties[:, :, None] * np.eye(design.shape[1])

    def objective(coefs: Array) -> Array:
        log_means = offset + coefs @ design.T
        with np.errstate(over="ignore"):
            total = np.exp(log_means).sum(axis=1)
        return log_means @ counts - total - (penalties * coefs**2).sum(axis=1) / 2

    def newton(means: Array, gradient: Array) -> tuple[Array, Array]:
        hessians = (design.T * means[..., None, :]) @ design + ridge
        step: Any = np.linalg.solve(hessians, gradient[..., None])
        return step[..., 0], hessians

    start = counts + 0.5
    working = (start * (np.log(start) - offset)) @ design
    coefs, _ = newton(start, np.broadcast_to(working, penalties.shape))
    coefs[~(objective(coefs) > objective(0 * coefs))] = 0
    value = objective(coefs)
    for _ in range(100):
        means = np.exp(offset + coefs @ design.T)
        gradient = (counts - means) @ design - penalties * coefs
        step, hessians = newton(means + 1e-10, gradient)
        if (step * gradient).sum(axis=1).max() < 1e-6:
            break
        for _ in range(40):
            trial = objective(coefs + step)
            worse = trial < value - 1e-12 * np.abs(value)
            if not worse.any():
                break
            step[worse] /= 2
        coefs, value = coefs + step, trial
    return coefs, hessians, value
