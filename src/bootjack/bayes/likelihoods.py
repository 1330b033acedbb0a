"""Likelihoods of one parameter, to pass as `log_likelihood=`.

Each is a function of θ that returns the log likelihood up to a constant, and that knows its own
name, range and sample size.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootjack.arrays import Array, Seed
from bootjack.bayes import nuisance
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.numerics.functions import on_points, require
from bootjack.bayes.numerics.support import POSITIVE, REAL, UNIT, Support, as_support
from bootjack.errors import BootjackError, unknown

__all__ = [
    "Likelihood",
    "binomial",
    "by_monte_carlo",
    "by_quadrature",
    "correlation",
    "exponential",
    "from_estimator",
    "from_log",
    "normal",
    "normal_mean",
    "normal_variance",
    "poisson",
    "student",
]


def normal(estimate: float, std_error: float, *, n: float | None = None) -> Likelihood:
    """The likelihood of an estimate that is normal, with a known standard error.

    Examples:
        >>> bj.likelihoods.normal(10, 2)([12, 14])
        array([-0.5, -2. ])
    """
    require(np.isfinite(estimate), "estimate", "a finite number", estimate)
    require(0 < std_error < np.inf, "std_error", "positive", std_error)
    return Likelihood("normal, variance known", "normal", np.array([estimate, std_error]), REAL, n)


def student(estimate: float, std_error: float, df: float, *, n: float | None = None) -> Likelihood:
    """Student's t: the likelihood of a normal mean or coefficient whose variance is unknown.

    Examples:
        >>> bj.likelihoods.student(10, 2, df=9)([12, 14]).round(2)
        array([-0.53, -1.84])
    """
    normal(estimate, std_error)
    require(0 < df < np.inf, "df", "positive", df)
    name = f"normal, variance integrated out (t on {df:,.10g} degrees of freedom)"
    parameters = np.array([estimate, std_error * np.sqrt(df), (df + 1) / 2])
    return Likelihood(name, "student", parameters, REAL, n)


def normal_mean(
    y: ArrayLike, *, sd: float | None = None, alpha0: float = 0.0, beta0: float = 0.0
) -> Likelihood:
    """The mean of normal data: (Σ(y − θ)² + β₀)^(−n/2 − α₀), with the variance integrated out.

    Args:
        y: The observations. Missing ones are dropped.
        sd: Their standard deviation, if it is known; the likelihood is then normal.
        alpha0: The shape of the gamma prior on the precision.
        beta0: Twice that prior's rate. The default zeros give Student's t on n − 1 degrees
            of freedom.

    Examples:
        >>> bj.likelihoods.normal_mean([1, 2, 6])([4, 5]).round(2)
        array([-0.29, -0.93])
    """
    values = _observations(y, fewest=2 if sd is None and not alpha0 else 1)
    n = len(values)
    if sd is not None:
        require(not (alpha0 or beta0), "sd", "left out when alpha0 or beta0 is given", sd)
        require(0 < sd < np.inf, "sd", "positive", sd)
        return normal(values.mean(), sd / np.sqrt(n), n=n)
    require(alpha0 >= 0 and beta0 >= 0, "alpha0 and beta0", "at least 0", (alpha0, beta0))
    squares, df = n * values.var() + beta0, n - 1 + 2 * alpha0
    require(squares > 0, "The variance of y", "positive", 0)
    return student(values.mean(), np.sqrt(squares / (n * df)), df, n=n)


def normal_variance(y: ArrayLike, *, parameter: str = "variance") -> Likelihood:
    """The variance, or with `parameter="sd"` the SD, of normal data whose mean is unknown.

    Examples:
        >>> bj.likelihoods.normal_variance([1, 2, 6], parameter="sd").name
        'normal sd, mean integrated out'
    """
    values = _observations(y, fewest=2)
    return spread(values.var(ddof=1), len(values), parameter)


def spread(variance: float, n: float, parameter: str) -> Likelihood:
    """`normal_variance`, from the sample variance and size."""
    power = _choice({"variance": 1, "sd": 2}, parameter)
    require(variance > 0, "The variance of y", "positive", variance)
    parameters = np.array([variance ** (1 / power), (n - 1) / 2, power])
    return Likelihood(f"normal {parameter}, mean integrated out", "gamma", parameters, POSITIVE, n)


def binomial(successes: float, trials: float) -> Likelihood:
    """A probability: θ^successes (1 − θ)^(trials − successes).

    Examples:
        >>> bj.likelihoods.binomial(3, 20).name
        'binomial, 3 of 20'
    """
    require(0 < trials < np.inf, "trials", "positive", trials)
    require(0 <= successes <= trials, "successes", "between 0 and trials", successes)
    name = f"binomial, {successes:,.10g} of {trials:,.10g}"
    return Likelihood(name, "binomial", np.array([successes / trials, trials]), UNIT, trials)


def poisson(counts: ArrayLike, exposure: ArrayLike | None = None) -> Likelihood:
    """A Poisson mean or rate: θ^Σcounts exp(−θ Σexposure).

    Args:
        counts: The counts, or their total.
        exposure: The exposure of each count, or the total exposure. By default, 1 for each count.

    Examples:
        >>> bj.likelihoods.poisson([2, 0, 5], exposure=10).name
        'Poisson, 7 events in an exposure of 10'
    """
    values = _observations(counts, fewest=1)
    require(values.min() >= 0, "counts", "at least 0", values.min())
    total = float(len(values))
    if exposure is not None:
        given = np.asarray(exposure, dtype=float)
        fits = given.size in (1, np.size(counts))
        require(fits, "exposure", "one total, or one number for each count", f"{given.size} values")
        seen = ~np.isnan(np.asarray(counts, dtype=float))
        total = float(given.sum() if given.size == 1 else given[seen].sum())
    require(0 < total < np.inf, "The total exposure", "positive", total)
    name = f"Poisson, {values.sum():,.10g} events in an exposure of {total:,.6g}"
    n = len(values) if len(values) > 1 else None
    return Likelihood(name, "poisson", np.array([values.sum() / total, total]), POSITIVE, n)


def exponential(y: ArrayLike, *, parameter: str = "mean") -> Likelihood:
    """The mean, or with `parameter="rate"` the rate, of exponential data.

    Examples:
        >>> bj.likelihoods.exponential([1, 2, 6], parameter="rate").name
        'exponential rate'
    """
    values = _observations(y, fewest=1)
    power = _choice({"mean": 1, "rate": -1}, parameter)
    require(values.min() >= 0 < values.max(), "Exponential data", "positive", values.min())
    parameters = np.array([values.mean() ** power, len(values), power])
    return Likelihood(f"exponential {parameter}", "gamma", parameters, POSITIVE, len(values))


def correlation(r: float, n: float) -> Likelihood:
    """The correlation of normal pairs, from the exact density of their sample correlation r.

    Examples:
        >>> bj.likelihoods.correlation(0.6, 20)([0.3, 0.6, 0.9]).round(1)
        array([-0.8,  0.5, -5. ])
    """
    require(-1 < r < 1, "r", "strictly between -1 and 1", r)
    require(3 <= n < np.inf, "n", "at least 3", n)
    name = "correlation of normal pairs"
    return Likelihood(name, "correlation", np.array([r, n]), Support(-1.0, 1.0), n)


def from_log(
    function: Callable[[Any], Any],
    *,
    name: str = "supplied by the user",
    support: tuple[float, float] = REAL,
    n: float | None = None,
) -> Likelihood:
    """Any log likelihood of θ, written for one number or for an array.

    Args:
        function: The log likelihood, up to a constant.
        name: How the output describes it.
        support: The range of θ.
        n: The number of observations, which lets a prior be expressed as a sample size.

    Examples:
        >>> bj.likelihoods.from_log(lambda theta: -abs(theta - 1))([0, 3])
        array([-1., -2.])
    """
    require(callable(function), "A log likelihood", "a function of the parameter", function)
    evaluate = on_points(function, "log likelihood")
    return Supplied(name, support=as_support(support), n=n, function=evaluate)


def from_estimator(
    log_density: Callable[[Any, Any], Any],
    estimate: float,
    *,
    name: str = "the estimator's density, supplied by the user",
    support: tuple[float, float] = REAL,
    n: float | None = None,
) -> Likelihood:
    """The likelihood given by an estimator's known density, `log_density(t, theta)`.

    The same function is the density of the parametric bootstrap, so `bj.posterior` can use
    Efron's exact weights. The other arguments are as for `from_log`.

    Examples:
        >>> bj.likelihoods.from_estimator(lambda t, theta: -abs(t - theta), 1)([0, 3])
        array([-1., -2.])
    """
    return Supplied(
        name,
        support=as_support(support),
        n=n,
        function=on_points(lambda theta: log_density(estimate, theta), "log density"),
        bootstrap_density=on_points(lambda t: log_density(t, estimate), "log density"),
    )


def by_quadrature(
    log_likelihood: Callable[[float, Any], Any],
    nuisance_prior: Any,
    *,
    support: tuple[float, float] = REAL,
    n: float | None = None,
) -> Likelihood:
    """A full likelihood, with its one nuisance parameter ψ integrated out numerically.

    Args:
        log_likelihood: `log_likelihood(theta, psi)`, for one θ and one ψ or an array of them.
        nuisance_prior: The prior of ψ, which may be improper; or a function of θ that returns it.
        support: The range of θ.
        n: The number of observations.

    Examples:
        >>> full = lambda theta, psi: -((2 - theta - psi) ** 2) / 2
        >>> bj.likelihoods.by_quadrature(full, bj.dist.normal())([0, 2]).round(1)
        array([-1.3, -0.3])
    """
    return nuisance.Integrated(
        "supplied by the user, nuisance parameter integrated by quadrature",
        support=as_support(support),
        n=n,
        function=nuisance.quadrature(log_likelihood, nuisance_prior),
    )


def by_monte_carlo(
    log_likelihood: Callable[[float, Any], Any],
    nuisance_prior: Any,
    *,
    draws: int = 10_000,
    rng: Seed = 0,
    support: tuple[float, float] = REAL,
    n: float | None = None,
) -> nuisance.Simulated:
    """A full likelihood, averaged over draws of the nuisance parameters ψ from their prior.

    Few draws fit the data when the sample is large or ψ has several parts. The result's
    `effective_draws(theta)` tells how many count, and it is refused where under 100 do.

    Args:
        log_likelihood: `log_likelihood(theta, psi)`, for one θ and one ψ, or for an array with
            one draw in each row.
        nuisance_prior: A distribution with SciPy's `rvs`; or a function of θ that returns one.
        draws: How many to take.
        rng: Their seed.
        support: The range of θ.
        n: The number of observations.

    Examples:
        >>> full = lambda theta, psi: -((2 - theta - psi) ** 2) / 2
        >>> bj.likelihoods.by_monte_carlo(full, bj.dist.normal())([1, 3]).round(1)
        array([-0.6, -0.6])
    """
    require(draws >= nuisance.FEWEST_EFFECTIVE, "draws", "at least 100", draws)
    seed = int(np.random.default_rng(rng).integers(2**63))
    terms = nuisance.simulated_terms(log_likelihood, nuisance_prior, draws, seed)
    return nuisance.Simulated(
        f"supplied by the user, nuisance parameters averaged over {draws:,} draws",
        support=as_support(support),
        n=n,
        function=nuisance.average(terms, draws),
        terms=terms,
    )


def _choice(powers: dict[str, int], parameter: str) -> int:
    if parameter not in powers:
        raise unknown("parameter", parameter, powers)
    return powers[parameter]


def _observations(y: ArrayLike, *, fewest: int) -> Array:
    try:
        values = np.atleast_1d(np.asarray(y, dtype=float))
    except (TypeError, ValueError) as error:
        raise BootjackError(f"A likelihood needs a column of numbers: {error}.") from None
    require(values.ndim == 1, "The data", "one column", f"shape {values.shape}")
    values = values[~np.isnan(values)]
    require(not np.isinf(values).any(), "The data", "finite", "an infinite value")
    require(len(values) >= fewest, "The number of observations", f"at least {fewest}", len(values))
    return values
