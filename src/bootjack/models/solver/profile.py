"""The profile deviance of a coefficient whose estimate is infinite."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from bootjack.arrays import Array
from bootjack.interrupt import uninterrupted
from bootjack.models.model import Model
from bootjack.models.solver.newton import Single

_FARTHEST = 6.5  # root deviance: past the limit of any level that anyone uses
_GAP = 0.3  # between the root deviances of neighbouring fits
_MOST_FITS = 200


def profile_deviance(model: Model, index: int, design_effect: float) -> tuple[Array, Array]:
    """Values of the coefficient, and at each the deviance that a chi-squared law would read right.

    That law fails at the edge, where it rejects a true value up to 15% of the time. There the
    likelihood ratio is itself the chance of seeing no exception, as in Clopper and Pearson's limit
    for a count of 0, so the deviance is the squared normal score of that chance.
    """
    with uninterrupted():
        from scipy.interpolate import CubicHermiteSpline

    problem = replace(model.problem, weights=model.problem.weights / design_effect)
    theta = model.limit.theta
    length = np.linalg.norm(model.functionals[index])
    inward = -np.sign(model.coef[index]) * model.functionals[index] / length
    others = Single(problem, linalg.null_space(inward[None]))
    top = problem.log_likelihood(theta)

    # March in from where the solver stopped, at strides that keep the root deviance's gaps even.
    stride, drift = 1 / math.sqrt(problem.lengths.max()), inward
    nodes = [(float(inward @ theta), 0.0, 0.0)]
    for _ in range(_MOST_FITS):
        found = others.maximise(theta + stride * drift)[0]
        root = math.sqrt(max(2 * (top - problem.log_likelihood(found)), 0))
        gap = root - nodes[-1][1]
        if gap > 2 * _GAP:
            stride /= 2
            continue
        slope = -float(problem.derivatives(found)[0] @ inward) / max(root, 1e-4)
        nodes.append((float(inward @ found), root, slope))
        theta, drift = found, (found - theta) / stride
        if root > _FARTHEST:
            break
        stride *= min(2, _GAP / max(gap, 1e-9))
    places, roots, slopes = np.array(nodes).T
    fine = np.interp(np.arange(0, len(places) - 0.99, 0.1), np.arange(len(places)), places)
    smooth = np.maximum(CubicHermiteSpline(places, roots, slopes)(fine), 0)
    scores = -special.ndtri_exp(-(smooth**2) / 2)
    return -np.sign(model.coef[index]) * length * fine[scores > 0], scores[scores > 0] ** 2
