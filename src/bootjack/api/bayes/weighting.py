"""The ways of weighting replicates to a posterior: w = prior × likelihood / their density."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bootjack.api.bayes.likelihood import model_description, resolve
from bootjack.api.bayes.reweighted import Posterior
from bootjack.api.regression.coefficients import Coefficients
from bootjack.api.results import Bootstrap
from bootjack.arrays import Array
from bootjack.bayes import joint
from bootjack.bayes.comparison import compare
from bootjack.bayes.density import spline
from bootjack.bayes.directions import BeyondTable, follows, log_proposal, target
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.functions import LogDensity, on_points
from bootjack.bayes.likelihoods import normal
from bootjack.bayes.priors import Prior, as_prior, describe
from bootjack.bayes.quadrature import Normalised, normalise
from bootjack.bayes.remarks import Remarks
from bootjack.bayes.sample import MOST_LOST, Sample, screen
from bootjack.bayes.support import REAL
from bootjack.engine import blas
from bootjack.errors import BootjackError
from bootjack.models.families import PROBIT

EFRON = "Efron's conversion factor, from the known density of the parametric bootstrap"
_AFFORDABLE = 2e7  # replicates × rows; with more rows, Laplace's method has little left to miss


def aim(
    boot: Bootstrap, j: int, prior: Prior, given: Any, support: Any
) -> tuple[Likelihood, Sample, Normalised, Remarks]:
    """A term's likelihood and replicates, and the posterior by direct integration."""
    likelihood, sample = resolve(boot, j, given, support)
    sample.require_finite("posterior")
    try:
        posterior = target(sample, likelihood, prior)
    except BeyondTable:
        alone = normalise(prior.log, prior.bounds, prior.bounds.bound(np.array([-2.0, 2.0])))
        if alone is None:
            raise
        likelihood, _ = resolve(boot, j, given, support, alone.quantile(np.array([1e-7, 1 - 1e-7])))
        posterior = target(sample, likelihood, prior)
    remarks = Remarks(list(likelihood.notes))
    flat = normalise(likelihood.log, sample.support, sample.span)
    if flat is not None:
        remarks.on_trust(compare(sample, flat, None).variance_ratio)
    return likelihood, sample, posterior, remarks


def weigh_term(
    boot: Bootstrap, j: int, prior: Any, given: Any, support: Any, method: str
) -> Posterior:
    """One term's posterior."""
    prior, draws = as_prior(prior), boot.tables.draws[:, j]
    likelihood, sample, posterior, remarks = aim(boot, j, prior, given, support)
    usable = np.flatnonzero((draws >= sample.values[0]) & (draws <= sample.values[-1]))
    theta, window, name = draws[usable], sample.values[[0, -1]], likelihood.name
    if law := _known_law(boot, likelihood, sample, method):
        remarks.on_sample(sample)
        factor, how = likelihood.log(theta) - law(theta), EFRON
    elif given is None and (source := _efron_model(boot, method)):
        factor, how = _joint_factor(boot, source, "exact", remarks)
        factor, name = factor[usable], f"{model_description(source)[0]}, all coefficients at once"
    elif method == "exact":
        raise _not_exact()
    else:
        density = spline(sample)
        remarks.on_density(density)
        factor = likelihood.log(theta) - log_proposal(density, theta)
        how = f"from the density of the replicates ({density.name})"
        window = window if density.discrete else np.array(density.window)
    if sample.step and window[0] == sample.values[0]:  # a point stands for the values around it
        window = window + np.array([-0.5, 0.5]) * sample.step
    log_weights = np.full(len(draws), -np.inf)
    with np.errstate(invalid="ignore"):
        log_weights[usable] = prior.log(theta) + factor
    return Posterior(
        boot.replicates.iloc[:, [j]],
        log_weights,
        {"Prior": prior.name, "Likelihood": name, "Weights": how},
        remarks,
        lambda other: weigh_term(boot, j, other, given, support, method),
        direct=posterior,
        missed=1 - np.ptp(posterior.cdf(window)),
    )


def weigh_jointly(boot: Bootstrap, prior: Any, method: str) -> Posterior:
    """The joint posterior of a model's coefficients."""
    source = boot.source
    if not isinstance(source, Coefficients):
        raise BootjackError(
            f"Name one of the terms, such as {boot.terms[-1]!r}. A joint posterior is for the "
            "coefficients of a model, with its data at hand."
        )
    _joint_prior(boot, prior, boot.tables.estimate[None])  # refuse a bad one before the work
    name, notes = model_description(source)
    shared = Remarks(list(notes))
    factor, how = _joint_factor(boot, source, method, shared)
    usable = np.isfinite(factor)

    def under(chosen: Any) -> Posterior:
        log_weights = factor.copy()
        log_prior, label = _joint_prior(boot, chosen, boot.tables.draws[usable])
        log_weights[usable] += log_prior
        facts = {"Prior": label, "Likelihood": name, "Weights": how}
        return Posterior(boot.replicates, log_weights, facts, Remarks(list(shared.notes)), under)

    return under(prior)


def _known_law(
    boot: Bootstrap, likelihood: Likelihood, sample: Sample, method: str
) -> LogDensity | None:
    """The density of the parametric bootstrap, if it is known and the replicates do follow it."""
    law = likelihood.parametric_density()
    parametric = boot.source is not None and boot.source.run.scheme.name == "parametric"
    if method == "smooth" or (method == "auto" and boot.source is not None and not parametric):
        return None
    if likelihood.form in ("binomial", "poisson") and not sample.step:
        return None
    if likelihood.form == "student" and (parametric or method == "exact"):
        estimate, width, power = likelihood.parameters
        law = normal(estimate, width / np.sqrt(2 * power - 1)).log
    return law if law and follows(sample, law, within=3.3 if method == "auto" else 5) else None


def _efron_model(boot: Bootstrap, method: str) -> Coefficients | None:
    """The model, if one coefficient is to be weighted by the joint density of them all."""
    source, draws = boot.source, boot.tables.draws
    if not (isinstance(source, Coefficients) and _is_parametric(source)) or method == "smooth":
        return None
    easy = len(draws) * len(source.model.eta) <= _AFFORDABLE and np.isfinite(draws).all()
    return source if easy or method == "exact" else None


def _is_parametric(source: Coefficients) -> bool:
    """Whether the replicates are drawn from an exponential family with a canonical link."""
    model, scheme = source.model, source.run.scheme
    return (
        scheme.name == "parametric"
        and getattr(scheme, "sampler", None) is None
        and model.problem.family is not PROBIT
        and source.fitting.kind != "linear_probability"
        and (model.problem.quadratic or source.run.units.weights is None)
        and bool(np.isfinite(model.coef).all())
    )


def _not_exact() -> BootjackError:
    return BootjackError(
        "Exact weights need a parametric bootstrap whose density is known: replicates drawn from "
        "one of bj.likelihoods' own models, or from an unweighted linear, logit, Poisson, "
        "multinomial or choice model. These do not follow such a law. Use method='smooth'."
    )


def _joint_factor(
    boot: Bootstrap, source: Coefficients, method: str, remarks: Remarks
) -> tuple[Array, str]:
    """By replicate, log likelihood less log density; and how the density was got."""
    exact, model, draws = (
        method != "smooth" and _is_parametric(source),
        source.model,
        boot.tables.draws,
    )
    if method == "exact" and not exact:
        raise _not_exact()
    finite = np.isfinite(draws).all(axis=1)
    lost = len(draws) - int(finite.sum())
    if lost > MOST_LOST * len(draws):
        raise BootjackError(
            f"There is no joint posterior: in {lost:,} of the {len(draws):,} replicates some "
            "coefficient is infinite or undefined. Name one term, or try scheme='bayesian'."
        )
    if lost:
        remarks.add(
            f"{lost:,} replicates have a coefficient that is not finite, and weigh nothing."
        )
    screen(draws[:, -1])
    factor = np.full(len(draws), -np.inf)
    with blas.one_thread():
        thetas = draws[finite] @ model.basis.coordinates.T
        heights = joint.relative_likelihood(model, thetas)
        factor[finite] = heights - (
            joint.parametric_density(model, thetas, heights)
            if exact
            else joint.kernel_density(thetas)
        )
    return (
        factor,
        EFRON if exact else "Newton and Raftery's, from a kernel density of the replicates",
    )


def _joint_prior(boot: Bootstrap, prior: Any, betas: Array) -> tuple[Array, str]:
    """The log prior of each row of coefficients, and its name."""
    if isinstance(prior, Mapping):
        parts = {term: as_prior(each) for term, each in prior.items()}
        logs = [each.log(betas[:, boot.position(term)]) for term, each in parts.items()]
        names = [f"{term}: {each.name}" for term, each in parts.items()]
        rest = ["flat on the rest"] if len(parts) < len(boot.terms) else []
        return sum(logs, np.zeros(len(betas))), "; ".join(names + rest)
    if isinstance(prior, Prior) and prior.bounds == REAL:
        return prior.function(betas), prior.name
    if getattr(prior, "dim", len(boot.terms)) != len(boot.terms) or any(
        hasattr(prior, sign) for sign in ("ppf", "icdf", "bounds")
    ):
        raise BootjackError(
            f"Name the term that this prior is for, such as {boot.terms[-1]!r}. For a joint "
            f"posterior, pass a dict of priors by term, or one prior on all {len(boot.terms)}."
        )
    as_prior(prior)
    return on_points(prior.logpdf, "log prior")(betas), describe(prior)
