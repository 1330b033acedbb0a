"""The wild cluster test of one linear coefficient with the null imposed, and its inversion.

Write the coefficient as aᵀy and let t be its distance from the null in standard errors. The
residuals under the null are linear in t, so a replicate's statistic is

    (n₀ + n₁t) / √(d₀ + 2d₁t + d₂t²).

Five numbers a replicate thus serve every null, and the rows are read only once. This is the
reduction of Roodman, MacKinnon, Nielsen and Webb's "fast and wild" algorithm.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bootjack.arrays import Array

TIE = 1e-9  # statistics this close, relatively, are equal: rounding must not decide a tie
FAR = 2.0**20  # a limit this many standard errors away is infinite


@dataclass(frozen=True, eq=False)
class Scores:
    """A coefficient's sums over each unit, with u the residuals and Q an orthonormal design."""

    std_error: float  # with no small-sample correction
    own: Array  # (2, units): Σ a·u and Σ a·a, each scaled to be a part of t
    moved: Array  # (2, units, columns): Σ Q·u and Σ Q·a, scaled alike
    loading: Array  # (units, columns): Σ Q·a

    @classmethod
    def of(
        cls, basis: Array, influence: Array, residuals: Array, totals: Callable[[Array], Array]
    ) -> "Scores":
        """From Q, a and u, each times the root of the rows' weights; `totals` sums by unit."""
        own, length = totals(influence * residuals), float(influence @ influence)
        std_error = float(np.linalg.norm(own))
        scale = std_error or 1.0
        loading = totals(basis * influence[:, None])
        return cls(
            std_error,
            np.stack([own / scale, totals(influence**2) / length]),
            np.stack([totals(basis * residuals[:, None]) / scale, loading / length]),
            loading,
        )

    def reduce(self, multipliers: Array) -> Array:
        """n₀, n₁, d₀, d₁ and d₂, in rows, for multipliers that are replicates by units."""
        fixed, moving = (
            multipliers * own - (multipliers @ moved) @ self.loading.T
            for own, moved in zip(self.own, self.moved, strict=True)
        )
        pairs = (fixed, fixed), (fixed, moving), (moving, moving)
        return np.stack([*self.own @ multipliers.T, *(np.vecdot(a, b) for a, b in pairs)])


def patterns(values: Array, n_units: int, batch: int) -> Iterator[Array]:
    """Every way to give each unit one of the values, in batches."""
    count, places = values.size**n_units, values.size ** np.arange(n_units)
    for start in range(0, count, batch):
        numbers = np.arange(start, min(start + batch, count))
        yield values[numbers[:, None] // places % values.size]


class NullLaw:
    """The replicates' statistics under every null.

    Args:
        scores: The coefficient's sums.
        multipliers: Batches of replicates by units.
        chances: If the batches list every pattern, the probability of each.
    """

    def __init__(self, scores: Scores, multipliers: Iterable[Array], chances: Array | None) -> None:
        self._parts = np.concatenate([scores.reduce(batch) for batch in multipliers], axis=1)
        self._chances = chances
        self.size, self.enumerated = self._parts.shape[1], chances is not None

    def p_value(self, t: float, sides: tuple[int, ...]) -> float:
        """The chance of a statistic at least as extreme as t; the data count as one random draw."""
        n0, n1, d0, d1, d2 = self._parts
        above = n0 + n1 * t
        spread = np.sqrt(np.maximum(d0 + t * (2 * d1 + t * d2), 0))
        slack = TIE * (abs(t) + 1e-3)
        if len(sides) == 2:
            extreme = np.abs(above) >= (abs(t) - slack) * spread
        else:
            extreme = -sides[0] * above >= (-sides[0] * t - slack) * spread
        if self._chances is None:
            return (1 + int(np.count_nonzero(extreme))) / (1 + self.size)
        return min(float(self._chances @ extreme), 1.0)

    def floor(self, sides: tuple[int, ...]) -> float:
        """The p-value of a null that is as far off as can be."""
        return self.p_value(-sides[0] * FAR, sides)

    def limit(self, alpha: float, sides: tuple[int, ...], side: int) -> float:
        """How many standard errors above the estimate the last null that is not rejected lies.

        The p-value need not fall steadily, so the search comes in from far away.
        """

        def kept(distance: float) -> bool:
            return self.p_value(-side * distance, sides) > alpha * (1 + 1e-12)

        if kept(FAR):
            return side * math.inf
        outer = FAR
        for inner in (1024, 128, 32, 16, 8, 6, 4, 3, 2, 1, 0, -FAR):
            if kept(inner):
                break
            outer = inner
        near, far = float(inner), float(outer)
        while far - near > 1e-9 * max(abs(far), 1):
            middle = (near + far) / 2
            near, far = (middle, far) if kept(middle) else (near, middle)
        return side * near
