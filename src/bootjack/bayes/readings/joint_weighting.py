"""The joint posterior of a model's coefficients, by weighting its replicates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Mask
from bootjack.bayes.defaults import MODEL, design_notes, ignored
from bootjack.bayes.densities.screening import MOST_LOST, screen
from bootjack.bayes.evidence import evidence_of
from bootjack.bayes.evidence.joint import JointLikelihood
from bootjack.bayes.evidence.marginal import ratio_df
from bootjack.bayes.numerics.functions import on_points
from bootjack.bayes.numerics.support import REAL
from bootjack.bayes.numerics.weights import moments
from bootjack.bayes.priors import Prior, as_prior, describe
from bootjack.bayes.readings.comparison import Departure
from bootjack.bayes.readings.remarks import Remarks
from bootjack.bayes.readings.reweighted import Posterior
from bootjack.bayes.readings.spread import (
    OWN_NAME,
    Choice,
    by_design,
    by_ratio,
    confidence_laws,
    sampling_of,
)
from bootjack.errors import BootjackError
from bootjack.run.replicates import Replicates

EFRON = "Efron's conversion factor, from the known density of the parametric bootstrap"
_KERNEL = "Newton and Raftery's, from a kernel density of the replicates"


def weigh_jointly(boot: Replicates, prior: Any, given: str | None, method: str) -> Posterior:
    """The joint posterior of a model's coefficients."""
    joint = evidence_of(boot.estimator).joint
    if joint is None:
        raise BootjackError(
            f"Name one of the terms, such as {boot.names[-1]!r}. A joint posterior is for the "
            "coefficients of a model, with its data at hand."
        )
    _joint_prior(boot, prior, boot.estimate[None])  # refuse a bad one before the work
    finite, features = _finite_rows(boot), ignored(boot, 0)
    choice = Choice(given) if given else by_design(boot, features) or _by_ratios(boot, joint)
    if choice.whose == MODEL:
        name, table = joint.name, boot.frame()
        shared = Remarks([*joint.notes, *design_notes(features)])
        factor, how = joint_factor(boot, joint, method)
    elif method == "exact":
        raise not_exact()
    else:
        name, shared, table = OWN_NAME, Remarks(), _calibrated(boot)
        factor = np.where(finite, 0.0, -np.inf)
        how = "the prior, on replicates moved to match each term's interval"
    if lost := int((~finite).sum()):
        shared.add(f"{lost:,} replicates have a coefficient that is not finite, and weigh nothing.")
    usable = np.isfinite(factor)

    def under(chosen: Any) -> Posterior:
        log_weights = factor.copy()
        log_prior, label = _joint_prior(boot, chosen, table.to_numpy()[usable])
        log_weights[usable] += log_prior
        facts = {"Prior": label, "Likelihood": name, "Spread": str(choice), "Weights": how}
        remarks = Remarks(list(shared.notes))
        return Posterior(table, log_weights, facts, remarks, under, boot.frame())

    return under(prior)


def _by_ratios(boot: Replicates, joint: JointLikelihood) -> Choice:
    """The model's spread, unless some coefficient's variance ratio is outside its range.

    Bonferroni's rule widens the ranges, so that a correct model is kept as often as for one term.
    """
    model, count = joint.model, len(boot.names)
    claimed = model.dispersion * ((model.functionals @ model.bread) * model.functionals).sum(axis=1)
    for j, draws in enumerate(boot.draws[_finite_rows(boot)].T):
        _, sd, kurtosis = moments(draws)
        sampling = sampling_of(boot, j, model.n_obs, ratio_df(model, j))
        low, high = sampling.ratio_range((kurtosis - 1) / len(draws), kurtosis, 0.025 / count)
        found = Departure(
            variance_ratio=sd**2 / claimed[j], variance_ratio_low=low, variance_ratio_high=high
        )
        if found.beyond_sampling:
            return by_ratio(found, f"the variance ratio of {boot.names[j]}")
    return Choice(MODEL, "because every variance ratio is inside its sampling range")


def _calibrated(boot: Replicates) -> pd.DataFrame:
    """The replicates, each term's moved in order onto the law of its default interval."""
    table = boot.frame()
    shares = ((table.rank(method="first") - 0.5) / table.count()).to_numpy().T
    laws = confidence_laws(boot, range(len(boot.names)))
    moved = [law.quantile(share) for law, share in zip(laws, shares, strict=True)]
    return pd.DataFrame(np.column_stack(moved), columns=table.columns)


def _finite_rows(boot: Replicates) -> Mask:
    """The replicates whose coefficients are all finite, which must be nearly all."""
    finite = np.asarray(np.isfinite(boot.draws).all(axis=1))
    if (lost := int((~finite).sum())) > MOST_LOST * len(finite):
        raise BootjackError(
            f"There is no joint posterior: in {lost:,} of the {len(finite):,} replicates some "
            "coefficient is infinite or undefined. Name one term, or try ⟦scheme='bayesian'⟧."
        )
    screen(boot.draws[:, -1])
    return finite


def not_exact() -> BootjackError:
    return BootjackError(
        "Exact weights need a parametric bootstrap whose density is known: replicates drawn from "
        "one of bj.likelihoods' own models, or from an unweighted linear, logit, Poisson, "
        "multinomial or choice model. These do not follow such a law. Use ⟦method='smooth'⟧."
    )


def joint_factor(boot: Replicates, joint: JointLikelihood, method: str) -> tuple[Array, str]:
    """By replicate, log likelihood less log density; and how the density was got."""
    exact = method != "smooth" and joint.exact
    if method == "exact" and not exact:
        raise not_exact()
    finite, factor = _finite_rows(boot), np.full(boot.n_resamples, -np.inf)
    factor[finite] = joint.log_factors(boot.draws[finite], exact=exact)
    return factor, EFRON if exact else _KERNEL


def _joint_prior(boot: Replicates, prior: Any, betas: Array) -> tuple[Array, str]:
    """The log prior of each row of coefficients, and its name."""
    if isinstance(prior, Mapping):
        parts = {term: as_prior(each) for term, each in prior.items()}
        logs = [each.log(betas[:, boot.position(term)]) for term, each in parts.items()]
        names = [f"{term}: {each.name}" for term, each in parts.items()]
        rest = ["flat on the rest"] if len(parts) < len(boot.names) else []
        return sum(logs, np.zeros(len(betas))), "; ".join(names + rest)
    if isinstance(prior, Prior) and prior.bounds == REAL:
        return prior.function(betas), prior.name
    if getattr(prior, "dim", len(boot.names)) != len(boot.names) or any(
        hasattr(prior, sign) for sign in ("ppf", "icdf", "bounds")
    ):
        raise BootjackError(
            f"Name the term that this prior is for, such as {boot.names[-1]!r}. For a joint "
            f"posterior, pass a dict of priors by term, or one prior on all {len(boot.names)}."
        )
    as_prior(prior)
    return on_points(prior.logpdf, "log prior")(betas), describe(prior)
