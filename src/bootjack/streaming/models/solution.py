"""A generalised linear model of a table that is read in pieces."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.models import influence
from bootjack.models.densities.solution import LawFit
from bootjack.models.few_units import FewUnits
from bootjack.models.floors import Floors
from bootjack.models.glm import Glm, normal_loglik
from bootjack.models.solver.refits import Refits
from bootjack.streaming.models.clusters import Clusters
from bootjack.streaming.models.maximum import StandIn, tilted_at
from bootjack.streaming.models.pieces import Piece, Sums, Table
from bootjack.streaming.models.records import extended
from bootjack.streaming.models.refits import StreamedRefits


@dataclass(frozen=True, eq=False)
class StreamedGlm(Glm):
    """A method's `units` describe the abridged rows, but their clusters are all the table's."""

    model: StandIn
    _: KW_ONLY
    bare: Glm  # the ordinary solution, with no rows
    table: Table
    clusters: Clusters | None
    log_weights: float  # the sum of their logarithms, at a mean weight of 1
    _sandwiches: dict[str, Array] = field(default_factory=dict)

    @staticmethod
    def after(first: Glm, model: StandIn, **known: Any) -> "StreamedGlm":
        """From the solution for the abridged rows."""
        kind = _StreamedLaw if isinstance(first, LawFit) else StreamedGlm
        return extended(first, kind, model=model, bare=replace(first, model=model.bare), **known)

    def by_unit(self, units: Units) -> tuple[Glm, Units]:
        """Rows at hand that have each unit's score and leverage."""
        if units.cluster is None or self.clusters is None:
            return Glm(self.model), units
        return Glm(self.clusters.model), self.clusters.units(units)

    def theta_covariance(self, units: Units, vcov: str) -> Array:
        glm, units = self.by_unit(influence.units_for(vcov, units))
        if vcov in ("model", "cluster"):
            return glm.theta_covariance(units, vcov)
        if vcov not in self._sandwiches:
            self._sandwiches[vcov] = self.table.total(partial(_sandwich, self.model.bare, vcov))[0]
        return self._sandwiches[vcov]

    def refits(self, units: Units, *, exchangeable: bool = False) -> Refits:
        clusters = None if units.cluster is None else self.clusters
        if clusters is not None and clusters.complete and self.model.problem.quadratic:
            return Refits.of(clusters.model, clusters.units(units), exchangeable=exchangeable)
        own = super().refits(units, exchangeable=exchangeable)
        return StreamedRefits.on(self.table, own, exchangeable)

    def lone_units(self, units: Units) -> Codes:
        glm, units = self.by_unit(units)
        return np.flatnonzero(influence.unit_leverage(glm.model, units) > 1 - 1e-6)

    def one_step_deletions(self, units: Units) -> tuple[Array, Codes]:
        (glm, own), model = self.by_unit(units), self.model
        steps, rough = glm.one_step_deletions(own)
        if units.cluster is None:
            steps = steps @ (model.information @ model.rescaling @ model.bread)
        return steps, rough

    def floors(self, units: Units, model_based: bool = False, together: float = 1.0) -> Floors:
        glm, own = self.by_unit(units)
        return replace(super().floors(units, model_based, together), few=FewUnits(glm.model, own))

    def loglik(self, units: Units) -> float:
        if not self.model.problem.quadratic:
            return super().loglik(units)
        assert units.frequency is not None
        return normal_loglik(self.model.rss, units.frequency, units) + self.log_weights / 2

    def log_likelihood(self, units: Units, coef: Array) -> float:
        if self.model.problem.quadratic:  # the tilt is then exact everywhere
            return super().log_likelihood(units, coef)
        return self.table.total(partial(_height, self.model.basis.coordinates @ coef))[0]

    def derivatives(self, coef: Array) -> tuple[Array, Array]:
        model = self.model
        problem = tilted_at(self.table, model.problem, model.basis.coordinates @ coef)[0]
        return Glm(model.on(problem)).derivatives(coef)


@dataclass(frozen=True, eq=False)
class _StreamedLaw(StreamedGlm, LawFit):
    pass


def _height(theta: Array, piece: Piece) -> Sums:
    return (piece.problem.log_likelihood(theta),)


def _sandwich(bare: StandIn, vcov: str, piece: Piece) -> Sums:
    return (influence.covariance(bare.on(piece.problem), piece.units, vcov),)
