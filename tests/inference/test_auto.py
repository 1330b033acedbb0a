"""The default interval, p-values, Monte Carlo error and simultaneous intervals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import bootjack as bj
from bootjack.inference.calibration import Calibration, Difference, Profile, Proportion, calibrate
from bootjack.inference.intervals import METHODS, p_value, summarise

SCHEMES = ["case", "posterior", "residual", "wild", "parametric", "dependent", "subsample"]


def mean_of(y, rng, n_resamples=1999, scheme="case"):
    """The arguments of `summarise` for a mean, and its standard errors."""
    n, resamples = y.size, rng.choice(y, (n_resamples, y.size))
    calibration = calibrate(Calibration(n, scheme=scheme), y.mean(), (y.sum() - y) / (n - 1))
    errors = y.std(ddof=1) / np.sqrt(n), resamples.std(axis=1, ddof=1) / np.sqrt(n)
    return (y.mean(), resamples.mean(axis=1), calibration), errors


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    ("method", "scheme"), [(m, "case") for m in METHODS] + [("auto", s) for s in SCHEMES[1:]]
)
def test_p_value_at_a_limit_is_one_minus_the_level(method, scheme, alternative):
    rng = np.random.default_rng(1)
    run, errors = mean_of(3 + rng.exponential(size=25), rng, scheme=scheme)
    options = {"method": method, "alternative": alternative, "errors": errors}
    for level in (0.3, 0.9, 0.99):
        row = summarise(*run, level=level, **options)
        for limit in filter(np.isfinite, (row.conf_low, row.conf_high)):
            assert_allclose(p_value(*run, null=limit, **options), 1 - level, rtol=1e-7)
    assert 0 < p_value(*run, null=1e6, **options) <= 1


def test_p_value_past_every_replicate_allows_for_a_small_sample():
    y = np.array([0.2, 0.9, 1.6, 2.0, 2.4, 3.1, 3.8])
    run, _ = mean_of(y, np.random.default_rng(2))
    assert 0.5 < p_value(*run) / stats.ttest_1samp(y, 0).pvalue < 2
    assert p_value(*run, method="percentile") == 2 / 2000


def test_p_values_of_a_constant_and_of_an_undefined_term():
    assert np.isnan(p_value(7, np.full(99, 7.0), Calibration(5), null=6))
    assert p_value(7, np.full(99, 7.0), Calibration(5), null=7, method="percentile") == 1
    assert p_value(7, np.full(99, 7.0), Calibration(5), null=6, method="percentile") == 2 / 2**5
    assert p_value(7, np.full(99, 7.0), Calibration(50), null=6, method="normal") == 0.02
    assert np.isnan(p_value(np.nan, np.full(99, np.nan), Calibration(5)))


def test_very_few_units_get_students_interval():
    y = np.array([2.0, 3.0, 9.0])
    run, _ = mean_of(y, np.random.default_rng(3), 9999)
    expected = stats.ttest_1samp(y, 0).confidence_interval()
    assert_allclose(summarise(*run)[2:4], expected, rtol=0.02)  # the replicates' SD is noisy


def test_a_small_sample_beside_a_large_one_gets_about_welchs_interval():
    rng = np.random.default_rng(9)
    a, b = stats.norm.ppf(np.linspace(0.1, 0.9, 8)), 0.1 * rng.normal(size=200)
    estimate, strata = a.mean() - b.mean(), np.repeat([0, 1], [8, 200])
    jackknife = estimate + np.r_[(a.mean() - a) / 7, (b - b.mean()) / 199]
    calibration = calibrate(Calibration(208, 2), estimate, jackknife, strata=strata)
    draws = rng.choice(a, (9999, 8)).mean(axis=1) - rng.choice(b, (9999, 200)).mean(axis=1)
    welch = stats.ttest_ind(a, b, equal_var=False)
    assert_allclose(calibration.jackknife_df, welch.df)
    assert_allclose(
        summarise(estimate, draws, calibration)[2:4], welch.confidence_interval(), rtol=0.07
    )


@pytest.mark.parametrize("n", [4, 8, 12])
def test_a_correlation_stays_within_its_range(n):
    def correlation(xy):
        x, y = xy - xy.mean(axis=-1, keepdims=True)
        with np.errstate(invalid="ignore"):
            return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))

    rng = np.random.default_rng(n)
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    for _ in range(30):
        xy = rng.normal(size=n) + 0.5 * rng.normal(size=(2, n))
        calibration = calibrate(Calibration(n), correlation(xy), correlation(xy[:, others]))
        draws = correlation(xy[:, rng.integers(n, size=(499, n))])
        row = summarise(correlation(xy), draws, calibration)
        assert -1 <= row.conf_low < row.conf_high <= 1


def test_a_median_that_is_not_declared_is_recognised():
    rng = np.random.default_rng(4)
    y = np.r_[np.arange(10.0), 30 + np.arange(10.0)]
    jackknife = np.array([np.median(np.delete(y, i)) for i in range(20)])
    draws = np.median(rng.choice(y, (999, 20)), axis=1)
    declared, smooth = (
        summarise(19.5, draws, calibrate(Calibration(20, kind=kind), 19.5, jackknife))
        for kind in ("quantile", "smooth")
    )
    assert declared == smooth


def test_auto_covers_a_small_skewed_mean_better_than_bca():
    rng = np.random.default_rng(5)
    runs = [mean_of(rng.exponential(size=15), rng, 499)[0] for _ in range(1000)]
    auto, bca = (
        np.mean([row.conf_low <= 1 <= row.conf_high for row in rows])
        for rows in ([summarise(*run, method=m) for run in runs] for m in ("auto", "bca"))
    )
    assert bca + 0.015 < auto
    assert 0.93 < auto < 0.97


@pytest.mark.parametrize(
    ("events", "method"), [(0, "beta"), (30, "beta"), (1, "jeffreys"), (26, "jeffreys")]
)
def test_rare_events(events, method):
    calibration = Calibration(30, boundary=Proportion(events, 30))
    row = summarise(events / 30, np.full(9, events / 30), calibration)
    assert_allclose(row[2:4], proportion_confint(events, 30, method=method), atol=1e-12)


def test_a_posterior_gives_its_own_quantiles_when_asked():
    draws = np.random.default_rng(6).beta(6, 14, 999)
    run = 0.3, draws, Calibration(20, scheme="posterior", boundary=Proportion(6, 20))
    assert_allclose(summarise(*run, method="percentile")[2:4], np.quantile(draws, [0.025, 0.975]))
    assert_allclose(summarise(*run)[2:4], proportion_confint(6, 20, method="jeffreys"))


def test_a_difference_allows_for_the_arm_with_no_events():
    calibration = Calibration(130, 2, boundary=Difference(Proportion(3, 100), Proportion(0, 30)))
    row = summarise(0.03, np.full(9, 0.03), calibration)
    low, high = proportion_confint(3, 100, method="jeffreys")
    assert_allclose(row[2:4], (0.03 - np.hypot(0.03 - low, 1 - 0.025 ** (1 / 30)), high))


@pytest.mark.parametrize("sign", [-1, 1])
def test_an_infinite_coefficient_gets_its_profile_limit(sign):
    theta = np.linspace(-12, 2, 400)  # three Poisson zeros: the deviance is 6 exp(θ)
    profile = Profile(tuple(-sign * theta), tuple(6 * np.exp(theta)))
    run = sign * np.inf, np.full(9, sign * np.inf), Calibration(6, boundary=profile)
    limit = -sign * np.log(stats.chi2.ppf(0.95, 1) / 6)
    assert_allclose(summarise(*run)[2:4], sorted([limit, sign * np.inf]), atol=1e-4)
    assert_allclose(p_value(*run), stats.chi2.sf(6, 1), rtol=1e-3)


def test_an_infinite_coefficient_without_a_profile_has_no_finite_limit():
    assert_allclose(summarise(np.inf, np.full(9, np.inf), Calibration(6))[2:4], (np.nan, np.inf))


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "normal", "bca", "studentized"])
def test_monte_carlo_error_is_the_spread_between_seeds(method):
    rng = np.random.default_rng(7)
    y = rng.gamma(3, size=30)
    runs = (mean_of(y, rng) for _ in range(200))
    rows = [summarise(*run, method=method, errors=errors) for run, errors in runs]
    seen = np.std([row[2:4] for row in rows], axis=0).max()
    assert 0.8 < np.mean([row.mc_error for row in rows]) / seen < 1.35


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
@pytest.mark.parametrize(("copies", "independent"), [(1, 6), (6, 1), (3, 2)])
def test_sup_t_counts_only_independent_terms(copies, independent, alternative):
    draws = np.random.default_rng(8).normal(size=(50_000, independent)).repeat(copies, axis=1)
    rows = bj.Bootstrap.from_replicates(draws, np.zeros(6)).summary(
        alternative=alternative, simultaneous=True
    )
    tail = (1 - 0.95 ** (1 / independent)) / (2 if alternative == "two-sided" else 1)
    assert_allclose(rows["conf_high"], stats.norm.isf(tail), atol=0.05)
