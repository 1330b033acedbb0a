"""Statistics as a source of replicates."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootjack import schemes
from bootjack.arrays import Array
from bootjack.data.crossing import clusters_as_text
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError, listing
from bootjack.inference.calibration import Calibration
from bootjack.inference.methods import require_smooth
from bootjack.memo import cached_property
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Jackknife, groups_within
from bootjack.run.provenance import Call, Provenance, Public
from bootjack.run.resamples import require_whole_weights
from bootjack.run.run import Run
from bootjack.schemes import streams
from bootjack.schemes.orders import shuffled
from bootjack.schemes.strata import for_variances
from bootjack.stats.calibration import calibrations
from bootjack.stats.functions.repeats import once_each
from bootjack.stats.functions.selector import Selector, require_own_columns
from bootjack.stats.plan import DrawPlan, plan_for
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import read_sample, samples_in
from bootjack.stats.studentized import Errors, GivenErrors
from bootjack.stats.table import Table
from bootjack.stats.terms import StatisticTerm

_THREADED = 2**24  # weights in a run, below which threads cost more than they save
_REPLAYS = 100  # undefined replicates that are tried again here, to find an error raised elsewhere


def _is_unset(execution: Execution) -> bool:
    return execution.workers is None and execution.executor is None


def _hides_a_total(plan: DrawPlan) -> bool:
    """Whether a function gives a total, while a number of rows that would vary it is held fixed."""
    sample, terms = plan.evaluator.sample, plan.evaluator.terms
    held = sample.apart is not None and sample.request.compare is not None
    held = held or sample.rows.n_dropped > 0
    return held and not sample.request.has_totals and any(term.is_total for term in terms)


class Statistics(Estimator):
    """The statistics of one call under one scheme."""

    terms: list[StatisticTerm]

    def __init__(
        self,
        data: Any,
        request: StatisticsRequest,
        scheme: str | schemes.Scheme,
        seed: int,
        execution: Execution,
    ) -> None:
        scheme, given = schemes.resolve(scheme), samples_in(data)
        if scheme.weight_law == "multinomial" or scheme.deletes or len(given) > 1:
            request = request.recognised(given)
        if not scheme.draws_responses:
            request = request.with_metrics(given)
        if scheme.deletes:
            require_smooth(
                "quantile" if any(each.is_quantile for each in request.built_in) else "smooth"
            )
        self.request, own_code = request, request.has_functions or scheme.gives_datasets
        self._quiet = partial(once_each, set()) if own_code else nullcontext
        read = partial(read_sample, data, stratify=scheme.stratifies, scheme=scheme)
        with self._quiet():
            sample = read(request)
            plan = plan_for(sample, scheme, seed)
            if scheme.draws_units and _hides_a_total(plan):
                sample = read(replace(request, sums_rows=True), like=sample)
                plan = plan_for(sample, scheme, seed)
            self.terms, self.estimate = plan.evaluator.terms, np.array(plan.estimate)
            self._given = None if request.std_error is None else GivenErrors.like(plan.evaluator)
        self.sample, self.plan, self._selector = sample, plan, Selector(sample, False)
        if own_code and _is_unset(execution):
            execution = replace(execution, workers=1)  # it may not be safe in threads
        self.run = Run(sample.rows, sample.units, scheme, plan.sampler, seed, execution)

    @property
    def provenance(self) -> Provenance:
        request, names = self.request, self.plan.evaluator.names
        title = f"Bootstrap of {', '.join(names[:4])}{' and more' * (len(names) > 4)}"
        given: dict[str, Any] = {"statistic": request.statistics, "scheme": self.run.scheme}
        given |= {"compare": request.compare, **request.options, "missing": request.missing}
        given |= {"paired": request.paired, "std_error": request.std_error}
        by = Public(request.by) if len(request.by) > 1 else next(iter(request.by), None)
        given |= {"base": request.base, "contrast": request.contrast, "by": by}
        given |= clusters_as_text(given, self.sample.rows.options)
        notes = (*self.sample.rows.notes, *self.sample.layout.notes())
        return Provenance(title, self.sample.facts, notes=notes, calls=(Call("bootstrap", given),))

    def anew(
        self, scheme: str | schemes.Scheme, seed: int, *, on_resample: bool = False
    ) -> "Statistics":
        self.request.require_named(self.run.rows.source.names)
        data = self.resample(0) if on_resample else self._selector.data(self._selector.whole())
        execution = replace(self.run.execution, progress=False)
        other = Statistics(data, self.request, scheme, seed, execution)
        if [term.name for term in other.terms] != [term.name for term in self.terms]:
            raise BootjackError("The new data set lacks some of the terms.")
        return other

    def unordered_rows(self) -> Array | None:
        if not self.run.sampler.ignores_order:
            return None
        table = self.plan.evaluator.sample.table
        units = table.units
        columns = (*table.columns, table.group, units.strata, units.weights, units.frequency)
        return np.array([each for each in columns if each is not None], float)

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        run, execution = self.run, self.run.execution
        if _is_unset(execution) and (stop - start) * self.plan.cost < _THREADED:
            run = replace(run, execution=replace(execution, workers=1))
        with self._quiet():
            return run.through(self.plan.estimator, start, stop, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        unknown: list[str | None] = [None] * len(self.terms)
        resting = self.jackknife().resting(self.estimate) if self._may_rest(draws) else unknown
        evaluator = self.plan.evaluator
        return calibrations(evaluator, self.run, self.estimate, draws, resting, self.for_theory)

    def for_theory(self, term: StatisticTerm) -> tuple[Table, float]:
        """The rows that a term's limits from theory read, and their discount for dependence."""
        run = self.run
        return self.plan.evaluator.sample.table, 1 / run.pooling if run.scheme.serial else 1

    @property
    def row_table(self) -> Table:
        """The rows that a likelihood reads."""
        return self.sample.table

    def _may_rest(self, draws: Array) -> bool:
        """Whether to look for a unit that a term is undefined without. Resamples would show one."""
        scheme = self.run.scheme
        if scheme.draws_responses or (scheme.own_units and not scheme.serial):
            return False
        if self.run.sampler.fractional:
            return any(each.can_be_undefined for each in self.request.built_in)
        return bool(np.isnan(draws).any())

    def jackknife(self) -> Jackknife:
        return self._jackknife

    def sparing_jackknife(self, n_resamples: int) -> Callable[[], Jackknife] | None:
        groups = groups_within(n_resamples, self.plan.evaluator.sample.table.units.count)
        return partial(self._grouped, groups) if groups and self.request.has_functions else None

    def _grouped(self, groups: int) -> Jackknife:
        if groups not in self._by_groups:
            deleter = self.plan.evaluator.unscaled().deleter(self.estimate, self.run.execution)
            with self._quiet():
                self._by_groups[groups] = deleter.in_groups(self.run.seed, groups)
        return self._by_groups[groups]

    @cached_property
    def _by_groups(self) -> dict[int, Jackknife]:
        return {}

    @cached_property
    def _jackknife(self) -> Jackknife:
        run, evaluator = self.run, self.plan.evaluator.unscaled()
        deleter = evaluator.deleter(self.estimate, run.execution)
        with self._quiet():
            left = deleter.jackknife(run.seed, evaluator.subtraction())
        if self.plan.cell is None or left.labels is None:
            return left
        return replace(left, labels=run.units.labels, cell=self.plan.cell)

    def errors(self, count: int) -> tuple[Array, Array]:
        spread = self.run.sampler.spread
        if self._given is not None:
            if self.run.sampler.exchangeable and for_variances(self.run.units)[0].any():
                raise BootjackError(
                    "A resample has only one unit of a stratum of two, so std_error= cannot see "
                    "that stratum's variance. Leave out std_error=, or use ⟦method='auto'⟧."
                )
            with self._quiet():
                return self._given.estimate(), self.run.through(self._given, 0, count) * spread
        if self.run.scheme.serial:
            raise BootjackError(
                "Method 'studentized' has no standard error of its own for dependent rows. ⟦Give "
                "bj.bootstrap a std_error= function, or use|Use⟧ ⟦method='auto'⟧."
            )
        errors = Errors(self.plan.evaluator, self.run.seed)
        with self._quiet():
            return errors.of_estimate(), self.run.through(errors, 0, count) * spread

    def notes(self, draws: Array) -> list[str]:
        calls, finite = self.plan.evaluator.calls, ~np.isnan(self.estimate)
        if calls and not any(each.failure for each in calls):
            own = finite & np.array([term.statistic is None for term in self.terms])
            for i in np.flatnonzero(np.isnan(draws[:, own]).any(axis=1))[:_REPLAYS].tolist():
                batch, place = self.run.batch_of(i)
                with self._quiet():
                    self.plan.evaluator(batch, range(place, place + 1))
                if any(each.failure for each in calls):
                    break
        notes = [note for each in calls for note in each.notes(len(draws))]
        if not finite.all():
            names = [term.name for term, ok in zip(self.terms, finite, strict=True) if not ok]
            notes.append(f"Undefined on the data themselves: {listing(names)}.")
        quotients = (term for term in self.terms if term.contrast and term.contrast.divides)
        if turned := [term.name for term in quotients if self.estimate[term.parents[1]] < 0]:
            notes.append(
                f"The base is negative in {listing(turned)}, so a higher value in the other group "
                "makes that term lower."
            )
        return [*super().notes(draws), *notes]

    def resample(self, i: int) -> Any:
        run = self.run
        require_whole_weights(run)
        batch, place = run.batch_of(i)
        if batch.dataset is not None:
            return batch.dataset(place)
        if batch.responses is not None:
            require_own_columns(self.sample, run.scheme.name)
        elif batch.order is None:
            units = shuffled(batch.column(place), streams.key(run.seed), i)
            batch = replace(batch, order=lambda _: units)
        return self._selector.data(self._selector(batch, place))
