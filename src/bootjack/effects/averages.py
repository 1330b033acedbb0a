"""Averages of scenarios over each replicate's own weights, at its own coefficients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy import sparse

from bootjack import interrupt, lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.data.units import Units
from bootjack.effects.sums import Sums
from bootjack.engine.jobs import blocks_holding
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.densities.scenarios import LawScenarios
from bootjack.models.influence import per_unit
from bootjack.models.means import Scenarios
from bootjack.models.separation import Limit
from bootjack.models.solver.sweeps import runs
from bootjack.schemes.base import Batch


@dataclass(frozen=True, eq=False)
class Averages:
    """For each scenario and slot, Σ weight × value over the slot's cells / Σ weight × count.

    A cell is a row's outcome. A row's weight is its `prior` times its unit's in the replicate.
    """

    scenarios: Scenarios
    slots: Codes  # (rows, outcomes)
    prior: Array
    counts: Array
    units: Units | None  # None if the rows are not the fit's, so that no scheme weighs them

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.scenarios.slopes), int(self.slots.max()) + 1

    @property
    def width(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def shares(self) -> Mask:
        """By average, whether it is a chance."""
        chances = self.scenarios.model.problem.family.outcome in ("binary", "category")
        return ~self.scenarios.slopes.repeat(self.shape[1]) & chances

    @property
    def blocks(self) -> int:
        """How many it likes in a batch."""
        return blocks_holding(self.slots.size)

    @property
    def constant(self) -> bool:
        """Whether every row gives the same values, so that weights do not matter."""
        return self._linear and bool(self.scenarios.uniform_slopes.all())

    @cached_property
    def estimate(self) -> Array:
        """The averages at the fit."""
        return self.at(self.scenarios.model.limit, self._weights)

    @cached_property
    def _weights(self) -> Array:
        copies = None if self.units is None else self.units.copies
        return self.prior if copies is None else self.prior * copies

    @property
    def _linear(self) -> bool:
        return self.scenarios.model.problem.quadratic and self.shape[1] == 1

    def at(self, limit: Limit, weights: Array) -> Array:
        """The averages in one limit, under one weight for each row."""
        size = weights @ self.counts
        if self._linear:
            return self._linear_at(limit, weights / size)
        values = self.scenarios.values(limit, weights > 0) * weights[:, None, None]
        sums = [np.bincount(self.slots.ravel(), v.ravel()) for v in values.transpose(1, 0, 2)]
        return np.concatenate(sums) / size

    def _linear_at(self, limit: Limit, shares: Array) -> Array:
        """The average row is judged, since it can be determined where single rows are not."""
        scenarios, model = self.scenarios, self.scenarios.model
        to_beta, x, level = model.basis.coefficients, shares @ scenarios.x[:, 0], ~scenarios.slopes
        changes = (self._transposed @ shares).reshape(len(level), -1)
        values = changes @ np.append(to_beta @ limit.theta, 1)
        values[level] += shares @ scenarios.eta + x @ (to_beta @ (limit.theta - model.limit.theta))
        ends = limit.judge(model.basis.functionals(changes[:, :-1] + np.outer(level, x)))
        return np.where(np.isfinite(ends), values, ends)

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.scenarios.changes.T

    def of(self, batch: Batch | None, steps: Array, limits: Mapping[int, Limit]) -> Array:
        """By (replicate, average), given the coefficients less the fit's by (replicate, column).

        `limits` holds the replicates with no single finite maximum. Without a batch, or under a
        scheme that draws responses, the rows weigh what they do in the fit.
        """
        weighted = self.units is not None and batch is not None and batch.source is not None
        if len(limits) == len(steps):
            out = np.empty((len(steps), self.width))
        elif weighted and not self.constant:
            out = self._by_unit._quickly(batch, steps)
        else:
            out = self._fixed._quickly(None, steps)
        out[np.isnan(steps).any(axis=1)] = np.nan
        drawn = (
            batch.kept(self.units.count) if limits and weighted and batch and self.units else None
        )
        with np.errstate(all="ignore"):
            for i, limit in limits.items():
                interrupt.poll()
                weights = self._weights if drawn is None else self._drawn(drawn, i)
                out[i] = self._hopeful.at(limit, weights)
        out[:, np.isnan(self.estimate)] = np.nan
        return out

    @cached_property
    def _hopeful(self) -> "Averages":
        """Without the changes whose averages the full data cannot tell, which are slow to judge."""
        hopeless = np.asarray(np.isnan(self.estimate).reshape(self.shape).all(axis=1))
        if not hopeless.any():
            return self
        changes = self.scenarios.changes.copy()
        changes.data[hopeless[changes.indices // (changes.shape[1] // len(hopeless))]] = 0
        return replace(self, scenarios=replace(self.scenarios, changes=changes))

    def _drawn(self, batch: Batch, i: int) -> Array:
        assert self.units is not None
        cluster, weights = self.units.cluster, batch.column(i)
        return self.prior * (weights if cluster is None else weights[cluster])

    @cached_property
    def _fixed(self) -> "Averages":
        """The same under the fit's weights. A linear model needs only its average row."""
        fixed = replace(self, prior=self._weights, units=None)
        return fixed._pooled(np.zeros(len(self.prior), np.intp), 1) if self._linear else fixed

    @cached_property
    def _by_unit(self) -> "Averages":
        """The same in the fewest rows. A linear model needs only each cluster's average row."""
        assert self.units is not None
        if self.units.cluster is None or not self._linear:
            return self
        return replace(
            self._pooled(self.units.cluster, self.units.count), units=Units(self.units.labels)
        )

    def _pooled(self, groups: Codes, count: int) -> "Averages":
        totals = np.asarray(np.bincount(groups, self.prior, count), dtype=float)
        places = groups, np.arange(len(groups))
        shares = sparse.csr_array((self.prior / totals[groups], places), (count, len(groups)))
        slots = np.zeros((len(totals), 1), np.intp)
        return Averages(self.scenarios.pooled(shares), slots, totals, np.ones(len(totals)), None)

    @cached_property
    def _sums(self) -> Sums:
        return Sums.of(self.scenarios)

    def _quickly(self, batch: Batch | None, steps: Array) -> Array:
        """The averages of replicates whose coefficients are finite."""
        n, blocks = len(self.prior), lanes.blocks_for(len(steps))
        pieces: Iterable[tuple[slice, Codes, Any]]
        if batch is None or self.units is None:
            pieces = [(slice(0, n), np.zeros(n, np.intp), np.ones((blocks, 1, LANES), np.uint8))]
        else:
            pieces = runs(batch, n, self.units.cluster)
        traced = self.scenarios.family is None
        means = cast(LawScenarios, self.scenarios).weighted_means if traced else self._sums.means
        return means(steps, pieces, self.slots, self.prior, self.counts)

    def near(self, theta: Array, scale: float) -> tuple[Array, Array]:
        """The averages at a finite theta, and their gradients there by (average, coefficient).

        `scale` is about a standard error of theta.
        """
        model, h = self.scenarios.model, 1e-4 * scale
        nudges = h * np.vstack([np.zeros(model.rank), np.eye(model.rank), -np.eye(model.rank)])
        steps = (theta - model.limit.theta + nudges) @ model.basis.coefficients.T
        values = self.of(None, steps, {})
        up, down = np.split(values[1:], 2)
        with np.errstate(invalid="ignore"):
            return values[0], (up - down).T / (2 * h)

    def deletions(self, steps: Array, scale: float) -> Array:
        """By (unit, average), the averages without the unit, to first order in its step in theta.

        `scale` is about a standard error of theta.
        """
        model, h = self.scenarios.model, 1e-3 * scale
        nudges = h * np.vstack([np.eye(model.rank), -np.eye(model.rank)])
        limits = {}
        if model.limit.free.size:
            moved = (replace(model.limit, theta=model.limit.theta + nudge) for nudge in nudges)
            limits = dict(enumerate(moved))
        up, down = np.split(self.of(None, nudges @ model.basis.coefficients.T, limits), 2)
        with np.errstate(all="ignore"):
            return self._without_each() + steps @ ((up - down) / (2 * h))

    def model_loadings(self, scale: float, *, random_rows: bool) -> Array:
        """A root of the averages' covariance under the model, by the delta method.

        Its scores are uncorrelated with the covariates, so drawing those adds a part of its own.
        """
        model = self.scenarios.model
        own = self.near(model.limit.theta, scale)[1] @ model.loadings
        if self.units is None or not random_rows:
            return own
        shifts, copies = np.nan_to_num(self._without_each() - self.estimate), self.units.copies
        shifts = shifts if copies is None else shifts * np.sqrt(copies[:, None])
        return np.hstack([own, np.transpose(np.linalg.qr(shifts, mode="r"))])

    def by_row(self) -> Array:
        """By (row, average), what the row adds to its sum at the fit, for a weight of 1."""
        values = self.scenarios.values(self.scenarios.model.limit)
        own = np.zeros((len(values), *self.shape))
        for k in range(values.shape[2]):
            own[np.arange(len(values)), :, self.slots[:, k]] += values[:, :, k]
        return own.reshape(len(own), -1)

    def _without_each(self) -> Array:
        """The averages at the fit's coefficients, without one copy of each unit."""
        if self.units is None:
            return self.estimate
        excess = self.by_row() - self.counts[:, None] * self.estimate
        sizes = self._weights * self.counts
        rest = sizes.sum() - per_unit(sizes, self.units)
        return self.estimate - per_unit(excess * self._weights[:, None], self.units) / rest[:, None]
