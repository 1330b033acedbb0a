"""A batch of likelihoods in which some cells may be empty.

An empty cell's predictor goes to minus infinity, so it is put there before the solver starts, and
the flat direction that this leaves is given a curvature.
"""

from dataclasses import replace

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import anywhere, item, load, store_sum, width, zero_for
from bootjack.lanes import LANES
from bootjack.models.problem import Problem
from bootjack.models.solver.cells import Cells
from bootjack.models.solver.gaps import ROUGH, Gaps
from bootjack.models.solver.sweeps import Sweeps
from bootjack.schemes.base import Batch


class CellSweeps(Sweeps):
    """Lanes need their own Hessians, which are dense."""

    def __init__(
        self, problem: Problem, cluster: Codes | None, batch: Batch, bread: Array, cells: Cells
    ) -> None:
        super().__init__(replace(problem, groups=None), cluster, batch, bread)
        self.gaps = Gaps.of(cells, problem, cluster, batch)
        self._holds = cells.directions / np.sqrt(bread.diagonal().min())

    def start(self) -> Array:
        return self.gaps.start()

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient, hessian = self._sums(self.sunk(theta, precise), active, refresh, precise)
        if len(hessian):
            self._adopt(self.held(hessian, refresh), refresh)
        return gradient

    def sunk(self, theta: Array, precise: Mask) -> Array:
        """With the empty cells out of reach."""
        depth = np.where(precise[:, None], self.beyond(theta, axis=1), ROUGH)[:, None]
        return theta + depth * self.gaps.down

    def held(self, hessian: Array, which: Mask) -> Array:
        """The same array, with a curvature for each empty cell of some lanes."""
        _hold(self._holds, (self.gaps.empty & which[:, None, None]).view(np.uint8), hessian)
        return hessian


@kernel
def _hold(holds: Array, empty: AnyArray, hessian: Array) -> None:
    """Add the square of each empty cell's vector to the lower triangle of its lane's Hessian."""
    zero = zero_for(hessian)
    for block in range(len(hessian)):
        for s in range(holds.shape[0]):
            for kind in range(holds.shape[1]):
                for lane in range(0, LANES, width(zero)):
                    held = load(empty, (block, s, kind, lane), zero)
                    for i in range(holds.shape[2] if anywhere(held > 0) else 0):
                        own = item(holds, (s, kind, i))
                        for j in range(i + 1 if own else 0):
                            more = held * (own * item(holds, (s, kind, j)))
                            store_sum(hessian, (block, i, j, lane), more, True)
