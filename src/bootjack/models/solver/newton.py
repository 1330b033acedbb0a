"""Newton's method on a batch of concave log likelihoods.

Arrays are by (block, coefficient, lane), and the fit to the full data is a batch of one. No
decision reads another block, so an answer does not depend on how the blocks are batched.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from bootjack import interrupt
from bootjack.arrays import Array, Codes, Mask
from bootjack.models.problem import Problem
from bootjack.models.solver.arrow import Arrow
from bootjack.models.solver.ascent import climb
from bootjack.models.solver.secants import Secants
from bootjack.models.thin import Matrix, times_lanes

RIDGE = 1e-13  # of the Hessian's largest element: it keeps steps finite in flat directions
ACCURACY = 5e-6  # standard errors
WELL_CONDITIONED = 1e4  # up to here, a Hessian summed in single precision shows full rank
LEAST_NOISE = 3e-5  # standard errors: under this, rounding blurs the ratio of two steps
_TOLERANCE = 1e-12  # under separation, its root is the error in a replicate's own standard errors
_MOST_PASSES = 32  # of quasi-Newton steps; a lane that needs more is left to `maximise`
_MOST_ROUGH = 15  # of them in single precision
_MOST_STEPS = 300  # safeguarded ones; separation needs about 30, and slow separation over 60
_REACH = 20  # the most that a first step may move a predictor: exp(−20) is all but separated
_RUNAWAY = 1e3  # standard errors: an undamped step this long has diverged
_SETTLED = 1e-7  # standard errors: so far under `ACCURACY` that no rate of convergence matters
_LINEAR = 2e-4  # standard errors: under this a step's error is its size times the rate
_SECANTS = 3  # the steps that BFGS remembers; each costs a few passes over theta
_SLOW = 0.5  # the rate of convergence past which an old Hessian is renewed
_SLOW_IF_CHEAP = 0.05  # the same, where a new one costs little


class Objective(Protocol):
    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        """Gradients in the active lanes, of which those that refresh also take a new Hessian.

        Blocks that are not `precise` may use single precision.
        """

    def solve(self, gradient: Array, active: Mask) -> Array:
        """In the active lanes, the step that each one's latest Hessian gives for a gradient."""


class Batched(Objective, Protocol):
    condition: Array  # by (block, lane): about the condition number of its latest Hessian
    always_precise: bool  # whether its quickest gradients are accurate enough for a last step


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("bil,bil->bl", a, b)


def _along(lanewise: Array | Mask) -> Array:
    return lanewise[:, None]  # type: ignore[return-value]


def maximise(
    objective: Objective, theta: Array, problem: Problem, tolerance: float = _TOLERANCE
) -> tuple[Array, Mask]:
    """Safeguarded Newton steps, until the squared Newton decrement is under the tolerance.

    Under separation that is far out along the direction in which the likelihood keeps rising.
    Gives theta and, by lane, whether it converged.
    """
    radius = np.inf if problem.quadratic else _REACH / np.sqrt(problem.lengths.max())
    active = np.ones(theta[:, 0].shape, bool)
    step, before = np.zeros_like(theta), np.full(active.shape, np.inf)
    with np.errstate(all="ignore"):
        for passes in range(_MOST_STEPS):
            interrupt.poll()
            gradient = objective.gradient(theta, active, active, np.ones(len(theta), bool))
            newton = objective.solve(gradient, active)
            gain = _dot(gradient, newton)  # negative, if the Hessian is little more than rounding
            newton, decrement = newton * _along(np.sign(gain)), np.abs(gain)
            # Rows that are barely separated leave the ridge in charge, and progress is then slow.
            enough = max(min(_TOLERANCE * 1.2 ** max(passes - 60, 0), 1e-7), tolerance)
            ratio, converged = decrement / before, decrement <= enough
            # Back up if the last step passed the top of its line, unless it clearly gained.
            back = ~((_dot(gradient, step) >= 0) | (ratio < 0.25) | converged)
            # Towards infinity each step gains only a factor e (1 / 0.37), so take several at once.
            stride = np.where((abs(ratio - 0.37) < 0.1) & (decrement < 0.05) & ~converged, 5, 1)
            # Nothing checks the last step, and in a flat direction it can be wild: keep it short.
            reach = np.where(converged, radius / _REACH, radius + 2 * np.sqrt(_dot(theta, theta)))
            longest = reach / np.sqrt(_dot(newton, newton))
            step = np.where(_along(back), step / 2, newton * _along(np.fmin(stride, longest)))
            theta = np.where(_along(active), np.where(_along(back), -step, step) + theta, theta)
            before = np.where(back, before, decrement)
            active = active & ~converged
            if not active.any():
                break
    return theta, ~active


@dataclass(frozen=True)
class StepRules:
    """What the full data say about the replicates' likelihoods."""

    standardise: Matrix  # takes theta to the coefficients, each over its standard error
    share_hessian: bool  # the fit's Hessian will serve every replicate, and none can lose rank
    hessian_is_cheap: bool  # a Hessian costs about as much as a gradient
    slowest: float  # a rate of convergence that early steps may hide, because of leverage
    noise: float  # the step below which single precision tells nothing


def quasi_newton(
    objective: Batched, theta: Array, problem: Problem, rules: StepRules
) -> tuple[Array, Mask]:
    """Undamped steps from near the maximum, on old Hessians and in single precision.

    A block turns to double precision when one more step should finish all its lanes. Such a step
    is accepted if it, and the rate at which the steps shrank, put the remaining error under
    `ACCURACY`. Gives theta and, by lane, whether that is so.
    """
    active = np.ones(theta[:, 0].shape, bool)
    solved, refresh = ~active, active & (not rules.share_hessian)
    precise = np.full(len(theta), objective.always_precise)
    noise = np.full((len(theta), 1), LEAST_NOISE if objective.always_precise else rules.noise)
    size = rate = worst = np.full(active.shape, np.nan)
    eager = rules.hessian_is_cheap and not rules.share_hessian
    secants = Secants(objective.solve, theta.shape, 0 if eager else _SECANTS)
    with np.errstate(all="ignore"):
        for passes in range(1, _MOST_PASSES + 1):
            telling = ~(size < noise)
            gradient = objective.gradient(theta, active, refresh, precise)
            step = secants.step(gradient, active, learn=telling, forget=refresh)
            theta = theta + step
            latest = np.abs(times_lanes(rules.standardise, step)).max(axis=1)
            before, rate, size = rate, np.where(telling, latest / size, rate), latest
            active &= (objective.condition < WELL_CONDITIONED) & (size < _RUNAWAY)
            worst = np.fmax(worst, rate)
            last = (size < _SETTLED) | _last(size, worst, rules)
            solved |= active & _along(precise) & last
            active &= ~solved
            if not active.any():
                break
            # A new Hessian squares the rate, and is exact for a quadratic.
            rate = np.where(refresh, 0 if problem.quadratic else rate * rate, rate)
            worst = np.where(refresh, rate, np.minimum(worst, 0.35))
            if not objective.always_precise:  # in double precision every step tells its rate
                noise[precise] = 0
            ready = (size < noise) | _last(1.5 * size * rate, worst, rules)
            slow = ~(rate <= _SLOW_IF_CHEAP) if eager else np.minimum(rate, before) > _SLOW
            if passes > 4:  # give up on a lane that gains little even from new Hessians
                active &= ready | ~(refresh & (rate > 0.3))
            refresh = active & slow & ~ready
            if not rules.share_hessian:  # a block's Hessians are summed together, so all take one
                refresh = active & ~ready & refresh.any(axis=1, keepdims=True)
            precise = precise | (ready | ~active).all(axis=1) | (passes >= _MOST_ROUGH)
    return theta, solved


def _last(size: Array, rate: Array, rules: StepRules) -> Mask:
    """Whether a step is the last needed, even at twice the worst rate on this Hessian."""
    rate = np.maximum(2 * rate, rules.slowest)
    return (size < _LINEAR) & (rate * size < ACCURACY * (1 - rate))


class Single:
    """One likelihood as an objective, optionally only along some orthonormal directions."""

    def __init__(self, problem: Problem, directions: Array | None = None) -> None:
        self.problem, self.directions = problem, directions

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient, self.hessian = self.problem.derivatives(theta.ravel())
        return gradient.reshape(theta.shape)

    def solve(self, gradient: Array, active: Mask) -> Array:
        along = self.directions
        if along is None:
            return solve(self.hessian, gradient.ravel()).reshape(gradient.shape)
        step = along @ solve(along.T @ self.hessian @ along, gradient.ravel() @ along)
        return step.reshape(gradient.shape)

    def maximise(self, start: Array) -> tuple[Array, bool]:
        if not self.problem.family.concave:
            return self._climb(start)
        theta, converged = maximise(self, start.reshape(1, -1, 1), self.problem)
        return theta.ravel(), bool(converged.item())

    def _climb(self, start: Array) -> tuple[Array, bool]:
        problem = self.problem
        along = np.eye(len(start)) if self.directions is None else self.directions
        if not along.size:
            return start, True

        def surface(which: Codes, moves: Array) -> tuple[Array, Array, Array]:
            theta = start + along @ moves[0]
            gradient, hessian = problem.derivatives(theta)
            value = np.array([problem.log_likelihood(theta)])
            return value, gradient[None] @ along, along.T @ hessian[None] @ along

        radius = 2 * math.sqrt(problem.weights.sum())  # moves the predictors by about 2
        moves, level, _ = climb(surface, np.zeros((1, along.shape[1])), radius)
        return start + along @ moves[0], bool(level[0])


class SingleWithLevels(Single):
    """The same for a design with a factor set apart, in linear time."""

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        problem = self.problem
        (score, curvature), weights = problem.slopes(theta.ravel()), problem.weights[:, None]
        self.arrow = Arrow.of(problem, weights[:, None] * curvature)
        return problem.total(weights * score).reshape(theta.shape)

    def solve(self, gradient: Array, active: Mask) -> Array:
        return self.arrow.solve(gradient.reshape(-1, 1), RIDGE).reshape(gradient.shape)


def solve(hessian: Array, right: Array) -> Array:
    """The solution for a positive semi-definite matrix, with the ridge."""
    if not hessian.size:
        return right
    ridged = hessian + np.eye(len(hessian)) * (RIDGE * hessian.diagonal().max() + 1e-100)
    return lapack.dgesv(ridged, right)[2]
