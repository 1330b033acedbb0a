"""Generalised linear, multinomial and choice models, as solved by Newton's method."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing
from bootjack.inference.boundary import Profile
from bootjack.models import influence
from bootjack.models.choice import ChoiceSets, arrange
from bootjack.models.equations import ScoreEquations
from bootjack.models.few_events import design_effect
from bootjack.models.floors import Floors
from bootjack.models.means import Scenarios, means
from bootjack.models.model import Model, estimate
from bootjack.models.solution import Solution, collinear, row_weights
from bootjack.models.solver.basis import chunks
from bootjack.models.solver.profile import profile_deviances
from bootjack.models.solver.refits import Refits
from bootjack.models.specs import ModelSpec
from bootjack.models.thin import cross, thin
from bootjack.run.jackknife import EXACT_JACKKNIFE, Shortcut

_LARGE = 0.5  # a step in standard errors beyond which one Newton step is not trusted


@dataclass(frozen=True, eq=False)
class Glm(Solution):
    """A family's likelihood at its maximum. `Solution` documents the methods."""

    model: Model
    scenarios: ClassVar[type[Scenarios]] = Scenarios

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        design: Design,
        x: Array,
        units: Units,
        sets: ChoiceSets | None,
        options: Mapping[str, Any],
    ) -> "Glm":
        x, offset = arrange(spec, design, x, design.offset, sets)
        y = design.y if sets is None else sets.chosen(design.y)
        y = np.require(y, float, ["C", "W"])  # as the kernels were compiled for
        return cls(estimate(spec.family, x, y, offset, row_weights(units), units.n_obs))

    def linear_predictors(self) -> Model:
        return self.model

    @property
    def coef(self) -> Array:
        return self.model.coef

    @property
    def rank(self) -> int:
        return self.model.rank

    @property
    def df(self) -> float | None:
        return self.model.residual_df if self.model.problem.quadratic else None

    def written_out(self, rows: Codes, frequency: Array) -> "Glm":
        model = self.model
        problem = replace(model.problem, weights=model.problem.weights / frequency)
        factors = tuple(codes[rows] for codes in model.factors)
        return replace(self, model=replace(model, problem=problem.rows(rows), factors=factors))

    @property
    def working(self) -> bool:
        return self.model.problem.fractional

    def covariance(self, units: Units, vcov: str) -> Array:
        model, known = self.model, np.isfinite(self.coef)
        functionals = np.where(known[:, None], model.functionals, 0)
        if vcov != "model" and model.residual_df > 0:  # exact rows have no residuals but rounding
            functionals[known & model.rests_on_exact_rows(functionals)] = 0
        rows = thin(functionals)
        covariance = rows @ self.theta_covariance(units, vcov) @ rows.T
        covariance[~known] = covariance[:, ~known] = np.nan
        return covariance

    def theta_covariance(self, units: Units, vcov: str) -> Array:
        return influence.covariance(self.model, units, vcov)

    def model_covariance(self, units: Units) -> Array:
        return self.covariance(units, "model")

    def refits(self, units: Units, *, exchangeable: bool = False) -> Refits:
        return Refits.of(self.model, units, exchangeable=exchangeable)

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        return self._problems(terms, self.coef)

    def _problems(self, terms: tuple[str, ...], coef: Array) -> tuple[str, ...]:
        names, rows = np.array(terms), np.unique(self.model.ruled_out)
        aliased = np.isnan(self.model.functionals[:, 0])
        found = list(collinear(names[aliased]))
        if rows.size:
            signs = (np.isposinf(coef), np.isneginf(coef), np.isnan(coef) & ~aliased)
            verdicts = zip(signs, ("+inf", "-inf", "undefined (NaN)"), strict=True)
            named = "; ".join(f"{listing(names[on])} {it}" for on, it in verdicts if on.any())
            found.append(
                f"Separation: in {len(rows):,} of the rows the model can "
                f"rule an outcome out, so the likelihood has no finite maximum: {named}."
            )
        return tuple(found)

    def lone_units(self, units: Units) -> Codes:
        problem = self.model.problem
        leverage = influence.per_unit(problem.weights * problem.lengths, units)
        return np.flatnonzero(leverage > 1 - 1e-6)  # 1 or more, to within rounding

    def deletions(self, units: Units) -> Shortcut | None:
        return partial(self._stepped, units) if units.count > EXACT_JACKKNIFE else None

    def _stepped(self, units: Units) -> tuple[Array, Codes]:
        model, width = self.model, len(self.coef)
        if units.cluster is None and not isinstance(model.root, np.ndarray):
            whitened, sizes = influence.thin_deletions(model, units)
            values = cross(model.to_coefficients @ model.root, whitened).T
            values += self.coef
            return values, self._rough(units, sizes)
        steps, rough = self.one_step_deletions(units)  # as large as the design, so reuse them
        values = steps if steps.shape[1] == width else np.empty((len(steps), width))
        for rows in chunks(len(steps), width):
            values[rows] = steps[rows] @ model.to_coefficients.T + self.coef
        return values, rough

    def one_step_deletions(self, units: Units) -> tuple[Array, Codes]:
        """The change in theta without each unit, and the units that need a full refit."""
        steps, sizes = influence.deletions(self.model, units)
        return steps, self._rough(units, sizes)

    def _rough(self, units: Units, sizes: Array) -> Codes:
        if self.model.problem.quadratic and units.cluster is None:  # the step is exact
            sizes[np.isfinite(sizes)] = 0
        sizes[self.lone_units(units)] = np.inf
        rough = np.flatnonzero(~(sizes <= _LARGE))
        return rough[np.argsort(-sizes[rough])[: 2 * EXACT_JACKKNIFE]]

    def floors(self, units: Units, model_based: bool = False, together: float = 1.0) -> Floors:
        return Floors(self.model, units, model_based, together)

    def profiles(self, indices: list[int], units: Units, together: float) -> list[Profile | None]:
        tables = profile_deviances(self.model, indices, design_effect(self.model, units) * together)
        return [None if it is None else Profile(*(tuple(a.tolist()) for a in it)) for it in tables]

    def influences(self, units: Units) -> Array:
        model = self.model
        scores = influence.unit_scores(model.problem, model.limit.theta, units)
        return scores @ (model.functionals[np.isfinite(self.coef)] @ model.bread).T

    def equations(self) -> ScoreEquations:
        model, problem = self.model, self.model.problem
        scores, curvature = problem.slopes(model.limit.theta)
        own = np.broadcast_to(np.eye(problem.m), curvature.shape)
        z, slopes = (
            np.stack([problem.pull_back(each[:, k]) for k in range(problem.m)], axis=1)
            for each in (own, curvature * problem.weights[:, None, None])
        )
        lines, scores = (-1, problem.size), (scores * problem.weights[:, None]).ravel()
        return ScoreEquations(
            z.reshape(lines), scores, slopes.reshape(lines), model.bread, model.functionals
        )

    def means(self, x: Array, offset: Array) -> Array:
        return means(self.model, self.model.limit, x, offset, self.scenarios)

    def draw(
        self, units: Units, rows: Codes | slice, rng: np.random.Generator, count: int
    ) -> Array:
        model, problem = self.model, self.model.problem
        precision = problem.weights / (1 if units.frequency is None else units.frequency)
        sigma = np.sqrt(model.dispersion / precision[rows, None])
        eta = np.broadcast_to(model.eta[rows, None], (len(sigma), count, problem.m))
        return problem.family.draw(problem.for_family(eta), rng, sigma)

    def loglik(self, units: Units) -> float:
        model, problem = self.model, self.model.problem
        if not problem.quadratic:
            return problem.log_likelihood(model.limit.theta)
        return normal_loglik(model.rss, problem.weights, units)

    def log_likelihood(self, units: Units, coef: Array) -> float:
        value = float(self.model.log_likelihood(coef[None])[0])
        if not self.model.problem.quadratic:
            return value
        return self.loglik(units) + (value + self.model.rss / 2) / self._variance

    def derivatives(self, coef: Array) -> tuple[Array, Array]:
        gradient, information = self.model.derivatives(coef)
        return gradient / self._variance, -information / self._variance

    @property
    def _variance(self) -> float:
        model = self.model
        if model.problem.quadratic and not model.rss:
            raise BootjackError("The fit is exact, so its likelihood has no variance to hold.")
        return model.rss / model.n_obs if model.problem.quadratic else 1.0


def normal_loglik(rss: float, weights: Array, units: Units) -> float:
    """The maximised log likelihood of least squares, with weights from `row_weights`."""
    if not rss:
        return math.inf
    copies = np.ones(units.n_rows) if units.frequency is None else units.frequency
    fit = units.n_obs * (math.log(2 * math.pi * rss / units.n_obs) + 1)
    return (float(copies @ np.log(weights / copies)) - fit) / 2
