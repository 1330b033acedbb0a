"""Newton's method on a batch of concave log likelihoods.

Arrays are by (block, coefficient, lane), and the fit to the full data is a batch of one. Every
decision is made lane by lane, so a replicate's answer does not depend on its neighbours.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from bootjack import interrupt
from bootjack.arrays import Array, Mask
from bootjack.models.problem import Problem

RIDGE = 1e-13  # of the Hessian's largest element: it keeps steps finite in flat directions
ACCURACY = 5e-6  # standard errors
WELL_CONDITIONED = 1e4  # up to here, a Hessian summed in single precision shows full rank


class Objective(Protocol):
    def newton(
        self, theta: Array, active: Mask, refresh: Mask, precise: bool
    ) -> tuple[Array, Array]:
        """Gradients and steps in the active lanes, with new Hessians in those that refresh."""


class Batched(Objective, Protocol):
    condition: Array  # by (block, lane): about the condition number of its latest Hessian


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=1)


def _along(lanewise: Array | Mask) -> Array:
    return lanewise[:, None]  # type: ignore[return-value]


def maximise(
    objective: Objective, theta: Array, problem: Problem, tolerance: float = 1e-10
) -> tuple[Array, Mask]:
    """Safeguarded Newton steps, until the squared Newton decrement is under the tolerance.

    Under separation that is far out along the direction in which the likelihood keeps rising.
    Gives theta and, by lane, whether it converged.
    """
    radius = np.inf if problem.quadratic else 20 / np.sqrt(problem.lengths.max())
    active = np.ones(theta[:, 0].shape, bool)
    step, before = np.zeros_like(theta), np.full(active.shape, np.inf)
    with np.errstate(all="ignore"):
        for _ in range(300):
            interrupt.poll()
            gradient, newton = objective.newton(theta, active, active, True)
            decrement = _dot(gradient, newton)
            ratio, converged = decrement / before, decrement <= tolerance
            # Back up if the last step passed the top of its line, unless it clearly gained.
            back = ~((_dot(gradient, step) >= 0) | (ratio < 0.25) | converged)
            # Towards infinity each step gains only a factor e, so take several at once.
            stride = np.where((abs(ratio - 0.37) < 0.1) & (decrement < 0.05) & ~converged, 5, 1)
            longest = (radius + 2 * np.sqrt(_dot(theta, theta))) / np.sqrt(_dot(newton, newton))
            step = np.where(_along(back), step / 2, newton * _along(np.fmin(stride, longest)))
            theta = np.where(_along(active), np.where(_along(back), -step, step) + theta, theta)
            before = np.where(back, before, decrement)
            active = active & ~converged
            if not active.any():
                break
    return theta, ~active


@dataclass(frozen=True)
class Plan:
    """What the full data say about the replicates' likelihoods."""

    information: Array  # minus the Hessian at the estimate, which measures steps
    steady: bool  # that Hessian will serve every replicate, and none can lose rank
    slow: float  # the rate of convergence at which a new Hessian repays its cost
    noise: float  # the step below which single precision tells nothing


def hurry(objective: Batched, theta: Array, problem: Problem, plan: Plan) -> tuple[Array, Mask]:
    """Undamped steps from near the maximum, on old Hessians and in single precision.

    The last step is in double precision. It is accepted if it, and the rate at which the steps
    shrank, put the remaining error under `ACCURACY`. Gives theta and, by lane, whether that is so.
    """
    sound = np.ones(theta[:, 0].shape, bool)
    refresh = sound & (not plan.steady)
    size = np.full(sound.shape, np.nan)
    with np.errstate(all="ignore"):
        for precise, passes in ((False, 12), (True, 4)):
            active = sound.copy()
            for _ in range(passes):
                if not active.any():
                    break
                refresh &= active
                step = objective.newton(theta, active, refresh, precise)[1]
                theta = np.where(_along(active), theta + step, theta)
                latest = np.sqrt(_dot(step, plan.information @ step))
                rate, size = latest / size, np.where(active, latest, size)
                if precise:
                    done = (latest < 1e-7) | _last(latest, rate)
                else:
                    rate = np.where(refresh, 0 if problem.quadratic else rate * rate, rate)
                    done = (latest < plan.noise) | _last(latest * rate, rate)
                sound &= ~active | ((objective.condition < WELL_CONDITIONED) & (latest < 1e3))
                active &= sound & ~done
                slow = rate > plan.slow if plan.steady else ~(rate <= plan.slow)
                refresh = active & slow
            sound &= ~active
    return theta, sound


def _last(size: Array, rate: Array) -> Mask:
    """Whether a step is the last needed. The rate may yet treble."""
    return (size < 2e-4) & (rate < 0.25) & (3 * rate * size < ACCURACY * (1 - 3 * rate))


@dataclass(frozen=True)
class Single:
    """One likelihood as an objective, optionally only along some orthonormal directions."""

    problem: Problem
    directions: Array | None = None

    def newton(
        self, theta: Array, active: Mask, refresh: Mask, precise: bool
    ) -> tuple[Array, Array]:
        gradient, hessian = self.problem.derivatives(theta.ravel())
        if self.directions is None:
            step = solve(hessian, gradient)
        else:
            along = self.directions
            step = along @ solve(along.T @ hessian @ along, gradient @ along)
        return gradient.reshape(theta.shape), step.reshape(theta.shape)

    def maximise(self, start: Array) -> tuple[Array, bool]:
        theta, converged = maximise(self, start.reshape(1, -1, 1), self.problem, 1e-12)
        return theta.ravel(), bool(converged.item())


def solve(hessian: Array, right: Array) -> Array:
    """The solution for a positive semi-definite matrix, with the ridge."""
    if not hessian.size:
        return right
    ridged = hessian + np.eye(len(hessian)) * (RIDGE * hessian.diagonal().max() + 1e-100)
    return lapack.dgesv(ridged, right)[2]
