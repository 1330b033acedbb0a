"""The likelihood of one regression coefficient, with flat priors on the others."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from bootjack.arrays import Array
from bootjack.bayes.tables import tabulate

METHODS = {
    "laplace": "other coefficients integrated out (Laplace)",
    "corrected": "other coefficients integrated out (Laplace, importance-corrected)",
    "profile": "other coefficients maximised out (profile)",
}
REACH = 9.0  # standard errors on each side; a normal log likelihood has then fallen by 40
DRAWS, DF = 2000, 5


class Model(Protocol):
    """A fitted model's log likelihood, in the user's coefficients."""

    @property
    def coef(self) -> Array: ...

    def log_likelihood(self, betas: Array) -> Array:
        """One value for each row."""

    def derivatives(self, beta: Array) -> tuple[Array, Array]:
        """The gradient and the negative Hessian."""

    def maximise(self, start: Array, fixed: int) -> Array:
        """The maximum over the other coefficients, with one held at its starting value."""


def coefficient_table(model: Model, index: int, method: str, cover: Array) -> Array:
    """The log likelihood of a coefficient, tabulated over its own range and over `cover`."""
    hessian = model.derivatives(model.coef)[1]
    scale = 1 / np.sqrt(np.diag(hessian))
    column = np.linalg.inv(hessian * scale * scale[:, None])[index] * scale * scale[index]
    estimate, reach = model.coef[index], REACH * np.sqrt(column[index])
    return tabulate(
        _marginal(model, index, method, column / column[index]),
        min(estimate - reach, cover[0]),
        max(estimate + reach, cover[1]),
    )


def _marginal(model: Model, index: int, method: str, ridge: Array) -> Callable[[float], float]:
    """θ ↦ log L(θ). Each maximisation starts from the nearest one, moved along the ridge."""
    others = np.arange(len(model.coef)) != index
    top, solved = model.log_likelihood(model.coef[None])[0], [model.coef]
    z, log_q = _student_draws(int(others.sum()))

    def log_likelihood(theta: float) -> float:
        nearest = min(solved, key=lambda beta: abs(beta[index] - theta))
        beta = nearest + (theta - nearest[index]) * ridge
        if others.any():
            beta = model.maximise(beta, index)
        if not np.isfinite(beta).all():
            return np.nan
        solved.append(beta)
        height = model.log_likelihood(beta[None])[0]
        if method == "profile" or not others.any():
            return height - top
        try:
            root = np.linalg.cholesky(model.derivatives(beta)[1][np.ix_(others, others)])
        except np.linalg.LinAlgError:  # so far out that the data no longer fix the others
            return np.nan
        if method == "corrected":
            betas = np.tile(beta, (DRAWS, 1))
            betas[:, others] += solve_triangular(root.T, z.T).T
            height = logsumexp(model.log_likelihood(betas) - log_q)
        return height - top - np.log(np.diag(root)).sum()

    return log_likelihood


def _student_draws(size: int) -> tuple[Array, Array]:
    """Antithetic multivariate t vectors, the same for every θ, and their log density."""
    rng = np.random.default_rng(0)
    half = rng.standard_normal((DRAWS // 2, size)) / np.sqrt(
        rng.chisquare(DF, (DRAWS // 2, 1)) / DF
    )
    z = np.vstack([half, -half])
    return z, -(DF + size) / 2 * np.log1p((z**2).sum(axis=1) / DF)
