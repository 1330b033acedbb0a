"""Expected responses at any rows, and their slopes, which can be finite where coefficients are not.

This is the careful way, for one vector of coefficients. `effects.kernels` is the fast way for many
finite ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bootjack.arrays import Array, Mask
from bootjack.memo import cached_property
from bootjack.models.families import Family
from bootjack.models.limits import Tracks, Verdicts
from bootjack.models.model import Model
from bootjack.models.problem import ABSENT
from bootjack.models.separation import Limit

_CELLS = 2**20  # numbers in the largest array that a run of rows needs


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Rows under each of some changes to their design, in the user's coefficients.

    A scenario gives each row's expected response after its change or, if it is a slope, the
    derivative along that change. A change has a line for each row, or for each alternative of a
    choice set: the p columns of the design and then the offset.
    """

    model: Model
    x: Array  # (rows, 1 or m, p): a design for all m predictors, or in a choice model for each
    eta: Array  # (rows, m): the predictors at the fit
    changes: sparse.csr_array  # (rows, scenarios × lines × (p + 1))
    slopes: Mask  # by scenario
    own: bool = False  # each alternative changes in turn, while its rivals stay as they are

    @classmethod
    def of(
        cls,
        model: Model,
        x: Array,
        eta: Array,
        changes: Sequence[sparse.csr_array],
        slopes: Sequence[bool],
        *,
        own: bool = False,
    ) -> "Scenarios":
        stacked = sparse.hstack(changes, format="csr") if len(changes) > 1 else changes[0]
        return cls(model, np.require(x, float, ["C", "W"]), eta, stacked, np.array(slopes), own)

    @classmethod
    def at(cls, model: Model, x: Array, offset: Array) -> "Scenarios":
        """Some rows as they are. The offset is (rows, m)."""
        eta = offset + _shifts(x, (model.basis.coefficients @ model.limit.theta)[:, None])[..., 0]
        n, designs, p = x.shape
        lines = designs + (designs > 1)
        return cls.of(model, x, eta, [sparse.csr_array((n, lines * (p + 1)))], [False])

    @property
    def family(self) -> Family | None:
        """The family whose mean the rows have, if any has it."""
        return self.model.problem.family

    @property
    def outcomes(self) -> int:
        """The number of values that a row gives in each scenario."""
        return self.eta.shape[1] + (self.model.problem.family.outcome == "category")

    @cached_property
    def lines(self) -> sparse.csr_array:
        """The changes, by (row × scenario × line, column)."""
        return sparse.csr_array(self.changes.reshape(-1, self.x.shape[2] + 1))

    @property
    def moved_by_levels(self) -> tuple[Array, sparse.csr_array, Array]:
        """The design, the `lines` and the fit's z of a predictor that a level raises."""
        return self.x[:, 0], self.lines, self.model.problem.z[:, 0]

    @cached_property
    def uniform_slopes(self) -> Mask:
        """By scenario, whether it is a slope along the same change in every row."""
        uniform = self.slopes.copy()
        if uniform.any():
            varying = (self.changes[1:] != self.changes[:-1]).indices
            uniform[varying // (self.changes.shape[1] // len(uniform))] = False
        return uniform

    def pooled(self, shares: sparse.csr_array) -> "Scenarios":
        """In a linear model, rows that are averages of these. Each row of `shares` sums to 1."""
        x, eta, changes = shares @ self.x[:, 0], shares @ self.eta, shares @ self.changes
        return replace(self, x=x[:, None], eta=eta, changes=changes)

    def values(self, limit: Limit, present: Mask | None = None) -> Array:
        """By (row, scenario, outcome); NaN where the data cannot tell, and 0 if not present."""
        out, judge = np.zeros((len(self.x), len(self.slopes), self.outcomes)), Verdicts(limit)
        with np.errstate(all="ignore"):
            for rows, part in self._runs or [(slice(None), self)]:
                base, moved = part._tracks(limit)
                kept = slice(None) if present is None else np.flatnonzero(present[rows])
                out[rows][kept] = self._respond(judge, base[kept], moved[kept])
        return out

    def _respond(self, judge: Verdicts, base: Tracks, moved: Tracks) -> Array:
        return (_categories if self.outcomes > 1 else _one_predictor)(self, judge, base, moved)

    @cached_property
    def _runs(self) -> list[tuple[slice, "Scenarios"]]:
        """The rows in runs of a modest size; none if they are few."""
        width = len(self.slopes) * self.outcomes * (self.outcomes + len(self.model.coef))
        step = max(_CELLS // width, 16)
        if len(self.x) <= step:
            return []
        runs = [slice(start, start + step) for start in range(0, len(self.x), step)]
        return [
            (rows, replace(self, x=self.x[rows], eta=self.eta[rows], changes=self.changes[rows]))
            for rows in runs
        ]

    def _tracks(self, limit: Limit) -> tuple[Tracks, Tracks]:
        """The predictors by (row, 1, outcome), and their changes by (row, scenario, outcome)."""
        basis = self.model.basis
        vectors = basis.coefficients @ np.column_stack([limit.theta, limit.free])
        vectors = np.hstack([vectors, basis.aliases])
        moved = self._moves(self.lines, vectors, offset=True)
        vectors[:, 0] = basis.coefficients @ (limit.theta - self.model.limit.theta)
        base = self._padded(_shifts(self.x, vectors)[:, None])
        base[:, 0, : self.eta.shape[1], 0] += self.eta
        sizes = self._sizes if vectors.shape[1] > 1 else (base[..., :0], moved[..., :0])
        return Tracks(base, sizes[0]), Tracks(moved, sizes[1])

    @cached_property
    def _sizes(self) -> tuple[Array, Array]:
        def sizes(in_theta: Array, by_alias: Array) -> Array:
            return np.concatenate([np.linalg.norm(in_theta, axis=-1)[..., None], by_alias], axis=-1)

        to_beta, aliases = self.model.basis.coefficients, np.abs(self.model.basis.aliases)
        base = sizes(_shifts(self.x, to_beta), _shifts(np.abs(self.x), aliases))
        moved = sizes(self._moves(self.lines, to_beta), self._moves(abs(self.lines), aliases))
        return self._padded(base[:, None]), moved

    def _moves(self, lines: sparse.csr_array, vectors: Array, *, offset: bool = False) -> Array:
        """What the changes do along vectors of coefficients. The first may carry the offset."""
        n, _, p = self.x.shape
        count, columns = len(self.slopes), _by_column(vectors, p)
        last = np.zeros((1, columns.shape[1]))
        last[:, :1] = offset
        each = lines.shape[0] // (n * count) * (len(vectors) // p)
        moves = (lines @ np.vstack([columns, last])).reshape(n, count, each, vectors.shape[1])
        return self._padded(moves)

    def _padded(self, values: Array) -> Array:
        """With the last category's predictor, which is 0."""
        if values.shape[2] == self.outcomes:
            return values
        return np.concatenate([values, np.zeros_like(values[:, :, :1])], axis=2)


def _by_column(vectors: Array, p: int) -> Array:
    """Vectors (parts × p, count) as (p, parts × count)."""
    parts, count = len(vectors) // p, vectors.shape[1]
    return vectors.reshape(parts, p, count).transpose(1, 0, 2).reshape(p, parts * count)


def _shifts(x: Array, vectors: Array) -> Array:
    """What each vector of coefficients adds to the predictors: (rows, m, vectors)."""
    n, shared, p = x.shape
    m = shared * len(vectors) // p
    return (x.reshape(-1, p) @ _by_column(vectors, p)).reshape(n, m, vectors.shape[1])


def _times(rate: Array, change: Array) -> Array:
    """A rate that has fallen to 0 did so exponentially, and outweighs any change.

    The exception is an unbounded change among rows of both outcomes. The response is then a step
    somewhere between them, whose slope at the rows may be anything, and the callers make it NaN.
    """
    return np.where(rate == 0, 0, rate * change)


def _one_predictor(scenarios: Scenarios, judge: Verdicts, base: Tracks, moved: Tracks) -> Array:
    family, slopes = scenarios.family, scenarios.slopes
    assert family is not None
    out = np.empty(moved.values.shape[:-1])
    if not slopes.all():
        out[:, ~slopes] = family.mean(judge(base + moved[:, ~slopes]))
    if slopes.any():
        change = judge(moved[:, slopes])
        if family.outcome != "number":
            assert family.rate is not None
            eta = judge(base)
            loose = ~np.isfinite(change)
            steps = (loose & (eta == np.inf)).any(axis=0) & (loose & (eta == -np.inf)).any(axis=0)
            change = _times(np.where(np.isinf(eta), 0, family.rate(eta)[1]), change)
            change[loose & steps] = np.nan
        out[:, slopes] = change
    return out


def _categories(scenarios: Scenarios, judge: Verdicts, base: Tracks, moved: Tracks) -> Array:
    """Only differences between categories count, and those can be finite where neither is."""
    count, slopes = scenarios.outcomes, scenarios.slopes
    rivals = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, -1)
    offered = base.values[..., 0] > ABSENT / 2
    offered |= np.isnan(base.values[..., 0])

    def gains(tracks: Tracks, alone: bool = False) -> Tracks:
        """Each category's predictor less that of each rival."""
        if alone:
            return tracks[:, :, np.arange(count)[:, None].repeat(count - 1, axis=1)]
        return tracks[:, :, :, None] - tracks[:, :, rivals]

    def shares(leads: Tracks) -> Array:
        odds = np.where(offered[:, :, rivals], np.exp(-judge(leads)), 0)
        return np.where(np.isinf(odds).any(axis=-1) | ~offered, 0, 1 / (1 + odds.sum(axis=-1)))

    out, leads = np.empty(moved.values.shape[:-1]), gains(base)
    if not slopes.all():
        out[:, ~slopes] = shares(leads + gains(moved[:, ~slopes], scenarios.own))
    if slopes.any():  # the slope of p[k] is the sum over rivals j of p[k] p[j] (d[k] − d[j])
        p, change = shares(leads), judge(gains(moved[:, slopes], scenarios.own))
        loose = ~np.isfinite(change)
        steps = (loose & (p[..., None] > 0)).any(axis=0) & (loose & (p[:, :, rivals] > 0)).any(
            axis=0
        )
        slope = _times(p, _times(p[:, :, rivals], change).sum(axis=-1))
        out[:, slopes] = np.where((loose & steps).any(axis=-1), np.nan, slope)
    return out


def means(
    model: Model, limit: Limit, x: Array, offset: Array, kind: type[Scenarios] = Scenarios
) -> Array:
    """By row, the expected response or each category's share; NaN where the data cannot tell.

    The rows x are in the user's coefficients, by (row, 1 or m, column); the offset is (rows, m).
    """
    if not len(x):
        return model.problem.family.mean(model.problem.for_family(model.eta[:0]))
    values = kind.at(model, x, offset).values(limit)[:, 0]
    return values if values.shape[1] > 1 else values[:, 0]
