"""Scenarios laid out for the kernel, and their weighted means in a batch of finite replicates."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.effects.kernels import summing_for
from bootjack.lanes import LANES
from bootjack.models.means import Scenarios

_TILE = 32  # rows


@dataclass(frozen=True, eq=False)
class Sums:
    """A slope whose change is the same in every row is a combination of the m predictors' own.

    So the kernel sums those m, after the other scenarios, in place of any number of such slopes.
    """

    scenarios: Scenarios
    shared: Mask  # by scenario, whether it is such a combination
    lines: tuple[Codes, Codes, Array]  # sparse rows; column p + k adds to predictor k
    slopes: Mask  # by scenario of the kernel

    @classmethod
    def of(cls, scenarios: Scenarios) -> "Sums":
        lines, slopes, shared = scenarios.lines, scenarios.slopes, scenarios.uniform_slopes
        (n, m), p = scenarios.eta.shape, scenarios.x.shape[2]
        if shared.sum() > m and lines.shape[0] == n * len(slopes):
            lines = sparse.hstack([lines, sparse.csr_array((lines.shape[0], m - 1))], format="csr")
            own = np.tile(lines.shape[0] + np.arange(m), (n, 1))
            order = np.hstack([np.arange(lines.shape[0]).reshape(n, -1)[:, ~shared], own])
            lines = sparse.vstack([lines, sparse.eye_array(m, p + m, k=p)], format="csr")
            lines, slopes = lines[order.ravel()], np.append(slopes[~shared], np.ones(m, bool))
        else:
            shared = np.zeros_like(shared)
        arrays = lines.indptr.astype(np.intp), lines.indices.astype(np.intp), lines.data
        return cls(scenarios, shared, arrays, slopes)

    def means(
        self,
        steps: Array,
        runs: Iterable[tuple[slice, Codes, Any]],
        slots: Codes,
        prior: Array,
        counts: Array,
    ) -> Array:
        """By (replicate, scenario × slot), from the coefficients less the fit's by replicate."""
        scenarios, model = self.scenarios, self.scenarios.model
        (n, _, p), blocks = scenarios.x.shape, lanes.blocks_for(len(steps))
        packed, parts = lanes.from_rows(steps).reshape(blocks, -1, p, LANES), model.problem.parts
        beta = lanes.zeros((blocks, parts + 1, p + parts, LANES))
        beta[:, :-1, :p] = packed + (model.basis.coefficients @ model.limit.theta).reshape(-1, p, 1)
        beta[:, :-1, p:] = np.eye(parts)[:, :, None]
        tiles = lanes.zeros((scenarios.outcomes, _TILE + 2, LANES))
        totals = lanes.zeros((blocks, len(self.slopes), int(slots.max()) + 1, LANES))
        sizes, (starts, *entries) = lanes.zeros((blocks, LANES)), self.lines
        add_up, each = summing_for(scenarios.family), (len(starts) - 1) // n
        for run, unit, weights in runs:
            changes = starts[run.start * each : run.stop * each + 1], *entries, self.slopes
            rows = slots[run], prior[run], counts[run], unit, weights
            design = scenarios.x[run], scenarios.eta[run]
            add_up(*design, *changes, scenarios.own, *rows, packed, beta, tiles, totals, sizes)
        with np.errstate(all="ignore"):
            totals = self._combined(totals, beta[:, :-1, : p + 1]).reshape(blocks, -1, LANES)
            return lanes.to_rows(totals / sizes[:, None])[: len(steps)]

    def _combined(self, totals: Array, beta: Array) -> Array:
        """The totals of every scenario, from those of the kernel's."""
        if not self.shared.any():
            return totals
        m, out = beta.shape[1], np.empty((len(totals), len(self.shared), *totals.shape[2:]))
        changes = self.scenarios.lines[: len(self.shared)].toarray()[self.shared]
        out[:, ~self.shared] = totals[:, :-m]
        out[:, self.shared] = np.einsum("bksl,bkcl->bscl", changes @ beta, totals[:, -m:])
        return out
