"""The g-formula (Robins 1986): mean outcomes under interventions, as a source of replicates."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from bootjack import interrupt
from bootjack.arrays import Array, Codes
from bootjack.effects.stored import Blocks
from bootjack.effects.terms import Comparisons, linearised
from bootjack.engine.jobs import Job, replicate
from bootjack.inference.boundary import NO_LIMITS, Boundary
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.coefficients import Coefficients
from bootjack.models.floors import Floors, varies, with_floor
from bootjack.models.solver.refits import Refits
from bootjack.run.estimator import Estimator
from bootjack.run.jackknife import Deleter, Jackknife
from bootjack.run.terms import Term
from bootjack.schemes.base import Batch
from bootjack.steps.expected import Maxima
from bootjack.steps.grids import Normal
from bootjack.steps.paths import Paths
from bootjack.steps.population import Population
from bootjack.steps.products import Products
from bootjack.steps.shared import Narrowing, positions

_TILE = (
    2048  # paths at a time: 64 lanes of them take 1 MB, and fewer leave Python too large a share
)
_NUDGE = 1e-4  # standard errors, for central differences


@dataclass(frozen=True)
class Part:
    """One fit of a run: its estimator, its units among the run's, and its columns of replicates."""

    source: Coefficients
    narrowing: Narrowing
    span: slice


@dataclass(frozen=True, eq=False)
class Means:
    """The terms on a batch of the run's weights."""

    worlds: Sequence[Paths]
    refits: Mapping[str, tuple[Refits, Narrowing]]  # by step
    unit: Codes  # by row
    prior: Array  # by row, its weight for each time that its unit is drawn
    n_units: int
    compare: Comparisons

    @property
    def width(self) -> int:
        return len(self.compare.first)

    @property
    def blocks(self) -> int:
        cost = len(self.unit) * sum(world.count for world in self.worlds)
        return min(max(2**16 // cost, 1), *(refits.blocks for refits, _ in self.refits.values()))

    def __call__(self, batch: Batch, wanted: range) -> Array:
        return self.given({}, batch, wanted)

    def given(self, known: Mapping[str, Array], batch: Batch, wanted: range) -> Array:
        """The terms from coefficients by step. Any that are absent or not finite are solved."""
        batch, maxima, own = batch.kept(self.n_units), {}, {}
        for step, (refits, narrowing) in self.refits.items():
            coef = np.full((batch.blocks * LANES, refits.width), np.nan)
            if step in known:
                coef[: len(known[step])] = known[step]
            own[step] = narrowing(batch)
            maxima[step] = Maxima.of_batch(refits, coef, own[step], wanted)
        spreading, found = {step: own[step].weights() for step in self._with_errors}, []
        with np.errstate(all="ignore"):
            for block, weights in enumerate(batch.weights()):
                at = {step: each.block(block) for step, each in maxima.items()}
                for step, counts in spreading.items():
                    at[step] = at[step].with_spread(self.refits[step][0], counts[block] * 1.0)
                found.append(self.averages(at, weights))
        return self.compare(np.concatenate(found)[wanted.start : wanted.stop])

    @cached_property
    def _with_errors(self) -> set[str]:
        stages = (stage for world in self.worlds for stage in world.stages)
        return {step for step, _, grid in stages if isinstance(grid, Normal)}

    @cached_property
    def _tiles(self) -> list[tuple[slice, list[Paths]]]:
        size = max(_TILE // max(world.count for world in self.worlds), 1)
        runs = [slice(start, start + size) for start in range(0, len(self.unit), size)]
        return [(rows, [world.take(rows) for world in self.worlds]) for rows in runs]

    @cached_property
    def _like(self) -> list[int]:
        """By intervention, the first whose paths have the same chances."""
        return [
            [one.branches_as(other) for other in self.worlds].index(True) for one in self.worlds
        ]

    def by_row(self, maxima: Mapping[str, Maxima]) -> Array:
        """The first lane's values by (intervention × outcome, row)."""
        return np.hstack([np.vstack([w(maxima)[:, :, 0] for w in own]) for _, own in self._tiles])

    def averages(self, maxima: Mapping[str, Maxima], weights: Array) -> Array:
        """By (lane, intervention × outcome), under weights by (unit, lane)."""
        if (products := self._products) is None:
            return self._averaged(weights, lambda _, some, own: self._sums(some, maxima, own)).T
        means = self._averaged(weights, lambda rows, _, own: products.features[rows].T @ own)
        found = products.totals(maxima, means)
        if limited := [lane for each in maxima.values() for lane in each.limits]:
            careful = self._averaged(weights, lambda _, some, own: self._sums(some, maxima, own))
            found[:, limited] = careful[:, limited]
        return found.T

    def _averaged(
        self, weights: Array, sums_of: Callable[[slice, Sequence[Paths], Array], Array]
    ) -> Array:
        """Sums over each tile of rows, given its weights, as shares of the whole weight."""
        totals: Any = 0.0
        sizes: Any = 0.0
        for rows, worlds in self._tiles:
            interrupt.poll()
            own = weights.take(self.unit[rows], axis=0).astype(float, copy=False)
            if self._weighted:
                own *= self.prior[rows, None]
            totals, sizes = totals + sums_of(rows, worlds, own), sizes + np.ones(len(own)) @ own
        return np.asarray(totals / sizes)

    @cached_property
    def _products(self) -> Products | None:
        return Products.of(self.worlds)

    @cached_property
    def _weighted(self) -> bool:
        return bool((self.prior != 1).any())

    def _sums(self, worlds: Sequence[Paths], maxima: Mapping[str, Maxima], own: Array) -> Array:
        """By (intervention × outcome, lane), for some rows with their weights."""
        if worlds[0].linear:
            paths = {k: worlds[k].weights(maxima, own) for k in set(self._like)}
            pairs = zip(worlds, self._like, strict=True)
            sums = np.array([world.total(maxima, paths[k], own) for world, k in pairs])
        else:
            sums = np.concatenate([np.einsum("arl,rl->al", world(maxima), own) for world in worlds])
        doubtful = ~np.isfinite(sums).all(axis=0)
        doubtful[[lane for each in maxima.values() for lane in each.limits]] |= worlds[0].linear
        if doubtful.any():  # a row that was not drawn need not be predictable
            values = np.concatenate([world(maxima) for world in worlds])
            sums[:, doubtful] = np.where(own == 0, 0, values * own).sum(axis=1)[:, doubtful]
        return sums


@dataclass(frozen=True)
class _Replay:
    """The terms from a run's stored coefficients, and its weights drawn again."""

    means: Means
    draw: Callable[[int, int], Batch]
    stored: Mapping[str, Array]
    width: int
    blocks: int

    def __call__(self, batch: Blocks, wanted: range) -> Array:
        rows = slice(batch.first * LANES, (batch.first + batch.size) * LANES)
        known = {step: coef[rows] for step, coef in self.stored.items()}
        return self.means.given(known, self.draw(*batch), wanted)


class GFormula(Estimator):
    """Comparisons of mean outcomes. Each replicate has its own fits and its own rows."""

    def __init__(
        self,
        parent: Estimator,
        stored: Array,
        parts: Mapping[str, Part],
        people: Population,
        worlds: Sequence[Paths],
        compare: Comparisons,
        terms: Sequence[Term],
        outcome: str,
    ) -> None:
        """`stored` holds the parent's raw replicates, and `outcome` is the last step's name."""
        self.parent, self.stored, self.run, self.terms = parent, stored, parent.run, terms
        self.parts = {step: parts[step] for world in worlds for step in world.steps}
        self.kind, units = parts[outcome].source.model.problem.family.outcome, self.run.units
        unit, prior = np.searchsorted(positions(self.run.rows), people.rows), people.weights
        if units.cluster is not None:
            unit, prior = units.cluster[unit], prior * people.copies
        refits = {
            # Safeguarded steps do not depend on which of a lane's neighbours are solved.
            step: (replace(cast(Refits, part.source.refits), rules=None), part.narrowing)
            for step, part in self.parts.items()
        }
        self.means, self.people = Means(worlds, refits, unit, prior, units.count, compare), people
        self._fit = {step: Maxima.of_fit(part.source.model) for step, part in self.parts.items()}
        self._levels = self._at(self._fit)[0]
        self.estimate = compare(self._levels[None])[0]

    def _at(self, maxima: Mapping[str, Maxima]) -> Array:
        """The averages by lane, over the rows as they are in the data."""
        units, count = self.run.units, next(iter(maxima.values())).theta.shape[1]
        copies = np.ones(units.count) if units.copies is None else units.copies
        weights = copies[:, None].repeat(LANES, axis=1)
        blocks = ({k: each.block(b) for k, each in maxima.items()} for b in range(count // LANES))
        with np.errstate(all="ignore"):
            return np.concatenate([self.means.averages(block, weights) for block in blocks])

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        run, means = self.run, self.means
        if stop > len(self.stored):
            more = self.parent.replicates(len(self.stored), stop, None)
            self.stored = np.vstack([self.stored, more])
        stored = {step: self.stored[:, part.span] for step, part in self.parts.items()}
        replay = _Replay(means, run.sampler.draw, stored, means.width, means.blocks)
        values = replicate(Job(Blocks, replay), start, stop, run.execution, keep)
        values[:, np.isnan(self.estimate)] = np.nan
        return values

    def _near(self, step: str, centres: Mapping[str, Array]) -> tuple[Array, Array]:
        """The averages at finite thetas, and their gradients in one step's by (average, theta)."""
        model, h = self.parts[step].source.model, _NUDGE * self.means.refits[step][0].scale
        nudges = h * np.hstack([np.zeros((model.rank, 1)), np.eye(model.rank), -np.eye(model.rank)])
        values = self._at(
            {
                k: Maxima.at(theta[:, None] + (nudges if k == step else 0 * nudges[:1]))
                for k, theta in centres.items()
            }
        )
        up, down = np.split(values[1 : 1 + 2 * model.rank], 2)
        with np.errstate(invalid="ignore"):
            return values[0], (up - down).T / (2 * h)

    def calibrations(self, draws: Array) -> list[Calibration]:
        models, compare = [part.source.model for part in self.parts.values()], self.means.compare
        own = self.means.unit if self.run.units.copies is None else None
        fields: dict[str, Any] = {"n_parameters": max(model.rank for model in models)}
        if own is not None and not self.run.scheme.own_units:
            fields["n_units"] = min(part.source.run.sampler.n_units for part in self.parts.values())
        base = self.run.calibration(**fields)
        separated, known = any(model.limit.separated.size for model in models), []
        for j, (unit, floor) in enumerate(zip(self._resting(), self._floors(), strict=True)):
            positive = compare.ratio and compare.second[j] >= 0 and self.kind != "number"
            each = replace(base, rests_on=unit, span="positive" if positive else "line")
            if separated and floor is None and not varies(self.estimate[j], draws[:, j]):
                known.append(replace(each, boundary=NO_LIMITS))
            else:
                known.append(with_floor(each, floor, self.estimate[j], draws[:, j]))
        return known

    def _floors(self) -> list[Boundary | None]:
        """By term, the widest that any one fit sets, where few units or few events carry it."""
        theory = {step: cast(Floors, part.source.floors) for step, part in self.parts.items()}
        found: list[list[Boundary | None]] = [[None] * len(self.terms)]
        for step, floors in theory.items():
            if floors.possible:
                anchors = {k: each.anchor.limit.theta for k, each in theory.items()}
                near = self._levels, *self._near(step, anchors)
                terms = linearised(*near, self.kind, self.means.compare)
                unstable = np.isinf(self.stored[:, self.parts[step].span]).any()
                found.append(floors.of(terms, np.full(len(terms), unstable)))
        return [max(own, key=_width) for own in zip(*found, strict=True)]

    def _resting(self) -> list[str | None]:
        lone = [np.empty(0, np.intp)]
        for part in self.parts.values():
            own = part.source.fitting.solution.lone_units(part.source.run.units)
            lone.append(own if part.narrowing.places is None else part.narrowing.places[own])
        return self._deleter().resting(np.unique(np.concatenate(lone)))

    def model_loadings(self) -> Array:
        return self._loadings

    @cached_property
    def _loadings(self) -> Array:
        """The fits' scores are uncorrelated under the schedule, and so are the rows' covariates."""
        models = {step: part.source.model for step, part in self.parts.items()}
        centres = {step: model.limit.theta for step, model in models.items()}
        with np.errstate(all="ignore"):
            values = self.means.by_row(self._fit)
        own = [self._near(step, centres)[1] @ model.loadings for step, model in models.items()]
        own.append(self.people.loadings(values))
        return self.means.compare.loadings(self._levels, np.hstack(own))

    def pilot(self, number: int) -> Array:
        other = copy.copy(self)
        other.stored = self.parent.pilots[number]
        return Estimator.pilot(other, number)

    def jackknife(self) -> Jackknife:
        return self._deleter().jackknife(self.run.seed)

    def _deleter(self) -> Deleter:
        run = self.run
        refits = {
            step: (part.source.fitting.glm.refits(part.source.run.units), part.narrowing)
            for step, part in self.parts.items()
        }
        means = replace(self.means, refits=refits)
        return Deleter(means, self.terms, self.estimate, run.units, run.execution)

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)


def _width(floor: Boundary | None) -> float:
    """That of its 95% interval."""
    return -math.inf if floor is None else floor.limit(0.025, 1) - floor.limit(0.025, -1)
