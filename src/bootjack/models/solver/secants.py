"""Limited-memory BFGS: corrects an old Hessian by how the gradient changed in recent steps."""

from collections.abc import Callable

import numpy as np

from bootjack import lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, load, store, width, zero_for
from bootjack.lanes import LANES


class Secants:
    """`solve(gradient, active)` is the step on the old Hessian, in an array of its own."""

    def __init__(
        self, solve: Callable[[Array, Mask], Array], shape: tuple[int, ...], memory: int
    ) -> None:
        self.solve, self.memory, self.taken = solve, memory, 0
        # Rings of the latest steps, the falls in the gradient over them, and 1 over their products.
        self.moves, self.falls = lanes.empty((2, memory, *shape))
        self.weights = lanes.zeros((memory, shape[0], LANES))
        self.last: tuple[Array, Array] | None = None  # the latest gradient and step

    def step(self, gradient: Array, active: Mask, *, learn: Mask, forget: Mask) -> Array:
        """The next step in the active lanes, and 0 in the others."""
        if self.last is None or not self.memory:
            step = self.solve(gradient, active)
        else:
            self._remember(self.last[1], self.last[0], gradient, learn)
            self.weights[:, forget] = 0
            order = np.arange(max(self.taken - self.memory, 0), self.taken) % self.memory
            step, shares = gradient.copy(), np.zeros_like(self.weights)
            _correct(self.moves, self.falls, self.weights, order[::-1].copy(), shares, step)
            step = np.ascontiguousarray(self.solve(step, active))
            _correct(self.falls, self.moves, self.weights, order, shares, step)
        self.last = gradient, step if active.all() else np.where(active[:, None], step, 0)
        return self.last[1]

    def _remember(self, move: Array, before: Array, after: Array, learn: Mask) -> None:
        k, self.taken = self.taken % self.memory, self.taken + 1
        self.moves[k] = move
        curvature = np.einsum("bil,bil->bl", move, np.subtract(before, after, out=self.falls[k]))
        self.weights[k] = np.where(learn & (curvature > 0), 1 / curvature, 0)


@kernel
def _correct(a: Array, b: Array, weights: Array, order: Codes, shares: Array, step: Array) -> None:
    """Either loop of the recursion. The first finds `shares` at 0, and sets them."""
    zero = zero_for(step)
    for block in range(len(step)):
        for lane in range(0, LANES, width(zero)):
            for at in range(len(order)):
                k, total = item(order, (at,)), zero
                for j in range(step.shape[1]):
                    total += load(a, (k, block, j, lane), zero) * load(step, (block, j, lane), zero)
                total *= load(weights, (k, block, lane), zero)
                share = load(shares, (k, block, lane), zero) - total
                store(shares, (k, block, lane), total)
                for j in range(step.shape[1]):
                    more = share * load(b, (k, block, j, lane), zero)
                    store(step, (block, j, lane), load(step, (block, j, lane), zero) + more)
