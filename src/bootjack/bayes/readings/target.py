"""One term's posterior by direct integration, with the choice of its likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bootjack.bayes.defaults import (
    BOOTSTRAP,
    MODEL,
    NORMAL,
    asked_for,
    cover_of,
    default_likelihood,
    range_of,
)
from bootjack.bayes.densities.screening import NoSpread, Screened, screen
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.numerics.quadrature import Normalised, normalise
from bootjack.bayes.numerics.support import Support
from bootjack.bayes.priors import Prior
from bootjack.bayes.readings.comparison import Departure, compare
from bootjack.bayes.readings.directions import BeyondTable, target
from bootjack.bayes.readings.remarks import Remarks
from bootjack.bayes.readings.spread import (
    Choice,
    by_design,
    by_ratio,
    by_size,
    own_likelihood,
    sampling_of,
)
from bootjack.run.replicates import Replicates


@dataclass(frozen=True)
class Target:
    """A posterior and what it was made from."""

    likelihood: Likelihood
    choice: Choice
    sample: Screened | None  # None if the replicates do not vary
    posterior: Normalised
    remarks: Remarks
    facts: dict[str, str]  # the prior, the likelihood and the choice, as they are printed


def aim(boot: Replicates, j: int, prior: Prior, given: Any, support: Any) -> Target:
    """The posterior of a term, under the likelihood that is asked for or that suits."""
    choice, likelihood = _choose(boot, j, given, support)
    likelihood, bounds, sample = _screened(boot, j, likelihood, support)
    try:
        posterior = target(sample, bounds, likelihood, prior)
    except BeyondTable:
        alone = normalise(prior.log, prior.bounds, prior.bounds.bound(np.array([-2.0, 2.0])))
        if alone is None:
            raise
        reach = alone.quantile(np.array([1e-7, 1 - 1e-7]))
        likelihood = _screened(boot, j, asked_for(boot, j, given, reach), support)[0]
        posterior = target(sample, bounds, likelihood, prior)
    remarks = Remarks(list(likelihood.notes))
    if given is not None and choice.whose != BOOTSTRAP:
        remarks.on_trust(_compared(boot, j, likelihood, sample))
    facts = {"Prior": prior.name, "Likelihood": likelihood.name, "Spread": str(choice)}
    return Target(likelihood, choice, sample, posterior, remarks, facts)


def _choose(boot: Replicates, j: int, given: Any, support: Any) -> tuple[Choice, Likelihood]:
    if given is not None and not (isinstance(given, str) and given == BOOTSTRAP):
        of_model = isinstance(given, str) and given != NORMAL
        return Choice(MODEL if of_model else "likelihood"), asked_for(boot, j, given)
    model = default_likelihood(boot, boot.names[j])
    if given is not None:
        choice = Choice(BOOTSTRAP)
    elif model is None:
        choice = Choice(BOOTSTRAP, "because no model's likelihood is at hand for this term")
    else:
        sample = _screened(boot, j, model, support)[2]
        own = by_design(boot, model.ignores) or by_size(boot, j, model)
        choice = own or by_ratio(_compared(boot, j, model, sample))
        if choice.whose == MODEL:
            return choice, model
    return choice, own_likelihood(boot, j, model)


def _screened(
    boot: Replicates, j: int, likelihood: Likelihood, support: Any
) -> tuple[Likelihood, Support, Screened | None]:
    """The likelihood ready for use, the parameter's range, and the replicates if they vary."""
    draws = boot.draws[:, j]
    bounds = range_of(likelihood, support, draws)
    try:
        sample = screen(draws, bounds)
    except NoSpread:
        return likelihood, bounds, None
    sample.require_finite("posterior")
    return likelihood.prepared(sample, cover_of(draws)), bounds, sample


def _compared(
    boot: Replicates, j: int, likelihood: Likelihood, sample: Screened | None
) -> Departure:
    """The bootstrap beside the likelihood, where the replicates can show a spread."""
    if sample is None or boot.calibrations("normal")[j].rests_on is not None:
        return Departure()
    flat = normalise(likelihood.log, sample.support, sample.span)
    if flat is None:
        return Departure()
    return compare(sample, flat, None, sampling_of(boot, j, likelihood.n, likelihood.ratio_df))
