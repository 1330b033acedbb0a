"""Linear and Poisson fits with absorbed effects, and linear fits with instruments."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bootjack.arrays import Array, Codes
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.engine.jobs import BatchFunction
from bootjack.errors import BootjackError, listing
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.choice import ChoiceSets
from bootjack.models.equations import Equations
from bootjack.models.glm import normal_loglik
from bootjack.models.model import Model
from bootjack.models.panels.counts import CountRefits, Newton, maximise
from bootjack.models.panels.errors import Regression
from bootjack.models.panels.factors import Factors
from bootjack.models.panels.floors import PanelFloors
from bootjack.models.panels.moments import Lanes
from bootjack.models.panels.prediction import predictors_at
from bootjack.models.panels.projection import Projection, project
from bootjack.models.panels.refits import LinearRefits
from bootjack.models.panels.weak import STRONG, ReducedForm
from bootjack.models.solution import Solution, row_weights
from bootjack.models.specs import ModelSpec

_LONE = 0.1  # a unit that alone fixes a term has more of its leverage, whatever the effects take


@dataclass(frozen=True, eq=False)
class LinearPanel(Solution):
    """Least squares in one or two stages. `Solution` documents the methods."""

    fit: Projection
    factors: Factors | None
    y: Array
    n_obs: int
    absorbed_names: tuple[str, ...]

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        design: Design,
        x: Array,
        units: Units,
        sets: ChoiceSets | None,
        options: Mapping[str, Any],
    ) -> "LinearPanel":
        factors = Factors.of(design.absorbed) if design.absorbed else None
        y = design.y.copy() if design.offset is None else design.y - design.offset
        fit = project(x, y, row_weights(units), factors, design.terms, design.instruments)
        _require_terms(fit, design)
        return cls(fit, factors, design.y, units.n_obs, tuple(f.name for f in design.absorbed))

    @cached_property
    def _coef(self) -> Array:
        return self.fit.functionals @ self.fit.theta

    @property
    def coef(self) -> Array:
        return self._coef

    @property
    def absorbed(self) -> tuple[str, ...]:
        return self.absorbed_names

    @property
    def rank(self) -> int:
        return len(self.fit.theta) + (self.factors.rank if self.factors else 0)

    @property
    def df(self) -> float | None:
        return self.n_obs - self.rank

    @property
    def irregular(self) -> bool:
        return self.fit.stage is not None

    @property
    def dispersion(self) -> float:
        return self.fit.rss / (self.n_obs - self.rank) if self.n_obs > self.rank else math.nan

    def regression(self, units: Units) -> Regression:
        return Regression(self.fit.z, self.fit.weights, self.factors, units)

    def covariance(self, units: Units, vcov: str) -> Array:
        regression, known = (
            self.regression(influence.units_for(vcov, units)),
            np.isfinite(self.coef),
        )
        if vcov == "model":
            inner = np.eye(len(self.fit.theta)) * self.dispersion
        else:
            inner = regression.sandwich(regression.scores(self.fit.residuals), vcov)
        functionals = np.where(known[:, None], self.fit.functionals, np.nan)
        return functionals @ inner @ functionals.T

    def refits(self, units: Units, *, exchangeable: bool = False) -> BatchFunction:
        return LinearRefits.of(self.fit, self.y, self.factors, units)

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        names, coef, found = np.array(terms), self.coef, []
        if (swallowed := self.fit.swallowed & np.isnan(coef)).any():
            found.append(
                f"The absorbed effects explain all of {listing(names[swallowed])}, so those terms "
                "are NaN. Remove them, or absorb less."
            )
        if (aliased := np.isnan(coef) & ~swallowed).any():
            cause = "data" if self.fit.stage is None else "instruments"
            found.append(
                f"Collinear terms: the {cause} cannot tell {listing(names[aliased])} from the rest "
                "of the model, so they are NaN. Remove or merge terms to estimate them."
            )
        signs = ((np.isposinf(coef), "+inf"), (np.isneginf(coef), "-inf"))
        if named := "; ".join(f"{listing(names[on])} {it}" for on, it in signs if on.any()):
            found.append(
                "Separation: in some rows the model can rule events out, so the likelihood has no "
                f"finite maximum: {named}."
            )
        return tuple(found)

    def lone_units(self, units: Units) -> Codes:
        stage = self.fit.stage
        regression = self.regression(units)
        if stage is not None:
            regression = replace(regression, z=stage.instruments)
        return np.flatnonzero(regression.leverage > _LONE)

    def floors(self, units: Units, model_based: bool = False, together: float = 1.0) -> PanelFloors:
        reduced = self._reduced(units, "model" if model_based else "cr2", together)
        parts = self.fit, self.coef, self.regression(units), reduced
        return PanelFloors(*parts, self._rate, model_based)

    @cached_property
    def _rate(self) -> float | None:
        if not ((self.y == 0) | (self.y == 1)).all():
            return None
        share = float(np.average(self.y, weights=self.fit.weights))
        return min(share, 1 - share)

    def _reduced(self, units: Units, kind: str, together: float = 1.0) -> ReducedForm | None:
        if (stage := self.fit.stage) is None:
            return None
        regression = Regression(stage.instruments, self.fit.weights, self.factors, units)
        return ReducedForm(self.fit, stage, regression, kind, together)

    def strengths(self, units: Units, vcov: str) -> dict[int, float]:
        if (reduced := self._reduced(influence.units_for(vcov, units), vcov)) is None:
            return {}
        return {
            j: math.nan
            if math.isnan(self.coef[j])
            else reduced.moments(self.fit.functionals[j]).strength
            for j in reduced.stage.endogenous.tolist()
        }

    def influences(self, units: Units) -> Array:
        scores = self.regression(units).scores(self.fit.residuals)
        return scores @ self.fit.functionals[np.isfinite(self.coef)].T

    def equations(self) -> Equations:
        fit, stage = self.fit, self.fit.stage
        within = partial(self.factors.within, fit.weights) if self.factors else None
        x = fit.design @ fit.basis.coordinates
        return Equations(
            x, fit.residuals, fit.weights, stage.instruments if stage else None, within
        )

    def model_covariance(self, units: Units) -> Array | None:
        """Only strong instruments make a likelihood about normal."""
        strong = all(f >= STRONG for f in self.strengths(units, "model").values())
        return self.covariance(units, "model") if strong else None

    def linear_predictors(self) -> Model:
        raise BootjackError(
            "This needs a model with every effect among its terms, and no instruments. Write the "
            "absorbed factors as C(group), and leave out the parts after |."
        )

    def means(self, x: Array, offset: Array) -> Array:
        return self.fit.basis.functionals(x[:, 0]) @ self.fit.theta + offset[:, 0]

    def predict(self, design: Design, data: Any, x: Array, offset: Array) -> Array:
        if self.factors is None:
            return self.means(x, offset)
        return self._predictors(design, self.fitted(), data, x) + offset[:, 0]

    def _predictors(self, design: Design, eta: Array, data: Any, x: Array) -> Array:
        assert self.factors is not None
        levels = design.absorbed_levels(data)
        return predictors_at(design, self.factors, eta, self.fit.weights, x[:, 0], levels)

    def fitted(self) -> Array:
        return self.y - self.fit.residuals

    def residuals(self) -> tuple[Array, Array]:
        """The absorbed effects' leverage is exact for one factor, or for a balanced panel."""
        fit, each = self.fit, self.factors.each if self.factors else ()
        shares = [1 / np.bincount(factor.codes, fit.weights)[factor.codes] for factor in each]
        levels = sum(shares) - max(len(each) - 1, 0) / fit.weights.sum()
        leverage = fit.weights * (np.einsum("ij,ij->i", fit.z, fit.z) + levels)
        return fit.residuals, leverage.clip(max=1)

    def written_out(self, rows: Codes, frequency: Array) -> "LinearPanel":
        fit, stage, factors = self.fit, self.fit.stage, self.factors
        if stage is not None:
            stage = replace(stage, instruments=stage.instruments[rows], errors=stage.errors[rows])
        if factors is not None:
            factors = Factors(tuple(replace(f, codes=f.codes[rows]) for f in factors.each))
        arrays = {"z": fit.z, "residuals": fit.residuals, "weights": fit.weights / frequency}
        fit = replace(fit, stage=stage, **{name: each[rows] for name, each in arrays.items()})  # type: ignore[arg-type]
        return replace(self, fit=fit, factors=factors, y=self.y[rows])

    def draw(
        self, units: Units, rows: Codes | slice, rng: np.random.Generator, count: int
    ) -> Array:
        if self.fit.stage is not None:
            raise BootjackError(
                "A model with instruments does not say how its errors go with its regressors, so "
                "it cannot be simulated. Use ⟦scheme='case'⟧ or 'wild'."
            )
        precision = self.fit.weights / (1 if units.frequency is None else units.frequency)
        sigma = np.sqrt(self.dispersion / precision[rows, None])
        return self.fitted()[rows, None] + sigma * rng.standard_normal((len(sigma), count))

    def loglik(self, units: Units) -> float:
        if self.fit.stage is not None:
            return math.nan
        return normal_loglik(self.fit.rss, self.fit.weights, units)


@dataclass(frozen=True, eq=False)
class PoissonPanel(LinearPanel):
    """A Poisson likelihood at its maximum. `fit` is the last step of reweighted least squares."""

    mu: Array  # the fitted means
    weights: Array  # the user's, which the fit's are these times the means
    limits: Array  # by term, ±inf if separation sends it there

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        design: Design,
        x: Array,
        units: Units,
        sets: ChoiceSets | None,
        options: Mapping[str, Any],
    ) -> "PoissonPanel":
        factors, y, weights = Factors.of(design.absorbed), design.y, row_weights(units)
        offset = np.zeros(len(y)) if design.offset is None else design.offset
        means, limits = maximise(x, y, offset, weights, factors)
        positive = np.where(means > 0, means, 1.0)
        fit = project(x, np.log(positive) - offset, weights * means, factors)
        if not np.isinf(limits).any():
            _require_terms(fit, design)
        fit = replace(fit, residuals=(y - means) / positive)
        names = tuple(factor.name for factor in design.absorbed)
        return cls(fit, factors, y, units.n_obs, names, means, weights, limits)

    @property
    def working(self) -> bool:
        return bool((self.y % 1).any())

    @cached_property
    def _coef(self) -> Array:
        return np.where(np.isinf(self.limits), self.limits, self.fit.functionals @ self.fit.theta)

    @property
    def df(self) -> None:
        return None

    @property
    def dispersion(self) -> float:
        return 1.0

    @cached_property
    def _rate(self) -> None:
        return None

    def regression(self, units: Units) -> Regression:
        return Regression(self.fit.z, self.weights, self.factors, units, self.mu)

    def refits(self, units: Units, *, exchangeable: bool = False) -> BatchFunction:
        assert self.factors is not None
        order = self.factors.order
        newton = Newton(self.factors, np.ascontiguousarray(self.fit.z[order]), self.fit.functionals)
        prior = self.weights if units.copies is None else self.weights / units.copies
        weights = Lanes.of(self.factors, prior, units)
        return CountRefits(newton, weights, self.y[order], self.mu[order], self.coef)

    def fitted(self) -> Array:
        return self.mu

    def predict(self, design: Design, data: Any, x: Array, offset: Array) -> Array:
        eta = np.log(np.where(self.mu > 0, self.mu, 1.0))  # separated rows have no weight
        return np.exp(self._predictors(design, eta, data, x) + offset[:, 0])

    def written_out(self, rows: Codes, frequency: Array) -> "PoissonPanel":
        again = super().written_out(rows, frequency)
        assert isinstance(again, PoissonPanel)
        return replace(again, mu=self.mu[rows], weights=(self.weights / frequency)[rows])

    def draw(
        self, units: Units, rows: Codes | slice, rng: np.random.Generator, count: int
    ) -> Array:
        means = self.mu[rows, None]
        return rng.poisson(means, (len(means), count)).astype(float)

    def loglik(self, units: Units) -> float:
        each = special.xlogy(self.y, self.mu) - self.mu - special.gammaln(self.y + 1)
        return float(self.weights @ each)


def _require_terms(fit: Projection, design: Design) -> None:
    if not fit.theta.size:
        cause = (
            "absorbed effects explain all" if fit.swallowed.all() else "instruments explain none"
        )
        raise BootjackError(
            f"The {cause} of {listing(design.terms)}, so there is nothing to estimate. "
            "Use terms that vary within the absorbed levels, and instruments that bear on them."
        )
