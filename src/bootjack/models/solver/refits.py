"""The model refitted to each replicate of a batch."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from bootjack import interrupt, lanes
from bootjack.arrays import Array, Codes, Mask
from bootjack.data.units import Units
from bootjack.engine.jobs import blocks_holding
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.memo import cached_property
from bootjack.models.influence import per_unit, standard_errors, unit_leverage
from bootjack.models.model import IRREGULAR, Model, estimate
from bootjack.models.problem import Problem
from bootjack.models.separation import Limit, examine
from bootjack.models.solver import newton
from bootjack.models.solver.basis import NEGLIGIBLE
from bootjack.models.solver.cell_sweeps import CellSweeps
from bootjack.models.solver.cells import Cells, Levels, Sets
from bootjack.models.solver.cross_products import CrossProducts
from bootjack.models.solver.exact import Still
from bootjack.models.solver.gaps import Gaps
from bootjack.models.solver.level_sweeps import LevelSweeps
from bootjack.models.solver.newton import StepRules
from bootjack.models.solver.series import ScoreSeries
from bootjack.models.solver.series_sweeps import SeriesSweeps
from bootjack.models.solver.solved import Solved
from bootjack.models.solver.sweeps import Sweeps
from bootjack.models.thin import thin, times_lanes
from bootjack.schemes.base import Batch

_FLAT = 1e6  # a predictor's variance at which a flat direction could pass for convergence
_CHEAP_COLUMNS = 12  # up to here a row's Hessian costs about as much as its exponential
# A replicate's Hessian is within about √(rank / units) of the fit's, and steps on the fit's shrink
# at that rate. These many units for each coefficient make that quicker than new Hessians.
_UNITS_EACH, _UNITS_EACH_IF_CHEAP = 30, 150
_HIGH_LEVERAGE = 0.5  # a unit above this, dropped or drawn thrice, makes those steps diverge
_SAFE_LEVERAGE = 1 / 30  # under this the chance of losing rank is about exp(−30)


@dataclass(frozen=True, eq=False)
class Refits:
    """An estimator of the coefficients. Each replicate solves for its distance from the fit."""

    model: Model
    centred: Problem  # the fit is at theta = 0, and weights are those of one copy of a row
    scale: float  # of a numeric response, which is held in units of its residuals
    units: Units
    cells: Cells | None
    rules: StepRules | None  # None if the fit is too delicate for undamped steps
    products: CrossProducts | None

    @classmethod
    def of(cls, model: Model, units: Units, *, exchangeable: bool = False) -> "Refits":
        """`exchangeable` says that the weights will be those of the case or Bayesian scheme."""
        problem, scale = model.problem, 1.0
        weights = problem.weights if units.copies is None else problem.weights / units.copies
        if problem.quadratic:
            scale = math.sqrt(model.rss / model.n_obs) or 1.0
        centred = replace(centred_at(problem, model.eta, scale), weights=weights)
        cells = Cells.of(problem, model.factors, units)
        rules = _step_rules(model, units, cells, exchangeable)
        plain = rules is not None and cells is None
        products = CrossProducts.of(centred, units, exchangeable) if plain else None
        return cls(model, centred, scale, units, cells, rules, products)

    @property
    def width(self) -> int:
        return len(self.model.coef)

    @cached_property
    def blocks(self) -> int:
        problem = self.centred
        if self._near and self.products is None:  # few lanes will want a Hessian
            return blocks_holding(len(problem.y) // 4 + problem.size**2 // 4)
        dense = problem.size - (0 if self.cells else problem.level_axes.size)
        return blocks_holding(len(problem.y) // 2 + 4 * problem.size * (dense + problem.parts))

    def __call__(self, batch: Batch, wanted: range) -> Array:
        return self.judge(self.solve(batch, wanted), wanted)

    @cached_property
    def still(self) -> Still:
        return Still.of(self.model, self.model.functionals, self.model.coef)

    def judge(self, solved: Solved, wanted: range) -> Array:
        """The coefficients by (replicate, coefficient): finite, ±inf or NaN."""
        values = lanes.to_rows(times_lanes(self.model.to_coefficients, solved.theta))
        if solved.gaps is not None and solved.plain.size:
            values[solved.plain] += solved.gaps.ends(self._signs, solved.plain)
        for replicate in solved.intricate:
            values[replicate] = solved.limits[replicate].judge(self.model.functionals)
        return self.still(values[wanted.start : wanted.stop])

    @cached_property
    def _levels(self) -> Levels | None:
        return Levels.of(self.model.problem)

    @property
    def sets(self) -> Sets | None:
        """The sets of rows whose empty cells the solver follows."""
        return self.cells or self._levels

    @cached_property
    def _signs(self) -> sparse.csr_array:
        assert self.sets is not None
        return self.sets.signs(self.model.functionals)

    def solve(self, batch: Batch, wanted: range) -> Solved:
        products = self.products if batch.responses is None else None
        batch = batch if products else self.prepare(batch)  # one pass need not keep the weights
        sweeps = self._sweeps(batch)
        change, done = sweeps.start(), np.zeros((batch.blocks, LANES), bool)
        if products:
            change, done = products.solve(batch)
        elif batch.responses is not None and self.centred.quadratic:  # the Hessian is the fit's
            done = ~done
            change = sweeps.solve(sweeps.gradient(change, done, ~done, done[:, 0]), done)
        elif self.rules is not None:
            series = None if batch.source is None else self.series
            quick = sweeps if series is None else SeriesSweeps(series, sweeps)
            change, done = newton.quasi_newton(quick, change, self.centred, self.rules)
            change = np.where(done[:, None], change, 0)  # the others may have overflowed

        def among_wanted(mask: Mask) -> Codes:
            return wanted.start + np.flatnonzero(mask.ravel()[wanted.start : wanted.stop])

        gaps, stalled = sink(sweeps, change), among_wanted(~done)
        gapped = stalled[:0] if gaps is None else among_wanted(done & gaps.limited)
        limits = self._finish(batch, stalled, change) if stalled.size else {}
        origin = self.model.limit.theta
        limits = {i: replace(it, theta=origin + self.scale * it.theta) for i, it in limits.items()}
        return Solved(origin[:, None] + self.scale * change, limits, gaps, gapped)

    def recalled(self, batch: Batch, theta: Array, gapped: Codes) -> Solved:
        """What `solve` gave for some gapped replicates, from their theta."""
        assert self.sets is not None
        return Solved(
            theta, {}, Gaps.of(self.sets, self.centred, self.units.cluster, batch), gapped
        )

    def _sweeps(self, batch: Batch) -> Sweeps:
        known = self.centred, self.units.cluster, batch, self.model.bread
        if self.cells is not None and (batch.responses is None or not self.centred.quadratic):
            return CellSweeps(*known, self.cells)
        return Sweeps(*known) if self._levels is None else LevelSweeps(*known, self._levels)

    @property
    def _near(self) -> bool:
        return self.rules is not None and self.rules.share_hessian

    @cached_property
    def series(self) -> ScoreSeries | None:
        return (
            ScoreSeries.of(self.centred, self.model.information, self.units) if self._near else None
        )

    def prepare(self, batch: Batch) -> Batch:
        """The batch in the units of `centred`, ready for several passes."""
        if batch.responses is not None and self.centred.quadratic:
            residuals = batch.responses - self.model.eta
            residuals /= self.scale
            return replace(batch, responses=residuals)
        return batch.kept(self.units.count)

    def problem_of(self, batch: Batch, replicate: int) -> Problem:
        """One replicate of a prepared batch, on its own."""
        if batch.responses is not None:
            return replace(
                self.centred, y=batch.responses[replicate // LANES, :, replicate % LANES]
            )
        weights = batch.column(replicate)
        if self.units.cluster is not None:
            weights = weights[self.units.cluster]
        return replace(self.centred, weights=weights * self.centred.weights)

    def _finish(self, batch: Batch, stalled: Codes, change: Array) -> dict[int, Limit]:
        """Solve the stalled replicates with every safeguard, into `change`."""
        batch = batch.select(stalled).kept(self.units.count)
        sweeps = self._sweeps(batch)
        found, converged = newton.maximise(sweeps, sweeps.start(), self.centred)
        worst = np.maximum(sweeps.condition, sweeps.variance * self.centred.lengths.max())
        doubtful = (~converged | ~(worst < IRREGULAR)).ravel()[: len(stalled)]
        gaps = sink(sweeps, found)
        gapped = gaps is not None and gaps.limited.ravel()[: len(stalled)]
        thetas, limits = lanes.to_rows(found)[: len(stalled)], {}
        for k in np.flatnonzero(doubtful | gapped).tolist():
            interrupt.poll()
            theta = thetas[k].copy()
            if doubtful[k] or gaps is None:
                limit = self._limit(self.problem_of(batch, k), theta, bool(converged.flat[k]))
            else:
                limit = gaps.limit(theta, k)
            thetas[k] = limit.theta
            if limit.free.size:
                limits[int(stalled[k])] = limit
        change[stalled // LANES, :, stalled % LANES] = thetas
        return limits

    def _limit(self, problem: Problem, theta: Array, converged: bool) -> Limit:
        if converged:
            limit = examine(problem, theta, self.model.basis.rounding)
            if not limit.faint:
                return limit
        return _afresh(problem)


def centred_at(problem: Problem, eta: Array, scale: float) -> Problem:
    """With these predictors at theta = 0. A numeric response is in units of the scale."""
    if not problem.quadratic:
        return replace(problem, offset=eta)
    return replace(problem, y=(problem.y - eta[:, 0]) / scale, offset=np.zeros(eta.shape))


def sink(sweeps: Sweeps, theta: Array) -> Gaps | None:
    """The batch's empty cells, if it follows any. Theta is moved to where they have no pull."""
    if not isinstance(sweeps, CellSweeps | LevelSweeps):
        return None
    theta += sweeps.beyond(theta, axis=1)[:, None] * sweeps.gaps.down
    return sweeps.gaps


def _afresh(problem: Problem) -> Limit:
    """Fit a replicate in a basis of its own: the fit's may be set by an outlier that it lacks."""
    rows = np.flatnonzero(problem.weights)
    own = problem.rows(rows)
    try:
        model = estimate(own.family, own.z, own.y, own.offset, own.weights, len(rows))
    except BootjackError:
        return Limit.regular(np.full(problem.size, np.nan))
    basis, limit = model.basis, model.limit
    free = np.linalg.qr(np.hstack([basis.coefficients @ limit.free, basis.aliases]))[0]
    cone = limit.cone @ limit.free.T @ basis.coordinates @ free
    cone /= np.linalg.norm(cone, axis=1, keepdims=True)
    return Limit(basis.coefficients @ limit.theta, free, cone, rows[limit.separated])


def _step_rules(
    model: Model, units: Units, cells: Cells | None, exchangeable: bool
) -> StepRules | None:
    problem, variance = model.problem, model.bread.diagonal().max()
    condition = variance * model.information.diagonal().max()
    if cells is None:  # separation counts only if levels or cells do not account for it
        others = np.delete(model.limit.free, problem.level_axes, axis=0)
        dense, separated = len(others), bool((np.abs(others) > NEGLIGIBLE).any())
    else:
        dense, separated = problem.size, model.limit.free.shape[1] > cells.n_free
    if separated or condition > newton.WELL_CONDITIONED / 4:
        return None
    if variance * problem.lengths.max() > _FLAT:
        return None
    cheap = dense <= _CHEAP_COLUMNS
    plain = exchangeable and problem.groups is None and cells is None
    many = model.rank < units.size / (_UNITS_EACH_IF_CHEAP if cheap else _UNITS_EACH)
    shared, slowest = False, 0.0
    if plain and many and _keeps_rank(problem, units):
        leverage = unit_leverage(model, units)
        # A unit drawn five times adds four times its leverage. The others together give steps a
        # typical rate, which a lane's first few may beat by luck; four times that is seldom passed.
        typical = math.sqrt(
            np.sum(leverage**2 * (1 if units.copies is None else units.copies)) / model.rank
        )
        if leverage.max() < _HIGH_LEVERAGE:
            shared, slowest = True, min(4 * max(leverage.max(), typical), 0.7)
    # Single precision's error in a gradient, in standard errors, grows as the root of the rows.
    noise = 3e-7 * math.sqrt(model.n_obs * model.information.diagonal().max())
    standardise = model.functionals
    if not np.isfinite(model.coef).all():  # the others do not span theta
        standardise = np.vstack([standardise[np.isfinite(model.coef)], np.eye(problem.size)])
    standardise = standardise / standard_errors(standardise, model.bread)[:, None]
    return StepRules(thin(standardise), shared, cheap, slowest, max(noise, newton.LEAST_NOISE))


def _keeps_rank(problem: Problem, units: Units) -> bool:
    """Whether exchangeable weights are all but certain to leave the design its full rank.

    By the matrix Chernoff bound they fail with probability under size × exp(−1 / h), where h is
    the largest leverage of a unit. That holds too for the design without its most leveraged units.
    """
    leverage = per_unit(problem.weights * problem.lengths, units)
    if leverage.max() < _SAFE_LEVERAGE:
        return True
    high = leverage > _SAFE_LEVERAGE / 3  # the rest stay safe if they keep a third of the design
    part = problem.rows(np.flatnonzero(high if units.cluster is None else high[units.cluster]))
    share = np.linalg.eigvalsh(part.gram(part.weights[:, None, None] * np.eye(part.m)))[-1]
    return bool(share < 2 / 3)
