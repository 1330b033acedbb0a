"""A standard error for the estimate and for each replicate, as the studentized interval needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import interrupt, lanes
from bootjack.arrays import AnyArray, Array
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.schemes.base import Batch, members
from bootjack.schemes.strata import for_variances
from bootjack.stats import kernels
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.functions.calls import Calls
from bootjack.stats.layout import Layout
from bootjack.stats.moments import Moment
from bootjack.stats.table import Table

_INNER = 64  # deletions in a replicate's own jackknife


@dataclass(frozen=True)
class Errors:
    """The delta method for functions of sums, and an inner jackknife for the rest.

    A quantile has neither, and gets NaN.
    """

    evaluator: Evaluator
    seed: int
    of_data: bool = False  # whether the weights are the data's own, with no unit left out

    def __post_init__(self) -> None:
        remedy = "⟦Give bj.bootstrap a std_error= function, or use|Use⟧ ⟦method='auto'⟧."
        if all(
            term.statistic and not term.statistic.studentized_by for term in self.evaluator.terms
        ):
            raise BootjackError(
                f"Method 'studentized' has no standard error for a quantile. {remedy}"
            )
        if self.evaluator.fractional and self._deleted:
            raise BootjackError(
                f"Method 'studentized' cannot delete units of fractional weight. {remedy}"
            )

    @property
    def width(self) -> int:
        return self.evaluator.width

    @property
    def blocks(self) -> int:
        return 1 if self._deleted else self.evaluator.blocks

    @property
    def _deleted(self) -> list[int]:
        """The terms that need the inner jackknife."""
        found = enumerate(term.statistic for term in self.evaluator.terms)
        return [j for j, each in found if each is None or each.studentized_by == "jackknife"]

    def of_estimate(self) -> Array:
        units = self.evaluator.sample.units
        weights = np.ones(units.count, np.uint8) if units.copies is None else units.copies
        own = replace(self, evaluator=self.evaluator.unscaled(), of_data=True)
        return own(Batch.of(lanes.from_rows(weights[None])), range(1))[0]

    def __call__(self, batch: Batch, wanted: range) -> Array:
        if batch.source is None:
            others = (self._on_new_data(batch, place) for place in wanted)
            return np.array([replace(self, evaluator=other).of_estimate() for other in others])
        weights, terms = batch.weights(), self.evaluator.terms
        units, factors, counted = self.evaluator.sample.units, None, weights
        if units.stratified and not self.of_data:
            pairs, factors = for_variances(units)
            counted = weights.copy()
            counted[:, pairs] = 1 if units.copies is None else units.copies[pairs, None]
        out = np.full((len(wanted), len(terms)), np.nan)
        layout, deleted = self.evaluator.sample.layout, self._deleted
        for k, part in enumerate(self.evaluator.parts):
            own = [j for j, term in enumerate(terms) if term.part == k]
            if isinstance(part, Moment) and own[0] not in deleted:
                errors = _delta(part, layout, weights, counted, factors)[wanted.start : wanted.stop]
                scales = [self.evaluator.scale if terms[j].is_total else 1 for j in own]
                out[:, own] = errors * scales
        if deleted:
            deleter = self.evaluator.deleter(np.empty(0), Execution(workers=1))
            for row, place in zip(out, wanted, strict=True):
                counts = counted[place // LANES, :, place % LANES].astype(float)
                row[deleted] = deleter.std_errors(counts, _INNER, self.seed, factors)[deleted]
        return out

    def _on_new_data(self, batch: Batch, place: int) -> Evaluator:
        interrupt.poll()
        evaluator, sample = self.evaluator, self.evaluator.sample
        if batch.dataset is not None:
            return evaluator.on(batch.dataset(place))
        if evaluator.calls:
            return evaluator.on(evaluator.selector.data(evaluator.selector(batch, place)))
        assert batch.responses is not None
        values = batch.responses[place // LANES, :, place % LANES]
        columns = tuple(values.reshape(len(sample.variables), -1))
        return Evaluator(replace(sample, table=Table(columns, sample.units, sample.table.group)))


@np.errstate(invalid="ignore")  # a quotient has no slope where its base is 0
def _delta(
    moment: Moment, layout: Layout, weights: AnyArray, counted: AnyArray, factors: Array | None
) -> Array:
    """Errors by (replicate, term): each group's, and then those of the contrasts.

    The slopes are those at `weights`; the rest is as `for_variances` asks.
    """
    sums, strata = moment.start(len(weights)), members(moment.table.units)
    moment.add(sums, 0, weights)
    totals, groups = moment.gathered(sums), range(len(moment.table.spans))
    slopes, values = moment.gradient(totals), moment.finish(totals)
    units, edges = np.concatenate(strata), np.cumsum([0, *map(len, strata)])
    terms: list[list[tuple[int, Any]]] = [[(g, 1)] for g in groups]
    for g, base in layout.pairs:
        terms.append(
            [*zip((g, base), layout.contrast.slopes(values[g], values[base]), strict=True)]
        )
    out = np.empty((len(terms), len(weights), LANES))
    for signs, variance in zip(terms, out, strict=True):
        features = np.concatenate([moment.by_unit(g) for g, _ in signs])
        features = features if factors is None else features * factors
        signed = lanes.from_rows(np.concatenate([sign * slopes[:, g] for g, sign in signs]).T)
        kernels.linear_variance(counted, units, edges, features, signed, variance)
    return np.sqrt(out.reshape(len(out), -1).T)


class GivenErrors(Evaluator):
    """The user's `std_error=` function. A contrast's error is that of independent groups."""

    statistic: Evaluator  # whose errors these are

    @classmethod
    def like(cls, evaluator: Evaluator) -> "GivenErrors":
        sample, statistic = evaluator.sample, evaluator.statistics[0]
        if sample.layout.pairs and not sample.table.disjoint:
            raise BootjackError(
                "Clusters span the groups, so the groups' standard errors do not give that of a "
                "contrast. Leave out std_error=."
            )
        own = replace(sample, request=sample.request.for_errors(), uses=())
        errors = cls(own, fractional=evaluator.fractional)
        errors.contrast, errors.statistic = replace(errors.contrast, function=np.hypot), evaluator
        calls = errors.calls[0]
        if errors.width != evaluator.width:
            raise BootjackError(
                "std_error= must return one number for each value of the statistic."
            )
        if isinstance(statistic, Calls) and statistic.returns.labels and calls.returns.labels:
            calls.returns = statistic.returns
        return errors

    def estimate(self) -> Array:
        return self._of_quotients(
            super().estimate()[None], lambda: self.statistic.estimate()[None]
        )[0]

    def __call__(self, batch: Batch, wanted: range) -> Array:
        unscaled = self.statistic.unscaled()
        return self._of_quotients(super().__call__(batch, wanted), lambda: unscaled(batch, wanted))

    @np.errstate(invalid="ignore")
    def _of_quotients(self, errors: Array, statistic: Callable[[], Array]) -> Array:
        """The delta method, for which a quotient needs the groups' values too."""
        if self.contrast.divides:
            values = statistic()
            for j, pair in enumerate(list(term.parents) for term in self.terms):
                if pair:
                    slopes = self.contrast.slopes(*values[:, pair].T)
                    errors[:, j] = np.hypot(*errors[:, pair].T * slopes)
        return errors
