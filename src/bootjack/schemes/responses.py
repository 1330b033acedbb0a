"""Schemes that keep the design and draw new responses."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item
from bootjack.errors import BootjackError, unknown
from bootjack.lanes import LANES
from bootjack.schemes import sfc
from bootjack.schemes.base import (
    Batch,
    Fitted,
    Sampler,
    Scheme,
    Setting,
    by_block,
    describe,
    members,
)
from bootjack.schemes.streams import generator

_ROOT_5 = math.sqrt(5)
_LAWS = {  # each has mean 0 and variance 1; Mammen's has third moment 1
    "rademacher": (np.array([-1.0, 1.0]), np.full(2, 1 / 2)),
    "mammen": (
        np.array([0, _ROOT_5]) + (1 - _ROOT_5) / 2,
        np.array([5 + _ROOT_5, 5 - _ROOT_5]) / 10,
    ),
    "webb": (np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * np.repeat([-1, 1], 3), np.full(6, 1 / 6)),
}


def multiplier_law(name: str) -> tuple[Array, Array]:
    """The values of a wild multiplier, and their chances."""
    if name not in _LAWS:
        raise unknown("law of multipliers", name, _LAWS)
    return _LAWS[name]


def _choices(law: str, rng: np.random.Generator, shape: tuple[int, int]) -> AnyArray:
    """Random places among a wild multiplier's values."""
    values, chances = multiplier_law(law)
    if law == "webb":
        return rng.integers(len(values), size=shape).astype(np.uint8)
    if law == "mammen":
        return (rng.random(shape) < chances[1]).view(np.uint8)
    return rng.integers(2, size=shape, dtype=bool).view(np.uint8)


def multipliers(law: str, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Random wild multipliers."""
    values, chosen = multiplier_law(law)[0], _choices(law, rng, shape)
    return values.take(chosen) if len(values) > 2 else chosen * np.diff(values) + values[0]


@kernel
def _perturb(
    mean: Array, scale: Array, pool: Array, picks: AnyArray, units: Codes, rows: Codes, out: Array
) -> None:
    """The i-th of the `rows` is its mean, plus its scale times the pick of the i-th unit."""
    for i in range(rows.size):
        unit, row = np.uintp(units[i]), np.uintp(rows[i])
        centre, size = mean[row], scale[row]
        for lane in range(LANES):
            out[row, lane] = centre + size * item(pool, (picks[unit, lane],))


class _Responses(Scheme):
    draws_responses = True

    def _fitted(self, setting: Setting) -> Fitted:
        if setting.fitted is None:
            raise BootjackError(f"The {self.name} scheme needs a model. Use ⟦scheme='case'⟧.")
        return setting.fitted()

    def _linear(self, setting: Setting) -> tuple[Array, Array, Array]:
        fitted = self._fitted(setting)
        if fitted.mean is None or fitted.residuals is None or fitted.leverage is None:
            raise BootjackError(
                f"The {self.name} scheme adds residuals to fitted values, which suits only linear "
                "models. Use ⟦scheme='case'⟧ or 'bayesian'."
            )
        return fitted.mean, fitted.residuals, fitted.leverage

    def _sampler(
        self,
        setting: Setting,
        text: str,
        block: Callable[[np.random.Generator], Array],
        widening: float | None = None,
    ) -> Sampler:
        return Sampler(
            partial(responses_by_block, block, setting.seed),
            text,
            self.name,
            setting.units.size,
            widening=widening,
        )


def responses_by_block(
    block: Callable[[np.random.Generator], Array], seed: int, first: int, blocks: int
) -> Batch:
    return Batch(blocks, responses=by_block(block, seed, first, blocks), first=first)


@dataclass(frozen=True)
class Residual(_Responses):
    """Add resampled, centred residuals to the fitted values. The errors must share one law.

    With weights, residuals are moved on the scale that gives them equal variance.

    Args:
        leverage: Divide each residual by √(1 − leverage) first, which undoes its shrinkage.

    Examples:
        >>> fit = bj.linear("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]})
        >>> fit.bootstrap(bj.schemes.Residual(leverage=True)).resample(0)["x"]
        array([1, 2, 3, 4, 5])
    """

    leverage: bool = False
    name = "residual"
    adds_residuals = model_based = True
    stratifies = True

    def bind(self, setting: Setting) -> Sampler:
        units = setting.units
        mean, residuals, leverage = self._linear(setting)
        self.refuse(units, cluster="it moves residuals between rows; use ⟦scheme='wild'⟧ or 'case'")
        root = np.ones(len(mean)) if units.weights is None else np.sqrt(units.weights)
        pool = residuals * root
        if self.leverage:
            pool /= np.sqrt(np.maximum(1 - leverage, 1e-12))
        strata = members(units)
        for rows in strata:
            pool[rows] -= pool[rows].mean()
        adjusted = "leverage-adjusted " if self.leverage else ""
        text = f"{adjusted}residual resampling of {describe(units)}"
        block = partial(_moved, mean, pool, 1 / root, strata)
        return self._sampler(setting, text, block, widening=1.0 if self.leverage else None)


def _moved(
    mean: Array, pool: Array, scale: Array, strata: list[Codes], rng: np.random.Generator
) -> Array:
    out = lanes.empty((len(mean), LANES))
    for rows in strata:
        picks = sfc.integers(rng, len(rows), (len(rows), LANES))
        _perturb(mean, scale, pool[rows], picks, np.arange(len(rows)), rows, out)
    return out


@dataclass(frozen=True)
class Wild(_Responses):
    """Multiply each residual, or each cluster's residuals, by a random number.

    Args:
        multipliers: "rademacher" (±1), "mammen" (two points, skewed) or "webb" (six points,
            for a dozen clusters or fewer).

    Examples:
        >>> bj.bootstrap([1, 3], scheme=bj.schemes.Wild("rademacher")).replicates["mean"].nunique()
        3
    """

    multipliers: str = "rademacher"
    name = "wild"
    adds_residuals = True

    def bind(self, setting: Setting) -> Sampler:
        units = setting.units
        mean, residuals, _ = self._linear(setting)
        multiplier_law(self.multipliers)
        self.refuse(units, strata="every unit keeps its place, so strata would change nothing")
        text = f"wild ({self.multipliers.title()}) multipliers on {describe(units)}"
        block = partial(self._block, mean, residuals, units.cluster, units.count)
        return self._sampler(setting, text, block)

    def _block(
        self, mean: Array, residuals: Array, cluster: Codes | None, n: int, rng: np.random.Generator
    ) -> Array:
        out, rows = lanes.empty((len(mean), LANES)), np.arange(len(mean))
        values, picks = _LAWS[self.multipliers][0], _choices(self.multipliers, rng, (n, LANES))
        _perturb(mean, residuals, values, picks, rows if cluster is None else cluster, rows, out)
        return out


@dataclass(frozen=True)
class Parametric(_Responses):
    """Draw from the fitted model, or from your own sampler.

    For a statistic, the model is a normal law fitted to each group's columns, or a Bernoulli law
    for a column of 0 and 1.

    Args:
        sampler: A distribution with `rvs`, or a function `(data, rng)` that returns, for a
            model, one new response for each row, and for a statistic, a new data set.

    Examples:
        >>> scheme = bj.schemes.Parametric(bj.dist.poisson(3))
        >>> round(bj.bootstrap([2, 3, 4], scheme=scheme, rng=1).replicates["mean"].std())
        1
    """

    sampler: Any = None
    name = "parametric"
    simulates = model_based = extrapolates = True

    @property
    def user_supplied(self) -> bool:
        return self.sampler is not None

    @property
    def gives_datasets(self) -> bool:
        return self.user_supplied and not hasattr(self.sampler, "rvs")

    def bind(self, setting: Setting) -> Sampler:
        units, fitted = setting.units, self._fitted(setting)
        self.refuse(units, strata="every row keeps its place, so strata would change nothing")
        if self.sampler is None:
            self.refuse(units, cluster="the model draws rows independently; use ⟦scheme='case'⟧")
            text = f"parametric draws of {describe(units)} from {fitted.law}"
            return self._sampler(setting, text, partial(_simulated, fitted.simulate))
        if not (hasattr(self.sampler, "rvs") or callable(self.sampler)):
            raise BootjackError("The sampler must have `rvs`, or be a function (data, rng).")
        text = f"parametric draws of {describe(units)} from your sampler"
        if fitted.columns is not None and self.gives_datasets:
            draw = partial(self._datasets, fitted.data, setting.seed)
            return Sampler(draw, text, "parametric", units.size)
        return self._sampler(setting, text, partial(self._block, fitted, units.n_rows))

    def _datasets(self, data: Callable[[], Any], seed: int, first: int, blocks: int) -> Batch:
        def dataset(replicate: int) -> Any:
            return self.sampler(data(), generator(seed, first * LANES + replicate))

        return Batch(blocks, dataset=dataset, first=first)

    def _block(self, fitted: Fitted, n: int, rng: np.random.Generator) -> Array:
        if hasattr(self.sampler, "rvs"):
            drawn = self.sampler.rvs(size=(LANES, n), random_state=rng)
        else:
            drawn = [self.sampler(fitted.data(), rng) for _ in range(LANES)]
        return np.stack([fitted.code(response) for response in drawn], axis=1)


def _simulated(
    simulate: Callable[[np.random.Generator, int], Array], rng: np.random.Generator
) -> Array:
    return simulate(rng, LANES)
