"""Expected responses in every lane, a tile of rows at a time."""

import functools
from collections.abc import Callable

from bootjack.arrays import Array
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, load, store, width, zero_for
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.models.families import Family

_TILE = 32  # rows whose predictors are still in the first-level cache when their means are taken


@functools.cache
def responding_for(family: Family) -> Callable[..., None]:
    """The kernel that puts `mean(eta + z @ steps)` in `out`, by (row, lane). All must be finite."""
    rate = family.rate
    assert rate is not None

    @kernel
    def respond(z: Array, eta: Array, steps: Array, out: Array) -> None:
        zero = zero_for(out)
        for start in range(0, len(z), _TILE):
            stop = min(start + _TILE, len(z))
            product(z[start:stop], steps, out[start:stop], False)
            for i in range(start, stop):
                for lane in range(0, LANES, width(zero)):
                    store(out, (i, lane), rate(load(out, (i, lane), zero) + item(eta, (i,)))[0])

    return respond
