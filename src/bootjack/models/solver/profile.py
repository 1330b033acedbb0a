"""The profile deviances of coefficients whose estimates are infinite."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import linalg, special

from bootjack.arrays import Array, Mask
from bootjack.lanes import LANES
from bootjack.models.model import Model
from bootjack.models.problem import Problem
from bootjack.models.solver import newton
from bootjack.models.solver.level_sweeps import FreeLevels
from bootjack.models.solver.newton import Objective, Single, SingleWithLevels

_FARTHEST = 6.5  # root deviance: past the limit of any level that anyone uses
_GAP = 0.3  # between the root deviances of neighbouring fits
_MOST_FITS = 200
_TOLERANCE = 1e-6  # only the likelihood is wanted, and it is within this before the last step
_TOGETHER = 12  # coefficients: from here, a pass over all the lanes costs less than one for each

Table: TypeAlias = tuple[Array, Array] | None  # None if the likelihood never falls far enough
_Fits: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From starts by (lane, coefficient), the maxima across each lane's held direction, and the rate
at which the likelihood falls along it there."""


def profile_deviances(model: Model, indices: Sequence[int], design_effect: float) -> list[Table]:
    """For each coefficient, some values and the deviances that a chi-squared law would read right.

    That law fails at the edge, where it rejects a true value up to 15% of the time. There the
    likelihood ratio is itself the chance of seeing no exception, as in Clopper and Pearson's limit
    for a count of 0, so the deviance is the squared normal score of that chance.
    """
    problem = model.problem
    tables: list[Table] = []
    if design_effect != 1:
        problem = replace(problem, weights=problem.weights / design_effect)
    width = LANES if problem.groups is not None and len(indices) >= _TOGETHER else 1
    for first in range(0, len(indices), width):
        own = list(indices[first : first + width])
        scales = -np.sign(model.coef[own]) * np.linalg.norm(model.functionals[own], axis=1)
        inward = model.functionals[own] / scales[:, None]
        held = inward.take(range(width), axis=0, mode="clip")
        if problem.groups is None:
            fits: _Fits = partial(_alone, Single(problem, linalg.null_space(held)), held)
        else:
            whole = FreeLevels(problem, model.bread) if width > 1 else SingleWithLevels(problem)
            fits = _Across(whole, problem, held).fits
        marches = [_march(model, problem, each) for each in inward]
        tables += map(_table, _in_step(marches, fits, width), scales)
    return tables


_March: TypeAlias = Generator[Array, tuple[Array, float], Array]


def _march(model: Model, problem: Problem, inward: Array) -> _March:
    """In from where the solver stopped, at strides that keep the root deviance's gaps even.

    It yields each fit's start, and returns the place, root deviance and its slope at each fit.
    """
    theta = model.limit.theta
    top = problem.log_likelihood(theta)
    stride, drift = 1 / math.sqrt(model.problem.lengths.max()), inward
    nodes = [(float(inward @ theta), 0.0, 0.0)]
    for _ in range(_MOST_FITS):
        found, fall = yield theta + stride * drift
        root = math.sqrt(max(2 * (top - problem.log_likelihood(found)), 0))
        gap = root - nodes[-1][1]
        if not gap <= 2 * _GAP:  # or the start was impossible, as when cuts cross
            stride /= 2
            continue
        nodes.append((float(inward @ found), root, fall / max(root, 1e-4)))
        theta, drift = found, (found - theta) / stride
        if root > _FARTHEST:
            break
        stride *= min(2, _GAP / max(gap, 1e-9))
    return np.array(nodes)


def _in_step(marches: list[_March], fits: _Fits, width: int) -> list[Array]:
    """What some marches return. Each has a lane, and an idle lane stays at a maximum."""
    starts = np.array([next(each) for each in marches]).take(range(width), axis=0, mode="clip")
    ended: dict[int, Array] = {}
    while len(ended) < len(marches):
        found, falls = fits(starts)
        starts = found.copy()
        for k in set(range(len(marches))) - set(ended):
            try:
                starts[k] = marches[k].send((found[k], float(falls[k])))
            except StopIteration as end:
                ended[k] = end.value
    return [ended[k] for k in range(len(marches))]


def _table(nodes: Array, scale: float) -> Table:
    places, roots, slopes = nodes.T
    if roots[-1] <= _FARTHEST:
        return None
    k, t = np.divmod(np.arange(10 * len(places) - 9), 10)  # Hermite's cubic, ten steps a gap
    t, after = t / 10, np.minimum(k + 1, len(places) - 1)
    gaps, rises = places[after] - places[k], roots[after] - roots[k]
    bends = (1 - t) * (gaps * slopes[k] - rises) - t * (gaps * slopes[after] - rises)
    fine, smooth = places[k] + t * gaps, np.maximum(roots[k] + t * (rises + (1 - t) * bends), 0)
    scores = -special.ndtri_exp(-(smooth**2) / 2)
    return scale * fine[scores > 0], scores[scores > 0] ** 2


def _alone(single: Single, held: Array, starts: Array) -> tuple[Array, Array]:
    found, problem = single.maximise(starts[0])[0], single.problem
    return found[None], -held @ problem.total(problem.weights[:, None] * problem.slopes(found)[0])


class _Across:
    """Steps across each lane's held direction, by a Lagrange multiplier: levels stay apart."""

    def __init__(self, whole: Objective, problem: Problem, held: Array) -> None:
        self.whole, self.problem, self.held = whole, problem, np.ascontiguousarray(held.T)[None]
        self._rise, self._fall = np.zeros((2, 1, len(held)))

    def _along(self, values: Array) -> Array:
        return np.einsum("bil,bil->bl", self.held, values)

    def gradient(self, theta: Array, active: Mask, refresh: Mask, precise: Mask) -> Array:
        gradient = self.whole.gradient(theta, active, refresh, precise)
        self._rise = self._along(gradient)
        return gradient - self._rise * self.held

    def solve(self, gradient: Array, active: Mask) -> Array:
        step, back = self.whole.solve(gradient, active), self.whole.solve(self.held, active)
        more = self._along(step) / self._along(back)  # what the step adds to the rise
        self._fall = np.where(active, -(self._rise + more), self._fall)
        step -= back * more
        return step - self._along(step) * self.held

    def fits(self, starts: Array) -> tuple[Array, Array]:
        theta = np.ascontiguousarray(starts.T)[None]
        found = newton.maximise(self, theta, self.problem, _TOLERANCE)[0]
        return np.ascontiguousarray(found[0].T), self._fall[0]
