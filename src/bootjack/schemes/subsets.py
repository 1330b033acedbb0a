"""Schemes that use part of the data: subsampling and the jackknife."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.schemes import sfc
from bootjack.schemes.base import (
    Batch,
    Sampler,
    Scheme,
    Setting,
    describe,
    require_whole,
    weights_by_block,
)
from bootjack.schemes.exchangeable import with_replacement

_MOST_DELETIONS = 100_000


@dataclass(frozen=True)
class Subsample(Scheme):
    """Draw m of the n rows or clusters, and shrink each replicate towards the estimate.

    The distance is multiplied by (m / n)^rate, and without replacement also by 1 / √(1 − m / n).

    Args:
        m: The units drawn; by default n^(2/3).
        replace: Whether to draw with replacement (the m-out-of-n bootstrap).
        rate: The estimate converges as n^−rate: 0.5 for most statistics, 1 for a maximum.

    Examples:
        >>> len(bj.bootstrap(np.arange(100), scheme=bj.schemes.Subsample(m=10)).resample(0))
        10
    """

    m: int | None = None
    replace: bool = False
    rate: float = 0.5
    name = "subsample"
    extrapolates = True

    def bind(self, setting: Setting) -> Sampler:
        units, n = setting.units, setting.units.size
        self.refuse(units, strata="each stratum would need its own rescaling; use ⟦scheme='case'⟧")
        if not 0 < self.rate < math.inf:
            raise BootjackError(f"The rate must be a positive number, not {self.rate!r}.")
        m = min(round(n ** (2 / 3)), n - 1) if self.m is None else self.m
        m = require_whole("The subsample size m", m, 1, n if self.replace else n - 1)
        spread = (m / n) ** self.rate
        if self.replace:
            draw = with_replacement(units, setting.seed, m)
        else:
            if units.copies is not None and n >= 10**9:
                self.refuse(units, frequency="from 10⁹ rows up, it needs ⟦replace=True|--replace⟧")
            block = partial(_without_replacement, units.count, units.copies, m)
            draw = partial(weights_by_block, block, setting.seed)
            spread /= math.sqrt(1 - m / n)
        how = "with" if self.replace else "without"
        text = f"subsamples of {m:,} of {describe(units)}, {how} replacement, rescaled"
        return Sampler(draw, text, "subsample", n, spread=spread, scale=n / m)


def _without_replacement(
    n: int, copies: Array | None, m: int, rng: np.random.Generator
) -> AnyArray:
    if copies is not None:
        return rng.multivariate_hypergeometric(copies.astype(np.int64), m, LANES).T.astype(float)
    out = np.zeros((n, LANES), np.uint8)
    _floyd(sfc.integers(rng, np.arange(n - m, n) + 1, (m, LANES)), out)
    return out


@kernel
def _floyd(picks: AnyArray, out: AnyArray) -> None:
    """Floyd's method: take a unit up to `top`, or `top` if that one is taken."""
    for i in range(picks.shape[0]):
        top = out.shape[0] - picks.shape[0] + i
        for lane in range(LANES):
            out[top, lane] = out[picks[i, lane], lane]
            out[picks[i, lane], lane] = 1


@dataclass(frozen=True)
class Jackknife(Scheme):
    """Leave out each row or cluster in turn.

    Each replicate's distance from the estimate is multiplied by √(n − 1), so that their spread is
    the jackknife standard error.

    Examples:
        >>> bj.bootstrap([3, 1, 4, 1, 5], scheme=bj.schemes.Jackknife()).n_resamples
        5
    """

    name = "jackknife"
    deletes = fixed_count = True

    def bind(self, setting: Setting) -> Sampler:
        units, n = setting.units, setting.units.size
        self.refuse(units, strata="use ⟦scheme='case'⟧ with ⟦method='jackknife'⟧, which does")
        if n > _MOST_DELETIONS:
            raise BootjackError(
                f"The jackknife scheme refits once for each of {n:,} units, and the limit is "
                f"{_MOST_DELETIONS:,}. Use ⟦scheme='case'⟧ with ⟦method='jackknife'⟧."
            )
        left_out = np.arange(units.count)
        if units.copies is not None:
            left_out = np.repeat(left_out, units.copies.astype(np.intp))
        draw = partial(deletions, units.count, units.copies, left_out)
        text = f"jackknife of {describe(units)}"
        return Sampler(draw, text, "jackknife", n, n, spread=math.sqrt(n - 1), scale=n / (n - 1))


def deletions(n: int, copies: Array | None, left_out: Codes, first: int, blocks: int) -> Batch:
    """Replicate i has every one of n units but one copy of `left_out[i]`."""
    weights = lanes.empty((blocks, n, LANES), np.uint8 if copies is None else np.float64)
    weights[:] = 1 if copies is None else copies[:, None]
    units = left_out[first * LANES : (first + blocks) * LANES]
    block, lane = np.divmod(np.arange(len(units)), LANES)
    weights[block, units, lane] -= 1
    return Batch.of(weights)
