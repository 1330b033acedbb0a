"""A model whose regressors, response, weights or offset differ from replicate to replicate.

Newton's method runs on all the lanes at once, in the fit's orthonormal basis. The Hessian of the
columns that stay is one product with their pairs, and each column that moves adds a border to it.
A lane that is ill conditioned or slow to converge is fitted alone, with every safeguard.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootjack import interrupt
from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.data.frames import as_source
from bootjack.data.responses import binary
from bootjack.data.specs import bind
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.models.model import IRREGULAR, Model, estimate
from bootjack.steps.links import (
    Fits,
    Inputs,
    Link,
    Moves,
    Predictors,
    Refitted,
    Varying,
    names_read,
    runs_of,
)

_STEPS = 12  # a regular lane takes about four, and a separated one over twenty
_DECREMENT = 1e-8  # a step of 1e-4 standard errors, after which the error is about its square
_KEPT = 2**24  # numbers that may be held between passes, or 128 MB


@dataclass(frozen=True)
class _Run:
    """Some rows in each lane. A lane is `spoilt` if a row that it drew has no value."""

    rows: slice
    moves: Moves
    y: Array
    weights: Array
    spoilt: Mask


class Moving:
    """Solves a link that has parents. `unit` gives each of its rows' place among the weights."""

    def __init__(self, link: Link, unit: Codes) -> None:
        design, units = link.fitting.design, link.rows.units
        self.model, self.unit, self.inputs = link.model, unit, Inputs(link.parents, link.rows.frame)
        completed, weights = self.inputs.completed, design.rows.options.get("weights")
        self.predictors = Predictors(link, completed)
        self.response = self.weights = None
        if names_read([design.response]) & link.parents.keys():
            self.response = Varying(design.response, design.rows, completed)
        if weights is not None and names_read([weights]) & link.parents.keys():
            self.weights = Varying(weights, design.rows, completed)
        self.y = design.y
        if len(unit) > len(design.y):  # there are rows to which only a replicate gives weight
            y = bind(design.response.expression, as_source(completed)).values(None)
            event = design.categories and design.categories[-1]
            self.y = np.asarray(binary(y, event, name="")[0] if design.categories else y, float)
        self.mass = np.ones(len(unit))
        if units.cluster is not None and units.frequency is not None:
            self.mass *= units.frequency
        if units.weights is not None:
            self.mass *= (1 if self.weights else units.weights) / units.weights.mean()
        self._upper = np.triu_indices(self.model.rank)
        self._pairs = None
        if len(unit) * len(self._upper[0]) <= _KEPT:
            self._pairs = self._pairs_of(slice(None))

    def _pairs_of(self, rows: slice) -> Array:
        """The products of the basis's columns, by (row, pair)."""
        if self._pairs is not None:
            return self._pairs[rows]
        z = self.predictors.z[rows]
        return z.take(self._upper[0], axis=1) * z.take(self._upper[1], axis=1)

    def _runs(self, fits: Fits, counts: AnyArray) -> Iterator[_Run]:
        for rows in runs_of(len(self.unit)):
            interrupt.poll()
            fitted, gaps = self.inputs(fits, rows)
            moves = self.predictors.moves(fitted, rows)
            weights = counts[self.unit[rows]] * self.mass[rows, None]
            y = self.response(fitted, rows) if self.response else self.y[rows, None]
            own = self.weights(fitted, rows) if self.weights else None
            parts = [each for each in (*moves.columns, moves.offset, y, own) if each is not None]
            spoilt: Any = np.zeros(LANES, bool)
            negative = own is not None and not own.min() >= 0
            if gaps is not None or negative or not np.isfinite(sum(map(np.sum, parts))):
                bad = np.zeros(weights.shape, bool) if gaps is None else gaps
                bad = bad | ~np.isfinite(sum(parts)) | (own is not None and own < 0)
                spoilt = (bad & (weights > 0)).any(axis=0)
                columns = [np.where(bad, 0, each) for each in moves.columns]
                offset = None if moves.offset is None else np.where(bad, 0, moves.offset)
                moves, y = Moves(columns, offset), np.where(bad, 0, y)
                own = None if own is None else np.where(bad, 0, own)
            if own is not None:
                weights *= own
            yield _Run(rows, moves, y, weights, spoilt)

    def __call__(self, fits: Fits, counts: AnyArray, wanted: range = range(LANES)) -> Refitted:
        """The link in each lane, given its parents and the weights by (unit, lane)."""
        model, runs = self.model, self._passes(fits, counts)
        steps, done = np.zeros((model.rank, LANES)), np.zeros(LANES, bool)
        active = np.full(LANES, not model.limit.free.size)
        with np.errstate(all="ignore"):
            for _ in range(_STEPS):
                if not active.any():
                    break
                step, decrement = self._newton(runs(), steps)
                active &= np.isfinite(decrement)
                steps[:, active] += step[:, active]
                done |= active & (model.problem.quadratic | (decrement < _DECREMENT))
                active &= ~done
            limits = {}
            for lane in wanted:
                if done[lane]:
                    continue
                steps[:, lane] = np.nan
                if (own := self._alone(runs(), lane)) is not None:
                    limits[lane], beta = (own, own.limit), own.basis.coefficients @ own.limit.theta
                    steps[:, lane] = model.basis.coordinates @ beta - model.limit.theta
        return Refitted(steps, limits)

    def _passes(self, fits: Fits, counts: AnyArray) -> Callable[[], Iterable[_Run]]:
        """Gives the rows for each pass, which are kept from the first if they are few enough."""
        afresh, kept = partial(self._runs, fits, counts), list[_Run]()
        if len(self.unit) * LANES * (len(self.predictors.moved) + 3) > _KEPT:
            return afresh

        def again() -> Iterable[_Run]:
            if not kept:
                kept.extend(afresh())
            return kept

        return again

    def _newton(self, runs: Iterable[_Run], steps: Array) -> tuple[Array, Array]:
        """Each lane's step and its Newton decrement, which is NaN if the step is not to be used."""
        model, predictors, r = self.model, self.predictors, self.model.rank
        size, spoilt = r + len(predictors.moved), np.zeros(LANES, bool)
        slope, gram = np.zeros((size, LANES)), np.zeros((size, size, LANES))
        pairs = np.zeros((len(self._upper[0]), LANES))
        for run in runs:
            z, eta = predictors.z[run.rows], predictors.at(steps, run.moves, run.rows)
            if model.problem.quadratic:
                score, curvature = np.subtract(run.y, eta, out=eta), run.weights
            else:
                score, curvature = model.problem.family.slopes(run.y, eta)
                curvature = curvature * run.weights
            score *= run.weights
            spoilt |= run.spoilt
            slope[:r] += z.T @ score
            pairs += self._pairs_of(run.rows).T @ curvature
            for k, column in enumerate(run.moves.columns, r):
                weighted = column * curvature
                slope[k] += np.einsum("il,il->l", column, score)
                gram[:r, k] += z.T @ weighted
                for j, other in enumerate(run.moves.columns[: k - r + 1], r):
                    gram[j, k] += np.einsum("il,il->l", other, weighted)
        gram[self._upper] = pairs
        upper = np.triu_indices(size, 1)
        gram[upper[::-1]] = gram[upper]
        widen = np.vstack([np.eye(r), model.basis.coefficients[predictors.moved]])
        hessian = widen.T @ np.ascontiguousarray(gram.transpose(2, 0, 1)) @ widen
        gradient, largest = slope.T @ widen, hessian.diagonal(0, 1, 2).max(axis=1)
        spoilt |= ~(np.isfinite(hessian).all(axis=(1, 2)) & (largest > 0))
        hessian[spoilt] = np.eye(r)
        hessian[:, range(r), range(r)] *= 1 + 1e-14  # so that none is exactly singular
        hessian[:, range(r), range(r)] += 1e-100
        inverse = np.linalg.inv(hessian)
        step = np.einsum("lij,lj->il", inverse, gradient)
        regular = np.abs(inverse.diagonal(0, 1, 2)).max(axis=1) * largest < IRREGULAR
        return step, np.where(regular & ~spoilt, np.einsum("il,li->l", step, gradient), np.nan)

    def _alone(self, runs: Iterable[_Run], lane: int) -> Model | None:
        """One lane, fitted as a data set of its own."""
        parts = []
        for run in runs:
            if run.spoilt[lane]:
                return None
            y, weights = run.y[:, min(lane, run.y.shape[1] - 1)], run.weights[:, lane]
            x, offset = self.predictors.of_lane(lane, run.moves, run.rows)
            parts.append([each[weights > 0] for each in (x, y, offset, weights)])
        x, y, offset, weights = map(np.concatenate, zip(*parts, strict=True))
        try:
            return (
                estimate(self.model.problem.family, x, y, offset, weights, len(y))
                if len(y)
                else None
            )
        except BootjackError:
            return None
