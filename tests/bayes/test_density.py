"""The density of the replicates, and each thing that can go wrong with it."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import stats

from bootjack import BootjackError
from bootjack.bayes.densities.density import gam, histogram, spline
from bootjack.bayes.densities.saddlepoint import saddlepoint
from bootjack.bayes.densities.screening import screen
from bootjack.bayes.densities.smoothing import thin_plate_spline
from bootjack.bayes.numerics.support import POSITIVE, REAL, UNIT, Support


def rmse(density, law):
    theta = np.linspace(*law.ppf([0.025, 0.975]), 41)
    return (density.log(theta) - law.logpdf(theta)).std()


@pytest.mark.parametrize(
    ("law", "support"),
    [
        (stats.norm(1e9, 1e-3), REAL),
        (stats.norm(0, 1e-40), REAL),
        (stats.norm(0, 1e40), REAL),
        (stats.cauchy(), REAL),
        (stats.beta(0.5, 19), UNIT),
        (stats.gamma(0.1), POSITIVE),
        (stats.lognorm(2), POSITIVE),
        (stats.beta(2, 3, loc=-4, scale=10), Support(-4, 6)),
        (stats.weibull_max(2, loc=3), Support(high=3)),
    ],
)
def test_the_smooth_is_the_density_on_any_scale(law, support):
    density = spline(screen(law.rvs(100_000, random_state=1), support))
    theta = law.ppf(np.linspace(0.1, 0.9, 17))
    assert_allclose(density.log(theta), law.logpdf(theta), atol=0.05)


def test_nothing_is_extrapolated():
    draws = np.random.default_rng(1).normal(size=10_000)
    density = spline(screen(draws))
    assert np.isnan(density.log(np.array([draws.min(), draws.max(), np.nan, np.inf]))).all()
    assert density.dropped == 12
    theta = np.linspace(*density.window, 1001)
    assert np.trapezoid(np.exp(density.log(theta)), theta) == pytest.approx(0.9988, abs=3e-4)


def test_outliers_are_dropped_and_do_no_harm():
    draws = np.random.default_rng(2).normal(size=10_000)
    draws[:10] = 1e4
    density = spline(screen(draws))
    assert density.outlying == 10
    assert rmse(density, stats.norm()) < 0.04


@pytest.mark.parametrize("rounding", [0, 1e-16])
def test_bins_are_aligned_to_a_lattice(rounding):
    rng = np.random.default_rng(3)
    draws = rng.binomial(1000, 0.3, 100_000) / 1000 + rounding * rng.normal(size=100_000)
    density = spline(screen(draws, UNIT))
    k = np.arange(272, 329)
    assert density.sample.step == pytest.approx(0.001)
    # Bins that ignore the lattice give 0.1.
    assert (density.log(k / 1000) - stats.binom.logpmf(k, 1000, 0.3)).std() < 0.015


@pytest.mark.parametrize(("n", "decimals"), [(25, 12), (301, 2)])
def test_medians_are_atoms_even_when_the_data_are_rounded(n, decimals):
    rng = np.random.default_rng(4)
    y = rng.normal(size=n).round(decimals)
    draws = np.median(rng.choice(y, (10_000, n)), axis=1)
    density = spline(screen(draws))
    values, counts = np.unique(draws, return_counts=True)
    assert density.discrete
    assert_allclose(density.log(values), np.log(counts / 10_000))
    assert_allclose(density.noise(values)[0], counts**-0.5)
    assert np.isnan(density.log(values[:-1] + np.diff(values) / 2)).all()


def test_replicates_on_or_past_a_bound_are_counted_apart():
    draws = np.concatenate([np.linspace(0.1, 0.9, 100), [0, 0, 1, -0.2, np.nan, np.inf]])
    sample = screen(draws, UNIT)
    assert (len(sample.values), sample.on_bound, sample.outside, sample.not_finite) == (
        100,
        3,
        1,
        2,
    )


def test_the_raw_histogram_is_numpys():
    density = histogram(screen(draws := np.random.default_rng(5).normal(size=5000)))
    counts, edges = np.histogram(draws, 50, density.window)
    heights = counts / np.diff(edges) / 5000
    assert_allclose(
        np.exp(density.log(density.grid)), heights[np.digitize(density.grid, edges) - 1]
    )


@pytest.mark.parametrize("case", reference.cases("smooth.json"))
def test_the_gam_is_mgcvs(case):
    x = (np.arange(50) + 0.5) / 50
    smooth = thin_plate_spline(x, np.array(case["counts"], float), np.zeros(50))
    # mgcv optimises λ, which is taken here from a grid.
    assert_allclose(np.exp(smooth.basis(x) @ smooth.coef), case["gam_default"]["fitted"], rtol=0.03)


def test_the_default_beats_the_gam_and_its_band_covers():
    law, rng = stats.gamma(10, scale=0.1), np.random.default_rng(6)
    theta = np.linspace(*law.ppf([0.01, 0.99]), 41)
    ours, theirs, covered = [], [], []
    for _ in range(40):
        sample = screen(law.rvs(10_000, random_state=rng), POSITIVE)
        density = spline(sample)
        ours.append(rmse(density, law))
        theirs.append(rmse(gam(sample), law))
        error, (std_error, multiple) = density.log(theta) - law.logpdf(theta), density.noise(theta)
        covered.append((np.abs(error - error.mean()) < multiple * std_error).all())
    assert np.mean(ours) < 0.8 * np.mean(theirs)
    assert np.mean(covered) >= 0.9


def test_the_saddlepoint_matches_the_exact_convolution():
    y = stats.expon.ppf((np.arange(60) + 0.5) / 60).round(3)
    whole = np.rint(1000 * y).astype(int)
    mass = np.fft.irfft(np.fft.rfft(np.bincount(whole) / 60, 2**18) ** 60)
    draws = np.random.default_rng(7).choice(y, (2000, 60)).mean(axis=1)
    k = np.arange(46_000, 76_000, 500)
    error = saddlepoint(screen(draws), y).log(k / 60_000) - np.log(60_000 * mass[k])
    assert error.std() < 0.001
    assert abs(error.mean()) < 0.02
    with pytest.raises(BootjackError, match=r"30% of the sum of squares.*default"):
        saddlepoint(screen(draws), np.append(y, 50))
