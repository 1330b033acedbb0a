"""Choose three of scheme, statistic, likelihood and prior; get the fourth."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootjack.api.bayes.coefficients import weigh_jointly
from bootjack.api.bayes.implied import ImpliedLikelihood, ImpliedPrior
from bootjack.api.bayes.likelihood import middle, resolve
from bootjack.api.bayes.reruns import again, require_repeatable
from bootjack.api.bayes.reweighted import ImpliedStatistic, Posterior
from bootjack.api.bayes.spread import BOOTSTRAP, MODEL, sampling_of
from bootjack.api.bayes.statistics import resampled_values, with_pseudo_observations
from bootjack.api.bayes.target import aim
from bootjack.api.bayes.weighting import weigh_term
from bootjack.api.results import Bootstrap
from bootjack.arrays import Seed
from bootjack.bayes.bins import Bins, as_bins
from bootjack.bayes.density import ESTIMATORS, Density
from bootjack.bayes.directions import Quotient, divide
from bootjack.bayes.priors import PseudoObservations, as_prior
from bootjack.bayes.saddlepoint import saddlepoint
from bootjack.bayes.sample import Sample, screen
from bootjack.bayes.support import as_support
from bootjack.errors import BootjackError, unknown
from bootjack.inference.methods import SPREAD_ONLY

Bounds = tuple[float, float] | None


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
            maximises over the other coefficients.
        density: How the replicates' density is estimated: "spline"; "gam", a Poisson smooth of
            the bins; "histogram", the raw counts; or "saddlepoint", for a resampled mean.
        bins: The number of bins in which the replicates are counted, or their edges. The default
            is 100 for the spline and 50 otherwise.
        support: The parameter's range, as (low, high), where the likelihood does not tell it.
    """
    j, cells = _position(boot, term), as_bins(bins)
    likelihood, sample = resolve(boot, j, log_likelihood, support)
    rerun = partial(_rerun, boot, j, log_likelihood, density, cells, support)
    estimated = _density(boot, j, sample, density, cells)
    sampling = sampling_of(boot, j, likelihood.n, likelihood.ratio_df)
    return ImpliedPrior(boot.terms[j], estimated, likelihood, sampling, rerun, _resting_on(boot, j))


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
    """
    j, given = _position(boot, term), as_prior(prior)
    draws = boot.tables.draws[:, j]
    bounds = given.support_near(middle(draws))
    sample = screen(draws, bounds if support is None else as_support(support).within(bounds))
    estimated = _density(boot, j, sample, density, as_bins(bins))
    return ImpliedLikelihood(boot.terms[j], estimated, given, _resting_on(boot, j))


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
    """
    if method not in ("auto", "exact", "smooth"):
        raise unknown("method", method, ("auto", "exact", "smooth"))
    _require_bootstrap(boot)
    by_name = isinstance(log_likelihood, str) and log_likelihood in (MODEL, BOOTSTRAP)
    for_one_term = support is not None or not (log_likelihood is None or by_name)
    if isinstance(prior, PseudoObservations):
        if for_one_term or by_name or method != "auto":
            raise BootjackError(
                "Pseudo-observations join the data, with no likelihood and no weights. Leave out "
                "log_likelihood=, support= and method=."
            )
        return with_pseudo_observations(boot, boot.position(term), prior)
    if method == "exact" and log_likelihood is None:  # Efron's factor is the model's
        log_likelihood = MODEL
    if term is None and len(boot.terms) > 1 and not for_one_term:
        return weigh_jointly(boot, prior, log_likelihood, method)
    return weigh_term(boot, boot.position(term), prior, log_likelihood, support, method)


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
    """
    j, given = _position(boot, term), as_prior(prior)
    found, draws = aim(boot, j, given, log_likelihood, support), boot.tables.draws[:, j]
    facts = {"Prior": given.name, "Likelihood": found.likelihood.name, "Spread": str(found.choice)}
    return ImpliedStatistic(boot.terms[j], draws, found.posterior, facts, found.remarks, rng)


def _require_bootstrap(boot: Any) -> None:
    if not isinstance(boot, Bootstrap):
        raise BootjackError(
            f"The first argument must be a Bootstrap, not {type(boot).__name__}. Make one with "
            "fit.bootstrap(), bj.bootstrap or bj.Bootstrap.from_replicates."
        )
    if (scheme := boot.tables.calibrations("normal")[0].scheme) in SPREAD_ONLY:
        raise BootjackError(
            f"The replicates of the {scheme} scheme have a meaningful spread but no meaningful "
            "density, so they cannot be read as a posterior. Use scheme='case' or 'bayesian'."
        )


def _position(boot: Bootstrap, term: str | None) -> int:
    _require_bootstrap(boot)
    return boot.position(term)


def _resting_on(boot: Bootstrap, j: int) -> str | None:
    return boot.tables.calibrations("normal")[j].rests_on


def _density(boot: Bootstrap, j: int, sample: Sample, name: str, bins: Bins) -> Density:
    if name == "saddlepoint":
        if bins is not None:
            raise BootjackError("The saddlepoint counts no replicates. Leave out bins=.")
        return saddlepoint(sample, *resampled_values(boot, j))
    if name not in ESTIMATORS:
        raise unknown("density", name, [*ESTIMATORS, "saddlepoint"])
    return ESTIMATORS[name](sample, bins)


def _rerun(
    boot: Bootstrap,
    j: int,
    given: Any,
    density: str,
    bins: Bins,
    support: Bounds,
    rng: np.random.Generator,
    new_data: bool,
    make_likelihood: Any,
) -> Quotient | None:
    """The implied prior of a fresh run, on the same data or on data drawn by the scheme."""
    require_repeatable(boot)
    if not (given is None or isinstance(given, str) or callable(make_likelihood)):
        raise BootjackError(
            "New data need a new likelihood. Pass likelihood=, a function from a data set to its "
            "log likelihood, such as bj.likelihoods.exponential."
        )
    try:
        fresh, data = again(boot, rng, new_data)
        chosen = given if make_likelihood is None else make_likelihood(data())
        likelihood, sample = resolve(fresh, j, chosen, support)
        return divide(_density(fresh, j, sample, density, bins), likelihood.log, "likelihood")
    except BootjackError:  # these data have no solution, which is no fault of the user's
        return None
