"""The terms of a statistic's bootstrap, and their values on a batch."""

import copy
import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack import interrupt
from bootjack.arrays import Array
from bootjack.engine.jobs import blocks_holding
from bootjack.errors import BootjackError, listing
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.run.terms import Term, common_value
from bootjack.schemes.base import Batch
from bootjack.schemes.orders import MOST_TOGETHER
from bootjack.stats.builtins import Part, Use, on_batch, part_for
from bootjack.stats.calls import Calls, Selector
from bootjack.stats.request import default_name
from bootjack.stats.sample import Sample, read_sample
from bootjack.stats.statistic import Statistic


@dataclass(frozen=True)
class StatisticTerm(Term):
    """One value of a statistic in a group or, as a `difference`, that minus the first group's."""

    use: Use | None  # None for a user's function
    group: int | None  # None if it reads all the rows
    difference: bool = False

    @property
    def statistic(self) -> str | None:
        """The name of its built-in statistic."""
        return None if self.use is None else self.use[0].name


_NULLS = {"ratio": 1.0, "auc": 0.5}
_ASSOCIATIONS = ("auc", "correlation", "covariance")  # each has a null within a group too


def own_null(statistic: str | None, *, in_group: bool) -> float:
    """The default null of a statistic's own value, as against a difference."""
    return (
        math.nan
        if in_group and statistic not in _ASSOCIATIONS
        else _NULLS.get(statistic or "", 0.0)
    )


class Evaluator:
    """Every statistic of a call, on one resample. `scale` gives weights the data's total."""

    def __init__(self, sample: Sample, *, fractional: bool = False, scale: float = 1.0) -> None:
        self.sample, self.fractional, self.scale = sample, fractional, scale
        self.selector, uses = Selector(sample, fractional), iter(sample.uses)
        self.names: list[str] = []
        self.statistics: list[Use | Calls] = []
        for given, each in sample.request.statistics:
            use = next(uses) if isinstance(each, Statistic) else None
            columns = [sample.variables[column].name for column in use[1]] if use else []
            self.names.append(default_name(each, columns) if given is None else given)
            if use is not None:
                self.statistics.append(use)
            elif callable(each):
                self.statistics.append(Calls(self.names[-1], each, self.selector))
        self.calls = [each for each in self.statistics if isinstance(each, Calls)]

    @cached_property
    def parts(self) -> list[Part]:
        return [part_for(use, self.sample.table, self.fractional) for use in self.sample.uses]

    @cached_property
    def terms(self) -> list[StatisticTerm]:
        terms, levels = [], self.sample.levels
        for name, each in zip(self.names, self.statistics, strict=True):
            use = None if isinstance(each, Calls) else each
            stems, kind = self._stems(name, each), use and use[0].name
            totals = each.totals if isinstance(each, Calls) else [each[0].is_total] * len(stems)
            for stem, total in zip(stems, totals, strict=True):
                term = partial(StatisticTerm, use=use, is_total=bool(total))
                if levels is None or (isinstance(each, Calls) and each.joint):
                    null = own_null(kind, in_group=False)
                    terms.append(term(stem, group=None, null=null, no_effect=common_value()))
                    continue
                own = partial(
                    term, null=own_null(kind, in_group=True), no_effect=common_value(len(terms) + 1)
                )
                terms += [own(f"{stem}[{level}]", group=g) for g, level in enumerate(levels)]
                terms += [
                    term(f"{stem}[{levels[g]} - {levels[0]}]", group=g, difference=True)
                    for g in range(1, len(levels))
                ]
        if twice := [name for name, n in Counter(term.name for term in terms).items() if n > 1]:
            raise BootjackError(
                f"Several terms would be named {listing(twice)}. Name the statistics in a dict."
            )
        return terms

    def _stems(self, name: str, statistic: Use | Calls) -> list[str]:
        if isinstance(statistic, Calls):
            keys, alone = statistic.returns.keys, self.sample.request.statistics
            if statistic.returns.labels and len(alone) == 1 and alone[0][0] is None:
                return keys
        else:
            keys = [f"{q:.12g}" for q in statistic[0].q if statistic[0].width > 1]
        return [f"{name}[{key}]" for key in keys] or [name]

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def blocks(self) -> int:
        if self.calls:
            return min(blocks_holding(16 * self.sample.units.n_obs), MOST_TOGETHER // LANES)
        return blocks_holding(max(self.sample.units.count, 16 * self.width))

    @staticmethod
    def contrast(values: Array, first: Array) -> Array:
        return values - first

    def unscaled(self) -> "Evaluator":
        """The same, for weights that already have about the data's total."""
        other = copy.copy(self)
        other.scale = 1.0
        return other

    def arrange(self, built_in: list[Array], own: list[Array]) -> Array:
        """From each statistic's values by (term, group, replicate), values by (replicate, term)."""
        found, rows = (iter(built_in), iter(own)), []
        for statistic in self.statistics:
            values = next(found[isinstance(statistic, Calls)])
            if values.shape[1] > 1:
                with np.errstate(invalid="ignore"):
                    values = np.concatenate(
                        [values, self.contrast(values[:, 1:], values[:, :1])], axis=1
                    )
            rows.append(values.reshape(-1, values.shape[2]))
        return (rows[0] if len(rows) == 1 else np.concatenate(rows)).T

    def estimate(self) -> Array:
        built_in = [part.estimate()[:, :, None] for part in self.parts]
        return self.arrange(built_in, [calls.estimate()[:, :, None] for calls in self.calls])[0]

    def __call__(self, batch: Batch, wanted: range) -> Array:
        if batch.dataset is not None:
            return self._on_datasets(batch, wanted)
        built_in = on_batch(self.parts, batch, self.scale) if self.parts else []
        own = [calls(batch, wanted) for calls in self.calls]
        for calls, values in zip(self.calls, own, strict=True) if self.scale != 1 else ():
            values[calls.totals] *= self.scale
        return self.arrange([values[:, :, wanted.start : wanted.stop] for values in built_in], own)

    def on(self, data: Any) -> "Evaluator":
        """The same statistics of other data, which must have the same groups and outcomes."""
        old = self.sample
        new = read_sample(data, old.request, stratify=old.by_group, like=old)
        if not np.array_equal(np.array(new.levels, object), np.array(old.levels, object)):
            raise BootjackError("The sampler's data must have the same groups as the original.")
        other = Evaluator(new)
        for own, others in zip(self.calls, other.calls, strict=True):
            others.returns = own.returns
        return other

    def _on_datasets(self, batch: Batch, wanted: range) -> Array:
        assert batch.dataset is not None
        out = np.empty((len(wanted), self.width))
        for values, place in zip(out, wanted, strict=True):
            interrupt.poll()
            other, own = self.on(batch.dataset(place)), []
            for calls, others in zip(self.calls, other.calls, strict=True):
                try:
                    own.append(others.estimate()[:, :, None])
                except Exception as error:
                    calls.record(batch, place, error)
                    own.append(np.full((*calls.estimate().shape, 1), np.nan))
            values[:] = self.arrange([part.estimate()[:, :, None] for part in other.parts], own)[0]
        return out
