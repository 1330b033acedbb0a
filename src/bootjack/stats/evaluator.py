"""The terms of a statistic's bootstrap, and their values on a batch."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from bootjack import interrupt
from bootjack.arrays import Array
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import blocks_holding
from bootjack.errors import BootjackError, listing
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.run.jackknife import Deleter, Shortcut
from bootjack.run.terms import Facets, common_value
from bootjack.schemes.base import Batch
from bootjack.schemes.orders import MOST_TOGETHER
from bootjack.stats.banks import Bank, banks_of
from bootjack.stats.batches import on_batch
from bootjack.stats.declaration import Computation, Statistic, Use
from bootjack.stats.entries import with_models
from bootjack.stats.functions.calls import Calls
from bootjack.stats.functions.selector import Selector
from bootjack.stats.moments import Moment
from bootjack.stats.request import default_name
from bootjack.stats.sample import GroupedSample, read_sample
from bootjack.stats.terms import StatisticTerm

_MOST_DELETIONS = 2**26  # units times terms, or 512 MB; above it even sums are deleted in groups
_MOST_IN_SEGMENTS = 2**22  # a unit moves few of their many terms, so groups pay off sooner


def _no_null(*, in_group: bool) -> float:
    return math.nan if in_group else 0.0


class Evaluator:
    """Every statistic of a call, on one resample. `scale` gives weights the data's total."""

    def __init__(
        self, sample: GroupedSample, *, fractional: bool = False, scale: float = 1.0
    ) -> None:
        self.sample, self.fractional, self.scale = sample, fractional, scale
        self.contrast = sample.layout.contrast
        self.selector, uses = Selector(sample, fractional), iter(sample.uses)
        self.names: list[str] = []
        self.statistics: list[Use | Calls] = []
        for given, each in sample.request.statistics:
            use = next(uses) if isinstance(each, Statistic) else None
            columns = [sample.variables[column].name for column in use.columns] if use else []
            self.names.append(default_name(each, columns) if given is None else given)
            if use is not None:
                self.statistics.append(use)
            elif callable(each):
                self.statistics.append(Calls(self.names[-1], each, self.selector))
        self.calls = [each for each in self.statistics if isinstance(each, Calls)]

    @cached_property
    def parts(self) -> list[Computation]:
        return [use.part(self.sample.table, self.fractional) for use in self.sample.uses]

    @cached_property
    def banks(self) -> list[Bank]:
        return banks_of(self.parts)

    @cached_property
    def terms(self) -> list[StatisticTerm]:
        terms: list[StatisticTerm] = []
        layout, contrast = self.sample.layout, self.contrast
        for stem, term, null, by_group in self._values():
            term = partial(term, facets=Facets(stem), unit=stem)
            if self.sample.table.group is None or not by_group:
                terms.append(term(stem, null=null(in_group=False), no_effect=common_value()))
                continue
            first = len(terms)
            own = partial(term, null=null(in_group=True), no_effect=common_value(first + 1))
            for g in range(len(layout.cells)):
                terms.append(own(layout.name(stem, g), group=g, facets=layout.facets(stem, g)))
            own = partial(term, contrast=contrast, **contrast.traits(stem))
            own = partial(own, is_total=False) if contrast.divides else own
            for g, base in layout.pairs:
                name, facets = (f(stem, g, contrasted=True) for f in (layout.name, layout.facets))
                parents = (first + g, first + base)
                terms.append(own(name, facets=facets, group=g, base=base, parents=parents))
        terms = with_models(terms, layout, self.sample.request.base)
        if twice := [name for name, n in Counter(term.name for term in terms).items() if n > 1]:
            raise BootjackError(
                f"Several terms would be named {listing(twice)}. ⟦Name the statistics in a "
                "dict.|Ask for each statistic once.⟧"
            )
        return terms

    def _values(self) -> Iterator[tuple[str, partial[StatisticTerm], Callable[..., float], bool]]:
        """Each value's name, its terms' traits, its null, and whether it is one for each group."""
        parts, asked = count(), self.sample.request.statistics
        for name, each in zip(self.names, self.statistics, strict=True):
            if isinstance(each, Calls):
                bare = each.returns.labels and len(asked) == 1 and asked[0][0] is None
                stems = [key if bare else f"{name}[{key}]" for key in each.returns.keys] or [name]
                for stem, total in zip(stems, each.totals.tolist(), strict=True):
                    yield stem, partial(StatisticTerm, is_total=total), _no_null, not each.joint
                continue
            statistic, part = each.statistic, next(parts)
            for q in statistic.q or [None]:
                traits = {"is_total": statistic.is_total, "part": part, "q": q, **each._asdict()}
                stem = f"{name}[{q:.12g}]" if statistic.width > 1 else name
                yield stem, partial(StatisticTerm, **traits), statistic.own_null, True

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def blocks(self) -> int:
        if self.calls:
            return min(blocks_holding(16 * self.sample.units.n_obs), MOST_TOGETHER // LANES)
        each = 1 if self.banks else 16  # a bank's terms cost more to arrange than to hold
        return blocks_holding(max(self.sample.units.count, each * self.width))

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
                values = self.sample.layout.with_contrasts(values, self.contrast)
            rows.append(values.reshape(-1, values.shape[2]))
        values = rows[0] if len(rows) == 1 else np.concatenate(rows)
        if self.sample.request.has_entries:
            pairs = [term.parents for term in self.terms[len(values) :]]
            models, bases = values[np.array(pairs, np.intp).reshape(-1, 2).T]
            values = np.concatenate([values, self.contrast(models, bases)])
        return values.T

    def estimate(self) -> Array:
        built_in = [part.estimate()[:, :, None] for part in self.parts]
        return self.arrange(built_in, [calls.estimate()[:, :, None] for calls in self.calls])[0]

    def deleter(self, estimate: Array, execution: Execution) -> Deleter:
        table, samples = self.sample.table, None
        if self.sample.apart is not None:
            samples = np.empty(table.units.count, np.intp)
            samples[table.unit_of(np.arange(table.units.n_rows))] = self.sample.apart
        return Deleter(self, self.terms, estimate, table.units, execution, samples)

    def subtraction(self) -> Shortcut | None:
        """For functions of sums, a way to the jackknife that takes each unit from the totals."""
        moments = [part for part in self.parts if isinstance(part, Moment)]
        most = _MOST_IN_SEGMENTS if self.sample.layout.by else _MOST_DELETIONS
        too_many = self.sample.units.count * self.width > most
        if too_many or len(moments) < len(self.statistics):
            return None
        return lambda: (self.arrange([each.without_each() for each in moments], []), None)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        if batch.dataset is not None:
            return self._on_datasets(batch, wanted)
        built_in = on_batch(self.parts, batch, self.scale, self.banks) if self.parts else []
        own = [calls(batch, wanted) for calls in self.calls]
        for calls, values in zip(self.calls, own, strict=True) if self.scale != 1 else ():
            values[calls.totals] *= self.scale
        return self.arrange([values[:, :, wanted.start : wanted.stop] for values in built_in], own)

    def on(self, data: Any) -> "Evaluator":
        """The same statistics of other data, which must have the same groups and outcomes."""
        old = self.sample
        new = read_sample(data, old.request, stratify=old.by_group, like=old)
        if new.layout.cells != old.layout.cells:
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
