"""The g-formula's passes that take an exponential, with the replicates across the lanes."""

import functools
from collections.abc import Callable
from typing import Any

from bootjack.arrays import Array
from bootjack.compiled.functions import exp
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, load, store, width, zero_for
from bootjack.lanes import LANES


@functools.cache
def responding_for(rate: Any) -> Callable[..., None]:
    """The kernel for a family's `rate`."""

    @kernel
    def respond(varying: Array, slopes: Array, fixed: Array, offset: Array, out: Array) -> None:
        """The expected responses by (version, row, lane). `offset` may have no versions."""
        zero = zero_for(out)
        for v in range(varying.shape[0]):
            for i in range(varying.shape[1]):
                for lane in range(0, LANES, width(zero)):
                    eta = load(fixed, (i, lane), zero)
                    for k in range(len(slopes)):
                        eta += load(slopes, (k, lane), zero) * item(varying, (v, i, k))
                    if len(offset):
                        eta += item(offset, (v, i))
                    store(out, (v, i, lane), rate(eta)[0])

    return respond


@kernel
def normal_chances(nodes: Array, log_weights: Array, mean: Array, scale: Array, out: Array) -> None:
    """By (node, path, lane), exp(log weight + scale × (node − mean)²) over its sum on the nodes."""
    zero = zero_for(out)
    for i in range(out.shape[1]):
        for lane in range(0, LANES, width(zero)):
            centre, own, total = load(mean, (i, lane), zero), load(scale, (lane,), zero), zero
            for k in range(out.shape[0]):
                gap = centre - item(nodes, (k, i))
                chance = exp(own * gap * gap + item(log_weights, (k,)))
                store(out, (k, i, lane), chance)
                total += chance
            share = 1 / total
            for k in range(out.shape[0]):
                store(out, (k, i, lane), load(out, (k, i, lane), zero) * share)
