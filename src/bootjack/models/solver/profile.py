"""The profile deviance of a coefficient whose estimate is infinite."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from bootjack.arrays import Array, Mask
from bootjack.models.model import Model
from bootjack.models.problem import Problem
from bootjack.models.solver.newton import RIDGE, Single, SingleWithLevels

_FARTHEST = 6.5  # root deviance: past the limit of any level that anyone uses
_GAP = 0.3  # between the root deviances of neighbouring fits
_MOST_FITS = 200


def profile_deviance(model: Model, index: int, design_effect: float) -> tuple[Array, Array]:
    """Values of the coefficient, and at each the deviance that a chi-squared law would read right.

    That law fails at the edge, where it rejects a true value up to 15% of the time. There the
    likelihood ratio is itself the chance of seeing no exception, as in Clopper and Pearson's limit
    for a count of 0, so the deviance is the squared normal score of that chance.
    """
    problem = model.problem
    if design_effect != 1:
        problem = replace(problem, weights=problem.weights / design_effect)
    theta = model.limit.theta
    length = np.linalg.norm(model.functionals[index])
    inward = -np.sign(model.coef[index]) * model.functionals[index] / length
    others = (_Across if problem.groups is None else _AcrossLevels)(problem, inward)
    top = problem.log_likelihood(theta)

    # March in from where the solver stopped, at strides that keep the root deviance's gaps even.
    stride, drift = 1 / math.sqrt(model.problem.lengths.max()), inward
    nodes = [(float(inward @ theta), 0.0, 0.0)]
    for _ in range(_MOST_FITS):
        found = others.maximise(theta + stride * drift)[0]
        root = math.sqrt(max(2 * (top - problem.log_likelihood(found)), 0))
        gap = root - nodes[-1][1]
        if gap > 2 * _GAP:
            stride /= 2
            continue
        slope = others.fall(found) / max(root, 1e-4)
        nodes.append((float(inward @ found), root, slope))
        theta, drift = found, (found - theta) / stride
        if root > _FARTHEST:
            break
        stride *= min(2, _GAP / max(gap, 1e-9))
    places, roots, slopes = np.array(nodes).T
    k, t = np.divmod(np.arange(10 * len(places) - 9), 10)  # Hermite's cubic, ten steps a gap
    t, after = t / 10, np.minimum(k + 1, len(places) - 1)
    gaps, rises = places[after] - places[k], roots[after] - roots[k]
    bends = (1 - t) * (gaps * slopes[k] - rises) - t * (gaps * slopes[after] - rises)
    fine, smooth = places[k] + t * gaps, np.maximum(roots[k] + t * (rises + (1 - t) * bends), 0)
    scores = -special.ndtri_exp(-(smooth**2) / 2)
    return -np.sign(model.coef[index]) * length * fine[scores > 0], scores[scores > 0] ** 2


class _Across(Single):
    """Steps at right angles to a direction."""

    def __init__(self, problem: Problem, held: Array) -> None:
        super().__init__(problem, linalg.null_space(held[None]))
        self.held = held

    def fall(self, found: Array) -> float:
        """The rate at which the likelihood falls along that direction, at the latest maximum."""
        problem = self.problem
        return -float(
            problem.total(problem.weights[:, None] * problem.slopes(found)[0]) @ self.held
        )


class _AcrossLevels(SingleWithLevels):
    """The same by a Lagrange multiplier, which leaves the levels apart."""

    tolerance = 1e-6  # only the likelihood is wanted: it is within this before the last step

    def __init__(self, problem: Problem, held: Array) -> None:
        super().__init__(problem)
        self.held = held

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient = super().gradient(theta, active, refresh, precise)
        self._rise = float(self.held @ gradient.ravel())
        return gradient - (self._rise * self.held)[:, None]

    def solve(self, gradient: Array, active: Mask) -> Array:
        step, back = self.arrow.solve(np.array([gradient.ravel(), self.held]).T, RIDGE).T
        self._more = float(self.held @ step / (self.held @ back))  # the step adds this to the rise
        step = step - back * self._more
        return (step - self.held * (self.held @ step)).reshape(gradient.shape)

    def fall(self, found: Array) -> float:
        return -(self._rise + self._more)
