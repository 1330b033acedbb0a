"""The values over which a modelled variable is summed, and their chances in each replicate.

The values are fixed by the fit, so the designs of the later models are coded once. A replicate
changes only the chances: those of its own law at the values, times the weights of a quadrature.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bootjack.arrays import Array, Codes
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.steps.expected import Expected, Maxima
from bootjack.steps.path_kernels import normal_chances

_HERMITE = 12  # nodes: exact to degree 23, and to 1e-8 for a mean that moves by two SDs
_STEP = 0.35  # SDs between evenly spaced nodes: exact to 1e-17 if a replicate's SD is halved
_REACH = 6.0  # SDs beyond the furthest mean that a replicate is likely to have
_FAR = 4.0  # standard errors to that mean
_STEADY = 0.5  # a mean's standard error, in SDs, up to which Hermite's nodes reach far enough
_MOST_NODES = 1000
_GOLDEN = (math.sqrt(5) - 1) / 2


class Grid(ABC):
    """`codes` are the coded responses by (node, version, row), or broadcast to that."""

    codes: Array

    def take(self, rows: slice | Codes) -> "Grid":
        return self

    @abstractmethod
    def chances(self, mean: Array, maxima: Maxima) -> Array:
        """By (node, version, row, lane), given what `Expected` gave."""

    def split(self, weights: Array, mean: Array, maxima: Maxima) -> Array:
        """Weights by (version, row, lane), shared out among the nodes."""
        return self.chances(mean, maxima) * weights

    def average(self, values: Array, mean: Array, maxima: Maxima) -> Array:
        """Of values by (outcome, node, version, row, lane). What cannot happen does not count."""
        chances = self.chances(mean, maxima)
        total = np.einsum("kvrl,okvrl->ovrl", chances, values)
        if not np.isfinite(total).all():
            gaps = np.nonzero(~np.isfinite(total))
            own = np.moveaxis(chances, 0, -1)[gaps[1:]]
            total[gaps] = np.where(own == 0, 0, own * np.moveaxis(values, 1, -1)[gaps]).sum(axis=1)
        return total


@dataclass(frozen=True)
class TwoPoints(Grid):
    """Exact for a response with two outcomes, and for any that the outcome is linear in."""

    low: float = 0.0
    high: float = 1.0

    @property
    def codes(self) -> Array:  # type: ignore[override]
        return np.array([self.low, self.high]).reshape(2, 1, 1)

    def chances(self, mean: Array, maxima: Maxima) -> Array:
        return self.split(np.ones(mean.shape), mean, maxima)

    def split(self, weights: Array, mean: Array, maxima: Maxima) -> Array:
        out = np.empty((2, *mean.shape))
        if (self.low, self.high) != (0, 1):
            mean = (mean - self.low) / (self.high - self.low)
        np.subtract(weights, np.multiply(weights, mean, out=out[1]), out=out[0])
        return out


@dataclass(frozen=True)
class Categories(Grid):
    codes: Array

    def chances(self, mean: Array, maxima: Maxima) -> Array:
        return mean


@dataclass(frozen=True)
class Normal(Grid):
    """Nodes around the fit's mean, for normal errors."""

    codes: Array
    sigma: float
    log_weights: Array  # by node, as for an integral over the line

    @classmethod
    def of(cls, expected: Expected, mean: Array, repeats: float, *, smooth: bool) -> "Normal":
        """Gauss and Hermite's rule if what follows is smooth, and otherwise the trapezoid rule.

        Each row's trapezoids are shifted by an amount of its own, so that the errors at a jump
        cancel between rows faster than sampling errors do. `repeats` of a row share theirs.
        """
        sigma, doubt = math.sqrt(expected.model.dispersion), expected.doubt()
        if smooth and doubt <= _STEADY:
            z, weights = special.roots_hermitenorm(_HERMITE)
            return cls(mean + sigma * z[:, None, None], sigma, np.log(weights) + z * z / 2)
        step = _STEP / (1 if smooth else min(math.sqrt(repeats), 16))
        count = _checked(2 * (_REACH + _FAR * doubt) / step)
        z = step * (np.arange(count)[:, None, None] - count / 2 + _shifts(mean))
        return cls(mean + sigma * z, sigma, np.zeros(count))

    def take(self, rows: slice | Codes) -> "Normal":
        return replace(self, codes=self.codes[:, :, rows])

    def chances(self, mean: Array, maxima: Maxima) -> Array:
        out = np.empty((*self.codes.shape, LANES))
        scale = np.full(LANES, -0.5) / (self.sigma * maxima.spread) ** 2
        nodes, flat = self.codes.reshape(len(out), -1), out.reshape(len(out), -1, LANES)
        normal_chances(
            np.ascontiguousarray(nodes), self.log_weights, mean.reshape(-1, LANES), scale, flat
        )
        return out


@dataclass(frozen=True)
class Counts(Grid):
    """Every likely count, for Poisson's law; where they are many, evenly spaced ones."""

    codes: Array

    @classmethod
    def of(cls, expected: Expected, mean: Array) -> "Counts":
        factor = math.exp(min(_FAR * expected.doubt(), 2))
        least, most = mean / factor, mean * factor
        low = np.floor(least - _REACH * np.sqrt(least)).clip(min=0)
        step = np.floor(_STEP * np.sqrt(least)).clip(min=1)
        count = _checked(((most + _REACH * (np.sqrt(most) + 1) - low) / step).max() + 1)
        return cls(low + np.floor(step * (np.arange(count)[:, None, None] + _shifts(mean))))

    def take(self, rows: slice | Codes) -> "Counts":
        return Counts(self.codes[:, :, rows])

    def chances(self, mean: Array, maxima: Maxima) -> Array:
        counts = self.codes[..., None]
        logs = counts * np.log(np.maximum(mean, 1e-300)) - special.gammaln(counts + 1)
        return special.softmax(logs, axis=0)


def _shifts(mean: Array) -> Array:
    """Fractions, which are spread evenly along the order of the means."""
    ranks = mean.argsort(axis=None, kind="stable").argsort().reshape(mean.shape)
    return (ranks + 0.5) * _GOLDEN % 1


def _checked(count: float) -> int:
    if not count <= _MOST_NODES:
        raise BootjackError(
            "These settings lie so far from the data that a modelled variable could take almost "
            "any value under them. Set values that are like those of the data."
        )
    return math.ceil(count)
