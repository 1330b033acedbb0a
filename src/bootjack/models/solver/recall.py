"""The finite points that stand for replicates with empty cells, kept beside their coefficients.

Infinite coefficients do not tell an effect its value, and these spare it solving again. They are
what it would find, so a run that lacks them gives the same.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array
from bootjack.engine.jobs import BatchFunction
from bootjack.models.solver.refits import Refits
from bootjack.run.run import Run
from bootjack.schemes.base import Batch

_MOST = 2**22  # numbers that are kept: 32 MB


@dataclass(frozen=True, eq=False)
class Recall:
    """Theta by (replicate, coefficient) for a run's first replicates; NaN unless one is gapped."""

    run: Run
    thetas: Array

    def through(
        self, refits: BatchFunction, start: int, stop: int, keep: Callable[[Array], None] | None
    ) -> tuple[Array, "Recall"]:
        """Some replicates' coefficients, and this with their thetas if there is room."""
        gapped = isinstance(refits, Refits) and refits.sets is not None
        if not gapped or start != len(self.thetas) or stop * refits.width > _MOST:
            return self.run.through(refits, start, stop, keep), self
        assert isinstance(refits, Refits)
        relay = None if keep is None else lambda values: keep(values[:, : refits.width])
        both = self.run.through(_WithThetas(refits), start, stop, relay)
        values, thetas = np.split(both, [refits.width], axis=1)
        return values, Recall(self.run, np.vstack([self.thetas, thetas]) if start else thetas)


@dataclass(frozen=True)
class _WithThetas:
    refits: Refits

    @property
    def width(self) -> int:
        return self.refits.width + self.refits.centred.size

    @property
    def blocks(self) -> int:
        return self.refits.blocks

    def __call__(self, batch: Batch, wanted: range) -> Array:
        solved = self.refits.solve(batch, wanted)
        thetas = np.full((len(wanted), self.refits.centred.size), np.nan)
        thetas[solved.gapped - wanted.start] = lanes.to_rows(solved.theta)[solved.gapped]
        return np.hstack([self.refits.judge(solved, wanted), thetas])
