"""Sandwiches for a regression beside absorbed effects, and what few units do to them."""

from dataclasses import dataclass, replace

import numpy as np

from bootjack.arrays import Array
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.families import NORMAL
from bootjack.models.few_units import FEW_UNITS, FewUnits, widest_way
from bootjack.models.model import Model
from bootjack.models.panels.factors import Factors, is_nested
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit
from bootjack.models.solver.basis import Basis, orthonormalise

_EXPANDED = 1e8  # rows times levels squared: the work allowed for crossed levels' exact leverage


@dataclass(frozen=True, eq=False)
class Regression:
    """Orthonormal columns that are net of the absorbed effects, and the units of their rows.

    For counts, a row's working weight is its weight times its mean.
    """

    z: Array
    weights: Array
    factors: Factors | None
    units: Units
    means: Array | None = None

    @cached_property
    def working(self) -> Array:
        return self.weights if self.means is None else self.weights * self.means

    @cached_property
    def residual_df(self) -> float:
        return self.units.n_obs - self.z.shape[1] - (self.factors.rank if self.factors else 0)

    @cached_property
    def nested(self) -> Factors | None:
        """The factors whose levels lie within clusters."""
        each, ways = self.factors.each if self.factors else (), self.units.ways
        found = tuple(f for f in each if any(is_nested(f, way.cluster) for way in ways))
        return Factors(found) if found else None

    def scores(self, residuals: Array) -> Array:
        """Each unit's share of the gradient."""
        weighted, out = self.working * residuals, np.empty((self.units.count, self.z.shape[1]))
        for j in range(out.shape[1]):
            out[:, j] = influence.per_unit(weighted * self.z[:, j], self.units)
        return out

    def sandwich(self, scores: Array, kind: str) -> Array:
        """The covariance of the total of some scores. Nested levels cost clusters no freedom."""
        n, df = self.units.n_obs, self.residual_df if self.residual_df > 0 else np.nan
        if kind == "cluster":
            df += self.nested.rank - 1 if self.nested else 0
            return influence.clustered(scores, self.units) * (n - 1) / df
        if kind == "hc3":
            raise BootjackError(
                "⟦vcov='hc3'⟧ is not available with absorbed effects or instruments. Use 'hc1', or "
                "the jackknife: ⟦bootstrap('jackknife')|--scheme jackknife⟧."
            )
        return influence.sandwich(scores, self.units.copies) * (n / df if kind == "hc1" else 1.0)

    @cached_property
    def leverage(self) -> Array:
        """By unit, that of the columns alone."""
        return influence.per_unit(np.einsum("ij,ij,i->i", self.z, self.z, self.working), self.units)

    @property
    def few(self) -> bool:
        """Whether any quantity could be carried by few units."""
        units, leverage = self.units, self.leverage
        if units.weights is not None:  # a heavy unit has more of the variance than of the fit
            leverage = leverage * max(units.weights.max() / units.weights.mean(), 1)
        return bool(leverage.max() > 1 / FEW_UNITS)

    def few_errors(self, residuals: Array, gradients: Array) -> tuple[Array, Array]:
        """CR2 errors and their degrees of freedom; NaN where units are many in each way."""
        ways = [replace(self, units=way) for way in self.units.crossed] or [self]
        found = [way.few_units(residuals).errors(way.padded(gradients)) for way in ways if way.few]
        return widest_way(found or [(np.full(len(gradients), np.nan),) * 2])

    def few_units(self, residuals: Array) -> FewUnits:
        """CR2 for some residuals. Its gradients are those of `padded`."""
        (z, stretch), root = self._with_levels, 1.0 if self.means is None else np.sqrt(self.means)
        same, (n, p) = np.eye(z.shape[1]), z.shape
        y = residuals * root * stretch
        problem = Problem(NORMAL, z[:, None], y, np.zeros((n, 1)), self.weights)
        basis, limit = Basis(same, same, np.empty((p, 0)), 0.0), Limit.regular(np.zeros(p))
        return FewUnits(Model(problem, basis, limit, same, self.units.n_obs, ()), self.units)

    def padded(self, gradients: Array) -> Array:
        return np.pad(gradients, ((0, 0), (0, self._with_levels[0].shape[1] - self.z.shape[1])))

    @cached_property
    def _with_levels(self) -> tuple[Array, float]:
        """The whitened columns, with the crossed levels if they are few, and a residual's stretch.

        Nested levels change no CR2 error (Pustejovsky and Tipton 2018). Many crossed levels are
        allowed for by their average leverage.
        """
        z, stretch, inner = self.z, 1.0, self.nested.each if self.nested else ()
        crossed = [f for f in (self.factors.each if self.factors else ()) if f not in inner]
        if crossed and len(z) * sum(f.levels for f in crossed) ** 2 <= _EXPANDED:
            levels = np.hstack([np.eye(f.levels)[f.codes] for f in crossed])
            if self.nested:
                levels = self.nested.within(self.working, levels)
                levels[np.abs(levels) < 1e-10] = 0
            z = np.hstack([z, orthonormalise(levels, self.working)[0]])
        elif self.factors and crossed:
            free = self.units.n_obs - (self.nested.rank if self.nested else 0)
            stretch = np.sqrt(free / max(self.units.n_obs - self.factors.rank, 1))
        return z if self.means is None else z * np.sqrt(self.means)[:, None], stretch
