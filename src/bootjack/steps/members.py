"""Fits and statistics as members of a shared run: each is a whole estimator on borrowed draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from bootjack.arrays import Array
from bootjack.data.rows import Rows
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction
from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.models.fitting import Fitting
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Shortcut
from bootjack.run.run import Run
from bootjack.schemes import Case
from bootjack.schemes.base import Batch, Sampler, Scheme, Setting
from bootjack.stats.estimator import Statistics
from bootjack.stats.request import StatisticsRequest
from bootjack.steps.shared import Narrowing, same_quantity


class Borrowed(Scheme):
    """A run's scheme as one member sees it: the same draws, on the member's own units.

    It neither stratifies nor has a plain law, so that the member takes no shortcut of its own.
    """

    def __init__(self, run: Run, narrowing: Narrowing) -> None:
        self.run, self.narrowing = run, narrowing
        for trait in ("name", "crosses", "serial", "own_units", "deletes", "fixed_count"):
            setattr(self, trait, getattr(run.scheme, trait))

    def bind(self, setting: Setting) -> Sampler:
        sampler = self.run.sampler
        if self.narrowing.places is None:
            return sampler
        share = setting.units.size / self.run.units.size
        draw = partial(_narrowed, sampler.draw, self.narrowing)
        return replace(sampler, draw=draw, n_units=max(round(share * sampler.n_units), 1))


def _narrowed(draw: Callable[[int, int], Batch], narrowing: Narrowing, *blocks: int) -> Batch:
    return narrowing(draw(*blocks))


@dataclass(frozen=True)
class Member:
    """A step on a run. Its functions read weights on its own units."""

    estimator: Estimator
    replicates: BatchFunction
    deleted: Callable[[], BatchFunction]  # for the jackknife's weights
    shortcut: Callable[[], Shortcut | None]


class Step(Protocol):
    """Something to estimate, before there is a scheme."""

    @property
    def rows(self) -> Rows:
        """Those whose units it reads the weights of."""

    def influences(self) -> Array:
        """By (own unit, quantity), for choosing a block length."""

    def on(self, scheme: Borrowed) -> Member:
        """The step on a run's draws."""


@dataclass(frozen=True, eq=False)
class FitStep:
    """A model's coefficients."""

    fitting: Fitting

    @property
    def rows(self) -> Rows:
        return self.fitting.rows

    def influences(self) -> Array:
        return self.fitting.solution.influences(self.fitting.units)

    def on(self, scheme: Borrowed) -> Member:
        run, fitting = scheme.run, self.fitting
        if scheme.narrowing.places is None:
            strata: dict[str, Any] = {
                "strata": run.units.strata,
                "stratum_labels": run.units.stratum_labels,
            }
            fitting = replace(fitting, units=replace(fitting.units, **strata))
        own, solution = Coefficients(fitting, scheme, run.seed, run.execution), fitting.solution
        deleted = partial(solution.refits, fitting.units)
        return Member(own, own.refits, deleted, partial(solution.deletions, fitting.units))


class StatisticStep(Scheme):
    """Statistics of some data. It reads them once, as a scheme that only notes their setting."""

    name, crosses = Case.name, True

    def __init__(self, data: Any, request: StatisticsRequest) -> None:
        self.data, self.request = data, request
        self.rows = Statistics(data, request, self, 0, Execution()).run.rows

    def bind(self, setting: Setting) -> Sampler:
        self.influences = setting.series
        return Case().bind(setting)

    def on(self, scheme: Borrowed) -> Member:
        own = Statistics(self.data, self.request, scheme, scheme.run.seed, scheme.run.execution)
        evaluator = own.plan.evaluator
        return Member(own, own.plan.estimator, evaluator.unscaled, evaluator.unscaled().subtraction)


def statistic_beside(fits: Mapping[str, Fitting], name: str, statistic: Any) -> StatisticStep:
    """A statistic of the fits' data, with their clusters, frequencies and weights."""
    if isinstance(statistic, Mapping | list | tuple):
        raise BootjackError(f"{name!r} must be one fit or one statistic. Give each its own name.")
    widest = max(fits.values(), key=lambda each: len(each.rows.source.names))
    weights = widest.rows.options.get("weights")
    for other, each in fits.items():
        if not same_quantity(each.design.rows.options.get("weights"), weights):
            raise BootjackError(
                f"The statistic {name!r} takes its weights from the fits, and those of {other!r} "
                "are its own. Write the statistic as a fit, such as bj.linear('y ~ 1', data)."
            )
    options = {key: widest.options.get(key) for key in ("cluster", "weights", "frequency")}
    request = StatisticsRequest.of({name: statistic}, None, "drop", None, **options)
    return StatisticStep(widest.rows.source.table, request)
