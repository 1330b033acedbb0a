"""The obvious likelihoods of built-in statistics, and their data for other readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bootjack.arrays import Array
from bootjack.bayes.evidence.base import Evidence
from bootjack.bayes.forms import Likelihood
from bootjack.bayes.likelihoods import binomial, correlation, spread, student
from bootjack.bayes.priors import PseudoObservations
from bootjack.engine.jobs import Job, replicate
from bootjack.errors import BootjackError
from bootjack.schemes import Bayesian
from bootjack.schemes.base import Setting
from bootjack.stats.estimator import Statistics
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import read_sample
from bootjack.stats.table import is_binary
from bootjack.stats.terms import DIFFERENCE


@dataclass(frozen=True)
class StatisticEvidence(Evidence):
    """A statistic's likelihood is the one of `_LIKELIHOODS` that it declares."""

    source: Statistics

    def likelihood(self, j: int, cover: Array, method: str | None) -> Likelihood | None:
        term = self.source.terms[j]
        if term.statistic is None or term.statistic.likelihood is None:
            return None
        table, groups = self.source.row_table.of(term.columns), sorted(term.groups)
        parts = [table.order[table.spans[group]] for group in groups]
        if not all(map(len, parts)):
            return None
        units, n = table.units, float(table.sizes[groups].sum())
        weights = np.ones(units.n_rows) if units.frequency is None else units.frequency
        if units.weights is not None:
            weights = weights * (units.weights / table.heaviest)
            weights *= n / sum(weights[rows].sum() for rows in parts)
        data = [(weights[rows], *(table.columns[c][rows] for c in term.columns)) for rows in parts]
        if term.contrast is None:
            return _LIKELIHOODS[term.statistic.likelihood](n, *data[0])
        of_means = term.statistic.is_mean and term.contrast is DIFFERENCE
        return _of_difference(n, *data) if of_means else None

    def resampled_values(self, j: int) -> tuple[Array, Array | None] | None:
        statistic = self.source.terms[j].statistic
        return self._values(j, "multinomial") if statistic and statistic.is_mean else None

    def with_observations(self, j: int, prior: PseudoObservations, count: int) -> Array | None:
        """An observation worth a has a Gamma(a) weight."""
        term, run, found = self.source.terms[j], self.source.run, self._values(j, "dirichlet")
        if found is None or term.statistic is None or term.is_total:
            return None
        if term.statistic.has_event and not is_binary(prior.values):
            raise BootjackError("The pseudo-observations of a proportion are 1 (the event) and 0.")
        values, index = np.unique(found[0], return_inverse=True)
        levels = () if term.q is None else (term.q,)
        statistic = replace(term.statistic, columns=(None,), event=None, q=levels)
        request = StatisticsRequest.of(statistic, None, "raise", None)
        sample = read_sample(np.append(values, prior.values), request, stratify=False)
        frequency = np.append(np.bincount(index, found[1]), prior.weights).astype(float)
        units = replace(sample.units, frequency=frequency)
        sample = replace(sample, table=replace(sample.table, units=units))
        sampler = Bayesian().bind(Setting(units, run.seed, lambda: values, sample.rows.numbers))
        job = Job(sampler.draw, Evaluator(sample, fractional=True))
        return replicate(job, 0, count, run.execution)

    def _values(self, j: int, weight_law: str) -> tuple[Array, Array | None] | None:
        """The values and frequencies of a term of one column of plain rows, under such weights."""
        source, term = self.source, self.source.terms[j]
        plain = set(source.request.options) <= {"frequency"}
        if not plain or source.run.scheme.weight_law != weight_law:
            return None
        if term.statistic is None or term.contrast is not None or len(term.columns) != 1:
            return None
        table = source.sample.table.of(term.columns)
        rows, frequency = table.order[table.spans[term.group or 0]], table.units.frequency
        return table.columns[term.columns[0]][rows], None if frequency is None else frequency[rows]


def _of_mean(n: float, weights: Array, x: Array) -> Likelihood | None:
    if is_binary(x):
        events = min(float(weights @ x), n)
        return replace(binomial(events, n), ratio_df=max(2 * min(events, n - events), 1))
    if n < 2 or not 0 < (squares := _products(x, x, weights)) < np.inf:
        return None
    found = student(float(weights @ x) / n, np.sqrt(squares / (n - 1) / n), n - 1, n=n)
    return replace(found, ratio_df=n - 1)


def _of_spread(parameter: str, n: float, weights: Array, x: Array) -> Likelihood | None:
    if n < 2 or not 0 < (squares := _products(x, x, weights)) < np.inf:
        return None
    # The ratio is (kurtosis − 1)/2, whose variance in normal samples is 6/n.
    return replace(spread(squares / (n - 1), n, parameter), ratio_df=n / 3)


def _of_correlation(n: float, weights: Array, x: Array, y: Array) -> Likelihood | None:
    squares = [_products(column, column, weights) for column in (x, y)]
    if n < 3 or not all(0 < each < np.inf for each in squares):
        return None
    r = _products(x, y, weights) / np.sqrt(squares).prod()
    # The ratio is a standardised mean of x²y², whose variance in normal samples is 4/n.
    return replace(correlation(r, n), ratio_df=n / 2) if abs(r) < 1 else None


# From n, weights that sum to n, and the columns. Each gives None where the data do not vary.
_LIKELIHOODS: dict[str, Callable[..., Likelihood | None]] = {
    "mean": _of_mean,
    "variance": partial(_of_spread, "variance"),
    "sd": partial(_of_spread, "sd"),
    "correlation": _of_correlation,
}


def _of_difference(n: float, *groups: tuple[Array, ...]) -> Likelihood | None:
    """The second group's mean less the first's, from each one's weights and values."""
    squares = sum(_products(x, x, weights) for weights, x in groups)
    if n < 3 or not 0 < squares < np.inf:
        return None
    before, after = (np.average(x, weights=weights) for weights, x in groups)
    variance = squares / (n - 2) * sum(1 / weights.sum() for weights, _ in groups)
    name = f"normal with a common variance, integrated out (t on {n - 2:,.0f} degrees of freedom)"
    binary = all(is_binary(x) for _, x in groups)
    notes = ("The data are 0 or 1, so this is only a working likelihood.",) * binary
    return replace(student(after - before, np.sqrt(variance), n - 2, n=n), name=name, notes=notes)


def _products(x: Array, y: Array, weights: Array) -> float:
    """The weighted sum of products about the means."""
    return float(
        weights @ ((x - np.average(x, weights=weights)) * (y - np.average(y, weights=weights)))
    )
