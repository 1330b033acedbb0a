"""A generalised linear model of a table that is read in pieces."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.few_units import EitherWay, FewUnits
from bootjack.models.floors import Floors
from bootjack.models.glm import Glm, normal_loglik
from bootjack.models.solver.refits import Refits
from bootjack.streaming.models.clusters import Clusters
from bootjack.streaming.models.maximum import StandIn, tilted_at
from bootjack.streaming.models.pieces import Piece, Sums, Table
from bootjack.streaming.models.refits import StreamedRefits


@dataclass(frozen=True, eq=False)
class StreamedGlm(Glm):
    """A method's `units` describe the abridged rows, but their clusters are all the table's."""

    model: StandIn
    table: Table
    clusters: Clusters | None
    log_weights: float  # the sum of their logarithms, at a mean weight of 1
    _sandwiches: dict[str, Array] = field(default_factory=dict)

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
        return StreamedRefits.on(self.table, self.model, units, exchangeable)

    def lone_units(self, units: Units) -> Codes:
        if units.cluster is None:
            return super().lone_units(units)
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
        return _Floors(self.model, units, model_based, together, few=FewUnits(glm.model, own))

    def loglik(self, units: Units) -> float:
        if not self.model.problem.quadratic:
            return super().loglik(units)
        assert units.frequency is not None
        return normal_loglik(self.model.rss, units.frequency, units) + self.log_weights / 2

    def log_likelihood(self, units: Units, coef: Array) -> float:
        return Glm.log_likelihood(self._exact_at(coef), units, coef)

    def derivatives(self, coef: Array) -> tuple[Array, Array]:
        return Glm.derivatives(self._exact_at(coef), coef)

    def _exact_at(self, coef: Array) -> "StreamedGlm":
        model = self.model
        problem = tilted_at(self.table, model.problem, model.basis.coordinates @ coef)[0]
        return replace(self, model=model.on(problem))


def _sandwich(bare: StandIn, vcov: str, piece: Piece) -> Sums:
    return (influence.covariance(bare.on(piece.problem), piece.units, vcov),)


@dataclass(frozen=True, eq=False)
class _Floors(Floors):
    """Events are counted among the abridged rows, which hold all that are rare."""

    few: FewUnits = field(kw_only=True)

    @cached_property
    def _few(self) -> EitherWay:
        return EitherWay([self.few])
