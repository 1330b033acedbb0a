"""Schemes that give every unit a random weight with the same law."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.data.units import Units
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.schemes.base import (
    Batch,
    Sampler,
    Scheme,
    Setting,
    describe,
    members,
    weights_by_block,
)
from bootjack.schemes.crossed import crossed_sampler
from bootjack.schemes.sections import Sections
from bootjack.schemes.strata import less_one


@dataclass(frozen=True)
class Case(Scheme):
    """Draw as many rows or clusters as there are, with replacement, within any strata.

    Examples:
        >>> bj.bootstrap([3, 1, 4, 1, 5, 9], scheme=bj.schemes.Case(), rng=1).n_resamples
        9999
    """

    name = "case"
    weight_law = "multinomial"
    stratifies = crosses = True

    def bind(self, setting: Setting) -> Sampler:
        if setting.units.crossed:
            return crossed_sampler(setting.units, setting.seed, dirichlet=False)
        units = setting.units
        draw = with_replacement(units, setting.seed)
        text = f"case resampling of {describe(units)}"
        return Sampler(draw, text, "case", units.size, exchangeable=True, widening=_widening(units))


@dataclass(frozen=True)
class Bayesian(Scheme):
    """Rubin's bootstrap: Dirichlet(1, ..., 1) weights, scaled to average 1 in each stratum.

    On a model it is Newton and Raftery's weighted likelihood bootstrap.

    Examples:
        >>> round(float(bj.bootstrap([3, 1, 4], scheme=bj.schemes.Bayesian()).weights(0).sum()), 9)
        3.0
    """

    name = "bayesian"
    weight_law = "dirichlet"
    stratifies = crosses = True

    def bind(self, setting: Setting) -> Sampler:
        if setting.units.crossed:
            return crossed_sampler(setting.units, setting.seed, dirichlet=True)
        units, seed = setting.units, setting.seed
        draw: Callable[[int, int], Batch]
        if units.copies is None:
            draw = Sections.of(units, seed, dirichlet=True)
        else:
            draw = partial(weights_by_block, partial(gammas, units, members(units)), seed)
        text = f"Bayesian (Dirichlet) weights on {describe(units)}"
        return Sampler(
            draw,
            text,
            "posterior",
            units.size,
            fractional=True,
            exchangeable=True,
            widening=_widening(units),
        )


@dataclass(frozen=True)
class Weights(Scheme):
    """Weights from your own law. They are used as drawn, with no scaling.

    For the replicates to show sampling error, the weights need mean 1 and variance 1.

    Args:
        law: A distribution with `rvs`, such as `bj.dist.poisson(1)`, or a function
            `(rng, n)` that returns one weight for each of n rows or clusters.

    Examples:
        >>> scheme = bj.schemes.Weights(bj.dist.poisson(1))
        >>> bj.bootstrap(np.arange(30), scheme=scheme).terms
        ('mean',)
    """

    law: Any
    name = "weights"

    def bind(self, setting: Setting) -> Sampler:
        units = setting.units
        if not (hasattr(self.law, "rvs") or callable(self.law)):
            raise BootjackError("The law of weights must have `rvs`, or be a function (rng, n).")
        self.refuse(units, strata="the law is given all the units at once")
        if units.copies is not None:
            self.refuse(units, frequency="each copy of a row needs its own draw; repeat the rows")
        draw = partial(weights_by_block, partial(self._block, units.count), setting.seed)
        text = f"your own weights on {describe(units)}"
        return Sampler(draw, text, "case", units.size, fractional=True)

    def _block(self, n: int, rng: np.random.Generator) -> Array:
        if hasattr(self.law, "rvs"):
            drawn = np.asarray(self.law.rvs(size=(LANES, n), random_state=rng), dtype=float)
        else:
            drawn = np.array([self.law(rng, n) for _ in range(LANES)], dtype=float)
        if drawn.shape != (LANES, n) or not (np.isfinite(drawn) & (drawn >= 0)).all():
            raise BootjackError(
                f"The law of weights must give {n:,} finite numbers, none negative: one for each "
                "row or cluster."
            )
        return drawn.T


def _widening(units: Units) -> float | None:
    """Under `strata=` a unit is left out, which gives the design's variance."""
    return 1.0 if units.stratified else None


def with_replacement(
    units: Units, seed: int, draws: int | None = None
) -> Callable[[int, int], Batch]:
    """Multinomial weights. Without strata, `draws` may ask for fewer than there are units."""
    if units.copies is None:
        return Sections.of(units, seed, draws=draws)
    block = partial(counts, units, members(units), draws=draws)
    return partial(weights_by_block, block, seed)


def counts(
    units: Units,
    strata: list[Codes],
    rng: np.random.Generator,
    count: int = LANES,
    draws: int | None = None,
) -> Array:
    """Multinomial weights by (unit, replicate), for units that stand for several."""
    assert units.copies is not None
    out = np.empty((units.count, count))
    for stratum in strata:
        copies = units.copies[stratum]
        left = less_one(copies, rng, count) if units.stratified else copies
        shares = left / left.sum(axis=-1, keepdims=True)
        out[stratum] = rng.multinomial(draws or int(copies.sum()), shares, count).T
    return out


def gammas(
    units: Units, strata: list[Codes], rng: np.random.Generator, count: int = LANES
) -> Array:
    """Dirichlet weights by (unit, replicate), for units that stand for several."""
    copies = units.copies
    assert copies is not None
    shapes = copies[:, None]
    if units.stratified:
        shapes = np.empty((len(copies), count))
        for stratum in strata:
            shapes[stratum] = less_one(copies[stratum], rng, count).T
    out = rng.standard_gamma(shapes, (len(copies), count))
    for stratum in strata:
        out[stratum] *= copies[stratum].sum() / out[stratum].sum(axis=0)
    return out
