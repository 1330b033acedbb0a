"""The likelihood of one regression coefficient, with flat priors on the others."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import null_space, solve_triangular
from scipy.special import chdtri, logsumexp, ndtri

from bootjack.arrays import Array
from bootjack.interrupt import uninterrupted
from bootjack.models.model import Model
from bootjack.models.problem import Problem
from bootjack.models.solver.newton import Single

DRAWS, DF = 2048, 5  # of the importance sample: t tails keep its weights bounded
SIMULATED = 100_000  # responses, which fix the variance ratio's noise to within a few percent


def ratio_df(model: Model, index: int) -> float:
    """The degrees of freedom of a coefficient's sandwich variance over its model-based one.

    They are Satterthwaite's, from the squared influences of rows that follow the fitted model.
    """
    problem, n = model.problem, model.n_obs
    pull, copies = problem.shifts(model.bread @ model.functionals[index]), problem.weights
    if problem.quadratic:  # the residual variance shares the noise that equal rows would make
        shares = pull[:, 0] ** 2 / (copies @ pull[:, 0] ** 2)
        return 1 / max(float(copies @ shares**2) - 1 / n, 1 / n)
    if not problem.family.simulates:  # the rows' own influences stand in for drawn ones
        squares = (problem.slopes(model.limit.theta)[0] * pull).sum(axis=1) ** 2
        return min(2 * float((copies @ squares) ** 2 / (copies @ squares**2)), n)
    rng, eta = np.random.default_rng(0), problem.for_family(model.eta)
    count, sums = min(max(SIMULATED // len(pull), 4), 200), np.zeros((2, len(pull)))
    for _ in range(count):
        score = problem.family.slopes(problem.family.draw(eta, rng, 1.0), eta)[0]
        squares = (score.reshape(pull.shape) * pull).sum(axis=1) ** 2
        sums += squares, squares**2
    noise = float(copies @ (sums[1] - sums[0] ** 2 / count)) / (count - 1)
    return min(2 * float(copies @ sums[0] / count) ** 2 / noise, n) if noise > 0 else n


def marginal(model: Model, functional: Array, method: str) -> Callable[[float], float]:
    """The log likelihood of the coefficient `functional @ theta`, in the model's own basis.

    A flat prior has no integral along a direction of separation, so those are only maximised over.
    """
    problem, solved = model.problem, [model.limit.theta]
    top = problem.log_likelihood(model.limit.theta)
    ridge = model.bread @ functional / (functional @ model.bread @ functional)
    others = null_space(functional[None])
    bounded = others @ null_space(model.limit.free.T @ others)

    def log_likelihood(value: float) -> float:
        nearest = min(solved, key=lambda theta: abs(functional @ theta - value))
        start = nearest + (value - functional @ nearest) * ridge
        theta, converged = Single(problem, others).maximise(start)
        if not converged:
            return np.nan
        solved.append(theta)
        if method == "profile" or not bounded.size:
            return problem.log_likelihood(theta) - top
        try:
            root = np.linalg.cholesky(bounded.T @ problem.derivatives(theta)[1] @ bounded)
        except np.linalg.LinAlgError:  # so far out that the data no longer fix the others
            return np.nan
        if method == "corrected":
            z, log_q = _student_draws(len(root))
            draws = theta + (bounded @ solve_triangular(root.T, z.T)).T
            height = logsumexp(log_likelihoods(problem, draws) - log_q)
        else:
            height = problem.log_likelihood(theta)
        return height - top - np.log(np.diag(root)).sum()

    return np.errstate(over="ignore")(log_likelihood)


def log_likelihoods(problem: Problem, thetas: Array) -> Array:
    """The log likelihood at each row of coefficients, many rows to a pass over the data."""
    n, shared, p = problem.z.shape
    values, step = np.empty(len(thetas)), max(1, 2**16 // (n * problem.m))
    for start in range(0, len(thetas), step):
        some = thetas[start : start + step]
        shifts = some.reshape(-1, p) @ problem.z.reshape(-1, p).T
        eta = shifts.reshape(len(some), -1, n, shared).swapaxes(1, 2).reshape(len(some), n, -1)
        y = np.broadcast_to(problem.y, eta.shape[:2])
        terms = problem.family.log_density(y, problem.for_family(problem.offset + eta))
        values[start : start + step] = terms @ problem.weights
    return values + problem.remainder(thetas)


@cache
def _student_draws(size: int) -> tuple[Array, Array]:
    """Antithetic multivariate t vectors, the same for every value, and their log density.

    They are made from Sobol' points, which leave less noise than random ones.
    """
    with uninterrupted():
        from scipy.stats import qmc

    uniform = qmc.Sobol(size + 1, seed=np.random.default_rng(0)).random(DRAWS // 2) + 2.0**-31
    half = ndtri(uniform[:, 1:]) / np.sqrt(chdtri(DF, uniform[:, :1]) / DF)
    z = np.vstack([half, -half])
    return z, -(DF + size) / 2 * np.log1p((z**2).sum(axis=1) / DF)
