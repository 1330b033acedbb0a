"""Rows of a design as a likelihood, in the basis that was found for other rows."""

from dataclasses import dataclass, replace

import numpy as np

from bootjack.arrays import Array
from bootjack.data.design import Design
from bootjack.models.choice import arrange
from bootjack.models.densities.factories import trials_of
from bootjack.models.densities.law import LawProblem
from bootjack.models.densities.model import LawModel
from bootjack.models.model import Model
from bootjack.models.problem import Problem
from bootjack.models.specs import ModelSpec


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A row x of the design is `(x - centre) @ turn + origin`, centred lest it cancel."""

    spec: ModelSpec
    centre: Array
    turn: Array
    origin: Array

    def turned(self, turn: Array) -> "Coordinates":
        return replace(self, turn=self.turn @ turn, origin=self.origin @ turn)

    def z(self, x: Array) -> Array:
        """It overwrites x."""
        x -= self.centre
        z = x @ self.turn
        z += self.origin
        return z

    def problem(self, design: Design, x: Array, weights: Array) -> Problem:
        z, offset = arrange(self.spec, design, self.z(x), design.offset, None)
        y = np.require(design.y, float, ["C", "W"])  # as the kernels were compiled for
        return Problem(self.spec.family, z, y, offset, weights)


@dataclass(frozen=True, eq=False)
class _LawCoordinates(Coordinates):
    """The design enters the first predictor, and the others are constants."""

    row: LawProblem

    def problem(self, design: Design, x: Array, weights: Array) -> Problem:
        own = self.row.rows(np.zeros(len(x), np.intp))
        own.z[:, 0, : own.ends[1]] = self.z(x)
        own.offset[:, 0] = 0 if design.offset is None else design.offset
        if own.columns.size:
            own.columns[:, 0] = trials_of(design)
        return replace(own, y=np.array(design.y, float), weights=weights)


def coordinates_of(spec: ModelSpec, model: Model, x: Array) -> Coordinates:
    """Those of a model that was fitted to the design x."""
    problem = model.problem
    rank = int(model.problem.ends[1]) if isinstance(model, LawModel) else problem.z.shape[2]
    shares = problem.weights / problem.weights.sum()
    centre, turn = shares @ x, model.basis.coefficients[: x.shape[1], :rank]
    if not isinstance(model, LawModel):
        return Coordinates(spec, centre, turn, centre @ turn)
    origin = shares @ problem.z[:, 0, :rank]  # constants may have taken the design's mean
    return _LawCoordinates(spec, centre, turn, origin, model.problem.rows(np.zeros(1, np.intp)))
