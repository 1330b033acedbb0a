"""The g-formula's sum for one intervention: every path from a row's covariates to the outcome."""

import inspect
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes
from bootjack.data.coding import Categorical
from bootjack.effects.changes import inputs
from bootjack.errors import BootjackError, listing
from bootjack.lanes import LANES
from bootjack.schedules.fitted_columns import Columns
from bootjack.schedules.variables import Column, Mechanism, as_column, from_function
from bootjack.schemes.streams import generator
from bootjack.steps import grids
from bootjack.steps.expected import Expected, Maxima
from bootjack.steps.graph import Equation, Graph, causes_first
from bootjack.steps.population import Population

MOST_PATHS = 4096  # from one row: a replicate then takes about 40 µs for each row


@dataclass(frozen=True)
class Intervention:
    """Values or rules by variable. `seen` has, by modelled variable, values that it alone sees."""

    settings: Mapping[str, Any]
    seen: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Paths:
    """The modelled variables in turn, each with its step's name, and then the outcome."""

    stages: tuple[tuple[str, Expected, grids.Grid], ...]
    last: tuple[str, Expected] | Array  # a model's mean, or values by (version, row)

    @property
    def count(self) -> int:
        """Of the paths from each row."""
        return math.prod(len(grid.codes) for _, _, grid in self.stages)

    @property
    def steps(self) -> list[str]:
        last = [self.last[0]] if isinstance(self.last, tuple) else []
        return [*(step for step, _, _ in self.stages), *last]

    @property
    def linear(self) -> bool:
        """Whether the outcome's model is, so that its rows can be summed before it is applied."""
        return isinstance(self.last, tuple) and self.last[1].model.problem.quadratic

    def branches_as(self, other: "Paths") -> bool:
        """Whether the two have the same paths with the same chances."""
        return len(self.stages) == len(other.stages) and all(
            x.same(other_x) and np.array_equal(grid.codes, other_grid.codes)
            for (_, x, grid), (_, other_x, other_grid) in zip(
                self.stages, other.stages, strict=True
            )
        )

    def weights(self, maxima: Mapping[str, Maxima], by_row: Array) -> Array:
        """Weights by (row, lane), shared out among each row's paths."""
        weights = by_row[None]
        for step, expected, grid in self.stages:
            weights = grid.split(weights, expected(maxima[step]), maxima[step])
            weights = weights.reshape(-1, *by_row.shape)
        return weights

    def total(self, maxima: Mapping[str, Maxima], weights: Array, by_row: Array) -> Array:
        """A `linear` outcome's sum by lane, under those `weights`."""
        assert isinstance(self.last, tuple)
        return self.last[1].total(maxima[self.last[0]], weights, by_row)

    def take(self, rows: slice | Codes) -> "Paths":
        stages = tuple((step, x.take(rows), grid.take(rows)) for step, x, grid in self.stages)
        last = self.last
        return Paths(
            stages, (last[0], last[1].take(rows)) if isinstance(last, tuple) else last[:, rows]
        )

    def __call__(self, maxima: Mapping[str, Maxima]) -> Array:
        """The expected outcomes by (outcome, row, lane)."""
        if isinstance(last := self.last, tuple):
            values = last[1](maxima[last[0]])
        else:
            values = np.broadcast_to(last[..., None], (*last.shape, LANES))
        outcomes = len(values) if values.ndim == 4 else 1
        for step, expected, grid in reversed(self.stages):
            values = values.reshape(outcomes, len(grid.codes), -1, *values.shape[-2:])
            values = grid.average(values, expected(maxima[step]), maxima[step])
        return values.reshape(outcomes, *values.shape[-2:])


class _Value(NamedTuple):
    """A variable as it arises, or as it is set."""

    name: str
    is_set: bool

    def __str__(self) -> str:
        return self.name


class _Tracer:
    """Follows the variables in causal order. Each sum multiplies the versions of every row."""

    def __init__(self, graph: Graph, people: Population, outcome: str, asked: Intervention) -> None:
        self.graph, self.people, self.seen, self.n = graph, people, asked.seen, people.size
        self.outcome = graph.outcome(outcome)
        self.by_mean = outcome == self.outcome.fitting.design.response_name
        self.rules = {name: _rule(name, given, people) for name, given in asked.settings.items()}
        self.sources: dict[_Value, dict[str, _Value]] = {}
        waiting = [final := _Value(self.outcome.variable, False)]
        while waiting:
            if (value := waiting.pop()) not in self.sources:
                self.sources[value] = self._sources(value)
                waiting += self.sources[value].values()
        self.final, self.versions = final, 1
        self.values: dict[_Value, Column] = {}

    def _sources(self, value: _Value) -> dict[str, _Value]:
        """Who supplies each input. A rule that names its own variable gets the value replaced."""
        equation = self.graph.equations.get(value.name)
        names = self.rules[value.name].parents if value.is_set else equation and equation.parents
        hidden = () if value.is_set else self.seen.get(value.name, ())
        return {
            name: _Value(name, name in self.rules and name != value.name)
            for name in names or ()
            if name not in hidden
        }

    def paths(self) -> Paths:
        stages: list[tuple[str, Expected, grids.Grid]] = []
        for value in causes_first({key: own.values() for key, own in self.sources.items()}):
            if value.is_set:
                self.values[value] = self._ruled(value)
            elif value.name not in self.graph.equations:
                self.values[value] = self.people.column(value.name)
            elif value == self.final and self.by_mean:
                return Paths(tuple(stages), (self.outcome.step, self._expected(value)))
            else:
                stages.append(self._summed(value))
        outcome = self.values[self.final]
        if outcome.dtype.kind not in "biuf":
            written = self.outcome.fitting.design.response_name
            raise BootjackError(f"{self.final.name!r} has no mean. Name the outcome {written!r}.")
        return Paths(tuple(stages), np.asarray(outcome, float).reshape(-1, self.n))

    def _inputs(self, value: _Value) -> dict[str, Column]:
        """Its inputs, in each version of each row."""
        every = np.arange(self.versions * self.n)
        found = {name: self.values[source] for name, source in self.sources[value].items()}
        if not value.is_set:
            found |= {k: as_column([v]) for k, v in self.seen.get(value.name, {}).items()}
        return {name: column.take(every % len(column)) for name, column in found.items()}

    def _ruled(self, value: _Value) -> Column:
        rule, given = self.rules[value.name], self._inputs(value)
        size = self.versions * self.n if given else 1

        def at(rows: slice) -> Column:
            own = {name: column[rows].copy() for name, column in given.items()}
            result = rule.function(own, generator(rows.stop), count := len(range(size)[rows]))
            if hasattr(result, "rvs") or np.shape(result) not in ((), (count,)):
                raise _no_rule(value.name)
            column = as_column(result)
            return column if column.ndim else np.full(count, column)

        whole, part = at(slice(0, size)), at(slice(0, (size + 1) // 2))
        if not pd.Series(whole[: len(part)]).equals(pd.Series(part)):
            raise _no_rule(value.name)
        return whole

    def _expected(self, value: _Value) -> Expected:
        frame = pd.DataFrame(self._inputs(value), pd.RangeIndex(self.versions * self.n), copy=False)
        differ = [k for k, own in self.sources[value].items() if len(self.values[own]) > self.n]
        return Expected.of(self.graph.equations[value.name].fitting, frame, self.n, differ)

    def _summed(self, value: _Value) -> tuple[str, Expected, grids.Grid]:
        equation, expected = self.graph.equations[value.name], self._expected(value)
        columns, grid = Columns.of(equation.fitting), self._grid(value, expected)
        shape = len(grid.codes), self.versions, self.n
        self.versions *= len(grid.codes)
        if self.versions > MOST_PATHS:
            raise BootjackError(
                f"The sum over {value.name!r} and the variables before it has {self.versions:,} "
                f"terms for each row, over the limit of {MOST_PATHS:,}. Model fewer variables."
            )
        observed = self.people.fitted_column(equation)
        codes = np.broadcast_to(grid.codes, shape).ravel()
        self.values[value] = as_column(columns.values(codes, observed))
        return equation.step, expected, grid

    def _grid(self, value: _Value, expected: Expected) -> grids.Grid:
        fitting = self.graph.equations[value.name].fitting
        design, model = fitting.design, expected.model
        if fitting.spec.shares:
            return grids.Categories(
                np.arange(len(design.categories or ()), dtype=float)[:, None, None]
            )
        if design.categories is not None:
            return grids.TwoPoints()
        if "trials" in fitting.options:
            raise BootjackError(
                f"{value.name!r} counts events among trials, which can only be the outcome here. "
                "Give each trial a row."
            )
        if self._is_linear_in(value):
            return grids.TwoPoints(design.y.mean(), design.y.mean() + (design.y.std() or 1))
        if fitting.spec.law is None or fitting.solution.working:
            raise BootjackError(
                f"The model of {value.name!r} supplies only its mean here, so the later models "
                "must be linear in it. Fit it by bj.linear, perhaps in logs, or by bj.poisson."
            )
        mean = expected(Maxima.at(model.limit.theta[:, None]))[..., 0]
        if fitting.spec.response == "count":
            return grids.Counts.of(expected, mean)
        if not model.dispersion > 0:
            raise BootjackError(
                f"The model of {value.name!r} fits exactly, so it has no law. Write it as an "
                "expression in the later formulas."
            )
        smooth = all(self._reads_plainly(each, value.name) for each in self._readers(value))
        return grids.Normal.of(expected, mean, self.people.repeats, smooth=smooth)

    def _readers(self, value: _Value) -> list[_Value]:
        return [each for each, own in self.sources.items() if value in own.values()]

    def _reads_plainly(self, reader: _Value, name: str) -> bool:
        """Whether it is a model whose predictor is linear in a variable."""
        if reader.is_set:
            return False
        design = self.graph.equations[reader.name].fitting.design
        return name not in inputs(*design.offsets.values()) and all(
            factor.expression.code is None and not isinstance(coding, Categorical)
            for factor, coding in zip(design.factors, design.layout.codings, strict=True)
            if name in inputs(factor)
        )

    def _is_linear_in(self, value: _Value) -> bool:
        """Whether the expected outcome is, so that only the variable's mean counts."""
        moved, waiting = set(), [value]
        while waiting:
            moved.add(each := waiting.pop())
            if not all(self._reads_plainly(one, each.name) for one in self._readers(each)):
                return False
            waiting += self._readers(each)
        names = {each.name for each in moved}
        for each in moved:
            equation = self.graph.equations[each.name]
            design, last = equation.fitting.design, each == self.final and self.by_mean
            if not (last or (design.response_name == each.name and design.categories is None)):
                return False
            if each != value and not (
                equation.fitting.spec.least_squares and _apart(equation, names)
            ):
                return False
        return True


def trace(graph: Graph, people: Population, outcome: str, asked: Intervention) -> Paths:
    tracer = _Tracer(graph, people, outcome, asked)
    every = {name for rule in tracer.rules.values() for name in rule.parents}
    every |= (causes := graph.causes(tracer.outcome.parents))
    if idle := [name for name in asked.settings if name not in every]:
        raise BootjackError(
            f"No model leads from {listing(idle)} to {outcome!r}, so setting it would change "
            f"nothing. The outcome responds to {listing(sorted(causes))}."
        )
    return tracer.paths()


def _apart(equation: Equation, names: Collection[str]) -> bool:
    """Whether no term multiplies two of these variables."""
    design = equation.fitting.design
    reads = [not set(inputs(factor)).isdisjoint(names) for factor in design.factors]
    return all(sum(reads[i] for i, _ in factors) < 2 for _, factors in design.layout.products)


def _rule(name: str, given: Any, people: Population) -> Mechanism:
    people.require(name)
    if isinstance(given, Mechanism):
        return given
    if callable(given) and not hasattr(given, "rvs"):
        if "rng" in inspect.signature(given).parameters:
            raise _no_rule(name)
        return from_function(given, repr(name), people.names)
    if not pd.api.types.is_scalar(given) or pd.isna(given):
        raise _no_rule(name)
    return Mechanism((), lambda values, rng, n: given)


def _no_rule(name: str) -> BootjackError:
    return BootjackError(
        f"Set {name!r} to one value, or by a function that gives each unit a value from its own "
        "variables alone, such as lambda age: age > 50. It may not draw at random, or compute a "
        "summary such as a median: write the number in."
    )
