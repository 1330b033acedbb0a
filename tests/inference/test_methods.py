"""The named methods against R, SciPy and closed forms."""

import dataclasses

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import stats

from bootjack.errors import BootjackError
from bootjack.inference.calibration import Calibration, calibrate
from bootjack.inference.intervals import needs_jackknife, notes, summarise

PLAIN = Calibration()


def limits(*arguments, **options):
    row = summarise(*arguments, **options)
    return row.conf_low, row.conf_high


def stored(case):
    jackknife = np.array(case["jackknife"], dtype=float)
    calibration = calibrate(Calibration(case["n"]), case["estimate"], jackknife)
    return case["estimate"], np.array(case["replicates"], dtype=float), calibration


def deleted_means(y):
    return (y.sum() - y) / (y.size - 1)


@pytest.mark.parametrize("case", reference.cases("intervals.json"))
def test_scipy_conventions(case):
    for level, expected in case["limits"].items():
        for method, pair in expected["scipy"].items():
            if pair is not None:
                found = limits(*stored(case), level=float(level), method=method)
                assert_allclose(found, pair, rtol=1e-10)


@pytest.mark.parametrize("case", reference.cases("intervals.json"))
def test_r_within_its_quantile_rule(case):
    estimate, draws, calibration = stored(case)
    for level, expected in case["limits"].items():
        found = limits(estimate, draws, calibration, level=float(level), method="normal")
        assert_allclose(found, expected["boot"]["normal"], rtol=1e-10)
        if case["variance"] is None:
            continue
        errors = np.sqrt(case["variance"]), np.sqrt(case["replicate_variances"])
        # This level makes NumPy's rule land on the order statistics that R takes.
        k = round((1 - float(level)) / 2 * (draws.size + 1)) - 1
        options = {"level": 1 - 2 * k / (draws.size - 1), "method": "studentized", "errors": errors}
        found = limits(estimate, draws, calibration, **options)
        assert_allclose(found, expected["boot"]["studentized"], rtol=1e-10)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
def test_two_samples_and_one_side_match_scipy(method, alternative):
    rng = np.random.default_rng(1)
    a, b = rng.exponential(size=9), rng.exponential(size=23)
    peer = stats.bootstrap(
        (a, b),
        lambda a, b, axis: a.mean(axis) / b.mean(axis),
        n_resamples=999,
        method=method,
        alternative=alternative,
        rng=rng,
    )
    estimate = a.mean() / b.mean()
    jackknife = np.r_[deleted_means(a) / b.mean(), a.mean() / deleted_means(b)]
    strata = np.repeat([0, 1], [9, 23])
    calibration = calibrate(Calibration(32, 2), estimate, jackknife, strata=strata)
    draws = peer.bootstrap_distribution
    found = limits(estimate, draws, calibration, method=method, alternative=alternative)
    assert_allclose(found, peer.confidence_interval, rtol=1e-10)


def test_jackknife_interval_of_a_mean_is_students():
    y = np.random.default_rng(2).normal(size=12)
    calibration = calibrate(Calibration(12), y.mean(), deleted_means(y))
    expected = stats.ttest_1samp(y, 0).confidence_interval()
    assert_allclose(limits(y.mean(), y, calibration, method="jackknife"), expected)
    rescaled = y.mean() + np.sqrt(11) * (deleted_means(y) - y.mean())
    assert_allclose(limits(y.mean(), rescaled, Calibration(12, scheme="jackknife")), expected)


def test_survey_error_is_the_root_mean_square_about_the_estimate():
    row = summarise(0.0, np.array([3.0, 4, 3, 4]), Calibration(scheme="survey"))
    assert_allclose(row.std_error, np.sqrt(12.5))
    assert_allclose(row.conf_high, stats.t.ppf(0.975, 3) * np.sqrt(12.5))
    assert row.mc_error == 0


def test_copies_are_repeated_units():
    values, copies = np.array([0.1, 0.5, 0.2, 0.9, 1.4]), np.array([3, 1, 2, 5, 1])
    strata = np.array([0, 0, 1, 1, 1])
    short = calibrate(Calibration(12, 2), 0.4, values, strata=strata, copies=copies.astype(float))
    long = calibrate(Calibration(12, 2), 0.4, values.repeat(copies), strata=strata.repeat(copies))
    for name, value in dataclasses.asdict(long).items():
        assert getattr(short, name) == pytest.approx(value)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e170])
def test_any_scale_gives_the_same_interval(scale):
    rng = np.random.default_rng(3)
    y = 2 + rng.exponential(size=40)
    draws = rng.choice(y, (999, 40)).mean(axis=1)

    def row(c):
        calibration = calibrate(Calibration(40), c * y.mean(), c * deleted_means(y))
        return np.array(summarise(c * y.mean(), c * draws, calibration)[:4]) / c

    assert_allclose(row(scale), row(1), rtol=1e-9)


def test_large_values_keep_their_small_spread():
    draws = 1e9 + np.array([0.125, 0.25, 0.5, 0.75])
    assert_allclose(summarise(1e9, draws, PLAIN).std_error, np.std(draws - 1e9, ddof=1))


def test_tail_areas():
    assert limits(500, np.arange(1001.0), PLAIN, method="percentile") == (25, 975)


def test_ties_count_as_half_under_bca():
    draws = np.median(np.random.default_rng(4).choice([1.0, 4, 4, 4, 9], (9999, 5)), axis=1)
    calibration = calibrate(Calibration(5, kind="quantile"), 4, np.full(5, 4.0))
    assert limits(4, draws, calibration, method="bca") == (1, 9)
    assert limits(4, draws, calibration) == (1, 9)


@pytest.mark.parametrize(
    "method", ["auto", "percentile", "basic", "normal", "bc", "bca", "jackknife", "studentized"]
)
def test_no_variation(method):
    calibration = calibrate(Calibration(5), 7, np.full(5, 7.0))
    row = summarise(7, np.full(99, 7.0), calibration, method=method, errors=(0, np.zeros(99)))
    assert row.std_error == 0
    assert_allclose(row[2:4], np.nan if method == "auto" else 7)
    (note,) = notes(["y"], [row], [calibration], 99)
    assert "No variation" in note


def test_infinite_replicates_count_and_undefined_ones_do_not():
    draws = np.array([1, np.nan, 2, 3, np.inf, np.inf])
    assert limits(2, draws, PLAIN, level=0.5, alternative="less")[1] == 3
    row = summarise(2, draws, PLAIN)
    assert (row.conf_high, row.n_infinite, row.n_undefined) == (np.inf, 2, 1)
    infinite, undefined, _ = notes(["x"], [row], [PLAIN], 6)
    assert "2 of 6 (33.3%) for 'x'" in infinite
    assert "1 of 6 (16.7%) for 'x'" in undefined


def test_error_with_infinite_replicates_is_half_the_central_range():
    draws = stats.norm.ppf(np.linspace(0, 1, 10001), scale=2)
    assert_allclose(summarise(0, draws, PLAIN).std_error, 2, rtol=1e-6)


def test_a_quantity_that_rests_on_one_unit_has_no_limits():
    calibration = Calibration(8, rests_on="Ohio")
    row = summarise(1, np.arange(99.0), calibration)
    assert np.isnan([row.std_error, row.conf_low, row.conf_high]).all()
    (note,) = notes(["treated"], [row], [calibration], 99)
    assert "'treated'" in note
    assert "'Ohio'" in note


def test_notes_stay_short_for_many_terms():
    rows = [summarise(150, np.r_[np.full(k, np.nan), np.arange(300.0)], PLAIN) for k in range(200)]
    (note,) = notes([f"t{k}" for k in range(200)], rows, [PLAIN] * 200, 500)
    assert len(note) < 400


@pytest.mark.parametrize(
    ("calibration", "options", "message"),
    [
        (PLAIN, {"method": "BCA"}, "Did you mean 'bca'"),
        (PLAIN, {"method": "bca"}, "needs jackknife values"),
        (PLAIN, {"method": "studentized"}, "standard error for every replicate"),
        (PLAIN, {"level": 95}, "give 0.95"),
        (PLAIN, {"level": np.nan}, "between 0 and 1"),
        (PLAIN, {"alternative": "both"}, "Unknown alternative"),
        (Calibration(9, scheme="dependent"), {"method": "bca"}, "dependence"),
        (Calibration(9, scheme="survey"), {"method": "percentile"}, "only the spread"),
    ],
)
def test_refusals(calibration, options, message):
    with pytest.raises(BootjackError, match=message):
        summarise(4, np.arange(9.0), calibration, **options)


def test_jackknife_is_asked_for_once_and_only_when_read():
    base = Calibration(4)
    assert needs_jackknife("auto", base)
    assert not needs_jackknife("percentile", base)
    assert not needs_jackknife("auto", Calibration(10**6, kind="quantile"))
    assert not needs_jackknife("bca", calibrate(base, 1, np.array([1, 2, 3, np.inf])))
