"""The terms of several steps, as one estimator on shared resamples."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from bootjack import schemes
from bootjack.arrays import Array, Codes
from bootjack.engine.execution import Execution
from bootjack.engine.jobs import BatchFunction
from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration
from bootjack.memo import cached_property
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Deleter, Jackknife, Shortcut
from bootjack.run.resamples import data_rows, drawn_units, own_column
from bootjack.run.run import Run
from bootjack.run.terms import Term
from bootjack.schemes.base import Setting
from bootjack.stats.terms import StatisticTerm
from bootjack.steps.members import Borrowed, Member, Step
from bootjack.steps.shared import Joined, SharedRows


class Joint(Estimator):
    """Each step's terms in turn, a fit's named `step:term`.

    Attributes:
        members: By name, each step as an estimator of its own on this run's draws.
        narrowings: By name, the way from a batch of this run to one on the step's units.
        spans: By name, where the step's terms stand.
        function: Gives all the terms for a batch of this run.
    """

    def __init__(
        self,
        steps: Mapping[str, Step],
        scheme: str | schemes.Scheme,
        seed: int,
        execution: Execution,
        strata: Any = None,
    ) -> None:
        scheme = schemes.resolve(scheme)
        if scheme.draws_responses:
            raise BootjackError(
                f"The {scheme.name} scheme draws one model's responses, which several steps cannot "
                "share. Use ⟦scheme='case'⟧, 'bayesian', 'block' or 'subsample'."
            )
        self.steps, self.strata = steps, strata
        self.shared = shared = SharedRows.of({k: step.rows for k, step in steps.items()}, strata)
        self.narrowings = {name: shared.narrowing(step.rows) for name, step in steps.items()}
        sampler = scheme.bind(Setting(shared.units, seed, self._influences, shared.rows.numbers))
        run = Run(shared.rows, shared.units, scheme, sampler, seed, execution)
        self.members: dict[str, Member] = {
            name: step.on(Borrowed(run, self.narrowings[name])) for name, step in steps.items()
        }
        own = {name: member.estimator for name, member in self.members.items()}
        if any(each.run.execution.workers == 1 for each in own.values()):  # a user's function
            run = replace(run, execution=replace(execution, workers=1))
        self.run = run
        self.terms = [_named(name, term) for name, each in own.items() for term in each.terms]
        self.estimate = np.concatenate([each.estimate for each in own.values()])
        ends = pairwise(accumulate((len(each.terms) for each in own.values()), initial=0))
        self.spans = {name: slice(*span) for name, span in zip(own, ends, strict=True)}
        self.function = self._joined(lambda member: member.replicates)

    def _influences(self) -> Array:
        parts = [self.narrowings[k].spread(step.influences()) for k, step in self.steps.items()]
        return np.concatenate(parts, axis=1)

    def _joined(self, pick: Callable[[Member], BatchFunction]) -> BatchFunction:
        own = [self.narrowings[k].function(pick(member)) for k, member in self.members.items()]
        return Joined(own, self.run.units.count)

    def _each(self) -> Iterator[tuple[Estimator, slice]]:
        return ((member.estimator, self.spans[name]) for name, member in self.members.items())

    @property
    def shown(self) -> dict[str, slice]:
        """The `spans` of the steps whose terms are its own; none if it is a function of them."""
        own = [each for each, _ in self._each()]
        return {k: span for k, span in self.spans.items() if self.members[k].estimator in own}

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        return self.run.through(self.function, start, stop, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        known = [c for each, span in self._each() for c in each.calibrations(draws[:, span])]
        strata = self.run.calibration().n_strata
        return [replace(c, n_strata=max(min(strata, (c.n_units or 0) // 2), 1)) for c in known]

    def with_profiles(self, known: list[Calibration]) -> list[Calibration]:
        return [c for each, span in self._each() for c in each.with_profiles(known[span])]

    def likelihood_cost(self) -> float:
        return max(each.likelihood_cost() for each, _ in self._each())

    def notes(self, draws: Array) -> list[str]:
        return [note for each, span in self._each() for note in each.notes(draws[:, span])]

    @cached_property
    def deleted(self) -> BatchFunction:
        """As `function`, for the jackknife's weights."""
        return self._joined(lambda member: member.deleted())

    def shortcut(self) -> Shortcut | None:
        """All the terms without each shared unit, if every step has a quick way to its own."""
        own = {name: member.shortcut() for name, member in self.members.items()}
        quick = {name: each for name, each in own.items() if each is not None}
        if len(quick) < len(own):
            return None

        def joined() -> tuple[Array, Codes]:
            found = [
                self.narrowings[name].shortcut(each, self.estimate[self.spans[name]])
                for name, each in quick.items()
            ]
            rough = [np.empty(0, np.intp), *(units for _, units in found if units is not None)]
            values = np.concatenate([values for values, _ in found], axis=1)
            return values, np.unique(np.concatenate(rough))

        return joined

    def jackknife(self) -> Jackknife:
        run = self.run
        deleter = Deleter(self.deleted, self.terms, self.estimate, run.units, run.execution)
        return deleter.jackknife(run.seed, self.shortcut())

    def resample(self, i: int) -> Any:
        run = self.run
        rows, clusters = data_rows(drawn_units(run, i), run.units)
        new = {} if clusters is None else own_column(run, run.units.labels.name, clusters)
        if (frequency := run.rows.options.get("frequency")) is not None:  # repeats are written out
            new |= own_column(run, frequency.name, np.ones(len(rows), int))
        return run.rows.native(rows, new)


def _named(step: str, term: Term) -> Term:
    own = isinstance(term, StatisticTerm)  # it has the step's name already
    return term if own else replace(term, name=f"{step}:{term.name}")
