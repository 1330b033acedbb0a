"""Products of a matrix that all replicates share with one that has a column for each lane."""

from bootjack.arrays import AnyArray, Array
from bootjack.compiled.jit import helper, inlined
from bootjack.compiled.packs import item, load, store, store_sum, width, zero_for
from bootjack.lanes import LANES


@helper
def product(a: AnyArray, b: AnyArray, out: AnyArray, add: bool) -> None:
    """Put `a @ b` in the first rows of `out`, or add it to them. Sums are in `a`'s precision."""
    rows, inner = a.shape
    zero = zero_for(a)
    for lane in range(0, LANES, width(zero)):
        for i in range(0, rows - 3, 4):  # four rows share each load of b
            s0 = s1 = s2 = s3 = zero
            for k in range(inner):
                column = load(b, (k, lane), zero)
                s0 += item(a, (i, k)) * column
                s1 += item(a, (i + 1, k)) * column
                s2 += item(a, (i + 2, k)) * column
                s3 += item(a, (i + 3, k)) * column
            store_sum(out, (i, lane), s0, add)
            store_sum(out, (i + 1, lane), s1, add)
            store_sum(out, (i + 2, lane), s2, add)
            store_sum(out, (i + 3, lane), s3, add)
        for i in range(rows - rows % 4, rows):
            s0 = zero
            for k in range(inner):
                s0 += item(a, (i, k)) * load(b, (k, lane), zero)
            store_sum(out, (i, lane), s0, add)


@inlined
def dither(start: int) -> float:
    """A factor from 1 to 2 for the tile that begins at a row.

    Tied rows are rounded alike, which would bias a long sum. Tiles on different scales are not.
    """
    return 1 + start * 40503 % 65521 / 65536


@inlined
def add_over(a: AnyArray, b: AnyArray, factor: float, scratch: AnyArray, out: Array) -> None:
    """Add `a @ b / factor` to the first rows of `out`. The scratch has the product's shape."""
    product(a, b, scratch, False)
    zero = zero_for(out)
    for i in range(len(a)):
        for lane in range(0, LANES, width(zero)):
            more = load(scratch, (i, lane), zero) * (1 / factor)
            store(out, (i, lane), load(out, (i, lane), zero) + more)
