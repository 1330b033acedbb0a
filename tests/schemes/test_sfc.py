"""The kernels' streams are NumPy's own, so saved runs can be extended."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bootjack as bj
from bootjack.schemes import sfc
from bootjack.schemes.streams import generator


@pytest.mark.parametrize("bounds", [1, 7, 2**31 + 1, np.arange(1, 100)], ids=lambda b: np.size(b))
def test_integers_are_numpys_and_leave_its_state(bounds):
    ours, theirs = generator(3, 1), generator(3, 1)
    for _ in range(3):  # an odd count leaves half a word spare
        expected = theirs.integers(np.reshape(bounds, (-1, 1)), size=(99, 33))
        assert_array_equal(sfc.integers(ours, bounds, (99, 33)), expected)
        assert ours.random() == theirs.random()


def rows_by_numpy(n, length, kind, rng):
    """Each of 64 replicates' rows."""
    count = math.ceil(n / length)
    lengths = np.full((count, 64), int(length))
    if kind == "stationary":
        more = 3 * math.isqrt(count) + 1
        lengths = rng.geometric(1 / length, (count + more, 64))
        while lengths.sum(axis=0).min() < n:
            lengths = np.vstack([lengths, rng.geometric(1 / length, (more, 64))])
    starts = rng.integers(n - length + 1 if kind == "moving" else n, size=lengths.shape)
    for own in zip(starts.T, lengths.T, strict=True):
        yield np.concatenate([a + np.arange(k) for a, k in zip(*own, strict=True)])[:n] % n


@pytest.mark.parametrize("seed", [0, 2**32 + 5, 2**130 + 1])
@pytest.mark.parametrize(
    ("n", "length", "kind"),
    [(23, 5, "moving"), (4, 2, "circular"), (900, 3.5, "stationary")]
    + [(12, length, "stationary") for length in (1.5, 3, 6)],
)
def test_blocks_are_those_of_numpys_stream(n, length, kind, seed):
    x = np.arange(n) ** 2.0
    boot = bj.bootstrap(x, scheme=bj.schemes.Block(length, kind), n_resamples=192, rng=seed)
    rows = [own for k in range(3) for own in rows_by_numpy(n, length, kind, generator(seed, k))]
    assert_array_equal(boot.replicates["mean"], x[rows].sum(axis=1) / n)
    for i in (0, 100, 191):
        assert_array_equal(boot.resample(i), x[rows[i]])
