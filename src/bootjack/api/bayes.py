"""Choose three of scheme, statistic, likelihood and prior; get the fourth."""

from typing import Any

from numpy.typing import ArrayLike

from bootjack.api.results import Bootstrap, stored_in
from bootjack.arrays import Seed
from bootjack.bayes import readings
from bootjack.bayes.readings import Bounds
from bootjack.bayes.readings.implied import ImpliedLikelihood, ImpliedPrior
from bootjack.bayes.readings.reweighted import ImpliedStatistic, Posterior
from bootjack.bayes.readings.sceptical import ScepticalPrior


def implied_prior(
    boot: Bootstrap,
    term: str | None = None,
    *,
    log_likelihood: Any = None,
    density: str = "spline",
    bins: int | ArrayLike | None = None,
    support: Bounds = None,
) -> ImpliedPrior:
    """The prior under which the bootstrap distribution of a term is its posterior.

    A flat one means that the bootstrap agrees with the model. Print the result for a reading.

    Args:
        boot: The replicates.
        term: The quantity; it may be left out if there is only one.
        log_likelihood: A function of the parameter, or one of `bj.likelihoods`. Coefficients and
            the usual statistics have a default, which the output names. For a coefficient,
            "laplace" is that default, "corrected" adds importance sampling to it, and "profile"
            maximises over the other coefficients. For any term, "normal" is the normal likelihood
            with the bootstrap's standard error.
        density: How the replicates' density is estimated: "spline"; "gam", a Poisson smooth of
            the bins; "histogram", the raw counts; or "saddlepoint", for a resampled mean.
        bins: The number of bins in which the replicates are counted, or their edges. The default
            is 100 for the spline and 50 otherwise.
        support: The parameter's range, as (low, high), where the likelihood does not tell it.

    Returns:
        The prior's curve, with a verdict on how far it is from flat.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> bj.implied_prior(boot).summary()["variance_ratio"].round(1).item()
        1.0
    """
    return readings.implied_prior(stored_in(boot), term, log_likelihood, density, bins, support)


def implied_likelihood(
    boot: Bootstrap,
    term: str | None = None,
    *,
    prior: Any,
    density: str = "spline",
    bins: int | ArrayLike | None = None,
    support: Bounds = None,
) -> ImpliedLikelihood:
    """The likelihood under which, with this prior, the bootstrap distribution is the posterior.

    Args:
        boot: The replicates.
        term: The quantity; it may be left out if there is only one.
        prior: Any object with a `logpdf`, such as `bj.dist.normal(0, 1)` or one of `bj.priors`.
        density: As for `implied_prior`, and so is `bins`.
        support: The parameter's range, as (low, high); by default, the prior's.

    Returns:
        The likelihood's curve, with its peak and width.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> round(bj.implied_likelihood(boot, prior=bj.priors.flat()).summary()["peak"].item(), -1)
        50.0
    """
    return readings.implied_likelihood(stored_in(boot), term, prior, density, bins, support)


def posterior(
    boot: Bootstrap,
    term: str | None = None,
    *,
    prior: Any,
    log_likelihood: Any = None,
    method: str = "auto",
    support: Bounds = None,
) -> Posterior:
    """Weight the replicates so that they follow the posterior under a prior.

    Args:
        boot: The replicates.
        term: The quantity. Leave it out if there is only one, or for the joint posterior of a
            model's coefficients.
        prior: Any object with a `logpdf`. For a joint posterior, one on all the coefficients, or
            a dict of priors by term, flat on the rest. `bj.priors.pseudo_observations` adds
            observations to a Bayesian bootstrap instead of weighting it.
        log_likelihood: "model" is the term's default likelihood. "bootstrap" is the one under
            which a flat prior gives the bootstrap's default interval. Left out, it is the
            bootstrap's if there are clusters, strata, blocks or weights, if the variance ratio is
            outside its sampling range, or if the term has no default; the output says which. For
            one term, anything that `implied_prior` takes will do too.
        method: "exact" uses Efron's conversion factor, for a parametric bootstrap whose density
            is known. "smooth" estimates the density. "auto" chooses, and the output says which.
        support: As for `implied_prior`.

    Returns:
        The weighted replicates, with credible intervals and probabilities.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> round(bj.posterior(boot, prior=bj.dist.normal(45, 3)).summary()["estimate"].item())
        47
    """
    return readings.posterior(stored_in(boot), term, prior, log_likelihood, method, support)


def sceptical_prior(
    boot: Bootstrap,
    term: str | None = None,
    *,
    null: float | None = None,
    level: float = 0.95,
    log_likelihood: Any = None,
) -> ScepticalPrior:
    """How sceptical a prior a result survives (Matthews 2001). Print it for a reading.

    It is the tightest normal prior centred at the null under which the credible interval still
    leaves the null out. For a ratio, the prior is normal in the logarithm.

    Args:
        boot: The replicates.
        term: The quantity; it may be left out if there is only one.
        null: The sceptic's best guess; by default, the term's value when there is no effect.
        level: That of the credible interval, and of the prior's range.
        log_likelihood: As for `posterior`.

    Returns:
        The prior, its range, and its weight against the data.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0) - 40, "mean", rng=1)
        >>> round(bj.sceptical_prior(boot).summary()["prior_high"].item())
        5
    """
    return readings.sceptical_prior(stored_in(boot), term, null, level, log_likelihood)


def implied_statistic(
    boot: Bootstrap,
    term: str | None = None,
    *,
    prior: Any,
    log_likelihood: Any = None,
    support: Bounds = None,
    rng: Seed = 0,
) -> ImpliedStatistic:
    """The increasing map of the statistic whose bootstrap distribution is the posterior.

    Args:
        boot: The replicates.
        term: The quantity; it may be left out if there is only one.
        prior: Any object with a `logpdf`.
        log_likelihood: As for `posterior`.
        support: As for `implied_prior`.
        rng: The seed with which tied replicates are separated.

    Returns:
        The map, which can be called, and the mapped replicates.

    Examples:
        >>> boot = bj.bootstrap(np.arange(100.0), "mean", rng=1)
        >>> round(bj.implied_statistic(boot, prior=bj.dist.normal(45, 3))(49.5))
        47
    """
    return readings.implied_statistic(stored_in(boot), term, prior, log_likelihood, support, rng)


def check_reading(
    boot: Bootstrap,
    term: str | None = None,
    *,
    prior: Any = None,
    log_likelihood: Any = None,
    density: str = "spline",
    bins: int | ArrayLike | None = None,
) -> None:
    """Raise, from a pilot of two replicates, the errors that no longer run would mend.

    The arguments are those of `implied_prior` or, if there is a prior, of `posterior` and
    `implied_likelihood`. The term's default likelihood is computed, so `save` is sure to hold it.

    Examples:
        >>> bj.check_reading(bj.bootstrap(np.arange(30.0), "mean", n_resamples=2), bins=40)
    """
    readings.check_reading(stored_in(boot), term, prior, log_likelihood, density, bins)
