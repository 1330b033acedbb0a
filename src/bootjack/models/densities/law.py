"""A log density with what else is known of it, and its likelihood on some rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.models.densities.programs import Density, Mean
from bootjack.models.families import Family, Outcome
from bootjack.models.problem import WHOLE, Problem


@dataclass(frozen=True, eq=False)
class Law:
    """Only the density is needed. Predictors `eta` and other `columns` are along a last axis.

    Attributes:
        density: One row's.
        mean: The expected response, or a family that has the same in one predictor.
        indices: The combinations of predictors that `mean` takes, by (index, predictor).
        outcome: The kind of response.
        start: Values of the predictors, given (y, columns, offset, weights).
        draw: Random responses, given (eta, columns, rng).
        margins: The contrasts and pulls of `Family.margins`, given (y, columns, scores). Without
            them nothing can be shown to be infinite, and only a finite maximum is an answer.
        edge: A constant predictor at whose value of −inf the density has a limit.
        ties: Pairs of constant predictors that are equal at the maximum, given the responses.
        top: The greatest response, given the columns, where the least is 0 and the first predictor
            can make either certain.
        relative: Whether the constant predictors count only by their distance from the first.
        canonical: As for a `Family`.
    """

    density: Density
    mean: Family | Mean | None
    indices: Array
    _: KW_ONLY
    outcome: Outcome = "number"
    start: Callable[[Array, Array, Array, Array], list[Any]] | None = None
    draw: Callable[[Array, Array, Any], Array] | None = None
    margins: Callable[[Array, Array, Array], tuple[Array, Array]] | None = None
    edge: int | None = None
    ties: Callable[[Array], list[tuple[int, int]]] | None = None
    top: Callable[[Array], Any] | None = None
    relative: bool = False
    canonical: bool = False

    def family(self, columns: Array, scales: Array) -> Family:
        """The law of the responses of the rows that have these columns."""
        return Family(
            self.outcome,
            self._expected,
            partial(self.density.log_density, columns),
            partial(self.density.slopes, columns),
            partial(self._drawn, columns),
            partial(self._margins, columns, scales),
            canonical=self.canonical,
            concave=False,
            simulates=self.draw is not None,
        )

    def require_mean(self) -> Family | Mean:
        if self.mean is None:
            raise BootjackError(
                "Effects and predictions need the expected response. Give bj.maximum_likelihood "
                "⟦mean=⟧, a function of the predictors."
            )
        return self.mean

    def _expected(self, eta: Array) -> Array:
        mean, indices = self.require_mean(), eta @ self.indices.T
        if isinstance(mean, Family):
            return mean.mean(indices[..., 0])
        return mean.values(indices) if mean.outcomes > 1 else mean.values(indices)[..., 0]

    def _drawn(self, columns: Array, eta: Array, rng: np.random.Generator, sigma: Any) -> Array:
        assert self.draw is not None
        return self.draw(eta, columns, rng)

    def _margins(
        self, columns: Array, scales: Array, family: Family, y: Array, eta: Array
    ) -> tuple[Array, Array]:
        if self.margins is None:
            return np.tile(np.diag(1 / scales), (len(y), 1, 1)), np.full(eta.shape, np.inf)
        contrasts, pulls = self.margins(y, columns, self.density.scores(columns, y, [*eta.T]))
        return contrasts / scales, pulls


@dataclass(frozen=True, eq=False, kw_only=True)
class LawProblem(Problem):
    """Each predictor has a run of theta, and its z is zero outside that run.

    Within it z is orthonormal but for a scale, which brings the curvatures to a common size.
    """

    law: Law
    columns: Array  # (rows, the density's columns besides the response)
    ends: Codes  # predictor k's run is from ends[k] to ends[k + 1]
    constant: tuple[bool, ...]  # by predictor, whether it is the same in every row
    scales: Array

    @property
    def counts_events(self) -> bool:
        return self.law.margins is not None

    @property
    def ignores_dispersion(self) -> bool:
        return bool(np.max(self.trials) > 1)

    @property
    def trials(self) -> Array | float:
        return self.tops if self.law.outcome == "binary" else 1.0

    @cached_property
    def lengths(self) -> Array:
        return (np.einsum("ikj,ikj->ik", self.z, self.z) / self.scales**2).max(axis=1)

    @cached_property
    def side_by_side(self) -> Array:
        """z without its zeros: (rows, size)."""
        return self.z.sum(axis=1)

    @property
    def movable(self) -> tuple[str, int]:
        if self.law.top is not None:
            return "binary", 1
        return "count" if self.law.outcome == "count" else "number", 1

    @cached_property
    def tops(self) -> Array:
        top = self.law.top
        return np.full(len(self.y), 1 if top is None else top(self.columns), float)

    def axis(self, rows: Mask) -> Array | None:
        """If the law is `relative`, the first predictor is centred, so the constants move too."""
        weights = self.weights * rows
        axis = weights @ self.z[:, 0] / self.scales[0]
        mean = self.law.relative * weights.sum() / self.weights.sum()
        if abs(axis @ axis / weights.sum() + mean - 1) >= WHOLE:
            return None
        axis /= self.scales[0]
        if mean:
            axis[self.ends[1] :] = -mean / self.side_by_side[0, self.ends[1] :]
        return axis

    def rows(self, which: slice | Codes) -> "LawProblem":
        columns = self.columns[which]
        return replace(
            self,
            family=self.law.family(columns, self.scales),
            z=self.z[which],
            y=self.y[which],
            offset=self.offset[which],
            weights=self.weights[which],
            columns=columns,
        )

    def for_family(self, eta: Array) -> Array:
        return eta

    @property
    def designs(self) -> list[Array]:
        return [self.z[:, k, self.ends[k] : self.ends[k + 1]] for k in range(self.m)]

    def scores(self, *eta: Array) -> Array:
        return self.law.density.scores(self.columns, self.y, eta)

    def gram(self, curvature: Array) -> Array:
        z, owner = self.side_by_side, np.arange(self.m).repeat(np.diff(self.ends))
        runs = map(slice, self.ends, self.ends[1:])
        return np.vstack([z[:, run].T @ (curvature[:, k, owner] * z) for k, run in enumerate(runs)])

    def rescaled(self, factors: Array) -> "LawProblem":
        """With each predictor's z so many times larger."""
        z, scales = self.z * factors[:, None], self.scales * factors
        return replace(self, family=self.law.family(self.columns, scales), z=z, scales=scales)
