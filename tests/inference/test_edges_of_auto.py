"""The default interval and p-value where replicates alone would claim too much."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj
from bootjack import lanes
from bootjack.inference.calibration import Calibration, calibrate
from bootjack.schemes.deletions import in_groups

LIMITS = ["conf_low", "conf_high"]


def limits(boot, term=-1):
    return boot.summary()[LIMITS].to_numpy()[term]


def test_a_tied_median_has_the_order_statistics_interval_and_says_what_it_hides():
    y = np.repeat([0, 1, 2], 400)
    boot = bj.bootstrap(y, "median", rng=1)
    assert_allclose(limits(boot), stats.quantile_test(y).confidence_interval())
    assert "run of tied values" in boot.notes()[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_perfect_auc_is_not_certain(sign):
    data = {"case": [0] * 12 + [1] * 8, "score": sign * np.arange(20.0)}
    boot = bj.bootstrap(data, bj.stats.auc("case", "score"), rng=1)
    assert_allclose(limits(boot), stats.binomtest(8 * (sign > 0), 8).proportion_ci())


def test_a_function_of_a_proportion_of_zero_is_not_certain():
    data = {"arm": ["a"] * 30 + ["b"] * 30, "y": [1] * 12 + [0] * 48}
    boot = bj.bootstrap(data, {"p": bj.stats.proportion("y")}, compare="arm", rng=1)
    made = boot.derive(safe=lambda c: 100 * (1 - c["p[b]"]), risk=lambda c: c["p[b]"] / c["p[a]"])
    assert_allclose(limits(made, 0), [100 - 11.57, 100], atol=0.01)
    assert_allclose(limits(made, 1), [0, 0.1157 / 0.4], rtol=0.15)


def test_a_logit_one_row_from_separation_reaches_the_wald_limit(tmp_path):
    fit = bj.logit("y ~ x", {"x": np.arange(1, 9), "y": [0, 0, 0, 1, 0, 1, 1, 1]})
    boot = fit.bootstrap(n_resamples=999, rng=1)
    expected = [fit.summary().conf_low["x"], np.inf]
    assert_allclose(limits(boot), expected)
    assert_allclose(limits(boot.ratios()), np.exp(expected), rtol=1e-3)
    assert boot.p_value()["x"] == pytest.approx(fit.summary().p_value["x"])
    boot.save(tmp_path / "run.bj")
    assert_allclose(limits(bj.load(tmp_path / "run.bj")), expected)


@pytest.mark.parametrize("leverage", [False, True])
def test_residuals_are_widened_once(leverage):
    rng = np.random.default_rng(1)
    fit = bj.linear("y ~ a + b + x", pd.DataFrame(rng.normal(size=(10, 4)), columns=[*"yabx"]))
    boot = fit.bootstrap(bj.schemes.Residual(leverage=leverage), rng=1)
    width = np.ptp(fit.summary().loc["x", LIMITS].to_numpy())
    for result in (boot, boot.derive(x=lambda c: c["x"]), boot.effect("x")):
        assert np.ptp(limits(result)) == pytest.approx(width, rel=0.1)  # twice would add 29%


@pytest.mark.parametrize("statistic", ["median", np.median, ["mean", bj.stats.quantile(q=0.9)]])
def test_the_jackknife_of_a_quantile_is_refused_at_the_call(statistic):
    with pytest.raises(bj.BootjackError, match="standard error of a quantile"):
        bj.bootstrap(np.arange(9.0), statistic, scheme="jackknife")


def test_a_block_length_may_be_a_whole_float():
    def run(length):
        return bj.bootstrap(np.arange(30.0), scheme=bj.schemes.Block(length), n_resamples=9, rng=1)

    assert run(5.0).replicates.equals(run(5).replicates)
    for length in (5.5, "5", np.nan):
        with pytest.raises(bj.BootjackError, match="whole number from 1 to 15"):
            run(length)


def test_a_click_rate_of_zero_counts_each_row_as_a_trial():
    data = {"arm": ["a", "b"] * 30, "clicks": [0] * 60, "views": [4] * 60}
    boot = bj.bootstrap(data, bj.stats.ratio("clicks", "views"), compare="arm", rng=1)
    assert_allclose(limits(boot, 0), [0, 0.1157], atol=1e-4)
    assert_allclose(limits(boot), [-0.1157, 0.1157], rtol=0.15)


@pytest.mark.parametrize("scheme", ["residual", "parametric"])
def test_a_saturated_fit_has_no_errors_to_draw(scheme):
    with pytest.raises(bj.BootjackError, match="as many terms as rows"):
        bj.linear("y ~ x", {"x": [1, 2], "y": [1, 3]}).bootstrap(scheme)


def test_a_sampler_that_does_not_fit_the_data_is_pointed_out():
    scheme = bj.schemes.Parametric(bj.dist.normal(50, 1))
    boot = bj.bootstrap(np.arange(9.0), scheme=scheme, n_resamples=99, rng=1)
    assert "outside all its replicates" in boot.notes()[0]


def test_the_wild_test_prints_like_the_other_tables():
    rng = np.random.default_rng(1)
    fit = bj.linear("y ~ x", {"x": rng.normal(size=9), "y": rng.normal(size=9)})
    assert fit.wild_test("x").view().header[1:4] == ["estimate", "std error", "95% interval"]


def test_a_group_that_comes_late_is_not_taken_for_a_step_function():
    values = np.append(np.zeros(2000), np.random.default_rng(0).normal(size=50))
    assert not calibrate(Calibration(len(values)), 0.0, values).stepwise
    assert calibrate(Calibration(len(values)), 0.0, np.sign(values)).stepwise


def test_each_unit_with_one_copy_is_deleted_in_exactly_one_group():
    copies = np.tile([1.0, 3.5], 500)
    groups = in_groups(np.arange(1000) // 400, copies, 20, 1)
    weights = groups.draw(0, lanes.blocks_for(len(groups.strata))).weights()
    deleted = copies - lanes.to_rows(weights)[: len(groups.strata)]
    assert (deleted.sum(axis=0)[copies == 1] == 1).all()
