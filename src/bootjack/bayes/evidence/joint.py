"""The joint density of a model's replicates, for weighting all its coefficients at once."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bootjack.arrays import Array
from bootjack.bayes.evidence.marginal import log_likelihoods
from bootjack.engine import blas
from bootjack.errors import BootjackError
from bootjack.models.model import Model

CENTRES, BLOCK = 4000, 256  # a block's distances to the kernel's centres then take 8 MB


@dataclass(frozen=True)
class JointLikelihood:
    """A model's likelihood of all its coefficients.

    Attributes:
        exact: Whether the replicates are drawn from an exponential family with a canonical link,
            so that their density is known.
    """

    model: Model
    name: str
    notes: tuple[str, ...]
    exact: bool

    def log_factors(self, draws: Array, *, exact: bool) -> Array:
        """By replicate, log likelihood less log density, which is known or else estimated."""
        with blas.one_thread():
            thetas = draws @ self.model.basis.coordinates.T
            heights = relative_likelihood(self.model, thetas)
            if exact:
                return heights - parametric_density(self.model, thetas, heights)
            return heights - kernel_density(thetas)


def relative_likelihood(model: Model, thetas: Array) -> Array:
    """ℓ(θ) − ℓ(θ̂) for each row, in the model's basis; a linear model's variance is integrated."""
    if model.problem.quadratic:
        squares = ((thetas - model.limit.theta) ** 2).sum(axis=1)
        return -model.n_obs / 2 * np.log1p(squares / model.rss)
    return log_likelihoods(model.problem, thetas) - model.problem.log_likelihood(model.limit.theta)


def parametric_density(model: Model, thetas: Array, log_likelihood: Array) -> Array:
    """The log density of the parametric bootstrap under a canonical link, for Efron's weights.

    It is ½ log|H(θ)| − D, exactly for a linear model and otherwise to order 1/n. D is the
    divergence of the fitted model from the one at θ, ℓ(θ) − ℓ(θ̂) − (θ − θ̂)ᵀ∇ℓ(θ).
    """
    moves = thetas - model.limit.theta
    if model.problem.quadratic:
        return -(moves**2).sum(axis=1) / (2 * model.dispersion)
    values = -log_likelihood
    for i, theta in enumerate(thetas):
        gradient, hessian = model.problem.derivatives(theta)
        values[i] += moves[i] @ gradient + np.linalg.slogdet(hessian)[1] / 2
    return values


def kernel_density(draws: Array) -> Array:
    """The log density of the replicates at each of them, by a normal kernel that leaves it out.

    The centres shrink towards their mean as the kernel widens, which keeps the covariance right
    and ends in a single normal density. The width is the one that best predicts replicates.
    """
    centred = draws - draws.mean(axis=0)
    try:
        root = np.linalg.cholesky(centred.T @ centred / len(draws))
    except np.linalg.LinAlgError:
        raise BootjackError(
            "The replicates have no joint density: some coefficients do not vary freely. "
            "Name one term."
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
