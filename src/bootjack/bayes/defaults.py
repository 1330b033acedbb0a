"""Which likelihood goes with a term of a bootstrap."""

from dataclasses import replace
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.densities.screening import FEWEST, Screened, no_solution, screen
from bootjack.bayes.evidence import evidence_of
from bootjack.bayes.evidence.coefficients import METHODS
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.likelihoods import from_log, normal
from bootjack.bayes.numerics.support import REAL, Support, as_support, discover_support
from bootjack.errors import BootjackError, unknown
from bootjack.run.replicates import Replicates

MODEL, BOOTSTRAP, NORMAL = "model", "bootstrap", "normal"  # names that `log_likelihood=` takes
_NOTHING = np.empty(0)
_DESIGN_NOTES = {
    "clusters": "Clusters do not enter the likelihood, which treats the rows as independent.",
    "blocks": "The likelihood treats the rows as independent, as the scheme does not.",
    "strata": "Strata do not enter the likelihood.",
    "weights": "The weights enter the likelihood scaled to a mean of 1.",
}


def default_likelihood(boot: Replicates, term: str | None = None) -> Likelihood | None:
    """A term's default likelihood, or None if it has none. It is kept in `boot.likelihoods`.

    The record holds no data: only words, the parameters of a curve and a few constants.
    """
    j = boot.position(term)
    term, cover = boot.names[j], cover_of(boot.draws[:, j])
    known = boot.likelihoods.get(term)
    if boot.estimator is None or (known is not None and not np.isnan(known.log(cover)).any()):
        return known
    found = _computed(boot, j, cover)
    if found is not None:
        boot.likelihoods[term] = found
    return found


def resolve(boot: Replicates, j: int, given: Any, support: Any) -> tuple[Likelihood, Screened]:
    """The likelihood that `log_likelihood=` asks for, and the replicates screened by its range."""
    likelihood, draws = asked_for(boot, j, given), boot.draws[:, j]
    sample = screen(draws, range_of(likelihood, support, draws))
    return likelihood.prepared(sample, cover_of(draws)), sample


def asked_for(boot: Replicates, j: int, given: Any, also: Array = _NOTHING) -> Likelihood:
    """A model's likelihood, or the user's.

    A tabulated one is made to reach the points in `also`, if the data are at hand.
    """
    if not (given is None or isinstance(given, str)):
        return given if isinstance(given, Likelihood) else from_log(given)
    if given == BOOTSTRAP:
        raise BootjackError(
            "⟦log_likelihood='bootstrap'⟧ is for a posterior: it is made to agree with the "
            "bootstrap, so its implied prior would say nothing. Leave it out."
        )
    if given == NORMAL:
        row = boot.rows(method="normal")[j]
        name = "normal, with the bootstrap's standard error"
        return replace(normal(row.estimate, row.std_error), name=name)
    if given not in (None, MODEL, *METHODS):
        raise unknown("likelihood", given, [MODEL, BOOTSTRAP, NORMAL, *METHODS])
    method = given if given in METHODS else None
    if evidence_of(boot.estimator).methods and (method or len(also)):
        found = _computed(boot, j, cover_of(boot.draws[:, j], also), method)
    elif method:
        raise BootjackError(
            f"⟦log_likelihood={given!r}⟧ is for the coefficients of a model, with its data at "
            "hand. Leave it out⟦, or pass a function or one of bj.likelihoods|⟧."
        )
    else:
        found = default_likelihood(boot, boot.names[j])
    if found is None:
        raise absent(boot, j)
    return found


def middle(draws: Array) -> float:
    """A typical finite replicate."""
    finite = draws[np.isfinite(draws)][:10_000]
    return float(np.quantile(finite, [0.25, 0.5, 0.75]).mean()) if len(finite) else 0.5


def range_of(likelihood: Likelihood, support: Any, draws: Array) -> Support:
    """The parameter's range, from the likelihood and any `support=`."""
    own = Support(*likelihood.support)
    if support is not None:
        return as_support(support).within(own)
    if own == REAL and type(likelihood) is Supplied:
        return discover_support(likelihood.log, middle(draws))
    return own


def cover_of(draws: Array, also: Array = _NOTHING) -> Array:
    """The ends of a range that holds every replicate but far outliers."""
    finite = draws[np.isfinite(draws)]
    if not len(finite):
        return np.zeros(2)
    least, lower, upper, most = np.quantile(finite, [0, 0.25, 0.75, 1])
    reach = 4 * (upper - lower)
    points = [max(least, lower - reach), min(most, upper + reach), *also]
    return np.array([min(points), max(points)])


def _computed(
    boot: Replicates, j: int, cover: Array, method: str | None = None
) -> Likelihood | None:
    """The likelihood, with the design that it ignores. Its `ratio_df` holds for plain rows only."""
    found = evidence_of(boot.estimator).likelihood(j, cover, method)
    if found is None or not (features := ignored(boot, j)):
        return found
    notes = (*found.notes, *design_notes(features))
    return replace(found, notes=notes, ignores=features, ratio_df=None)


def ignored(boot: Replicates, j: int) -> tuple[str, ...]:
    """What the scheme knows about a term's rows and a likelihood does not."""
    run = boot.live("A likelihood").run
    present = {
        "clusters": run.units.cluster is not None,
        "blocks": run.scheme.serial,
        "strata": run.units.strata is not None and boot.calibrations("normal")[j].n_strata > 1,
        "weights": run.units.weights is not None,
    }
    return tuple(feature for feature, found in present.items() if found)


def design_notes(features: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_DESIGN_NOTES[feature] for feature in features)


def absent(boot: Replicates, j: int) -> BootjackError:
    """The error that says why a term has no default likelihood."""
    term, estimate = boot.names[j], boot.estimate[j]
    if not np.isfinite(estimate):
        return no_solution(
            f"the estimate of {term!r} is {estimate}, so its likelihood has no peak. Remove or "
            "merge the terms that are separated or collinear."
        )
    if boot.n_resamples >= FEWEST:  # replicates with no spread are the deeper cause
        screen(boot.draws[:, j])
    if boot.estimator is None and boot.model_errors is not None:  # a loaded model's coefficient
        return BootjackError(
            f"The likelihood of {term!r} was not saved with the run. Restore it with "
            "⟦bj.load(path, data=frame)|--data FILE⟧."
        )
    return BootjackError(
        f"{term!r} has no default likelihood. ⟦Pass log_likelihood=, either a function of the "
        "parameter or one of bj.likelihoods, such as bj.likelihoods.normal(estimate, "
        "std_error).|Choose one, such as --likelihood normal.⟧"
    )
