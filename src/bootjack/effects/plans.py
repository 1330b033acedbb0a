"""The scenarios and terms behind average effects, predictions and shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bootjack.arrays import Array, Codes
from bootjack.data.copies import snapshot
from bootjack.data.design import Variable
from bootjack.data.frames import as_source, lone_column, require_same_order
from bootjack.data.limits import require_room
from bootjack.effects import curves
from bootjack.effects.averages import Averages
from bootjack.effects.changes import Affected, inputs, reference_level
from bootjack.effects.terms import ALONE, Comparisons
from bootjack.errors import BootjackError, unknown
from bootjack.memo import cached_property
from bootjack.models.choice import ChoiceSets, arrange
from bootjack.models.coefficients import Coefficients
from bootjack.models.fitting import Fitting
from bootjack.models.prediction import new_rows, row_weights
from bootjack.run.resamples import repeated_rows
from bootjack.run.terms import NoEffect, common_value


@dataclass(frozen=True)
class EffectPlan:
    """Some named terms, and how to compute them."""

    terms: Sequence[str]
    averages: Averages
    compare: Comparisons
    notes: Sequence[str] = ()
    no_effect: Sequence[NoEffect | None] = ()  # by term, if it is a level


@dataclass
class _Builder:
    """Gathers scenarios on the fit's own rows, and the terms that compare them."""

    source: Coefficients
    changes: list[sparse.csr_array] = field(default_factory=list)
    slopes: list[bool] = field(default_factory=list)
    terms: list[tuple[str, int, int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    entries: int = 0

    def add(self, part: Affected, change: Array, *, slope: bool = False) -> int:
        """Add a scenario from the change in the affected columns, and give its number."""
        sets, width = self.source.original.sets, len(self.source.original.design.terms) + 1
        row, column = np.nonzero(change)
        values, column, shape = change[row, column], part.columns[column], (len(change), width)
        if sets is not None:
            row, column = sets.codes[row], sets.places[row] * width + column
            shape = (len(sets.last), (sets.m + 1) * width)
        self.entries += len(values) + len(change)
        require_room(self.entries, 8, "The table of changes for these effects")
        self.changes.append(sparse.csr_array((values, (row, column)), shape))
        self.slopes.append(slope)
        return len(self.slopes) - 1

    @cached_property
    def unchanged(self) -> int:
        """The number of the scenario in which the rows stay as they are."""
        design = self.source.original.design
        return self.add(Affected.of(design, ()), np.zeros((len(design.y), 0)))

    def averages(self, slots: Codes, counts: Array, *, own: bool = False) -> Averages:
        original, model = self.source.original, self.source.model
        units = self.source.fitting.units
        design = original.design
        x = arrange(original.spec, design, *design.encode(design.rows.read), original.sets)[0]
        changes = self.changes
        if self.source.fitting is not original:  # its repeated rows are written out
            rows = repeated_rows(original.units)
            x, slots, counts = x[rows], slots[rows], counts[rows]
            changes = [change[rows] for change in changes]
        scenarios = self.source.fitting.glm.scenarios.of(
            model, x, model.eta, changes, self.slopes, own=own
        )
        weights = model.problem.weights
        prior = weights if units.copies is None else weights / units.copies
        return Averages(scenarios, slots, prior, counts, units)


def effect_scenarios(source: Coefficients, variable: str | None, *, ratio: bool) -> _Builder:
    """The changes in the design that the effect of one variable, or of each, compares."""
    fitting, built = source.original, _Builder(source)
    variables = variables_of(fitting, variable)
    for each in variables:
        part = Affected.of(fitting.design, [each.name])
        (_number if each.levels is None else _contrasts)(built, part, each, ratio)
    if ratio and any(each.levels is None for each in variables):
        built.notes.append("The ratio for a number x compares x + 1 with x.")
    return built


def effect_plan(source: Coefficients, variable: str | None, *, ratio: bool) -> EffectPlan:
    """The average effect of one variable, or of each."""
    fitting, built = source.original, effect_scenarios(source, variable, ratio=ratio)
    n, sets, labels = fitting.units.n_rows, fitting.sets, _outcomes(fitting)
    if sets is None:
        averages = built.averages(np.tile(np.arange(len(labels)), (n, 1)), np.ones(n))
    else:
        slots, sizes = np.zeros((n, sets.m + 1), np.intp), np.bincount(sets.codes).astype(float)
        averages = built.averages(slots, sizes, own=True)
    count = len(labels)
    terms = [
        (label + name, a * count + k, ALONE if b == ALONE else b * count + k)
        for k, label in enumerate(labels)
        for name, a, b in built.terms
    ]
    names, first, second = zip(*terms, strict=True)
    compare = Comparisons(np.array(first), np.array(second), ratio)
    return EffectPlan(names, averages, compare, built.notes)


def curve_plan(source: Coefficients, variable: Variable, values: Sequence[Any]) -> EffectPlan:
    """The average expected response, with every row at each of some values of a variable."""
    fitting, built, name = source.original, _Builder(source), variable.name
    part, labels = Affected.of(fitting.design, [name]), _outcomes(fitting)
    for value in values:
        new = part.encode({name: value}) if variable.levels is None else part.at_level(name, value)
        built.add(part, new - part.observed)
    n, count = fitting.units.n_rows, len(labels)
    averages = built.averages(np.tile(np.arange(count), (n, 1)), np.ones(n))
    first = np.arange(len(values) * count).reshape(-1, count).T.ravel()
    return EffectPlan(
        [label + point for label in labels for point in curves.labels(name, values)],
        averages,
        Comparisons(first, np.full(len(first), ALONE)),
        no_effect=[common_value(k) for k in range(count) for _ in values],
    )


def _outcomes(fitting: Fitting) -> list[str]:
    """The prefix of the terms of each outcome."""
    if not fitting.spec.shares:
        return [""]
    return [f"{category}:" for category in fitting.design.categories or ()]


def variables_of(fitting: Fitting, name: str | None) -> list[Variable]:
    design = fitting.design
    known = {each.name: each for each in design.variables}
    if name is not None:
        offsets = {
            each: Variable(each, "number", None) for each in inputs(*design.offsets.values())
        }
        known = offsets | known
        if not isinstance(name, str) or name not in known:
            raise unknown("variable", name, known)
    chosen = list(known.values()) if name is None else [known[name]]
    if fitting.sets is not None:
        last, frame = fitting.sets.last[fitting.sets.codes], design.rows.read
        columns = ((each, frame[each.name].to_numpy()) for each in chosen)
        chosen = [each for each, values in columns if (values != values[last]).any()]
        if not chosen:
            raise BootjackError(
                f"{name!r} is the same throughout each choice set, so it cannot change for one "
                "alternative alone.⟦ Use shares(by=..., change=...) to see what it does to each.|⟧"
            )
    elif name is None:  # a column of ones is an intercept by another name
        frame = design.rows.read
        chosen = [each for each in chosen if each.kind != "binary" or not frame[each.name].all()]
    if not chosen:
        raise BootjackError("The model has no variable to have an effect.⟦ Use predict().|⟧")
    return chosen


def _contrasts(built: _Builder, part: Affected, variable: Variable, ratio: bool) -> None:
    name, base = variable.name, reference_level(part.design, variable)
    before, reference = part.at_level(name, base), ALONE
    fitting = built.source.fitting
    linear = bool(fitting.spec.least_squares or fitting.solution.quantiles) and not ratio
    if not linear:
        reference = built.add(part, before - part.observed)
    for level in variable.levels or ():
        if level != base:  # in a linear model the other terms cancel, whether known or not
            change = part.at_level(name, level) - (before if linear else part.observed)
            term = f"{name}[{level} {'/' if ratio else '-'} {base}]"
            built.terms.append((term, built.add(part, change, slope=linear), reference))


def _number(built: _Builder, part: Affected, variable: Variable, ratio: bool) -> None:
    name, column = variable.name, part.frame[variable.name]
    if column.dtype.kind not in "biuf":
        raise BootjackError(
            f"{name!r} holds dates or times, which have no unit for an effect. Put a number, such "
            "as a count of days, in the data, or name another variable."
        )
    if ratio:
        change = part.encode({name: column.to_numpy(float) + 1}) - part.observed
        built.terms.append((name, built.add(part, change), built.unchanged))
        if np.isnan(change).any():
            built.notes.append(f"The model is undefined at some values of {name!r} + 1.")
        return
    change = part.derivative(name)
    if (bad := np.isnan(change).any(axis=1)).any():
        built.notes.append(f"The model has no finite slope in {name!r} at {column[bad].iloc[0]}.")
    elif not change.any():
        change[:] = np.nan
        built.notes.append(
            f"The model changes with {name!r} only in steps, so it has no slope. Put the steps in "
            "a column of their own to get their contrasts."
        )
    built.terms.append((name, built.add(part, change, slope=True), ALONE))


def shares_plan(source: Coefficients, by: Any, change: Mapping[str, Any] | None) -> EffectPlan:
    """Each alternative's share of the fit's choice sets, and the same after a change."""
    design, sets, built = source.original.design, source.original.sets, _Builder(source)
    assert sets is not None
    codes, names = design.rows.labels(by)
    slots = np.zeros((len(sets.last), sets.m + 1), np.intp)
    slots[sets.codes, sets.places] = codes
    new = {} if change is None else _new_values(source.original, change)
    kinds = [("share", built.unchanged, ALONE)]
    if new:
        part = Affected.of(design, new)
        moved = part.encode(new) - part.observed
        if (bad := np.isnan(moved).any(axis=1)).any():
            raise BootjackError(
                f"The change leaves the model undefined in {bad.sum():,} rows (first: "
                f"{part.frame.index[bad][0]!r}). Give every row a value that the formula can take."
            )
        after = built.add(part, moved)
        kinds += [("new", after, ALONE), ("change", after, built.unchanged)]
    every = np.arange(len(names))
    first = np.concatenate([a * len(names) + every for _, a, _ in kinds])
    second = np.concatenate([np.where(b == ALONE, ALONE, every) for _, _, b in kinds])
    terms = [f"{kind}[{level}]" for kind, _, _ in kinds for level in names]
    no_effect = [common_value() if b == ALONE else None for _, _, b in kinds for _ in names]
    averages = built.averages(slots, np.ones(len(slots)))
    return EffectPlan(terms, averages, Comparisons(first, second), no_effect=no_effect)


def _new_values(fitting: Fitting, change: Any) -> dict[str, Any]:
    design, frame, new = fitting.design, fitting.design.rows.frame, {}
    if not (isinstance(change, Mapping) and change):
        raise BootjackError("change= takes new values by column, such as {'price': 10}.")
    known = inputs(*design.factors, *design.offsets.values())
    for name, given in change.items():
        if name not in known:
            raise unknown("variable", name, known)
        values = given(snapshot(frame)) if callable(given) else given
        if not pd.api.types.is_scalar(values):
            column = lone_column(values, f"The change in {name!r}")
            if len(column.index) != len(frame):
                raise BootjackError(
                    f"The change in {name!r} has {len(column.index):,} values for the fit's "
                    f"{len(frame):,} rows. Give one value, or a function of the data."
                )
            require_same_order(column, as_source(frame), f"The change in {name!r}")
            values = pd.Series(column.raw(0)).array
        new[name] = values
    return new


class PredictionRows(NamedTuple):
    """New data as `new_rows` gives them, less any rows that an average leaves out."""

    x: Array
    offsets: Array
    sets: ChoiceSets | None
    index: pd.Index
    weights: Array
    notes: list[str]


def prediction_rows(
    fitting: Fitting, data: Any, average: bool, offset: Any, exposure: Any
) -> PredictionRows:
    if average and fitting.sets is not None:
        raise BootjackError(
            "The chances in a choice set add up to 1, so their average says nothing. Leave out "
            "average=, or use shares(by=...)."
        )
    x, offsets, sets, index = new_rows(fitting, data, offset, exposure)
    weights, notes = row_weights(fitting, data) if average else (np.ones(len(x)), [])
    if average:
        if (gaps := np.isnan(x).any(axis=(1, 2)) | np.isnan(weights)).any():
            notes += [
                f"The average leaves out {gaps.sum():,} rows with missing or undefined values."
            ]
        kept = ~gaps & (weights > 0)
        x, offsets, index, weights = x[kept], offsets[kept], index[kept], weights[kept]
    if not len(x):
        raise BootjackError("There is no complete row to predict. Pass data with at least one.")
    return PredictionRows(x, offsets, sets, index, weights, notes)


def prediction_plan(
    source: Coefficients, data: Any, average: bool, offset: Any, exposure: Any
) -> EffectPlan:
    """The expected response at each row of new data, or the average over those rows."""
    fitting, units, labels = source.original, None, _outcomes(source.original)
    found = prediction_rows(fitting, data, average, offset, exposure)
    x, offsets, sets, index, weights, notes = found
    if average and _stand_for_units(source, index):
        units = fitting.units
        weights = weights if units.copies is None else weights / units.copies
        notes.append(
            "These are the fit's rows, and some coefficients rest on one unit. So the rows are "
            "resampled with their units, and the average is for the population that those come "
            "from."
        )
    scenarios, n = fitting.glm.scenarios.at(fitting.model, x, offsets), len(x)
    rows = ["average"] if average else row_names(index)
    terms = [label + row for label in labels for row in rows]
    if average:
        slots, first = np.tile(np.arange(len(labels)), (n, 1)), np.arange(len(labels))
    else:
        slots = np.arange(n * scenarios.outcomes).reshape(n, -1)
        first = slots.T.ravel() if sets is None else slots[sets.codes, sets.places]
    averages = Averages(scenarios, slots, weights, np.full(n, 1.0 if average else 1 / n), units)
    compare = Comparisons(first, np.full(len(first), ALONE))
    return EffectPlan(
        terms, averages, compare, notes, [common_value(k) for k in range(len(labels)) for _ in rows]
    )


def _stand_for_units(source: Coefficients, index: pd.Index) -> bool:
    """Whether these are the fit's own rows, some of which only their own unit can predict.

    Held fixed, such rows would make the average undefined in each replicate that lacks the unit.
    """
    if source.run.scheme.draws_responses or not index.equals(source.run.units.index):
        return False
    return any(unit is not None for unit in source.resting)


def row_names(index: pd.Index) -> list[str]:
    """The rows' labels if they tell them apart, or else their positions."""
    names = [str(label) for label in index]
    return names if len(set(names)) == len(names) else [str(i) for i in range(len(names))]
