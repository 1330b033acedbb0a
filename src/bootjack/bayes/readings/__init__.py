"""Choose three of scheme, statistic, likelihood and prior; get the fourth."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bootjack.arrays import Seed
from bootjack.bayes.defaults import (
    BOOTSTRAP,
    MODEL,
    NORMAL,
    asked_for,
    default_likelihood,
    middle,
    resolve,
)
from bootjack.bayes.densities.bins import Bins, as_bins
from bootjack.bayes.densities.density import ESTIMATORS, Density
from bootjack.bayes.densities.saddlepoint import saddlepoint
from bootjack.bayes.densities.screening import Screened, screen
from bootjack.bayes.evidence import evidence_of
from bootjack.bayes.numerics.support import as_support
from bootjack.bayes.priors import PseudoObservations, as_prior
from bootjack.bayes.readings.directions import Quotient, divide
from bootjack.bayes.readings.implied import ImpliedLikelihood, ImpliedPrior
from bootjack.bayes.readings.joint_weighting import weigh_jointly
from bootjack.bayes.readings.remarks import Remarks
from bootjack.bayes.readings.reruns import rerunner
from bootjack.bayes.readings.reweighted import ImpliedStatistic, Posterior
from bootjack.bayes.readings.sceptical import ScepticalPrior, tightest
from bootjack.bayes.readings.spread import sampling_of
from bootjack.bayes.readings.target import aim
from bootjack.bayes.readings.weighting import weigh_term
from bootjack.errors import BootjackError, unknown
from bootjack.inference.spread import SPREAD_ONLY
from bootjack.run.replicates import Replicates

Bounds = tuple[float, float] | None


def implied_prior(
    boot: Replicates,
    term: str | None,
    log_likelihood: Any,
    density: str,
    bins: int | ArrayLike | None,
    support: Bounds,
) -> ImpliedPrior:
    j, cells = _position(boot, term), as_bins(bins)

    def solve(fresh: Replicates, given: Any) -> Quotient:
        likelihood, sample = resolve(fresh, j, given, support)
        return divide(_density(fresh, j, density, cells)(sample), likelihood.log, "likelihood")

    likelihood, sample = resolve(boot, j, log_likelihood, support)
    rerun = partial(rerunner, boot, log_likelihood, solve)
    estimated = _density(boot, j, density, cells)(sample)
    sampling = sampling_of(boot, j, likelihood.n, likelihood.ratio_df)
    return ImpliedPrior(boot.names[j], estimated, likelihood, sampling, rerun, _resting_on(boot, j))


def implied_likelihood(
    boot: Replicates,
    term: str | None,
    prior: Any,
    density: str,
    bins: int | ArrayLike | None,
    support: Bounds,
) -> ImpliedLikelihood:
    j, given = _position(boot, term), as_prior(prior)
    draws = boot.draws[:, j]
    bounds = given.support_near(middle(draws))
    sample = screen(draws, bounds if support is None else as_support(support).within(bounds))
    estimated = _density(boot, j, density, as_bins(bins))(sample)
    return ImpliedLikelihood(boot.names[j], estimated, given, _resting_on(boot, j))


def posterior(
    boot: Replicates,
    term: str | None,
    prior: Any,
    log_likelihood: Any,
    method: str,
    support: Bounds,
) -> Posterior:
    if method not in ("auto", "exact", "smooth"):
        raise unknown("method", method, ("auto", "exact", "smooth"))
    _require_density(boot)
    by_name = isinstance(log_likelihood, str) and log_likelihood in (MODEL, BOOTSTRAP)
    for_one_term = support is not None or not (log_likelihood is None or by_name)
    if isinstance(prior, PseudoObservations):
        if for_one_term or by_name or method != "auto":
            raise BootjackError(
                "Pseudo-observations join the data, with no likelihood and no weights. Leave out "
                "⟦log_likelihood=⟧, support= and ⟦method=⟧."
            )
        return _with_pseudo_observations(boot, boot.position(term), prior)
    if method == "exact" and log_likelihood is None:  # Efron's factor is the model's
        log_likelihood = MODEL
    if term is None and len(boot.names) > 1 and not for_one_term:
        return weigh_jointly(boot, prior, log_likelihood, method)
    return weigh_term(boot, boot.position(term), prior, log_likelihood, support, method)


def implied_statistic(
    boot: Replicates, term: str | None, prior: Any, log_likelihood: Any, support: Bounds, rng: Seed
) -> ImpliedStatistic:
    j, given = _position(boot, term), as_prior(prior)
    found, draws = aim(boot, j, given, log_likelihood, support), boot.draws[:, j]
    return ImpliedStatistic(boot.names[j], draws, found.posterior, found.facts, found.remarks, rng)


def sceptical_prior(
    boot: Replicates, term: str | None, null: float | None, level: float, log_likelihood: Any
) -> ScepticalPrior:
    return tightest(boot, _position(boot, term), null, level, log_likelihood)


def check_reading(
    boot: Replicates,
    term: str | None,
    prior: Any,
    log_likelihood: Any,
    density: str,
    bins: int | ArrayLike | None,
) -> None:
    j = _position(boot, term)
    _density(boot, j, density, as_bins(bins))
    default_likelihood(boot, term)
    at_hand: list[Any] = [NORMAL, *evidence_of(boot.estimator).methods]
    if prior is not None:
        as_prior(prior)
        at_hand += [None, BOOTSTRAP]
    if log_likelihood not in at_hand:
        asked_for(boot, j, log_likelihood)


def _with_pseudo_observations(boot: Replicates, j: int, prior: Any) -> Posterior:
    if not isinstance(prior, PseudoObservations):
        raise BootjackError("These replicates can be compared only across pseudo-observations.")
    draws = evidence_of(boot.estimator).with_observations(j, prior, boot.n_resamples)
    if draws is None:
        raise BootjackError(
            "Pseudo-observations are for a built-in mean, proportion, variance, SD, quantile or "
            "trimmed mean under ⟦scheme='bayesian'⟧, with its data at hand and no clusters, "
            "strata or weights. Otherwise pass a prior with a logpdf."
        )
    how = "equal: Rubin's bootstrap of data and pseudo-observations"
    table, facts = (
        pd.DataFrame(draws, columns=[boot.names[j]]),
        {"Prior": str(prior), "Weights": how},
    )
    under = partial(_with_pseudo_observations, boot, j)
    return Posterior(
        table, np.zeros(len(draws)), facts, Remarks(), under, boot.frame().iloc[:, [j]]
    )


def _require_density(boot: Replicates) -> None:
    if (scheme := boot.calibrations("normal")[0].scheme) in SPREAD_ONLY:
        raise BootjackError(
            f"The replicates of the {scheme} scheme have a meaningful spread but no meaningful "
            "density, so they cannot be read as a posterior. Use ⟦scheme='case'⟧ or 'bayesian'."
        )


def _position(boot: Replicates, term: str | None) -> int:
    _require_density(boot)
    return boot.position(term)


def _resting_on(boot: Replicates, j: int) -> str | None:
    return boot.calibrations("normal")[j].rests_on


def _density(boot: Replicates, j: int, name: str, bins: Bins) -> Callable[[Screened], Density]:
    """The estimator that `density=` and `bins=` ask for."""
    if name in ESTIMATORS:
        return partial(ESTIMATORS[name], bins=bins)
    if name != "saddlepoint":
        raise unknown("density", name, [*ESTIMATORS, "saddlepoint"])
    if bins is not None:
        raise BootjackError("The saddlepoint counts no replicates. Leave out ⟦bins=⟧.")
    if (found := evidence_of(boot.estimator).resampled_values(j)) is None:
        raise BootjackError(
            "The saddlepoint is for the case bootstrap of a mean, with its data at hand and no "
            "clusters, strata or weights. Leave ⟦density=⟧ at its default."
        )
    return lambda sample: saddlepoint(sample, *found)
