"""The laws of the multinomial and Dirichlet weights, and the generator behind them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bootjack import lanes, schemes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import store
from bootjack.data.units import Units
from bootjack.schemes import streams
from bootjack.schemes.base import Setting
from bootjack.schemes.kernels import SECTION
from bootjack.schemes.orders import Picks

LEVEL = 1e-4  # of each test; the seeds are fixed


def draw(scheme, n, blocks, seed=1, **fields):
    """Weights by (replicate, unit)."""
    sampler = scheme.bind(Setting(Units(pd.RangeIndex(n), **fields), seed, None, None))
    return lanes.to_rows(sampler.draw(0, blocks).weights())


def fits(seen, chances):
    """The chi-square p-value, with the cells that expect under 10 pooled."""
    expected = seen.sum() * chances
    rare = expected < 10
    seen = np.append(seen[~rare], seen[rare].sum())
    expected = np.append(expected[~rare], max(seen.sum() - expected[~rare].sum(), 1e-6))
    return stats.chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1)


def multinomial_fit(weights, total, chances):
    cells, seen = np.unique(weights, axis=0, return_counts=True)
    return fits(seen, stats.multinomial(total, chances).pmf(cells))


@kernel
def _words(key, scratch, out):
    _, state = streams.start_stream(key, 3, 5, scratch)
    for i in range(len(out)):
        state, words = streams.next_pack(state)
        store(out, (i, 0), words)


def xoshiro(s):
    def rotate(x, k):
        return (x << k | x >> (64 - k)) % 2**64

    while True:
        yield (rotate((s[0] + s[3]) % 2**64, 23) + s[0]) % 2**64
        t = (s[1] << 17) % 2**64
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= t
        s[3] = rotate(s[3], 45)


def test_the_vector_generator_is_xoshiro():
    seeds, out = np.empty((4, streams.WORDS), np.uint64), np.empty((50, streams.WORDS), np.uint64)
    _words(streams.key(1), seeds, out)
    for state, words in zip(seeds.T.tolist(), out.T.tolist(), strict=True):
        assert words == [word for _, word in zip(words, xoshiro(state), strict=False)]
    assert np.unique(seeds).size == seeds.size


def test_the_scalar_generator_is_splitmix():
    with np.errstate(over="ignore"):
        assert streams.next_word(np.uint64(0))[1] == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("n", [2, 3, 5, 7])
def test_small_samples_are_exactly_multinomial(n):
    assert multinomial_fit(draw(schemes.Case(), n, 1500), n, [1 / n] * n) > LEVEL


@pytest.mark.parametrize("n", [17, 100, 1000, SECTION + 1, 5 * SECTION + 77])
def test_counts_are_binomial_across_sections_and_slabs(n):
    weights = draw(schemes.Case(), n, max(300_000 // n, 16))
    assert (weights.sum(axis=1) == n).all()
    seen = np.bincount(weights.ravel()[: 2 * 10**7])
    assert fits(seen, stats.binom(n, 1 / n).pmf(np.arange(len(seen)))) > LEVEL
    assert stats.chisquare(weights.sum(axis=0)).pvalue > LEVEL
    for part in (np.s_[: n // 2], np.s_[n // 7 : n - n // 5], np.s_[::2]):
        totals, share = weights[:, part].sum(axis=1), len(range(n)[part]) / n
        squares = ((totals - n * share) ** 2).sum() / (n * share * (1 - share))
        assert LEVEL < stats.chi2.sf(squares, len(totals)) < 1 - LEVEL


@pytest.mark.parametrize("n", [3, 50, 5 * SECTION + 77])
def test_bayesian_weights_are_dirichlet(n):
    weights = draw(schemes.Bayesian(), n, max(30_000 // n, 4))
    assert_allclose(weights.sum(axis=1), n, rtol=1e-12)
    for k in (1, n // 2, n - 1):
        assert stats.kstest(weights[:, :k].sum(axis=1) / n, stats.beta(k, n - k).cdf).pvalue > LEVEL


@pytest.mark.parametrize("strata", [[0, 0, 1, 1, 1], [1, 0, 1, 0, 1]])
def test_strata_are_independent_multinomials(strata):
    strata = np.array(strata)
    weights = draw(schemes.Case(), 5, 500, strata=strata)
    cells, seen = np.unique(weights, axis=0, return_counts=True)
    chances = stats.multinomial(2, [1 / 2] * 2).pmf(cells[:, strata == 0])
    assert (
        fits(seen, chances * stats.multinomial(3, [1 / 3] * 3).pmf(cells[:, strata == 1])) > LEVEL
    )


@pytest.mark.parametrize("scheme", [schemes.Case(), schemes.Bayesian()])
def test_large_strata_keep_their_totals(scheme):
    strata = np.random.default_rng(0).choice(3, 50_000, p=[0.001, 0.3, 0.699])
    weights = draw(scheme, len(strata), 1, strata=strata)
    assert_allclose([np.bincount(strata, w) for w in weights], [np.bincount(strata)] * 64)


def test_frequencies_act_as_repeated_rows():
    f = np.array([1.0, 3, 2])
    assert multinomial_fit(draw(schemes.Case(), 3, 200, frequency=f), 6, f / 6) > LEVEL
    shares = draw(schemes.Bayesian(), 3, 200, frequency=f)[:, 2] / 6
    assert stats.kstest(shares, stats.beta(2, 4).cdf).pvalue > LEVEL


@pytest.mark.parametrize("scheme", [schemes.Case(), schemes.Bayesian()])
def test_lanes_blocks_and_seeds_are_independent(scheme):
    n = 4000
    weights = np.vstack([draw(scheme, n, 3, seed) for seed in (0, 1)]).astype(float)
    scores = np.corrcoef(stats.rankdata(weights, axis=1))[
        np.triu_indices(len(weights), 1)
    ] * np.sqrt(n)
    assert stats.kstest(scores, "norm").pvalue > LEVEL
    assert np.abs(scores).max() < 5.5
    assert abs(np.corrcoef(weights[:, 1:].ravel(), weights[:, :-1].ravel())[0, 1]) < 0.004


@pytest.mark.parametrize("name", ["case", "bayesian", "subsample"])
def test_a_block_does_not_depend_on_its_batch(name):
    sampler = schemes.resolve(name).bind(Setting(Units(pd.RangeIndex(40_000)), 1, None, None))
    assert_array_equal(sampler.draw(0, 2).weights()[1], sampler.draw(1, 1).weights()[0])


def test_direct_picks_are_independent_and_uniform():
    picks = Picks.of(Units(pd.RangeIndex(5)), 1)
    drawn = np.vstack([units for _, units in picks.chunks(0, 100_000)])
    assert stats.chisquare(np.bincount(drawn @ 5 ** np.arange(5), minlength=5**5)).pvalue > LEVEL
    assert_array_equal(picks(9, 1).order(3), drawn[9 * 64 + 3])


def test_subsamples():
    without = draw(schemes.Subsample(3), 6, 300)
    cells, seen = np.unique(without, axis=0, return_counts=True)
    assert (len(cells), cells.max(), set(cells.sum(axis=1))) == (20, 1, {3})
    assert stats.chisquare(seen).pvalue > LEVEL
    assert multinomial_fit(draw(schemes.Subsample(3, replace=True), 6, 300), 3, [1 / 6] * 6) > LEVEL
    sparse = draw(schemes.Subsample(2000, replace=True), 20_000, 4)
    seen = np.bincount(sparse.ravel())
    assert fits(seen, stats.binom(2000, 1 / 20_000).pmf(np.arange(len(seen)))) > LEVEL
