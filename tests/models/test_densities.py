"""Traced densities: their derivatives, on arrays and in kernels, and what cannot be traced."""

import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bootjack as bj
from bootjack import lanes
from bootjack.models.densities import builtin, tracing


def every_function(y, e):
    forms = [
        special.log_ndtr(e),
        special.ndtr(e),
        special.log_expit(e),
        special.expit(e),
        np.logaddexp(e, 1.5),
        special.gammaln(np.exp(e)),
        np.log1p(np.exp(e)) ** 2.3,
        np.log(-np.expm1(-np.exp(e))),
        special.xlogy(y, 1 + e**2) + special.betaln(2, 1 + abs(e)) + np.sqrt(1 + e * e),
    ]
    total = 0
    for k, form in enumerate(forms):
        total += np.where(y == k, form, 0)
    return total


PRECISELY = [
    (lambda e: mp.log(mp.ncdf(e)), [-1e4, -60, -38, -3, 0.1, 8, 20]),
    (mp.ncdf, [-25, -3, 0.1, 6]),
    (lambda e: -mp.log1p(mp.exp(-e)), [-500, -30, 0.3, 40, 400]),
    (lambda e: 1 / (1 + mp.exp(-e)), [-400, -30, 0.3, 40]),
    (lambda e: mp.log(mp.exp(e) + mp.exp(1.5)), [-200, 1.5, 3, 200]),
    (lambda e: mp.loggamma(mp.exp(e)), [-3, 0.3, 2, 12, 40]),
    (lambda e: mp.log1p(mp.exp(e)) ** mp.mpf(2.3), [-100, -20, -1, 2, 50]),
    (lambda e: mp.log(-mp.expm1(-mp.exp(e))), [-5, -1, 1]),
    (
        lambda e: 8 * mp.log(1 + e**2) + mp.log(mp.beta(2, 1 + abs(e))) + mp.sqrt(1 + e * e),
        [-20, -0.5, 2],
    ),
]


def in_kernel(density, y, eta):
    """Each row's value, score and curvature, from the lanes of a single row."""
    theta, responses = (lanes.from_rows(each[:, None]) for each in (eta, y))
    value, gradient, hessian = (lanes.zeros((1,) * k + (lanes.LANES,)) for k in (1, 2, 3))
    row = np.ones((1, 1)), responses, np.ones((1, 0)), np.zeros((1, 1)), np.ones(1)
    rest = np.arange(2), theta, True, np.ones(1, bool), value, gradient, hessian
    tiles = lanes.zeros((3, 4, lanes.LANES))
    density.sweep((False,), "all")(*row, np.zeros(1, np.intp), None, *rest, tiles)
    return np.column_stack([each.ravel()[: len(y)] for each in (value, gradient, hessian)])


def test_derivatives_agree_with_high_precision_far_into_the_tails():
    cases = [(k, f, e) for k, (f, points) in enumerate(PRECISELY) for e in points]
    y, eta = np.array([(k, e) for k, _, e in cases]).T
    with mp.workdps(260):
        exact = np.array([[float(mp.diff(f, mp.mpf(e), n)) for n in range(3)] for _, f, e in cases])
    density, none = tracing.density(every_function, 1, 1), np.empty((len(y), 0))
    score, curvature = density.slopes(none, y, eta[:, None])
    plain = np.column_stack([density.log_density(none, y, eta[:, None]), score, curvature[:, 0]])
    assert_allclose(plain, exact * [1, 1, -1], rtol=1e-9)
    assert_allclose(in_kernel(density, y, eta), exact * [1, 1, -1], rtol=1e-9)


@pytest.mark.parametrize("log_alpha", [3, 0, -6, -9.2, -9.3, -15, -40])
def test_the_negative_binomials_slopes_stay_accurate_as_alpha_vanishes(log_alpha):
    def precisely(eta, a):
        size, mu = mp.exp(-a), mp.exp(eta)
        ways = mp.loggamma(7 + size) - mp.loggamma(size) - mp.loggamma(8)
        return ways + 7 * (eta + a) - (7 + size) * mp.log1p(mu / size)

    with mp.workdps(80):
        orders = (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
        exact = [float(mp.diff(precisely, (1.1, log_alpha), n)) for n in orders]
    density = builtin.negative_binomial().density
    score, curvature = density.slopes(
        np.empty((1, 0)), np.array([7.0]), np.array([[1.1, log_alpha]])
    )
    assert_allclose([*score[0], *-curvature[0][np.triu_indices(2)]], exact, rtol=1e-7)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda y, m: np.arctan(y - m), "'arctan'"),
        (lambda y, m: special.jv(y, m), "'jv'"),
        (lambda y, m: -np.sum((y - m) ** 2), "'sum'"),
        (lambda y, m: -((y - m - y.mean()) ** 2), ".mean"),
        (lambda y, m: m if y > 0 else -m, "np.where"),
        (lambda y, m: math.exp(m) * y, "`math`"),
        (lambda y, m: stats.norm.logpdf(y, m), "scipy.stats"),
        (lambda y, m: np.arange(3) * m * y, "An array"),
        (lambda y, m: None, "None"),
        (lambda y, other, m: y, "'other', which is neither"),
        (lambda y, mu: y, "no parameter for the predictor"),
    ],
)
def test_what_cannot_be_compiled_is_named(function, named):
    with pytest.raises(bj.BootjackError, match=named):
        bj.maximum_likelihood(function, {"y": [1.0, 2, 4]}, {"m": "1"})
