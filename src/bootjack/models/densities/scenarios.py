"""A law's expected responses under changes to the design, for effects and predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse

from bootjack import interrupt, lanes
from bootjack.arrays import Array, Codes
from bootjack.models.densities.model import LawModel
from bootjack.models.densities.programs import Mean
from bootjack.models.families import Family
from bootjack.models.limits import Tracks, Verdicts
from bootjack.models.means import Scenarios
from bootjack.models.model import Model

_CELLS = 2**15  # (row, replicate) pairs at a time, so that each array stays in cache


@dataclass(frozen=True, eq=False)
class LawScenarios(Scenarios):
    """The predictors here are the law's `indices`, each with a design over all the coefficients."""

    model: LawModel

    @classmethod
    def of(
        cls,
        model: Model,
        x: Array,
        eta: Array,
        changes: Sequence[sparse.csr_array],
        slopes: Sequence[bool],
        *,
        own: bool = False,
    ) -> "Scenarios":
        model, p = cast(LawModel, model), x.shape[2]
        model.problem.law.require_mean()
        indices = model.problem.law.indices
        loads = indices[:, np.append(model.owners, 0)]  # of each coefficient, then of the offset
        places = np.eye(loads.shape[1])[[*range(p), -1]]
        spread = sparse.csr_array((places[:, None] * loads).reshape(p + 1, -1))
        stacked = sparse.hstack([change @ spread for change in changes], format="csr")
        designs = np.ascontiguousarray(with_constants(model, x[:, 0])[:, None] * loads[:, :-1])
        return cls(model, designs, eta @ indices.T, stacked, np.array(slopes))

    @classmethod
    def at(cls, model: Model, x: Array, offset: Array) -> "Scenarios":
        model, (n, _, p) = cast(LawModel, model), x.shape
        beta = model.basis.coefficients @ model.limit.theta
        eta = with_constants(model, x[:, 0]) * beta @ np.eye(model.problem.m)[model.owners]
        eta[:, 0] += offset[:, 0]
        return cls.of(model, x, eta, [sparse.csr_array((n, p + 1))], [False])

    @property
    def _mean(self) -> Family | Mean:
        return self.model.problem.law.require_mean()

    @property
    def family(self) -> Family | None:
        return self._mean if isinstance(self._mean, Family) else None

    @property
    def outcomes(self) -> int:
        return self._mean.outcomes if isinstance(self._mean, Mean) else 1

    @property
    def moved_by_levels(self) -> tuple[Array, sparse.csr_array, Array]:
        """The first index, signed so that it rises with the first predictor."""
        problem = self.model.problem
        index = problem.law.indices[0]
        lines = self.lines[:: self.x.shape[1]]
        return self.x[:, 0] * index[0], lines * index[0], index * index[0] @ problem.z

    def _padded(self, values: Array) -> Array:
        return values

    def _moves(self, lines: sparse.csr_array, vectors: Array, *, offset: bool = False) -> Array:
        last = np.zeros((1, vectors.shape[1]))
        last[:, :1] = offset
        shape = len(self.x), len(self.slopes), self.x.shape[1], vectors.shape[1]
        return (lines @ np.vstack([vectors, last])).reshape(shape)

    def _respond(self, judge: Verdicts, base: Tracks, moved: Tracks) -> Array:
        if isinstance(mean := self._mean, Family):
            return super()._respond(judge, base, moved)
        out, slopes = np.empty((*moved.values.shape[:2], mean.outcomes)), self.slopes
        out[:, ~slopes] = mean.values(judge(base + moved[:, ~slopes]))
        out[:, slopes] = mean.slopes(judge(base), judge(moved[:, slopes]))
        return out

    def weighted_means(
        self,
        steps: Array,
        runs: Iterable[tuple[slice, Codes, Any]],
        slots: Codes,
        prior: Array,
        counts: Array,
    ) -> Array:
        """As `effects.Sums.means`, for a mean that no family's kernel has."""
        mean, model, (n, k, _) = cast(Mean, self._mean), self.model, self.x.shape
        count, width = len(self.slopes), int(slots.max()) + 1
        beta = (steps + model.basis.coefficients @ model.limit.theta).T
        beta = np.vstack([beta, np.ones(len(steps))])
        totals, sizes = np.zeros((count, width, len(steps))), np.zeros(len(steps))
        stride = max(_CELLS // len(steps), 1)
        for run, unit, weights in runs:
            for start in range(run.start, min(run.stop, n), stride):
                interrupt.poll()
                stop = min(start + stride, run.stop, n)
                rows, own = slice(start, stop), unit[start - run.start : stop - run.start]
                w = lanes.to_rows(weights[:, own])[: len(steps)].T * prior[rows, None]
                eta = (self.x[rows] @ steps.T + self.eta[rows, :, None]).mT
                lines = self.lines[start * count * k : stop * count * k]
                changes = (lines @ beta).reshape(-1, count, k, len(steps)).mT
                cells = slots[rows].ravel()
                adding = sparse.csr_array(
                    (np.ones(len(cells)), (cells, np.arange(len(cells)))), (width, len(cells))
                )
                for s, slope in enumerate(self.slopes):
                    change = changes[:, s]
                    values = mean.slopes(eta, change) if slope else mean.values(eta + change)
                    totals[s] += adding @ (values.mT * w[:, None]).reshape(len(cells), -1)
                sizes += counts[rows] @ w
        with np.errstate(all="ignore"):
            return (totals.reshape(count * width, -1) / sizes).T


def with_constants(model: LawModel, x: Array) -> Array:
    """Rows of the design, with a 1 for each coefficient that has no column."""
    return np.column_stack([x, np.ones((len(x), len(model.owners) - x.shape[1]))])
