"""The wild cluster test with the null imposed, and its inversion.

A replicate multiplies each cluster's residuals under the null, and its statistic is Wald's for
their sums against some columns. For one term, let t be its distance from the null in standard
errors. Those residuals are linear in t, so with one column the statistic is

    (n₀ + n₁t) / √(d₀ + 2d₁t + d₂t²).

Five numbers a replicate thus serve every null, and the rows are read only once. This is the
reduction of Roodman, MacKinnon, Nielsen and Webb's "fast and wild" algorithm.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from bootjack.arrays import Array, Codes
from bootjack.data.limits import require_memory
from bootjack.data.units import Units

TIE = 1e-9  # statistics this close, relatively, are equal: rounding must not decide a tie
FAR = 2.0**20  # a limit this many standard errors away is infinite
_CELLS = 2**22  # numbers in a working array
_SINGULAR = 1e-10  # a covariance's least eigenvalue, as a share of its greatest
_UNMOVED = 1e-10  # of the residuals' length: effects that take less take only rounding
_MOST_MOVING = 128  # effects: ten years of months. With more, each replicate absorbs them anew.
_GRID = (1024, 128, 32, 16, 8, 6, 4, 3, 2, 1, 0, -FAR)  # distances that a search tries in turn


@dataclass(frozen=True, eq=False)
class Sway:
    """How the data move a test of some terms. Each array has a line, or a few, for each row.

    Attributes:
        influence: The columns against which the residuals under the null are summed.
        residuals: Those of the fit.
        moved: By tested term, what the residuals gain if its null is 1 below its estimate.
        left: A refit takes `left @ bread @ right.T @ r` from residuals r.
        right: See `left`.
        within: Takes the absorbed effects from columns, if there are any.
        bread: None for the identity.
        instrumented: Whether the columns are instruments, so that the sums are not the estimates.
        doubt: What a reader must know before trusting the test.
    """

    influence: Array
    residuals: Array
    moved: Array
    left: Array
    right: Array
    within: Callable[[Array], Array] | None = None
    bread: Array | None = None
    instrumented: bool = False
    doubt: str | None = None


def _summing(codes: Codes, count: int) -> sparse.csc_array:
    """The matrix that sums the lines which share a code."""
    lines = np.arange(len(codes) + 1)
    return sparse.csc_array((np.ones(len(codes)), codes, lines), (count, len(codes)))


def narrowest(units: Units) -> Units:
    """Of two ways to cluster, the multipliers act on that with fewer clusters (MacKinnon, Nielsen
    and Webb 2021)."""
    return min(units.ways, key=lambda way: way.count)


class Scores:
    """Sums over each unit, for some `residuals` by (direction, line)."""

    def __init__(self, sway: Sway, residuals: Array, units: Units) -> None:
        self.sway, self.residuals = sway, residuals
        self.drawn = narrowest(units)
        rows = np.arange(units.n_rows)
        cells = rows if units.cluster is None else units.cluster
        cells = cells.repeat(len(sway.residuals) // units.n_rows)
        self._by_cell, self._crossed = _summing(cells, units.count), bool(units.crossed)
        self._cluster = units.of_cells(self.drawn) if units.crossed else np.arange(units.count)
        self._of_lines = self._cluster[cells]
        self.df = max(way.count for way in units.crossed) - 1 if units.crossed else None
        self._ways = [_summing(units.of_cells(way), way.count) for way in units.crossed]
        by_cluster, columns = _summing(self._of_lines, self.drawn.count), sway.influence.T
        self._own = np.array([[self._by_cell @ (a * r) for a in columns] for r in residuals])
        self._sums = np.array([(by_cluster @ (columns * r).T).T for r in residuals])
        left, right = sway.left, sway.right if sway.bread is None else sway.right @ sway.bread
        moving = self._moving_effects()
        if moving is not None and moving.size:  # a refit treats them as it does any regressor
            left, right = np.hstack([left, moving]), np.hstack([right, moving])
        self._pushed = np.array([by_cluster @ (right * r[:, None]) for r in residuals])
        self._loading = np.array([(self._by_cell @ (left * a[:, None])).T for a in columns])
        self._spills, self._table = moving is None, np.empty(0)

    @property
    def size(self) -> int:
        """The numbers that one replicate works on."""
        return self._own.size

    def _moving_effects(self) -> Array | None:
        """An orthonormal basis for what a refit's absorbed effects can take; None if it is wide.

        Effects that the clusters hold do not move, so there are often only a few, such as the
        years'. Random multipliers find them, and one more draw that adds nothing shows that none
        is left.
        """
        within, lines, clusters = self.sway.within, len(self._of_lines), self.drawn.count
        basis, rng = np.empty((lines, 0)), np.random.default_rng(0)
        while within is not None:
            drawn = (self.residuals * rng.standard_normal(clusters)[self._of_lines]).T
            drawn /= np.linalg.norm(drawn, axis=0).clip(1e-300)
            taken = drawn - within(drawn)
            axes, sizes, _ = np.linalg.svd(taken - basis @ (basis.T @ taken), full_matrices=False)
            if not (new := axes[:, sizes > _UNMOVED]).size:
                break
            if basis.shape[1] >= min(_MOST_MOVING, clusters // 2, 8 * _CELLS // lines):
                return None
            new -= within(new)  # a faint direction carries its rounding, magnified
            basis = np.hstack([basis, np.linalg.qr(new - basis @ (basis.T @ new))[0]])
        return basis

    def expect(self, count: int) -> None:
        """Prepare for so many replicates: absorb each cluster's residuals once, if that is less."""
        clusters, (directions, columns, _) = self.drawn.count, self._own.shape
        if directions > 1 and columns > 1:
            purpose, remedy = f"{columns:,} instruments", "Use fewer, or lower ⟦n_resamples⟧"
            require_memory(32 * count * columns**2, "The wild test", purpose, remedy, copies=4)
        if self._spills and clusters < count and clusters * self.size <= 8 * _CELLS:
            self._table = self._absorbed(np.eye(clusters))

    def _absorbed(self, multipliers: Array) -> Array:
        """What the refitted effects take from the scores."""
        if self._table.size:
            return multipliers @ self._table
        assert self.sway.within is not None
        out = np.empty((*self._own.shape[:2], len(multipliers), self._own.shape[2]))
        step = max(_CELLS // len(self._of_lines), 1)
        for at in range(0, len(multipliers), step):
            by_line = multipliers[at : at + step].T[self._of_lines]
            for own, residuals in zip(out, self.residuals, strict=True):
                drawn = by_line * residuals[:, None]
                taken = drawn - self.sway.within(drawn.copy())
                for scores, column in zip(own, self.sway.influence.T, strict=True):
                    scores[at : at + step] = (self._by_cell @ (taken * column[:, None])).T
        return out

    def reduce(self, multipliers: Array) -> tuple[Array, Array]:
        """For multipliers by (replicate, cluster): the sums by (direction, column, replicate), and
        their covariances by (kind, direction, column, direction, column, replicate)."""
        by_cell = multipliers[:, self._cluster] if self._crossed else multipliers
        scores = self._own[:, :, None] * by_cell
        scores -= (multipliers @ self._pushed)[:, None] @ self._loading
        if self._spills:
            scores -= self._absorbed(multipliers)
        kinds = [_covariance(scores)]
        if self._crossed:
            flat = scores.reshape(-1, scores.shape[3]).T
            ways = [
                _covariance((way @ flat).T.reshape(*scores.shape[:3], -1)) for way in self._ways
            ]
            kinds = [*ways, ways[0] + ways[1] - kinds[0]]
        return self._sums @ multipliers.T, np.array(kinds)

    def observed(self) -> tuple[Array, Array]:
        """`reduce` for the data themselves."""
        return self.reduce(np.ones((1, self.drawn.count)))


def _covariance(scores: Array) -> Array:
    count = scores.shape[3]
    return np.vecdot(scores[:, :, None, None], scores) * (count / (count - 1))


def statistics(sums: Array, covariances: Array, t: float = 0.0) -> Array:
    """The root of each Wald statistic, on the covariance that gives the least; signed if of one
    column. It is infinite if no covariance is positive, and 0 if the sum too is 0."""
    above, spread = sums[0], covariances[:, 0, :, 0]
    if len(sums) == 2:
        above = above + t * sums[1]
        mixed = covariances[:, 0, :, 1] + covariances[:, 1, :, 0]
        spread = spread + t * (mixed + t * covariances[:, 1, :, 1])
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(above) == 1:
            found = above[0] / np.sqrt(spread[:, 0, 0].max(axis=0).clip(0))
            return np.where(np.isnan(found), 0, found)
        scale = np.sqrt(np.abs(np.einsum("kiib->kbi", spread))).clip(1e-150)
        scaled = spread.transpose(0, 3, 1, 2) / scale[..., None] / scale[..., None, :]
        values, axes = np.linalg.eigh(scaled)
        walds = (np.einsum("kbi,kbij->kbj", above.T / scale, axes) ** 2 / values).sum(axis=2)
    positive = values[..., 0] > _SINGULAR * values[..., -1]
    return np.sqrt(np.where(positive, walds, np.inf).min(axis=0))


def patterns(values: Array, n_units: int, batch: int) -> Iterator[Array]:
    """Every way to give each unit one of the values, in batches."""
    count, places = values.size**n_units, values.size ** np.arange(n_units)
    for start in range(0, count, batch):
        numbers = np.arange(start, min(start + batch, count))
        yield values[numbers[:, None] // places % values.size]


class NullLaw:
    """The replicates' statistics: under every null, if the scores have a direction to move in.

    Args:
        scores: The sums of the tested terms.
        multipliers: Batches of replicates by clusters.
        chances: If the batches list every pattern, the probability of each.
    """

    def __init__(self, scores: Scores, multipliers: Iterable[Array], chances: Array | None) -> None:
        self._observed, reduced = scores.observed(), map(scores.reduce, multipliers)
        self._parts: list[Array] = []
        if len(scores.residuals) == 1:
            self._fixed = np.concatenate([statistics(*each) for each in reduced])
        else:
            self._parts = [np.concatenate(each, axis=-1) for each in zip(*reduced, strict=True)]
        self._chances, self.enumerated = chances, chances is not None
        self.size, self._df = len(self._at(0.0)), scores.df

    def _at(self, t: float) -> Array:
        return statistics(self._parts[0], self._parts[1], t) if self._parts else self._fixed

    def p_value(self, t: float, sides: tuple[int, ...]) -> float:
        """The chance of a statistic at least as extreme; the data count as one random draw."""
        own, drawn = float(statistics(*self._observed, t)[0]), self._at(t)
        slack = TIE * (abs(own) + 1e-3) if math.isfinite(own) else 0.0
        if len(sides) == 2:
            extreme = np.abs(drawn) >= abs(own) - slack
        else:
            extreme = -sides[0] * drawn >= -sides[0] * own - slack
        if self._chances is None:
            p = (1 + int(np.count_nonzero(extreme))) / (1 + self.size)
        else:
            p = min(float(self._chances @ extreme), 1.0)
        if self._df is None:
            return p
        # Multipliers on one way break the other's dependence, which may be all that there is.
        if len(sides) == 1:
            return max(p, float(special.stdtr(self._df, sides[0] * own)))
        columns = self._observed[0].shape[1]
        return max(p, float(special.fdtrc(columns, self._df, own**2 / columns)))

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
        for inner in _GRID:
            if kept(inner):
                break
            outer = inner
        near, far = float(inner), float(outer)
        while far - near > 1e-9 * max(abs(far), 1):
            middle = (near + far) / 2
            near, far = (middle, far) if kept(middle) else (near, middle)
        return side * near
