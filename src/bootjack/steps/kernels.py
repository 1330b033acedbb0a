"""Expected responses in every lane, and an arm's sums of them, a tile of rows at a time."""

import functools
from collections.abc import Callable

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item, load, store, store_sum, width, zero_for
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.models.families import Family

TILE = 32  # rows whose predictors are still in the first-level cache when their means are taken


@functools.cache
def responding_for(family: Family) -> Callable[..., None]:
    """The kernel that puts `mean(eta + z @ steps)` in `out`, by (row, lane). All must be finite."""
    rate = family.rate
    assert rate is not None

    @kernel
    def respond(z: Array, eta: Array, steps: Array, out: Array) -> None:
        zero = zero_for(out)
        for start in range(0, len(z), TILE):
            stop = min(start + TILE, len(z))
            product(z[start:stop], steps, out[start:stop], False)
            for i in range(start, stop):
                for lane in range(0, LANES, width(zero)):
                    store(out, (i, lane), rate(load(out, (i, lane), zero) + item(eta, (i,)))[0])

    return respond


@functools.cache
def summing_for(treatment: Family, outcome: Family) -> Callable[..., None]:
    """The kernel for `Arm.sums`, where every lane's coefficients are finite."""
    chance_at, mean_at = treatment.rate, outcome.rate
    assert chance_at is not None
    assert mean_at is not None

    @kernel
    def add_up(
        z_chance: Array,
        z_own: Array,
        change: Array,
        steps_chance: Array,
        steps_own: Array,
        steps_change: Array,
        known: Array,
        unit: Codes,
        counts: AnyArray,
        inverse: Array,
        tiles: Array,
        out: Array,
    ) -> None:
        """The predictor under the other treatment is the row's own plus that of `change`.

        `known` has each row's three predictors in the fit, its y and its mass. An inverse weight
        is (a + b p) / (c + d p). `out` gets the sums, with the own mean before the other, and then
        the least and the greatest p.
        """
        zero = zero_for(out)
        a, b, c, d = (
            item(inverse, (0,)),
            item(inverse, (1,)),
            item(inverse, (2,)),
            item(inverse, (3,)),
        )
        for start in range(0, len(known), TILE):
            stop = min(start + TILE, len(known))
            product(z_chance[start:stop], steps_chance, tiles[0], False)
            product(z_own[start:stop], steps_own, tiles[1], False)
            product(change[start:stop], steps_change, tiles[2], False)
            for lane in range(0, LANES, width(zero)):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = zero
                low, high = load(out, (7, lane), zero), load(out, (8, lane), zero)
                for i in range(stop - start):
                    at = start + i
                    p = chance_at(load(tiles, (0, i, lane), zero) + item(known, (at, 0)))[0]
                    shift = load(tiles, (1, i, lane), zero)
                    own = mean_at(shift + item(known, (at, 1)))[0]
                    shift += load(tiles, (2, i, lane), zero)
                    other = mean_at(shift + item(known, (at, 2)))[0]
                    w = load(counts, (item(unit, (at,)), lane), zero) * item(known, (at, 4))
                    v, y = w * (a + b * p) / (c + d * p), item(known, (at, 3))
                    s0, s1, s2, s3 = s0 + w, s1 + w * y, s2 + w * own, s3 + w * other
                    s4, s5, s6 = s4 + v, s5 + v * y, s6 + v * own
                    low, high = min(low, p), max(high, p)
                for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6)):
                    store_sum(out, (k, lane), total, True)
                store(out, (7, lane), low)
                store(out, (8, lane), high)

    return add_up
