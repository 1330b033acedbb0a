"""Small sets of rows that a model can move on their own, such as the levels of its factors.

A cell is one kind of outcome within such a set. If a resample leaves it empty, the likelihood
rises for ever as that outcome is made less likely there. If it leaves the whole set out, the
likelihood does not care. Neither takes a search to find.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from bootjack.arrays import AnyArray, Array, Codes, Mask, distinct_rows
from bootjack.data.units import Units
from bootjack.memo import cached_property
from bootjack.models.problem import Problem
from bootjack.models.solver.basis import NEGLIGIBLE

_THIN = 64  # units in a cell: with fewer, its share varies enough to slow the solver
_RISK = 0.01  # empty cells in a resample, on average, from which it pays to follow cells
_RISK_FOR_CATEGORIES = 1e-5  # their Hessians are dear, so a good start is worth more
_MOST_LEVELS = 64  # a factor with more gains more by being set apart
_MOST_CLASSES = 2**14


def kinds_of(outcome: str, y: Array) -> Codes:
    """What matters of each outcome: its category, whether a count is positive, or nothing."""
    return (np.sign(y) if outcome == "count" else y * (outcome != "number")).astype(np.intp)


def _favouring(outcome: str, m: int) -> Array:
    """By kind, the change of predictors that favours it. Counts of zero are never needed."""
    if outcome == "category":
        return np.vstack([np.eye(m), np.full(m, -1.0)])
    return np.array({"number": [1.0], "count": [0.0, 1.0], "binary": [-1.0, 1.0]}[outcome])[:, None]


def needed_kinds(outcome: str, m: int) -> Mask:
    """By kind, whether a set of rows must have one for its coefficient to be finite."""
    return np.asarray(_favouring(outcome, m).any(axis=1))


@dataclass(frozen=True, eq=False)
class Sets(ABC):
    """Arrays of cells are by (set, kind). Rows that are in the same sets form a class."""

    classes: Codes  # by row
    favouring: Array  # by (kind, predictor)
    shares: Array  # by cell, its share of its set's weight in the full data

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @abstractmethod
    def totals(self, by_class: Array) -> Array:
        """Sums by (block, set, kind, lane), of values by (block, class, kind, lane)."""

    @abstractmethod
    def loads(self, rows: Array) -> tuple[Array, Array]:
        """By (row, set), how a row of z moves as 1 is added to the predictor of a set's own rows.

        Also gives the length of each set's change of theta.
        """

    @abstractmethod
    def raised(self, amounts: Array | Mask) -> Array:
        """The change of theta that adds amounts by (block, set, kind, lane) to the predictors."""

    @abstractmethod
    def apart(self, sunk: Mask, drawn: Mask) -> Mask:
        """By (block, lane), whether each sunk cell has a drawn row that no other sinks alike."""

    @abstractmethod
    def cone(self, empty: Mask, sunk: Mask, drawn: Mask) -> tuple[Array, Array, Array | None]:
        """A limit's `free`, `cone` and `dual`, if all that is amiss is that some cells are empty.

        The `sunk` ones are those in sets that have a row, and `drawn` is by class. A row's margin
        over a kind is the sum of the depths to which that kind is sunk in the row's sets.
        """

    @cached_property
    def needed(self) -> Mask:
        """The kinds whose absence matters."""
        return np.asarray(self.favouring.any(axis=1))

    @cached_property
    def _unit_favouring(self) -> Array:
        return self.favouring / np.linalg.norm(self.favouring, axis=1, keepdims=True).clip(1)

    def signs(self, functionals: Array) -> sparse.csr_array:
        """Whether each combination of theta rises, and then whether each falls, as each cell
        rises, and then as each falls."""
        count, m = len(functionals), self.favouring.shape[1]
        loads, lengths = self.loads(functionals.reshape(count * m, -1))
        least = NEGLIGIBLE * np.linalg.norm(functionals, axis=1)[:, None]
        loads = (loads / lengths).reshape(count, m, -1)
        rows, sets = np.nonzero((np.abs(loads) > least[:, None] / m).any(axis=1))
        slopes = loads[rows, :, sets] @ self._unit_favouring.T
        at, kinds = np.nonzero(np.abs(slopes) > least[rows])
        places = rows[at], sets[at] * len(self.favouring) + kinds
        up, down = (
            sparse.csr_array((side.astype(np.float32), places), (count, self.shares.size))
            for side in (slopes[at, kinds] > 0, slopes[at, kinds] < 0)
        )
        return sparse.block_array([[up, down], [down, up]], format="csr")


@dataclass(frozen=True, eq=False)
class Levels(Sets):
    """The levels of a factor that is set apart. Each is a class, with its own axes of theta."""

    scale: Array
    q: int  # the columns of z that come before them

    @classmethod
    def of(cls, problem: Problem) -> "Levels | None":
        if (groups := problem.groups) is None:
            return None
        favouring = _favouring(problem.family.outcome, problem.m)
        cells = groups.codes * len(favouring) + kinds_of(problem.family.outcome, problem.y)
        totals = np.bincount(cells, problem.weights, len(groups) * len(favouring))
        shares = totals.reshape(len(groups), -1) * groups.scale[:, None] ** 2
        return cls(groups.codes, favouring, shares, groups.scale, problem.dense.shape[2])

    @property
    def n_classes(self) -> int:
        return len(self.scale)

    def totals(self, by_class: Array) -> Array:
        return by_class

    def loads(self, rows: Array) -> tuple[Array, Array]:
        return rows[:, self.q :] / self.scale, 1 / self.scale

    def raised(self, amounts: Array | Mask) -> Array:
        blocks, count, _, lanes = amounts.shape
        theta = np.zeros((blocks, self.favouring.shape[1], self.q + count, lanes))
        theta[:, :, self.q :] = (self.favouring.T @ amounts).swapaxes(1, 2) / self.scale[:, None]
        return theta.reshape(blocks, -1, lanes)

    def apart(self, sunk: Mask, drawn: Mask) -> Mask:
        return np.ones(drawn[:, 0].shape, bool)

    def cone(self, empty: Mask, sunk: Mask, drawn: Mask) -> tuple[Array, Array, Array | None]:
        levels = np.flatnonzero(empty.any(axis=1))
        moves = self._unit_favouring * empty[levels, :, None]
        left, values, right = np.linalg.svd(moves, full_matrices=False)
        owner, axis = np.nonzero(values > NEGLIGIBLE)  # of each free direction
        free = np.zeros((moves.shape[2], self.q + len(self.scale), len(owner)))
        free[:, self.q + levels[owner], np.arange(len(owner))] = right[owner, axis].T
        within, kinds = np.nonzero(sunk[levels])
        own = within[:, None] == owner
        depths = own * -left[within, kinds][:, axis] / values[owner, axis]
        lengths = np.linalg.norm(depths, axis=1, keepdims=True)
        dual = own * (moves[within, kinds] @ right[owner, axis].T) * -lengths
        return free.reshape(-1, len(owner)), depths / lengths, dual


@dataclass(frozen=True, eq=False)
class Cells(Sets):
    """The thin levels of any factors, and of their interactions."""

    members: Mask  # by (class, set)
    axes: Array  # by set, the change of one predictor's theta that adds 1 in its rows alone

    @classmethod
    def of(cls, problem: Problem, factors: Sequence[AnyArray], units: Units) -> "Cells | None":
        """None if few resamples would have an empty cell, outside any factor that is set apart."""
        (outcome, m), groups = problem.movable, problem.groups
        if len(factors) <= (groups is not None):
            return None
        if len(groups or ()) > _MOST_LEVELS and outcome != "category":
            return None
        favouring = _favouring(outcome, m)
        if len(favouring) == 2:
            owners, kinds = np.nonzero(np.column_stack([problem.y < problem.tops, problem.y > 0]))
        else:
            owners, kinds = np.arange(len(problem.y)), kinds_of(outcome, problem.y)
        enough = _RISK_FOR_CATEGORIES if outcome == "category" and groups is None else _RISK
        thin = list(_thin_levels(factors, owners, kinds, needed_kinds(outcome, m), units))
        if sum(risk for *_, risk in thin) < enough:
            return None
        found: dict[bytes, tuple[Mask, Array, AnyArray]] = {}
        at_stake = 0.0
        for codes, level, risk in thin:
            rows = codes == level
            weights, key = problem.weights * rows, np.packbits(rows).tobytes()
            if key not in found and (axis := problem.axis(rows)) is not None:
                found[key] = rows, axis, np.bincount(kinds, weights[owners], len(favouring))
                dense = axis[: len(axis) - len(groups or ())]
                at_stake += risk * (dense @ dense > NEGLIGIBLE * weights.sum())
        if at_stake < enough:
            return None
        sets, axes, totals = map(np.array, zip(*found.values(), strict=True))
        first, classes = distinct_rows(np.packbits(sets, axis=0).T)
        if len(first) > _MOST_CLASSES:
            return None
        shares = totals / totals.sum(axis=1, keepdims=True)
        return cls(classes, favouring, shares, sets[:, first].T, axes)

    @property
    def n_classes(self) -> int:
        return len(self.members)

    @cached_property
    def raises(self) -> Array:
        """By cell, the change of theta that adds 1 to its predictor and to no other."""
        return np.einsum("ck,sj->sckj", self.favouring, self.axes).reshape(*self.shares.shape, -1)

    @cached_property
    def directions(self) -> Array:
        """`raises` at length 1."""
        return self.raises / np.linalg.norm(self.raises, axis=2, keepdims=True).clip(1e-300)

    @property
    def n_free(self) -> int:
        """The number of directions that the cells leave free in the full data."""
        moves = self.directions[self.needed & (self.shares == 0)]
        return int((np.linalg.svd(moves, compute_uv=False) > NEGLIGIBLE).sum())

    def totals(self, by_class: AnyArray) -> Array:
        return through(self.members.T, by_class)

    def loads(self, rows: Array) -> tuple[Array, Array]:
        return rows @ self.axes.T, np.linalg.norm(self.axes, axis=1)

    def raised(self, amounts: Array | Mask) -> Array:
        theta = self.favouring.T @ through(self.axes.T, amounts)
        return theta.swapaxes(1, 2).reshape(len(theta), -1, theta.shape[3])

    def apart(self, sunk: Mask, drawn: Mask) -> Mask:
        alone = (through(self.members, sunk) == 1) & drawn[:, :, None]
        return np.asarray(((self.totals(alone) > 0) | ~sunk).all(axis=(1, 2)))

    def cone(self, empty: Mask, sunk: Mask, drawn: Mask) -> tuple[Array, Array, Array | None]:
        moves = self.directions[empty]
        left, values, right = np.linalg.svd(moves, full_matrices=False)
        rank = np.count_nonzero(values > NEGLIGIBLE)
        free, among = right[:rank].T, sunk[empty]
        depths = -left[among, :rank] / values[:rank]  # of each sunk cell, as functions on `free`
        sets, kinds = np.nonzero(sunk)
        within = self.members[drawn][:, sets]
        overlaps = within @ np.equal.outer(kinds, kinds).astype(float)
        if (within & (overlaps == 1)).any(axis=0).all():  # each depth is itself a margin
            lengths = np.linalg.norm(depths, axis=1, keepdims=True)
            return free, depths / lengths, -moves[among] @ free * lengths
        sums = np.vstack([within & (kinds == kind) for kind in np.unique(kinds)])
        sums = np.unique(sums[sums.any(axis=1)], axis=0)
        cone = sums / np.linalg.norm(self.raises[sunk], axis=1) @ depths
        return free, cone / np.linalg.norm(cone, axis=1, keepdims=True), None


def through(matrix: AnyArray, values: AnyArray) -> Array:
    """A matrix times the second axis of values by (block, item, kind, lane)."""
    flat = values.reshape(*values.shape[:2], -1).astype(float, copy=False)
    return (matrix.astype(float, copy=False) @ flat).reshape(len(values), -1, *values.shape[2:])


def _thin_levels(
    factors: Sequence[AnyArray], rows: Codes, kinds: Codes, needed: Mask, units: Units
) -> Iterator[tuple[AnyArray, int, float]]:
    """Each level that has a thin cell, with how many of its cells a resample empties on average.

    A row is listed once for each kind that it is of.
    """
    for codes in _with_crossings(factors):
        counts = _units_in(codes, rows, kinds, len(needed), units)
        risks = np.exp(-counts[:, needed]).sum(axis=1)
        for level in np.flatnonzero((counts[:, needed].min(axis=1) < _THIN) & counts.any(axis=1)):
            yield codes, int(level), float(risks[level])


def _with_crossings(factors: Sequence[AnyArray]) -> Iterator[AnyArray]:
    """The factors, and the crossing of any that a later one is nested in: its interaction."""
    for k, codes in enumerate(factors):
        yield codes
        rows = np.flatnonzero(codes == 1)
        parents = [it for it in factors[:k] if it[rows[0]] and (it[rows] == it[rows[0]]).all()]
        if len(parents) > 1:
            crossed = np.zeros(len(codes), np.intp)
            for parent in parents:
                crossed = pd.factorize(crossed << 16 | parent)[0]
            if crossed.max() < (len(parents) + 1) * (int(codes.max()) + 1):
                yield crossed


def _units_in(codes: AnyArray, rows: Codes, kinds: Codes, count: int, units: Units) -> Array:
    """By (level, kind), the number of independent units that have such a row."""
    cells = codes[rows].astype(np.intp) * count + kinds
    size = (int(codes.max()) + 1) * count
    if units.cluster is not None:
        rows, cells = np.divmod(pd.unique(units.cluster[rows] * size + cells), size)
    copies = None if units.copies is None else units.copies[rows]
    return np.bincount(cells, copies, size).reshape(-1, count).astype(float)
