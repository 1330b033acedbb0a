"""A linear model with one absorbed factor, of a table that is read in pieces."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.design import Design
from bootjack.data.units import Units
from bootjack.models.few_units import FewUnits
from bootjack.models.fitting import Fitting
from bootjack.models.model import Model
from bootjack.models.panels.errors import Regression
from bootjack.models.panels.floors import PanelFloors
from bootjack.models.panels.projection import Projection
from bootjack.models.panels.solution import LinearPanel
from bootjack.streaming.models.records import extended
from bootjack.streaming.models.solution import StreamedGlm
from bootjack.streaming.passes import Unstreamable


@dataclass(frozen=True, eq=False)
class _Abridged(Regression):
    """The abridged rows, with the errors that all the clusters give."""

    clusters: FewUnits = field(kw_only=True)

    def few_errors(self, residuals: Array, gradients: Array) -> tuple[Array, Array]:
        return self.clusters.errors(gradients)


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedPanel(StreamedGlm):
    """Least squares on columns that are net of the effects. It answers as a `LinearPanel` does."""

    panel: LinearPanel  # the same fit, with the abridged rows at hand and no levels
    levels: int
    loader: Callable[[str], Fitting]

    @staticmethod
    def beside(
        within: StreamedGlm, design: Design, swallowed: Mask, loader: Callable[[str], Fitting]
    ) -> "StreamedPanel":
        """From the fit that knows nothing of the levels."""
        model, (factor,), rows = within.model, design.absorbed, within.model.problem
        if not model.rss or model.residual_df <= factor.levels:
            raise Unstreamable("An exact fit with absorbed effects needs every row at once")
        arrays = rows.z[:, 0], rows.weights, rows.y - model.eta[:, 0], model.limit.theta
        fit = Projection(*arrays, model.basis, swallowed)
        panel = LinearPanel(fit, None, design.y, within.table.n_rows, (factor.name,))
        return extended(within, StreamedPanel, panel=panel, levels=factor.levels, loader=loader)

    @property
    def absorbed(self) -> tuple[str, ...]:
        return self.panel.absorbed

    @property
    def rank(self) -> int:
        return self.model.rank + self.levels

    @property
    def df(self) -> float:
        return self.model.n_obs - self.rank

    @property
    def dispersion(self) -> float:
        return self.model.rss / self.df

    def covariance(self, units: Units, vcov: str) -> Array:
        """Nested levels cost clusters only the freedom of an intercept."""
        if vcov == "hc3":
            return self.panel.covariance(units, vcov)  # refuses
        free, functionals = self.model.residual_df, self.model.functionals
        left = {"cluster": free - 1, "hc0": free}.get(vcov, self.df)
        return functionals @ self.theta_covariance(units, vcov) @ functionals.T * (free / left)

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        return self.panel.problems(terms)

    def lone_units(self, units: Units) -> Codes:
        return self.panel.lone_units(units) if units.cluster is None else super().lone_units(units)

    def deletions(self, units: Units) -> None:
        """The jackknife refits, to delete the same groups of clusters as in memory."""

    def floors(self, units: Units, model_based: bool = False, together: float = 1.0) -> Any:
        (glm, own), floors = self.by_unit(units), self.panel.floors(units, model_based, together)
        regression = extended(floors.regression, _Abridged, clusters=FewUnits(glm.model, own))
        return extended(floors, PanelFloors, regression=regression)

    def linear_predictors(self) -> Model:
        return self.panel.linear_predictors()  # refuses, as do the next two

    def log_likelihood(self, units: Units, coef: Array) -> float:
        return self.panel.log_likelihood(units, coef)

    def derivatives(self, coef: Array) -> tuple[Array, Array]:
        return self.panel.derivatives(coef)

    def predict(self, design: Design, data: Any, x: Array, offset: Array) -> Array:
        held = self.loader("A prediction with absorbed effects needs every row at once")
        return held.solution.predict(held.design, data, x, offset)
