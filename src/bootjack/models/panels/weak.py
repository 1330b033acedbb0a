"""The strength of instruments, and Anderson and Rubin's limits, which do not depend on it.

To test a coefficient at δ from its estimate, move it there, refit the others, and ask whether the
instruments explain the residuals. Those instruments are the d directions that the other terms'
first stages leave, so their moments are `misfit − δ · pull`. With one endogenous regressor this is
Anderson and Rubin's test (1949), and for any other term it is the subset test.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage, special

from bootjack.arrays import Array
from bootjack.inference.boundary import ANDERSON_RUBIN, SCORES, Tabulated
from bootjack.memo import cached_property
from bootjack.models.few_units import FewUnits
from bootjack.models.influence import clustered, sums_by
from bootjack.models.panels.errors import Regression
from bootjack.models.panels.projection import FirstStage, Projection

STRONG = 104.7  # from this F on, a t test of 5% has its size (Lee and others 2022, AER 112)
_ANGLES = np.linspace(0, math.pi / 2, 601)  # δ is their tangent, in standard errors


@dataclass(frozen=True)
class Moments:
    """One term's moments, and the covariance of `misfit` and `pull` side by side."""

    misfit: Array
    pull: Array
    covariance: Array
    df: float
    pooled: bool  # whether the covariance is one estimated variance times a known matrix

    @property
    def strength(self) -> float:
        """The first stage's effective F (Montiel Olea and Pflueger), given the other terms."""
        d = len(self.pull)
        with np.errstate(divide="ignore"):
            return float(self.pull @ self.pull / np.trace(self.covariance[d:, d:]).clip(min=0))

    def limits(self, estimate: float, *, alone: bool) -> Tabulated | None:
        """The least intervals that hold the estimate and every value that the test accepts.

        If they stand `alone`, they replace the replicates' limits.
        """
        d = len(self.pull)
        df = self.df if self.pooled else self.df - d + 1
        if not self.covariance[0, 0] > 0:
            return None
        error, tails = (
            math.sqrt(self.covariance[0, 0]) / self.pull[0],
            special.ndtr(SCORES[SCORES < 0]),
        )
        critical = np.full(len(tails), np.inf)
        if df > 0:  # the root of Hotelling's T², from the beta law's accurate tail
            critical = np.sqrt(self.df * (1 / special.betaincinv(df / 2, d / 2, 2 * tails) - 1))
        low, high = (self._reach(side * error, critical) for side in (-1, 1))
        values = estimate + np.concatenate([low, [0], high[::-1]])
        return Tabulated(tuple(values.tolist()), ANDERSON_RUBIN, 0.0 if alone else math.inf)

    def _reach(self, unit: float, critical: Array) -> Array:
        """The furthest multiple of a unit at which the statistic is under each critical value."""
        d, mix = len(self.pull), np.column_stack([np.cos(_ANGLES), -unit * np.sin(_ANGLES)])
        moments = mix @ np.array([self.misfit, self.pull])
        spread = np.einsum("ga,aibj,gb->gij", mix, self.covariance.reshape(2, d, 2, d), mix)
        spread += 1e-13 * self.covariance[0, 0] * np.eye(d)
        squares = np.einsum(
            "gi,gi->g", moments, np.linalg.solve(spread, moments[..., None])[..., 0]
        )
        least = np.minimum.accumulate(np.sqrt(squares.clip(min=0))[::-1])[::-1]
        reach = np.tan(np.interp(critical, least, _ANGLES))
        return unit * np.where(critical >= least[-1], np.inf, reach)


@dataclass(frozen=True, eq=False)
class ReducedForm:
    """The regressions of the residuals and of the endogenous regressors on the instruments.

    `kind` is a covariance's name, or "cr2". Scores are pooled over `together` neighbouring units.
    """

    fit: Projection
    stage: FirstStage
    regression: Regression
    kind: str
    together: float = 1.0

    @cached_property
    def _misfit(self) -> Array:
        return self.stage.instruments.T @ (self.fit.weights * self.fit.residuals)

    @cached_property
    def _residuals(self) -> Array:
        own = self.fit.residuals - self.stage.instruments @ self._misfit
        return np.vstack([own, self.stage.errors.T])

    @cached_property
    def _few(self) -> list[FewUnits]:
        regression = self.regression
        if self.kind != "cr2" or regression.units.crossed or not regression.few:
            return []
        return [regression.few_units(each) for each in self._residuals]

    @cached_property
    def _covariance(self) -> Array:
        """That of the regressions' coefficients, one regression after another."""
        regression, residuals, same = self.regression, self._residuals, np.eye(len(self._misfit))
        if self.kind == "model":
            df = regression.residual_df if regression.residual_df > 0 else np.nan
            return np.kron((residuals * self.fit.weights) @ residuals.T / df, same).astype(float)
        kind, units = self.kind, regression.units
        if self._few:
            kind, scores = "hc0", [few.influences(regression.padded(same)) for few in self._few]
        else:
            scores = [regression.scores(each) for each in residuals]
        if kind == "cr2":
            kind = "hc1" if units.cluster is None else "cluster"
        joined = np.hstack(scores)
        if (window := round(self.together)) > 1:  # Bartlett's weights on the autocovariances
            joined = ndimage.uniform_filter1d(joined, window, axis=0, mode="wrap") * window**0.5
        found = regression.sandwich(joined, kind)
        if units.crossed and np.isfinite(found).all():  # a two-way sum need not be positive
            for way in units.crossed if self.kind == "cr2" else ():  # and may be small by chance
                found = _at_least(found, clustered(sums_by(units.of_cells(way), joined), way))
            spectrum, axes = np.linalg.eigh(found)
            found = (axes * np.abs(spectrum)) @ axes.T
        return found

    @cached_property
    def _spare(self) -> Array:
        """The directions among the instruments that no first stage uses."""
        return linalg.null_space(self.stage.fitted.T)

    def moments(self, functional: Array) -> Moments:
        """Those of a combination of theta."""
        stage, length = self.stage, float(np.linalg.norm(functional))
        axes = np.column_stack([stage.fitted @ functional / length, self._spare])
        mix = linalg.block_diag([[1.0]], (stage.unexplained @ functional / length**2)[:, None])
        chosen, pull = np.kron(mix, axes), np.eye(axes.shape[1])[0] / length
        covariance = chosen.T @ self._covariance @ chosen
        return Moments(self._misfit @ axes, pull, covariance, self._df(axes), self.kind == "model")

    def _df(self, axes: Array) -> float:
        regression, units = self.regression, self.regression.units
        df = regression.residual_df if units.cluster is None else units.fewest - 1
        df = max(min(df, units.size / self.together - 1), 1)
        if not self._few:
            return df
        return float(np.fmin(self._few[0].errors(regression.padded(axes.T))[1], df).mean())


def _at_least(covariance: Array, floor: Array) -> Array:
    """A covariance, raised in the directions in which another is larger."""
    errors = np.sqrt(np.where(floor.diagonal() > 0, floor.diagonal(), 1))
    scale = np.outer(errors, errors)
    spectrum, axes = np.linalg.eigh((floor - covariance) / scale)
    return covariance + (axes * spectrum.clip(min=0)) @ axes.T * scale
