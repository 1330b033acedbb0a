import itertools

import numpy as np

from bootjack.compiled.jit import kernel


@kernel
def visited(start, stop, step, out):
    count = 0
    for i in range(start, stop, step):
        out[count] = i
        count += 1
    return count


def test_a_kernels_range_is_pythons():
    out = np.empty(20, np.int64)
    for bounds in itertools.product(range(-4, 6), range(-4, 6), (-3, -1, 1, 2, 7)):
        assert out[: visited(*bounds, out)].tolist() == list(range(*bounds))
