"""A design and its maximised likelihood, joined: the record behind a `Fit`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack.arrays import Array
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.errors import listing
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.choice import ChoiceSets
from bootjack.models.floors import Floors
from bootjack.models.influence import per_unit
from bootjack.models.model import Model, estimate
from bootjack.models.refits import Refits
from bootjack.models.specs import MODELS, ModelSpec
from bootjack.run.jackknife import Jackknife, without_each
from bootjack.run.provenance import ModelErrors
from bootjack.run.resamples import repeated_rows, written_out

KINDS = {name: (spec.family, spec.response, spec.title) for name, spec in MODELS.items()}


@dataclass(frozen=True, eq=False)
class Fitting:
    """`units` describe the rows of the model, which in a choice model are the choice sets."""

    spec: ModelSpec
    design: Design
    model: Model
    units: Units
    sets: ChoiceSets | None
    options: Mapping[str, Any]  # the keyword options of the fit, less those that were None

    @classmethod
    def of(cls, spec: ModelSpec, design: Design, x: Array, options: Mapping[str, Any]) -> "Fitting":
        """Fit the model. The matrix x is overwritten."""
        units, y, sets = design.rows.units, design.y, None
        if design.choice_set is not None:
            sets = ChoiceSets.of(design.choice_set)
            units = _by_set(design, sets)
            x, y, offset = sets.differences(x), sets.chosen(y), sets.offsets(design.offset)
        else:
            m = len(design.categories or ()) - 1 if spec.by_category else 1
            x, offset = x[:, None], np.zeros((len(y), m))
            if design.offset is not None:
                offset[:, 0] = design.offset
        y = np.require(y, float, ["C", "W"])  # as the kernels were compiled for
        model = estimate(spec.family, x, y, offset, _weights(units), units.n_obs)
        return cls(spec, design, model, units, sets, options)

    @property
    def kind(self) -> str:
        return self.spec.name

    @cached_property
    def terms(self) -> tuple[str, ...]:
        if not self.spec.by_category:
            return self.design.terms
        others = (self.design.categories or ())[:-1]
        return tuple(f"{category}:{term}" for category in others for term in self.design.terms)

    @property
    def title(self) -> str:
        return f"{self.spec.title}: {self.design.formula}"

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
            role = "base" if self.spec.by_category else "event"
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
        if self.spec.working and self.n_outside:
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

    def with_model(self, model: Model, units: Units) -> "Fitting":
        """The same specification, fitted to other rows."""
        return replace(self, model=model, units=units)

    def default_vcov(self) -> str:
        if self.units.cluster is not None:
            return "cluster"
        return "hc1" if self.spec.working or self.units.weights is not None else "model"

    def covariance(self, vcov: str) -> Array:
        model, units = self.model, self.units
        with blas.one_thread():
            middle = influence.covariance(model, units, vcov)
        known = np.isfinite(model.coef)
        if vcov != "model":  # a lone unit's residual is zero, so it hides its own variance
            resting = self.resting(units if vcov == "cluster" else influence.rows_alone(units))
            known &= [unit is None for unit in resting]
        functionals = np.where(known[:, None], model.functionals, np.nan)
        if vcov != "model":  # what rests on exact rows has no residuals but rounding
            functionals[
                known & model.rests_on_exact_rows(functionals) & (model.residual_df > 0)
            ] = 0
        return functionals @ middle @ functionals.T

    def errors(self, vcov: str | None = None) -> ModelErrors:
        """The standard errors, degrees of freedom and floors behind `summary`."""
        kind, model, df = vcov or self.default_vcov(), self.model, None
        errors = np.sqrt(np.maximum(self.covariance(kind).diagonal(), 0))
        if kind == "cluster" or model.problem.quadratic:
            df = self.units.count - 1 if kind == "cluster" else model.residual_df
        own = ModelErrors(kind, tuple(errors.tolist()), df)
        if vcov is not None or kind == "model":
            return own
        with blas.one_thread():
            floors = Floors(model, self.units).of_coefficients()
        kept = [None if math.isnan(e) else f for e, f in zip(errors, floors, strict=True)]
        return replace(own, floors=tuple(kept)) if any(kept) else own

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
