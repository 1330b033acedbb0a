"""A design and its solution, joined: the record behind a `Fit`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack.arrays import Array, Mask
from bootjack.data.design import Design
from bootjack.data.rows import Rows
from bootjack.data.units import Units
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError, listing
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.choice import ChoiceSets
from bootjack.models.glm import Glm
from bootjack.models.model import Model
from bootjack.models.solution import Factory, Solution
from bootjack.models.specs import ModelSpec
from bootjack.run.jackknife import Deleter
from bootjack.run.provenance import Call, Layout, ModelErrors
from bootjack.run.resamples import repeated_rows, written_out
from bootjack.run.terms import Term

_WEAK = 10  # Staiger and Stock's rule of thumb for a first stage's F


@dataclass(frozen=True, eq=False)
class Fitting:
    """`units` describe the rows of the model, which in a choice model are the choice sets."""

    spec: ModelSpec
    design: Design
    solution: Solution
    units: Units
    sets: ChoiceSets | None
    options: Mapping[str, Any]  # the keyword options of the fit, less those that were None
    vcov: str | None = None  # the default covariance, if one was chosen
    remarks: tuple[str, ...] = ()  # notes on where it came from

    @classmethod
    def of(cls, spec: ModelSpec, design: Design, x: Array, options: Mapping[str, Any]) -> "Fitting":
        """Fit the model. The matrix x is overwritten."""
        sets = None if design.choice_set is None else ChoiceSets.of(design.choice_set)
        units = design.rows.units if sets is None else _by_set(design.rows.units, design, sets)
        solve: Factory = spec.solve_panel if design.has_parts else spec.solve
        return cls(spec, design, solve(spec, design, x, units, sets, options), units, sets, options)

    @property
    def rows(self) -> Rows:
        """The rows that are resampled."""
        return self.design.rows

    @property
    def n_dropped(self) -> int:
        return self.rows.n_dropped

    @property
    def call(self) -> Call:
        """The call that made it, for a saved run."""
        return Call(self.spec.name, {"formula": self.design.formula, **self.options})

    def in_memory(self, reason: str) -> "Fitting":
        """The fit with all its rows at hand. One on stored data loads them, for this reason."""
        return self

    def completed(self, data: Any) -> Any:
        """New data, with any columns that the model computes for itself."""
        return data

    @property
    def model(self) -> Model:
        """The solver's record. A model that has none refuses."""
        return self.solution.linear_predictors()

    @property
    def glm(self) -> Glm:
        """The solution that holds `model`."""
        return self.solution if isinstance(self.solution, Glm) else Glm(self.model)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        names = self.solution.names(self.design)
        if not self.spec.by_category:
            return names
        others = (self.design.categories or ())[:-1]
        return tuple(f"{category}:{term}" for category in others for term in names)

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
            facts.append(f"{units.counted} clusters")
        if units.weights is not None:
            facts.append("weighted")
        if quantiles := self.solution.quantiles:
            many = f"{len(quantiles)} quantiles from {min(quantiles)} to {max(quantiles)}"
            facts.append(many if quantiles[1:] else f"quantile {quantiles[0]}")
        if self.spec.response == "ordered":
            facts.append(f"{self.options.get('link', 'logit')} link")
        elif design.categories is not None and self.sets is None:
            role = "base" if self.spec.by_category else "event"
            facts.append(f"{role}: {design.response_name} = {design.categories[-1]}")
        if design.absorbed:
            levels = (f"{factor.name} ({factor.levels:,})" for factor in design.absorbed)
            facts.append(f"absorbed: {', '.join(levels)}")
        facts += [f"first-stage F of {term}: {f:,.1f}" for term, f in self.strengths.items()]
        return tuple(facts)

    @cached_property
    def strengths(self) -> dict[str, float]:
        """By endogenous regressor, the F of its first stage under the default covariance."""
        found = self.solution.strengths(self.units, self.default_vcov())
        return {self.terms[j]: f for j, f in found.items()}

    @property
    def layout(self) -> Layout:
        return Layout.of(self.design.rows, self.solution.absorbed)

    @cached_property
    def n_outside(self) -> int:
        """For a linear model, the rows whose fitted value is outside 0 to 1."""
        rows, copies = outside(self.solution.fitted()), self.units.frequency
        return int(rows.sum() if copies is None else copies @ rows)

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Sentences that name the coefficients with no single finite estimate."""
        return self.solution.problems(self.terms)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = (*self.design.rows.notes, *self.problems, *self.solution.notes(self.units))
        notes += self.remarks
        if weak := [term for term, f in self.strengths.items() if f < _WEAK]:
            notes += (
                f"The instruments for {listing(weak)} are weak, with an F under {_WEAK}. The "
                "default intervals allow for that, and may be unbounded; standard errors do not.",
            )
        if self.spec.working and self.n_outside:
            counts = f"{self.n_outside:,} of {self.units.n_obs:,}"
            return (*notes, f"{counts} fitted probabilities lie outside 0 to 1.")
        return notes

    def stratified(self, strata: Any) -> "Fitting":
        if strata is None:
            return self
        found = self.rows.stratified(strata)
        if self.sets is None:
            return replace(self, units=found)
        units = replace(self.units, strata=found.strata, stratum_labels=found.stratum_labels)
        return replace(self, units=units)

    def written_out(self) -> "Fitting":
        """The same fit with each row repeated as its frequency says."""
        units = written_out(self.units)
        if (frequency := self.units.frequency) is None:
            return self
        solution = self.solution.written_out(repeated_rows(self.units), frequency)
        return replace(self, solution=solution, units=units)

    def with_model(self, model: Model, units: Units) -> "Fitting":
        """The same specification, fitted to other rows."""
        return replace(self, solution=replace(self.glm, model=model), units=units)

    def default_vcov(self) -> str:
        if self.vcov is not None:
            return self.vcov
        if self.units.cluster is not None:
            return "cluster"
        robust = (
            self.spec.working
            or self.solution.working
            or self.solution.quantiles
            or self.units.weights is not None
        )
        return "hc1" if robust else "model"

    def covariance(self, vcov: str) -> Array:
        """The covariance of the coefficients."""
        with blas.one_thread():
            found = self.solution.covariance(self.units, vcov)
            if vcov == "cluster" and self.units.crossed and (found.diagonal() <= 0).any():
                alone = np.max([each.diagonal() for each in self._by_way()], axis=0)
                np.fill_diagonal(found, np.where(found.diagonal() <= 0, alone, found.diagonal()))
            if units := self.hiding(vcov):
                hidden = [term in units for term in self.terms]
                found[hidden] = found[:, hidden] = np.nan
        return found

    def hiding(self, vcov: str) -> dict[str, str]:
        """By term, any lone unit whose residual of zero hides its variance from a sandwich."""
        if vcov == "model":
            return {}
        units = self.units if vcov == "cluster" else influence.rows_alone(self.units)
        with blas.one_thread():
            lone = zip(self.terms, self.resting(units), strict=True)
        return {term: unit for term, unit in lone if unit is not None}

    def _by_way(self) -> list[Array]:
        return [self.solution.covariance(way, "cluster") for way in self.units.ways]

    def errors(self, vcov: str | None = None) -> ModelErrors:
        """The standard errors, degrees of freedom and floors behind `Fit.summary`."""
        kind = vcov or self.default_vcov()
        errors = np.sqrt(np.maximum(self.covariance(kind).diagonal(), 0))
        df = self.units.fewest - 1 if kind == "cluster" else self.solution.df
        own = ModelErrors(kind, tuple(errors.tolist()), df)
        plain = vcov is not None or (kind == "model" and not self.solution.irregular)
        if plain or not (theory := self.solution.floors(self.units, kind == "model")):
            return own
        with blas.one_thread():
            floors = theory.of_coefficients()
        kept = [None if math.isnan(e) else f for e, f in zip(errors, floors, strict=True)]
        return replace(own, floors=tuple(kept)) if any(kept) else own

    def deleter(self, units: Units, execution: Execution) -> Deleter:
        """Refits the model without units."""
        terms = [Term(name) for name in self.terms]
        return Deleter(self.solution.refits(units), terms, self.solution.coef, units, execution)

    def resting(self, units: Units) -> list[str | None]:
        """For each coefficient, a unit without which it is undefined."""
        lone = [self.solution.lone_units(way) for way in units.ways]
        if not any(each.size for each in lone):
            return [None] * len(self.terms)
        return self.deleter(units, Execution()).resting_in_ways(lone)

    def require_law(self) -> None:
        """Refuse a fit that is no law to draw responses from."""
        self.solution.require_law()
        if self.solution.quantiles:
            raise BootjackError(
                "A quantile regression states no law for the response, so it cannot be simulated. "
                "Simulate from a bj.Schedule or from another fit, and analyse that with it."
            )
        if self.spec.working and self.n_outside:
            raise BootjackError(
                f"{self.n_outside:,} fitted probabilities lie outside 0 to 1, so the model cannot "
                "be simulated. Fit a logit or a probit, or bootstrap with ⟦scheme='wild'⟧ or "
                "'case'."
            )
        if self.solution.df == 0 and self.spec.normal_errors:
            raise BootjackError(
                "The fit has as many terms as rows, so it leaves no errors to draw from. Use fewer "
                "terms or more data."
            )


def outside(chances: Array) -> Mask:
    """Whether each is outside 0 to 1, by more than rounding."""
    return np.abs(chances - 0.5) > 0.5 + 1e-12


def _by_set(units: Units, design: Design, sets: ChoiceSets) -> Units:
    return Units(
        design.choice_set_labels,
        cluster=sets.by_set(units.cluster) if design.clustered else None,
        cluster_labels=units.cluster_labels if design.clustered else None,
        weights=sets.by_set(units.weights),
        frequency=sets.by_set(units.frequency),
        noun="choice sets",
        crossed=tuple(_by_set(way, design, sets) for way in units.crossed),
    )
