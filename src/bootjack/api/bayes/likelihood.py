"""Which likelihood goes with a term of a bootstrap."""

from dataclasses import replace
from typing import Any

import numpy as np

from bootjack.api.bayes.statistics import statistic_likelihood
from bootjack.api.regression.coefficients import Coefficients
from bootjack.api.regression.fitted import KINDS
from bootjack.api.results import Bootstrap
from bootjack.api.source import Run
from bootjack.arrays import Array
from bootjack.bayes.coefficient import METHODS, coefficient
from bootjack.bayes.forms import Likelihood, Supplied
from bootjack.bayes.likelihoods import from_log
from bootjack.bayes.sample import FEWEST, Sample, no_solution, screen
from bootjack.bayes.support import REAL, Support, as_support, discover_support
from bootjack.engine import blas
from bootjack.errors import BootjackError, unknown

_NOTHING = np.empty(0)


def default_likelihood(boot: Bootstrap, term: str | None = None) -> Likelihood | None:
    """A term's default likelihood, or None if it has none. It is kept in `boot.likelihoods`.

    The record holds no data: only a name, a form, an array of parameters, a support, n and notes.
    """
    j = boot.position(term)
    term, cover = boot.terms[j], _cover(boot.tables.draws[:, j])
    known = boot.likelihoods.get(term)
    if boot.source is None or (known is not None and not np.isnan(known.log(cover)).any()):
        return known
    if isinstance(boot.source, Coefficients):
        found = _of_coefficient(boot.source, j, "laplace", cover)
    else:
        found = statistic_likelihood(boot.source, j)
        if found is not None:
            found = replace(found, notes=(*found.notes, *_design_notes(boot.source.run)))
    if found is not None:
        boot.likelihoods[term] = found
    return found


def resolve(
    boot: Bootstrap, j: int, given: Any, support: Any, also: Array = _NOTHING
) -> tuple[Likelihood, Sample]:
    """The likelihood that `log_likelihood=` asks for, and the replicates screened by its range.

    A tabulated likelihood is made to reach the points in `also`, if the data are at hand.
    """
    draws, live = boot.tables.draws[:, j], isinstance(boot.source, Coefficients)
    if isinstance(given, str) and given not in METHODS:
        raise unknown("likelihood", given, METHODS)
    if isinstance(given, str) and not live:
        raise BootjackError(
            f"log_likelihood={given!r} is for the coefficients of a model, with its data at hand. "
            "Leave it out, or pass a function or one of bj.likelihoods."
        )
    likelihood: Likelihood | None
    if isinstance(boot.source, Coefficients) and (
        isinstance(given, str) or (given is None and len(also))
    ):
        likelihood = _of_coefficient(boot.source, j, given or "laplace", _cover(draws, also))
    elif given is None:
        likelihood = default_likelihood(boot, boot.terms[j])
    else:
        likelihood = given if isinstance(given, Likelihood) else from_log(given)
    if likelihood is None:
        raise absent(boot, j)
    sample = screen(draws, _range(likelihood, support, draws))
    return likelihood.prepared(sample, _cover(draws, also)), sample


def middle(draws: Array) -> float:
    """A typical finite replicate."""
    finite = draws[np.isfinite(draws)][:10_000]
    return float(np.quantile(finite, [0.25, 0.5, 0.75]).mean()) if len(finite) else 0.5


def _range(likelihood: Likelihood, support: Any, draws: Array) -> Support:
    own = Support(*likelihood.support)
    if support is not None:
        return as_support(support).within(own)
    if own == REAL and type(likelihood) is Supplied:
        return discover_support(likelihood.log, middle(draws))
    return own


def _cover(draws: Array, also: Array = _NOTHING) -> Array:
    """The ends of a range that holds every replicate but far outliers."""
    finite = draws[np.isfinite(draws)]
    if not len(finite):
        return np.zeros(2)
    least, lower, upper, most = np.quantile(finite, [0, 0.25, 0.75, 1])
    reach = 4 * (upper - lower)
    points = [max(least, lower - reach), min(most, upper + reach), *also]
    return np.array([min(points), max(points)])


def _of_coefficient(source: Coefficients, j: int, method: str, cover: Array) -> Likelihood | None:
    with blas.one_thread():
        found = coefficient(source.model, j, method, cover)
    if found is None:
        return None
    name, notes = model_description(source)
    return replace(found, name=f"{name}, {found.name}", notes=notes)


def model_description(source: Coefficients) -> tuple[str, tuple[str, ...]]:
    """The name of a model's likelihood, and the notes that go with it."""
    kind, notes = source.fitting.kind, _design_notes(source.run)
    if kind != "linear_probability":
        return KINDS[kind][2] + (" with normal errors" if kind == "linear" else ""), notes
    working = "The response is 0 or 1, so the normal likelihood is only a working likelihood."
    return "normal working likelihood", (working, *notes)


def _design_notes(run: Run) -> tuple[str, ...]:
    """What the scheme knows about the rows and the likelihood does not."""
    notes, units = [], run.units
    if units.cluster is not None:
        notes.append(
            "Clusters do not enter the likelihood, which treats the rows as independent. Any "
            "dependence within clusters shows up in the implied prior."
        )
    if run.sampler.kind == "dependent":
        notes.append("The likelihood treats the rows as independent, as the scheme does not.")
    if units.strata is not None:
        notes.append("Strata do not enter the likelihood.")
    if units.weights is not None:
        notes.append("The weights enter the likelihood scaled to a mean of 1.")
    return tuple(notes)


def absent(boot: Bootstrap, j: int) -> BootjackError:
    """The error that says why a term has no default likelihood."""
    term, estimate = boot.terms[j], boot.tables.estimate[j]
    if not np.isfinite(estimate):
        return no_solution(
            f"the estimate of {term!r} is {estimate}, so its likelihood has no peak. Remove or "
            "merge the terms that are separated or collinear."
        )
    if boot.n_resamples >= FEWEST:  # replicates with no spread are the deeper cause
        screen(boot.tables.draws[:, j])
    if boot.source is None and boot.model_errors is not None:  # a loaded model's coefficient
        return BootjackError(
            f"The likelihood of {term!r} was not saved with the run. Restore it with "
            "bj.load(path, data=frame)."
        )
    return BootjackError(
        f"{term!r} has no default likelihood. Pass log_likelihood=, either a function of the "
        "parameter or one of bj.likelihoods, such as bj.likelihoods.normal(estimate, std_error)."
    )
