"""The joint density of a model's replicates, for weighting all its coefficients at once."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bootjack.arrays import Array
from bootjack.bayes.coefficient import Model
from bootjack.errors import BootjackError

CENTRES, BLOCK = 4000, 256


def exponential_family_factor(model: Model, betas: Array) -> Array:
    """Efron's log R = log L(β) − log f(β), for a parametric bootstrap under a canonical link.

    The estimator's density is f(β) ∝ |H(β)|^½ exp(−D), to a relative error of order 1/n. D is the
    divergence of the fitted model from the one at β, ℓ(β) − ℓ(β̂) − (β − β̂)ᵀ∇ℓ(β).
    """
    drop = model.log_likelihood(betas) - model.log_likelihood(model.coef[None])
    factor = 2 * drop
    for i, beta in enumerate(betas):
        gradient, hessian = model.derivatives(beta)
        factor[i] -= (beta - model.coef) @ gradient + np.linalg.slogdet(hessian)[1] / 2
    return factor


def kernel_density(betas: Array) -> Array:
    """The log density of the replicates at each of them, by a normal kernel that leaves it out.

    The centres shrink towards their mean as the kernel widens, which keeps the covariance right
    and ends in a single normal density. The width is the one that best predicts replicates.
    """
    centred = betas - betas.mean(axis=0)
    try:
        root = np.linalg.cholesky(centred.T @ centred / len(betas))
    except np.linalg.LinAlgError:
        raise BootjackError(
            "The replicates have no joint density: some coefficients do not vary freely. "
            "Weight one term at a time, without joint=True."
        ) from None
    z = solve_triangular(root, centred.T, lower=True).T
    widths = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0)
    best = max(widths, key=lambda width: _left_out(z, min(len(z), 1000), width).sum())
    return _left_out(z, len(z), best)


def _left_out(z: Array, count: int, width: float) -> Array:
    centres = z[:CENTRES] * np.sqrt(1 - width**2)
    lengths, values = (centres**2).sum(axis=1), np.empty(count)
    for start in range(0, count, BLOCK):
        rows = np.arange(start, min(start + BLOCK, count))
        squares = (z[rows] ** 2).sum(axis=1)[:, None] - 2 * z[rows] @ centres.T + lengths
        own = rows[rows < len(centres)]
        squares[own - start, own] = np.inf
        values[rows] = logsumexp(squares / (-2 * width**2), axis=1)
    return values - np.log(len(centres) - (np.arange(count) < CENTRES)) - z.shape[1] * np.log(width)
