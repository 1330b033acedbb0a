"""One term's replicates weighted to its posterior: w = prior × likelihood / their density."""

from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.defaults import MODEL
from bootjack.bayes.densities.density import spline
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.evidence import evidence_of
from bootjack.bayes.evidence.joint import JointLikelihood
from bootjack.bayes.forms import OF_COUNTS, Likelihood
from bootjack.bayes.likelihoods import normal
from bootjack.bayes.numerics.functions import LogDensity
from bootjack.bayes.priors import as_prior
from bootjack.bayes.readings.directions import follows, log_proposal
from bootjack.bayes.readings.joint_weighting import EFRON, joint_factor, not_exact
from bootjack.bayes.readings.reweighted import Direct, Posterior
from bootjack.bayes.readings.target import Target, aim
from bootjack.run.replicates import Replicates

_AFFORDABLE = 2e7  # replicates × rows; with more rows, Laplace's method has little left to miss


def weigh_term(
    boot: Replicates, j: int, prior: Any, given: Any, support: Any, method: str
) -> Posterior:
    """One term's posterior."""
    prior, draws = as_prior(prior), boot.draws[:, j]
    found = aim(boot, j, prior, given, support)
    facts = dict(found.facts)
    log_weights, missed, rough = np.zeros(len(draws)), 1.0, "The replicates do not vary"
    if (sample := found.sample) is not None:
        default = given is None or (isinstance(given, str) and given == MODEL)
        log_weights, window, how = _log_factors(boot, j, found, sample, default, method)
        facts |= how
        found.remarks.on_lost(sample)
        usable = np.isfinite(log_weights)
        log_weights[usable] += prior.log(draws[usable])
        missed = 1 - float(np.ptp(found.posterior.cdf(window)))
        rough = f"The replicates take only {len(sample.atoms):,} values" if sample.tied else ""
    elif method == "exact":
        raise not_exact()
    return Posterior(
        boot.frame().iloc[:, [j]],
        log_weights,
        facts,
        found.remarks,
        lambda other: weigh_term(boot, j, other, given, support, method),
        direct=Direct(found.posterior, missed, rough),
    )


def _log_factors(
    boot: Replicates, j: int, found: Target, sample: Screened, default: bool, method: str
) -> tuple[Array, Array, dict[str, str]]:
    """By replicate, log likelihood less log density; the range that they cover; how it was got."""
    draws, likelihood, facts = boot.draws[:, j], found.likelihood, {}
    usable = np.flatnonzero((draws >= sample.values[0]) & (draws <= sample.values[-1]))
    theta, window = draws[usable], sample.values[[0, -1]]
    if law := _known_law(boot, likelihood, sample, method):
        factor, facts["Weights"] = likelihood.log(theta) - law(theta), EFRON
    elif default and found.choice.whose == MODEL and (joint := _efron_model(boot, method)):
        factor, facts["Weights"] = joint_factor(boot, joint, "exact")
        factor = factor[usable]
        facts["Likelihood"] = f"{joint.name}, all coefficients at once"
    elif method == "exact":
        raise not_exact()
    else:
        density = spline(sample)
        factor = likelihood.log(theta) - log_proposal(density, theta)
        facts["Weights"] = f"from the density of the replicates ({density.name})"
        window = window if density.discrete else np.array(density.window)
    if sample.step and window[0] == sample.values[0]:  # a point stands for the values around it
        window = window + np.array([-0.5, 0.5]) * sample.step
    factors = np.full(len(draws), -np.inf)
    factors[usable] = factor
    return factors, window, facts


def _known_law(
    boot: Replicates, likelihood: Likelihood, sample: Screened, method: str
) -> LogDensity | None:
    """The density of the parametric bootstrap, if it is known and the replicates do follow it."""
    law = likelihood.parametric_density()
    parametric = boot.estimator is not None and boot.estimator.run.scheme.simulates
    if method == "smooth" or (method == "auto" and boot.estimator is not None and not parametric):
        return None
    if likelihood.form in OF_COUNTS and not sample.step:
        return None
    if likelihood.form == "student" and (parametric or method == "exact"):
        estimate, width, power = likelihood.parameters
        law = normal(estimate, width / np.sqrt(2 * power - 1)).log
    return law if law and follows(sample, law, within=3.3 if method == "auto" else 5) else None


def _efron_model(boot: Replicates, method: str) -> JointLikelihood | None:
    """The model, if one coefficient is to be weighted by the joint density of them all."""
    joint, draws = evidence_of(boot.estimator).joint, boot.draws
    if joint is None or not joint.exact or method == "smooth":
        return None
    easy = len(draws) * len(joint.model.eta) <= _AFFORDABLE and np.isfinite(draws).all()
    return joint if easy or method == "exact" else None
