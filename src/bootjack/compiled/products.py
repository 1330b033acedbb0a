"""Products of a matrix that all replicates share with one that has a column for each lane."""

from bootjack.arrays import AnyArray, Array
from bootjack.compiled.jit import helper, inlined
from bootjack.compiled.packs import item, load, store, store_sum, width, zero_for
from bootjack.lanes import LANES

STRETCH = 512  # rows that are summed in single precision, a tile at a time, before a `carry`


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
        for i in range(rows - rows % 4, rows, 2):  # one row alone would wait on its own sums
            s0, s1, other = zero, zero, min(i + 1, rows - 1)
            for k in range(inner):
                column = load(b, (k, lane), zero)
                s0 += item(a, (i, k)) * column
                s1 += item(a, (other, k)) * column
            store_sum(out, (i, lane), s0, add)
            if other > i:
                store_sum(out, (other, lane), s1, add)


@inlined
def dither(start: int) -> float:
    """A factor from 1 to 2 for the stretch that begins at a row.

    Tied rows are rounded alike, which would bias a long sum. Stretches on different scales are not.
    """
    return 1 + start * 40503 % 65521 / 65536


@inlined
def carry(partial: AnyArray, factor: float, sums: Array) -> None:
    """Add a stretch's sums, less its `dither`, to those in double precision."""
    zero = zero_for(sums)
    for i in range(len(partial)):
        for lane in range(0, LANES, width(zero)):
            more = load(partial, (i, lane), zero) * (1 / factor)
            store(sums, (i, lane), load(sums, (i, lane), zero) + more)
