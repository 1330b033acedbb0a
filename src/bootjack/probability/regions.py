"""Uniform distributions on boxes, and on regions given by a test."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bootjack.arrays import Array, Mask, Seed
from bootjack.errors import BootjackError
from bootjack.memo import cached_property
from bootjack.probability import checks
from bootjack.probability.rejection import accept

Size = int | tuple[int, ...] | None
_TIGHTEN = "Check the test, and bring low and high closer around the region."


def shape_of(size: Size) -> tuple[int, ...]:
    """The shape that SciPy's `size` stands for, if there is room for so many draws."""
    shape = () if size is None else tuple(np.atleast_1d(checks.whole("size", size)).tolist())
    checks.room_to_draw(math.prod(shape))
    return shape


class _Uniform:
    """What boxes and regions share. A point's coordinates lie along the last axis."""

    volume: float

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self._low, self._high = checks.bounds(low, high)
        if self._low.ndim > 1 or not self._low.size:
            raise BootjackError("low and high must each list one number for each coordinate.")

    def support(self) -> tuple[Array, Array]:
        """The lower and upper corners of the box."""
        return self._low.copy()[()], self._high.copy()[()]

    def contains(self, x: ArrayLike) -> Mask:
        """Whether each point is inside."""
        points = self._points(x)
        return np.asarray(((points >= self._low) & (points <= self._high)).all(axis=-1))[()]

    def pdf(self, x: ArrayLike) -> Array:
        """The density: one over the volume inside, and 0 outside."""
        return self.contains(x) / self.volume

    def logpdf(self, x: ArrayLike) -> Array:
        """The logarithm of the density."""
        return np.where(self.contains(x), -np.log(self.volume), -np.inf)[()]

    def _points(self, x: ArrayLike) -> Array:
        points = np.asarray(x, dtype=float)
        if not self._low.ndim:
            return points[..., None]
        if points.shape[-1:] != self._low.shape:
            raise BootjackError(
                f"A point has {self._low.size} coordinates, but the array given has shape "
                f"{points.shape}. Give one point a row."
            )
        return points


class UniformBox(_Uniform):
    """Independent uniform coordinates.

    Examples:
        >>> bj.dist.uniform_box([0, 0], [1, 4]).pdf([[0.5, 1], [2, 1]])
        array([0.25, 0.  ])
    """

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        super().__init__(low, high)
        self.volume = float(np.prod(self._high - self._low))
        self._sides = stats.uniform(self._low, self._high - self._low)

    def cdf(self, x: ArrayLike) -> Array:
        """The probability that every coordinate is at most that of `x`."""
        return self._sides.cdf(self._points(x)).prod(axis=-1)

    def mean(self) -> Array:
        """The mean of each coordinate."""
        return self._sides.mean()

    def var(self) -> Array:
        """The variance of each coordinate."""
        return self._sides.var()

    def rvs(self, size: Size = None, random_state: Seed = None) -> Array:
        """Random points."""
        rng = np.random.default_rng(random_state)
        return rng.uniform(self._low, self._high, shape_of(size) + self._low.shape)[()]


class UniformRegion(_Uniform):
    """Uniform on the points of a box that pass a test.

    Examples:
        >>> bj.dist.uniform_region(lambda x, y: x < y, [0, 0], [1, 1]).rvs(5, 1).shape
        (5, 2)
    """

    def __init__(
        self, test: Callable[..., ArrayLike], low: ArrayLike, high: ArrayLike, volume: float | None
    ) -> None:
        super().__init__(low, high)
        if not callable(test):
            raise BootjackError("test must be a function of the coordinates, and come first.")
        self._test = test
        self._box_volume = float(np.prod(self._high - self._low))
        if volume is not None:
            wanted = f"above 0 and at most the box's, {self._box_volume:g}"
            self.volume = float(
                checks.require(
                    "volume", volume, wanted, lambda v: (v > 0) & (v <= self._box_volume)
                )
            )

    @cached_property
    def volume(self) -> float:  # type: ignore[override]
        """The volume, estimated from a fixed set of Sobol points unless it was given."""
        sobol = stats.qmc.Sobol(self._low.size, seed=np.random.default_rng(0))
        batches = (self._low + (self._high - self._low) * sobol.random(2**16) for _ in range(16))
        hits = sum(int(self._passes(points).sum()) for points in batches)
        if hits < 1000:
            raise BootjackError(
                f"Only {hits} of {2**20:,} points in the box pass the test, too few to measure "
                f"the region. {_TIGHTEN} Or pass volume=."
            )
        return self._box_volume * hits / 2**20

    def contains(self, x: ArrayLike) -> Mask:
        """Whether each point is in the box and passes the test."""
        inside = np.array(super().contains(x))
        inside[inside.copy()] = self._passes(self._points(x)[inside])
        return inside[()]

    def rvs(self, size: Size = None, random_state: Seed = None) -> Array:
        """Random points."""
        rng, shape = np.random.default_rng(random_state), shape_of(size)

        def propose(_: int, candidates: int) -> tuple[Array, int]:
            points = rng.uniform(self._low, self._high, (candidates, self._low.size))
            points = points[self._passes(points)]
            return points, len(points)

        n = int(np.prod(shape))
        batches = accept(propose, n, event="The region", remedy=_TIGHTEN)
        return np.concatenate(batches)[:n].reshape(shape + self._low.shape)[()]

    def _passes(self, points: Array) -> Mask:
        passes = np.asarray(self._test(*points.T))
        if passes.dtype != bool or passes.shape != points.shape[:1]:
            raise BootjackError(
                "test must take one array for each coordinate and return True or False for each "
                "point, as lambda x, y: x**2 + y**2 <= 1 does."
            )
        return passes
