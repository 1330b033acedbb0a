"""A design and its maximised likelihood, joined: the record behind a `Fit`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.data.design import Design, Response
from bootjack.data.units import Units
from bootjack.engine.execution import Execution
from bootjack.errors import listing
from bootjack.memo import cached_property
from bootjack.models import families
from bootjack.models.choice import ChoiceSets
from bootjack.models.influence import per_unit
from bootjack.models.model import Model, estimate
from bootjack.models.refits import Refits
from bootjack.run.jackknife import Jackknife, without_each
from bootjack.run.resamples import repeated_rows, written_out

KINDS: dict[str, tuple[families.Family, Response, str]] = {
    "linear": (families.NORMAL, "number", "Linear regression"),
    "linear_probability": (families.NORMAL, "binary", "Linear probability model"),
    "logit": (families.LOGIT, "binary", "Logit"),
    "probit": (families.PROBIT, "binary", "Probit"),
    "multinomial": (families.CATEGORICAL, "category", "Multinomial logit"),
    "poisson": (families.POISSON, "count", "Poisson regression"),
    "choice": (families.CATEGORICAL, "choice", "Conditional logit"),
}


@dataclass(frozen=True, eq=False)
class Fitting:
    """`units` describe the rows of the model, which in a choice model are the choice sets."""

    kind: str
    design: Design
    model: Model
    units: Units
    sets: ChoiceSets | None
    options: Mapping[str, Any]  # the keyword options of the fit, less those that were None

    @classmethod
    def of(cls, kind: str, design: Design, x: Array, options: Mapping[str, Any]) -> "Fitting":
        """Fit the model. The matrix x is overwritten."""
        units, y, sets = design.rows.units, design.y, None
        if design.choice_set is not None:
            sets = ChoiceSets.of(design.choice_set)
            units = _by_set(design, sets)
            x, y, offset = sets.differences(x), sets.chosen(y), sets.offsets(design.offset)
        else:
            m = len(design.categories or ()) - 1 if kind == "multinomial" else 1
            x, offset = x[:, None], np.zeros((len(y), m))
            if design.offset is not None:
                offset[:, 0] = design.offset
        y = np.require(y, float, ["C", "W"])  # as the kernels were compiled for
        model = estimate(KINDS[kind][0], x, y, offset, _weights(units), units.n_obs)
        return cls(kind, design, model, units, sets, options)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        if self.kind != "multinomial":
            return self.design.terms
        others = (self.design.categories or ())[:-1]
        return tuple(f"{category}:{term}" for category in others for term in self.design.terms)

    @property
    def title(self) -> str:
        return f"{KINDS[self.kind][2]}: {self.design.formula}"

    @property
    def facts(self) -> tuple[str, ...]:
        design, units = self.design, self.units
        facts = [f"{design.rows.units.n_obs:,} rows"]
        if self.sets is not None:
            facts.append(f"{units.n_obs:,} choice sets")
        if units.cluster is not None:
            facts.append(f"{units.count:,} clusters")
        if units.weights is not None:
            facts.append("weighted")
        if design.categories is not None and self.sets is None:
            role = "base" if self.kind == "multinomial" else "event"
            facts.append(f"{role}: {design.response_name} = {design.categories[-1]}")
        return tuple(facts)

    @cached_property
    def n_outside(self) -> int:
        """For a linear model, the rows whose fitted value is outside 0 to 1."""
        outside = np.abs(self.model.eta[:, 0] - 0.5) > 0.5 + 1e-12
        copies = self.units.frequency
        return int(outside.sum() if copies is None else copies @ outside)

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Sentences that name the coefficients with no single finite estimate."""
        coef, terms, limit = self.model.coef, np.array(self.terms), self.model.limit
        aliased, found = np.isnan(self.model.functionals[:, 0]), []
        if aliased.any():
            found.append(
                f"Collinear terms: the data cannot tell {listing(terms[aliased])} from the rest of "
                "the model, so they are NaN. Remove or merge terms to estimate them."
            )
        if limit.separated.size:
            signs = (np.isposinf(coef), np.isneginf(coef), np.isnan(coef) & ~aliased)
            verdicts = zip(signs, ("+inf", "-inf", "undefined (NaN)"), strict=True)
            named = "; ".join(f"{listing(terms[on])} {it}" for on, it in verdicts if on.any())
            found.append(
                f"Separation: in {len(np.unique(limit.separated)):,} of the rows the model can "
                f"rule an outcome out, so the likelihood has no finite maximum: {named}."
            )
        return tuple(found)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = (*self.design.rows.notes, *self.problems)
        if self.kind == "linear_probability" and self.n_outside:
            counts = f"{self.n_outside:,} of {self.units.n_obs:,}"
            return (*notes, f"{counts} fitted probabilities lie outside 0 to 1.")
        return notes

    def stratified(self, strata: Any) -> "Fitting":
        if strata is None:
            return self
        found = self.design.rows.stratified(strata)
        if self.sets is None:
            return replace(self, units=found)
        units = replace(self.units, strata=found.strata, stratum_labels=found.stratum_labels)
        return replace(self, units=units)

    def written_out(self) -> "Fitting":
        """The same fit with each row repeated as its frequency says."""
        units, problem = written_out(self.units), self.model.problem
        if (frequency := self.units.frequency) is None:
            return self
        problem = replace(problem, weights=problem.weights / frequency)
        again = repeated_rows(self.units)
        factors = tuple(codes[again] for codes in self.model.factors)
        model = replace(self.model, problem=problem.rows(again), factors=factors)
        return replace(self, model=model, units=units)

    def lone_units(self, units: Units) -> Any:
        """The units that may alone determine some quantity: those with a leverage of 1 or more."""
        problem = self.model.problem
        return np.flatnonzero(per_unit(problem.weights * problem.lengths, units) > 1 - 1e-6)

    def resting(self, units: Units) -> list[str | None]:
        """For each coefficient, a unit without which it is undefined."""
        lone = self.lone_units(units)
        if not lone.size:
            return [None] * len(self.terms)
        values = without_each(lone, Refits.of(self.model, units), units, Execution())
        return Jackknife(values, units.labels[lone]).resting(self.model.coef)


def _by_set(design: Design, sets: ChoiceSets) -> Units:
    units = design.rows.units
    return Units(
        design.choice_set_labels,
        cluster=sets.by_set(units.cluster) if design.clustered else None,
        cluster_labels=units.cluster_labels if design.clustered else None,
        weights=sets.by_set(units.weights),
        frequency=sets.by_set(units.frequency),
        noun="choice sets",
    )


def _weights(units: Units) -> Array:
    """Frequencies times weights, which are scaled to a mean of 1."""
    weights = np.ones(units.n_rows) if units.frequency is None else units.frequency.copy()
    if units.weights is not None:
        weights *= units.weights / units.weights.max()
        weights *= units.n_obs / weights.sum()
    return weights
