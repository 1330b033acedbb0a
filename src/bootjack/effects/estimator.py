"""Averages of a model's expected responses, and comparisons of them, as a source of replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from bootjack import lanes
from bootjack.arrays import Array, Codes
from bootjack.effects.averages import Averages
from bootjack.effects.reach import Reach, at_their_ends
from bootjack.effects.stored import Blocks, FromStored
from bootjack.effects.terms import Comparisons, terms_of
from bootjack.engine.jobs import Job, replicate
from bootjack.inference.boundary import NO_LIMITS
from bootjack.inference.calibration import Calibration
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.coefficients import Coefficients
from bootjack.models.floors import Floors, Linearised, varies, with_floor
from bootjack.models.solver.exact import NONE_STILL, Still
from bootjack.models.solver.refits import Refits
from bootjack.models.solver.solved import Solved
from bootjack.run.jackknife import EXACT_JACKKNIFE, Deleter, Jackknife
from bootjack.run.terms import Term
from bootjack.schemes.base import Batch

_FAR = 1e-6  # a tail probability beyond any that an interval is asked for


@dataclass(frozen=True)
class Effects:
    """An estimator of the terms."""

    refits: Refits
    averages: Averages
    compare: Comparisons
    still: Still = NONE_STILL

    @property
    def width(self) -> int:
        return len(self.compare.first)

    @property
    def blocks(self) -> int:
        return min(self.refits.blocks, self.averages.blocks)

    def __call__(self, batch: Batch, wanted: range) -> Array:
        steps = np.full((batch.blocks * LANES, self.refits.width), np.nan)
        return self.given(steps, batch, wanted)

    def given(
        self, steps: Array, batch: Batch | None, wanted: range, thetas: Array | None = None
    ) -> Array:
        """The terms, from each replicate's step from the fit. Where that is NaN, it is solved,
        unless its theta is among those recalled for the batch's first replicates."""
        unsolved = wanted.start + np.flatnonzero(np.isnan(steps[wanted.start : wanted.stop, 0]))
        if not unsolved.size:
            values = self.averages.of(batch, steps, {})
        else:
            assert batch is not None
            batch = batch.kept(self.refits.units.count)
            values = self._filled(
                steps, batch, unsolved, *self._solve(batch, unsolved, wanted, thetas)
            )
        return self.still(self.compare(values[wanted.start : wanted.stop]))

    def _solve(
        self, batch: Batch, unsolved: Codes, wanted: range, thetas: Array | None
    ) -> tuple[Solved, Codes]:
        """The maxima of at least the unsolved replicates, and the replicate in each lane."""
        refits, chosen, every = self.refits, unsolved, np.arange(batch.blocks * LANES)
        if (
            thetas is not None
            and len(thetas) > unsolved[-1]
            and np.isfinite(thetas[unsolved]).all()
        ):
            theta = lanes.from_rows(thetas.take(every, axis=0, mode="clip"))
            return refits.recalled(batch, theta, unsolved), every
        if refits.rules is not None:  # quick steps read a lane's whole block
            chosen = every.reshape(-1, LANES)[np.unique(unsolved // LANES)].ravel()
        if len(chosen) == len(every) or unsolved.size == len(wanted):
            return refits.solve(batch, wanted), every
        return refits.solve(batch.select(chosen), range(len(chosen))), chosen

    def _filled(
        self, steps: Array, batch: Batch, unsolved: Codes, solved: Solved, chosen: Codes
    ) -> Array:
        """The averages, once the unsolved replicates have their steps or their limits."""
        model, theta = self.refits.model, lanes.to_rows(solved.theta)
        places, sunk = np.searchsorted(chosen, unsolved), unsolved[:0]
        if solved.gapped.size:
            sunk, deep = self._reach.finite(solved)
            theta[sunk] = deep
        moves = lanes.from_rows(theta - model.limit.theta)  # BLAS rounds whole blocks alike
        steps[unsolved] = lanes.to_rows(model.basis.coefficients @ moves)[places]
        limits = solved.limits
        needed = np.intersect1d(np.setdiff1d(np.fromiter(limits, np.intp), sunk), places).tolist()
        values = self.averages.of(batch, steps, {int(chosen[k]): limits[k] for k in needed})
        sunk = np.intersect1d(chosen[sunk], unsolved)
        values[sunk] = at_their_ends(values[sunk], self.averages.shares)
        return values

    @cached_property
    def _reach(self) -> Reach:
        averages, sets = self.averages, self.refits.sets
        assert sets is not None
        return Reach.of(averages.scenarios, sets, weighed=averages.units is not None)


@dataclass(frozen=True)
class Replay:
    """The terms from a run's stored coefficients. It draws a batch again only if it must."""

    effects: Effects
    draw: Callable[[int, int], Batch]
    steps: Array  # by (replicate, coefficient); NaN where the replicate must be solved again
    thetas: Array  # as `Recall` has them
    weighted: bool  # whether the averages need the draws; if not, only solving does
    width: int
    blocks: int

    def __call__(self, batch: Blocks, wanted: range) -> Array:
        own = slice(batch.first * LANES, (batch.first + batch.size) * LANES)
        known, thetas = self.steps[own], self.thetas[own]
        steps = np.full((batch.size * LANES, known.shape[1]), np.nan)
        steps[: len(known)] = known
        needed = self.weighted or np.isnan(known).any()
        return self.effects.given(steps, self.draw(*batch) if needed else None, wanted, thetas)


class EffectEstimator(FromStored):
    """Terms that read a model's stored coefficients, and solve only where those do not suffice."""

    def __init__(
        self,
        parent: Coefficients,
        stored: Array,
        terms: Sequence[Term],
        averages: Averages,
        compare: Comparisons,
        *,
        ratios: bool,
    ) -> None:
        super().__init__(parent, stored)
        self.terms, self.ratios = terms, ratios
        self.glm = parent.fitting.glm  # other solutions refuse, so these are a Glm's too
        self.refits, self.floors = cast(Refits, parent.refits), cast(Floors, parent.floors)
        self.effects = Effects(self.refits, averages, compare)
        self.estimate = compare(averages.estimate[None])[0]
        if (model := parent.model).exact_rows.any():
            gradients = np.array([term.gradient for term in self._terms])
            self.estimate = model.without_rounding(self.estimate, gradients)
            self.effects = replace(self.effects, still=Still.of(model, gradients, self.estimate))

    @cached_property
    def _terms(self) -> list[Linearised]:
        effects = self.effects
        return terms_of(self.floors, effects.averages, effects.compare, self.refits.scale)

    def replicates(self, start: int, stop: int, keep: Callable[[Array], None] | None) -> Array:
        run, steps = self.run, self.steps(stop, self.parent.model.basis, self.refits.scale)
        weighted = self.effects.averages.units is not None and not run.scheme.draws_responses
        effects, known = self.effects, (steps, self.parent.recall(run).thetas)
        if self.refits.sets is None:  # few need solving, and safeguarded steps take them alone
            effects = replace(effects, refits=replace(self.refits, rules=None))
        replay = Replay(effects, run.sampler.draw, *known, weighted, effects.width, effects.blocks)
        return replicate(Job(Blocks, replay), start, stop, run.execution, keep)

    def calibrations(self, draws: Array) -> list[Calibration]:
        positive = self.ratios and self.parent.model.problem.family.outcome != "number"
        span = "positive" if positive else "line"
        base = self.run.calibration(n_parameters=self.parent.model.rank, span=span)
        known = [
            replace(base, rests_on=unit, reach=(tail, tail))
            for unit, tail in zip(self._resting, self._poles(base.df), strict=True)
        ]
        if not self.floors.possible:
            return known
        unstable = np.full(len(known), np.isinf(self.stored).any())
        floors = self.floors.of(self._terms, unstable)
        separated = self.parent.model.ruled_out.size  # a resample cannot confirm that
        return [
            replace(each, boundary=NO_LIMITS)
            if separated and floor is None and not varies(value, column)
            else with_floor(each, floor, value, column)
            for each, floor, value, column in zip(
                known, floors, self.estimate, draws.T, strict=True
            )
        ]

    def _poles(self, df: float) -> list[float]:
        """By term, the tail at which its denominator's jackknife interval reaches 0, if it can."""
        averages, units = self.effects.averages, self.run.units
        if not self.ratios or self.floors.events.applies:  # shares and rates are not negative
            return [0.0] * len(self.estimate)
        steps = self.glm.one_step_deletions(units)[0]
        shifts = averages.deletions(steps, self.refits.scale) - averages.estimate
        errors = np.sqrt(
            (np.ones(units.count) if units.copies is None else units.copies) @ shifts**2
        )
        with np.errstate(all="ignore"):
            tails = special.stdtr(df, -np.abs(averages.estimate / errors))
        return np.where(tails > _FAR, tails, 0)[self.effects.compare.second].tolist()

    @cached_property
    def _resting(self) -> list[str | None]:
        lone = [self.glm.lone_units(way) for way in self.run.units.ways]
        if self.run.scheme.model_based or not any(each.size for each in lone):
            return [None] * len(self.estimate)
        return self._deleter().resting_in_ways(lone)

    def model_loadings(self) -> Array:
        return self._loadings

    @cached_property
    def _loadings(self) -> Array:
        averages, random_rows = self.effects.averages, not self.run.scheme.draws_responses
        own = averages.model_loadings(self.refits.scale, random_rows=random_rows)
        return self.effects.compare.loadings(averages.estimate, own)

    def jackknife(self) -> Jackknife:
        many = self.run.units.count > EXACT_JACKKNIFE
        return self._deleter().jackknife(self.run.seed, self._stepped if many else None)

    def _stepped(self) -> tuple[Array, Codes]:
        steps, rough = self.glm.one_step_deletions(self.run.units)
        averages = self.effects.averages.deletions(steps, self.refits.scale)
        return self.effects.compare(averages), rough

    def _deleter(self) -> Deleter:
        run = self.run
        effects = replace(self.effects, refits=self.glm.refits(run.units))
        return Deleter(effects, self.terms, self.estimate, run.units, run.execution)

    def weights(self, i: int) -> pd.Series:
        return self.parent.weights(i)

    def resample(self, i: int) -> Any:
        return self.parent.resample(i)
