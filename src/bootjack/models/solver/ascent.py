"""Newton's method for log likelihoods that need not be concave, or defined everywhere.

A step uses the sizes of the Hessian's eigenvalues, so it always goes uphill, and it is kept only if
the likelihood does not fall. Arrays are by (problem, coefficient), and no problem reads another.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from bootjack import interrupt
from bootjack.arrays import Array, Codes, Mask

Surface: TypeAlias = Callable[[Codes, Array], tuple[Array, Array, Array]]
"""Given some of the problems and their thetas: values, gradients and minus the Hessians."""

_MOST_STEPS = 300
_TOLERANCE = 1e-12  # of the squared Newton decrement
_FLAT = 1e-13  # of the largest eigenvalue: the rest is rounding
_FEW = 4  # coefficients: with more, a Cholesky factor is tried before the eigenvalues
_SLACK = 1e-7  # a fall in the log likelihood that rounding may account for


def climb(surface: Surface, start: Array, radius: float) -> tuple[Array, Mask, Array]:
    """Where each problem stops, whether its slope vanished there, and minus its Hessian.

    `radius` is the length of the longest first step. The stop may be no maximum: callers check.
    """
    count, size = start.shape
    theta, step, hessians = start.copy(), np.zeros_like(start), np.zeros((count, size, size))
    height, before = np.full(count, -np.inf), np.full(count, np.inf)
    reach, level, live = np.full(count, radius), np.zeros(count, bool), np.arange(count)
    with np.errstate(all="ignore"):
        for passes in range(_MOST_STEPS):
            interrupt.poll()
            value, gradient, hessian = surface(live, theta[live] + step[live])
            good = np.isfinite(value + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
            good &= value >= height[live] - _SLACK - 1e-13 * np.abs(value)
            back, on = live[~good], live[good]
            step[back] /= 4
            reach[back] = np.linalg.norm(step[back], axis=1)
            theta[on] += step[on]
            height[on], hessians[on] = value[good], hessian[good]
            newton, decrement = _newton(gradient[good], hessian[good])
            level[on] = decrement <= min(_TOLERANCE * 1.2 ** max(passes - 60, 0), 1e-9)
            # Towards infinity each step gains only a factor e (1 / 0.37), so take several at once.
            endless = (abs(decrement / before[on] - 0.37) < 0.1) & (decrement < 0.05)
            newton[endless & ~level[on]] *= 5
            excess = np.linalg.norm(newton, axis=1) / reach[on]
            step[on], before[on] = newton / np.maximum(excess, 1)[:, None], decrement
            reach[on] *= np.where(excess > 1, 2, 1)
            live = live[~level[live] & (reach[live] > 1e-14 * radius)]
            if not live.size:
                break
    short = np.linalg.norm(step, axis=1) < 1e-3 * radius  # nothing checks the last step
    return theta + step * (level & short)[:, None], level, hessians


def _newton(gradient: Array, hessian: Array) -> tuple[Array, Array]:
    """Uphill steps, and twice the gain that each promises."""
    steps, saddles = np.empty(gradient.shape), np.ones(len(gradient), bool)
    if gradient.shape[1] > _FEW:
        ridges = _FLAT * np.einsum("ijj->i", hessian)[:, None, None] * np.eye(gradient.shape[1])
        for i, ridged in enumerate(hessian + ridges):
            _, steps[i], saddles[i] = lapack.dposv(ridged, gradient[i])
    spectrum, axes = np.linalg.eigh(hessian[saddles])
    sizes = np.abs(spectrum)
    sizes += _FLAT * sizes.max(axis=1, keepdims=True) + 1e-100
    slopes = np.einsum("ij,ijk->ik", gradient[saddles], axes)
    steps[saddles] = np.einsum("ijk,ik->ij", axes, slopes / sizes)
    return steps, np.einsum("ij,ij->i", gradient, steps)
