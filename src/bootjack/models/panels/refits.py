"""Replicates of a linear fit with absorbed effects or instruments."""

from dataclasses import dataclass

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Mask
from bootjack.data.units import Units
from bootjack.engine.jobs import blocks_holding
from bootjack.models.panels.elimination import LOST, eliminate, least_squares
from bootjack.models.panels.factors import Factors
from bootjack.models.panels.moments import Moments, moments
from bootjack.models.panels.projection import Projection
from bootjack.schemes.base import Batch


@dataclass(frozen=True, eq=False)
class LinearRefits:
    """Each replicate's coefficients, from the cross-products of the design and the residuals."""

    fit: Projection
    y: Array
    moments: Moments
    scale: float  # the length of the residuals

    @classmethod
    def of(cls, fit: Projection, y: Array, factors: Factors | None, units: Units) -> "LinearRefits":
        scale, stage = np.sqrt(fit.rss) or 1.0, fit.stage
        design = (fit.z,) if stage is None else (stage.instruments, stage.errors)
        columns = (*design, fit.residuals[:, None] / scale)
        return cls(fit, y, moments(columns, fit.weights, factors, units), scale)

    @property
    def width(self) -> int:
        return len(self.fit.functionals)

    @property
    def blocks(self) -> int:
        return blocks_holding(max(self.moments.cells, len(self.y) // 4))

    def __call__(self, batch: Batch, wanted: range) -> Array:
        theta, lost = self.solve(batch, wanted, self.fit.functionals)
        return np.where(lost, np.nan, theta @ self.fit.functionals.T)

    def solve(self, batch: Batch, wanted: range, functionals: Array) -> tuple[Array, Mask]:
        """By replicate, theta and which of some combinations of it are undefined."""
        fit, some = self.fit, slice(wanted.start, wanted.stop)
        if batch.responses is not None:
            errors = (batch.responses - (self.y - fit.residuals)[:, None]) * fit.weights[:, None]
            return fit.theta + lanes.to_rows(fit.z.T @ errors)[some], np.zeros(1, bool)
        grams = self.moments(batch, wanted)[some]
        if (stage := fit.stage) is not None:
            count = len(stage.fitted)
            eliminate(grams, np.full(count, LOST))
            design = grams[:, :count, :-1] @ np.vstack([stage.fitted, stage.unexplained])
            fitted = np.concatenate([design, grams[:, :count, -1:]], axis=2)
            grams = fitted.mT @ fitted
        steps, lost = least_squares(grams, functionals)
        return fit.theta + self.scale * steps, lost
