"""Floors for a law's terms, and how its responses are read as events."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bootjack.arrays import Array, Codes
from bootjack.memo import cached_property
from bootjack.models.densities.model import LawModel
from bootjack.models.families import Family
from bootjack.models.few_events import Count, FewEvents
from bootjack.models.floors import Floors
from bootjack.models.model import Model
from bootjack.models.separation import Limit
from bootjack.models.solver.newton import Single


@dataclass(frozen=True, eq=False)
class LawFloors(Floors):
    """The law's own variances allow for dispersion."""

    model: LawModel

    @cached_property
    def anchor(self) -> Model:
        """As in Firth's penalty, a separated row gains half its leverage of the next outcomes."""
        model, problem = self.model, self.model.problem
        rows, n = np.unique(model.ruled_out), len(problem.y)
        if not rows.size:
            return model
        more = problem.rows(np.concatenate([np.arange(n), rows, rows]))
        copies = np.ones(n) if self.units.frequency is None else self.units.frequency
        more.y[n:] += np.repeat([-1, 1], len(rows))
        more.weights[n:] *= np.tile((problem.weights / copies * problem.lengths)[rows] / 2, 2)
        possible = np.isfinite(more.family.log_density(more.y, more.predictors(model.start)))
        theta = Single(more.rows(np.flatnonzero(possible))).maximise(model.start)[0]
        return replace(model, limit=Limit.regular(theta), information=problem.derivatives(theta)[1])

    @cached_property
    def _clumping(self) -> float:
        return 1.0

    @cached_property
    def events(self) -> FewEvents:
        kind = _KINDS.get(self.model.problem.family.outcome, FewEvents)
        return kind(self.anchor, self.units, self.together)


@dataclass(frozen=True, eq=False)
class _LawEvents(FewEvents):
    model: LawModel

    @property
    def single(self) -> bool:
        return bool(self.model.problem.tops.max() == 1) and not self.unlimited

    def _scores(self, response: int) -> Array:
        """By (row, predictor), if every row had this response."""
        problem = self.model.problem
        return replace(problem, y=np.full(len(problem.y), float(response))).scores(
            *self.model.eta.T
        )

    def _inverse(self, curvature: Array) -> Array:
        problem = self.model.problem
        information = problem.gram(problem.weights[:, None, None] * curvature)
        return replace(self.model, information=information).bread


class _Trials(_LawEvents):
    """The score of the first predictor is linear in the response, and the mean reads no other."""

    @cached_property
    def _gains(self) -> Array:
        return self._scores(1)[:, 0] - self._scores(0)[:, 0]

    @cached_property
    def _bread(self) -> Array:
        problem, rate = self.model.problem, cast(Family, self.model.problem.law.mean).rate
        assert rate is not None
        curvature = np.tile(np.eye(problem.m), (len(problem.y), 1, 1))
        curvature[:, 0, 0] = self._gains * problem.trials * rate(self.model.eta[:, 0])[1]
        return self._inverse(curvature)

    @cached_property
    def _exposure(self) -> Array | float:
        return self.model.problem.tops[:, None]

    def _loads(self, gradient: Array) -> Array:
        return self._shifts(gradient)[:, :1] * self._gains[:, None]


class _Counts(_Trials):
    """Negative binomial. Its law allows for the events that come together in a row."""

    @cached_property
    def _exposure(self) -> Array | float:
        return np.exp(self.model.eta[:, :1])

    @property
    def _alpha(self) -> float:
        return float(np.exp(self.model.eta[0, 1]))

    def _clumping(self, seen: Array, weighted: Array, squares: float) -> float:
        means = (weighted * self._exposure)[:, 0]
        at_worst = self.units.squares(means) / replace(self.units, cluster=None).squares(means)
        return min(super()._clumping(seen.clip(max=1), weighted, squares), at_worst)


class _Ordered(_LawEvents):
    """A row is one trial, whose outcome lies between the categories of least and greatest load."""

    @cached_property
    def _by_category(self) -> Array:
        """Scores by (row, category, predictor)."""
        return np.nan_to_num(np.stack([*map(self._scores, range(self.model.problem.m))], axis=1))

    @cached_property
    def _bread(self) -> Array:
        scores, chances = self._by_category, self.model.problem.family.mean(self.model.eta)
        return self._inverse(scores.mT @ (chances[:, :, None] * scores))

    def _counts(self, gradient: Array, *, shares: bool) -> list[Count]:
        """Where the events are other than the lowest category, the highest's chance follows their
        odds. A side's loads add up to the slope of that curve, which tells how far it bends."""
        if not shares:
            return []
        own = np.einsum("ikj,ij->ik", self._by_category, self._shifts(gradient))
        least, most = own.argmin(axis=1), own.argmax(axis=1)
        places = np.column_stack([np.minimum(least, most), np.maximum(least, most), self._seen])
        low, high, seen = np.take_along_axis(own, places, axis=1).T[:, :, None]
        y = (seen - low) / np.where(high == low, 1, high - low)
        counts = self._sides(high - low, y)
        return [replace(each, bend=max(1 - each.load * each.trials, 0)) for each in counts]

    @cached_property
    def _seen(self) -> Codes:
        return self.model.problem.y.astype(np.intp)


_KINDS: dict[str, type[FewEvents]] = {"binary": _Trials, "count": _Counts, "category": _Ordered}
