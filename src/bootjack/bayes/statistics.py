"""What the Bayes functions take from the data behind a built-in statistic."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.priors import PseudoObservations
from bootjack.bayes.remarks import Remarks
from bootjack.bayes.reweighted import Posterior
from bootjack.bayes.summaries import of_difference, of_statistic
from bootjack.engine.jobs import Job, replicate
from bootjack.errors import BootjackError
from bootjack.run.estimator import Estimator
from bootjack.run.replicates import Replicates
from bootjack.schemes import Bayesian, Case
from bootjack.schemes.base import Setting
from bootjack.stats.estimator import Statistics
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.request import Request
from bootjack.stats.sample import is_binary, read_sample

_OF_ONE_LAW = ("mean", "proportion", "var", "sd", "median", "quantile", "trimmed_mean")


def statistic_likelihood(source: Estimator, j: int) -> Likelihood | None:
    """The obvious likelihood of a term, if it has one."""
    if not isinstance(source, Statistics) or (use := source.terms[j].use) is None:
        return None
    term, table = source.terms[j], source.sample.table.of(use[1])
    groups = [0, term.group or 0] if term.difference else [term.group or 0]
    parts = [table.order[table.spans[group]] for group in groups]
    if not all(map(len, parts)):
        return None
    units, n = table.units, float(table.sizes[groups].sum())
    weights = np.ones(units.n_rows) if units.frequency is None else units.frequency
    if units.weights is not None:
        weights = weights * (units.weights / table.heaviest)
        weights *= n / sum(weights[rows].sum() for rows in parts)
    columns = [table.columns[column] for column in use[1]]
    if not term.difference:
        return of_statistic(use[0].name, [x[parts[0]] for x in columns], weights[parts[0]], n)
    if use[0].name not in ("mean", "proportion"):
        return None
    first, second = ((columns[0][rows], weights[rows]) for rows in parts)
    found = of_difference(first, second, n)
    if found is None or not is_binary(np.append(first[0], second[0])):
        return found
    return replace(found, notes=("The data are 0 or 1, so this is only a working likelihood.",))


def resampled_values(boot: Replicates, j: int) -> tuple[Array, Array | None]:
    """The values and frequencies of which a term's replicates are resampled means."""
    found = _independent_values(boot, j, Case, ("mean", "proportion"))
    if found is None:
        raise BootjackError(
            "The saddlepoint is for the case bootstrap of a mean, with its data at hand and no "
            "clusters, strata or weights. Leave density= at its default."
        )
    return found


def with_pseudo_observations(boot: Replicates, j: int, prior: Any) -> Posterior:
    """Rubin's bootstrap again, where an observation worth a has a Gamma(a) weight."""
    found, source = _independent_values(boot, j, Bayesian, _OF_ONE_LAW), boot.estimator
    if found is None or not isinstance(source, Statistics):
        raise BootjackError(
            "Pseudo-observations are for a built-in mean, proportion, variance, SD, quantile or "
            "trimmed mean under scheme='bayesian', with its data at hand and no clusters, strata "
            "or weights. Otherwise pass a prior with a logpdf."
        )
    if not isinstance(prior, PseudoObservations):
        raise BootjackError("These replicates can be compared only across pseudo-observations.")
    term, run = source.terms[j], source.run
    assert term.use is not None
    if term.statistic == "proportion" and not is_binary(prior.values):
        raise BootjackError("The pseudo-observations of a proportion are 1 (the event) and 0.")
    values, index = np.unique(found[0], return_inverse=True)
    place = [
        each
        for each in source.terms
        if (each.use is term.use and (each.group, each.difference) == (term.group, False))
    ].index(term)
    statistic = replace(term.use[0], columns=(None,), event=None, q=term.use[0].q[place:][:1])
    request = Request.of(statistic, None, "raise", None)
    sample = read_sample(np.append(values, prior.values), request, stratify=False)
    units = replace(sample.units, frequency=np.append(np.bincount(index, found[1]), prior.weights))
    sample = replace(sample, table=replace(sample.table, units=units))
    sampler = Bayesian().bind(Setting(units, run.seed, lambda: values, sample.rows.numbers))
    job = Job(sampler.draw, Evaluator(sample, fractional=True))
    return Posterior(
        pd.DataFrame(replicate(job, 0, boot.n_resamples, run.execution), columns=[term.name]),
        np.zeros(boot.n_resamples),
        {
            "Prior": str(prior),
            "Weights": "equal: Rubin's bootstrap of data and pseudo-observations",
        },
        Remarks(),
        lambda other: with_pseudo_observations(boot, j, other),
        boot.frame().iloc[:, [j]],
    )


def _independent_values(
    boot: Replicates, j: int, scheme: type, statistics: tuple[str, ...]
) -> tuple[Array, Array | None] | None:
    """A term's values and frequencies, if it is such a statistic of plain rows under the scheme."""
    source = boot.estimator
    if not isinstance(source, Statistics) or type(source.run.scheme) is not scheme:
        return None
    data = source.term_data(j)
    if data is None or data.statistic not in statistics:
        return None
    return (
        None if set(source.request.options) - {"frequency"} else (data.columns[0], data.frequency)
    )
