"""The rows over which the g-formula averages: those of the fits whose covariates are complete."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.columns import Column, gaps_in
from bootjack.data.frames import Source
from bootjack.errors import BootjackError, unknown
from bootjack.schedules import variables
from bootjack.steps.graph import Equation, Graph
from bootjack.steps.shared import positions


@dataclass(frozen=True, eq=False)
class Population:
    """A row that lacks only modelled variables still counts, since the models supply those."""

    source: Source
    rows: Codes  # their places in the data
    weights: Array  # the fits' own, or 1
    copies: Array
    covariates: dict[str, Column]  # as the fits read them

    @classmethod
    def of(cls, graph: Graph, names: set[str], source: Source) -> "Population":
        """For the equations of these variables."""
        equations = [each for name, each in graph.equations.items() if name in names]
        covariates: dict[str, Column] = {}
        weights, copies = np.full(len(source.index), np.nan), np.ones(len(source.index))
        for each in equations:
            design = each.fitting.design
            for quantity in (*design.factors, *design.offsets.values()):
                own = (c for c in quantity.columns if c.name not in graph.equations)
                covariates |= {} if quantity.given else {column.name: column for column in own}
            rows, units = positions(design.rows), design.rows.units
            given = np.ones(len(rows)) if units.weights is None else units.weights
            if (np.abs(weights[rows] - given) > 1e-9 * given).any():
                raise BootjackError(
                    f"{each.step!r} differs from the other fits in ⟦weights=⟧, so they describe "
                    "different populations. Give all of them the same weights."
                )
            weights[rows], copies[rows] = given, 1 if units.frequency is None else units.frequency
        kept = np.flatnonzero(~(np.isnan(weights) | gaps_in([*covariates.values()], len(weights))))
        if not kept.size:
            raise BootjackError("No row has the covariates of all the fits. Fill in some gaps.")
        return cls(source, kept, weights[kept], copies[kept], covariates)

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def repeats(self) -> float:
        """How many rows a typical unit's row stands for."""
        return float(self.copies @ self.copies / self.copies.sum())

    def loadings(self, values: Array) -> Array:
        """A root of the covariance of the averages of values by (quantity, independent row)."""
        shares = self.weights / (self.weights @ self.copies)
        shifts = (values - values @ (shares * self.copies)[:, None]) * shares
        return np.transpose(np.linalg.qr(np.nan_to_num(shifts * np.sqrt(self.copies)).T, mode="r"))

    def require(self, name: Any) -> None:
        if not isinstance(name, str) or name not in self.source:
            raise unknown("variable", name, self.names)

    def column(self, name: str) -> variables.Column:
        """The observed values of a variable that has no model."""
        column = self.covariates.get(name) or self.source.column(name, "either")
        column.require_complete(self.rows, self.source.index, "Fill it in, or leave out the rule")
        return variables.as_column(column.at(self.rows))

    @staticmethod
    def fitted_column(equation: Equation) -> Any:
        """A modelled variable in the rows of its own fit."""
        rows = equation.fitting.design.rows
        return next(c for c in rows.used if c.name == equation.variable).at(rows.kept)
