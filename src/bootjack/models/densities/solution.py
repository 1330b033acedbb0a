"""A law's fit as it stands behind a `Fit`. What it does not state here it shares with a `Glm`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.models.densities.floors import LawFloors
from bootjack.models.densities.model import LawModel
from bootjack.models.densities.refits import LawRefits
from bootjack.models.densities.scenarios import LawScenarios, with_constants
from bootjack.models.floors import Floors
from bootjack.models.glm import Glm
from bootjack.models.means import Scenarios
from bootjack.models.solver.refits import Refits
from bootjack.run.terms import Term, level


@dataclass(frozen=True, eq=False)
class LawFit(Glm):
    """`extras` name the coefficients that follow the design's."""

    model: LawModel
    extras: tuple[str, ...] = ()
    scenarios: ClassVar[type[Scenarios]] = LawScenarios

    def names(self, design: Design) -> tuple[str, ...]:
        return (*design.terms, *self.extras)

    def described(self, design: Design, names: Sequence[str]) -> list[Term]:
        count = len(design.terms)  # the extras take no particular value when there is no effect
        extras = [level(name, k) for k, name in enumerate(self.extras)]
        return [*super().described(design, names[:count]), *extras]

    def refits(self, units: Units, *, exchangeable: bool = False) -> Refits:
        refits, law = (
            LawRefits.of(self.model, units, exchangeable=exchangeable),
            self.model.problem.law,
        )
        blind = law.density.walled and law.margins is None  # quick steps never look at the value
        return replace(refits, rules=None) if blind else refits

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        model = self.model
        at_edge = (model.owners == model.problem.law.edge) & np.isneginf(self.coef)
        edges = tuple(
            f"The likelihood is highest where {name} is -inf: the counts vary no more than "
            "Poisson's law says, and the other coefficients are Poisson's."
            for name in np.array(terms)[at_edge]
        )
        return self._problems(terms, np.where(at_edge, 0, self.coef)) + edges

    def floors(self, units: Units, model_based: bool = False, together: float = 1.0) -> Floors:
        return LawFloors(self.model, units, model_based, together)

    def require_law(self) -> None:
        if self.model.problem.law.draw is None:
            raise BootjackError(
                "A log density does not say how to draw responses, so this model cannot be "
                "simulated. Bootstrap with ⟦scheme='case'⟧, or give bj.schemes.Parametric a "
                "sampler of the density's first column."
            )

    def draw(
        self, units: Units, rows: Codes | slice, rng: np.random.Generator, count: int
    ) -> Array:
        self.require_law()
        problem, eta = self.model.problem, self.model.eta[rows, None]
        assert problem.law.draw is not None
        eta = np.broadcast_to(eta, (len(eta), count, problem.m))
        return problem.law.draw(eta, problem.columns[rows, None], rng)

    def draw_at(self, x: Array, offset: Array | None, columns: Array, rng: Any) -> Array:
        model, law = self.model, self.model.problem.law
        assert law.draw is not None
        rows, own = with_constants(model, x), np.eye(model.problem.m)[:, model.owners]
        eta = np.column_stack([model.limit.judge(model.basis.functionals(rows * k)) for k in own])
        eta[:, 0] += 0 if offset is None else offset
        unknown = np.isnan(eta).sum(axis=1) > 0
        return np.where(unknown, np.nan, law.draw(np.where(unknown[:, None], 0, eta), columns, rng))
