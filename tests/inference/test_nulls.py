"""The default null is a quantity's value when there is no effect."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootjack as bj

S, NONE = bj.stats, np.nan


def nulls(boot, **functions):
    return (boot.derive(**functions) if functions else boot).summary(p_values=True)["null"]


@pytest.fixture(scope="module")
def arms():
    rng = np.random.default_rng(1)
    data = {"arm": ["a", "b"] * 200, "clicks": rng.poisson(2, 400), "views": rng.poisson(20, 400)}
    statistics = {"m": S.mean("clicks"), "n": S.mean("views"), "ctr": S.ratio("clicks", "views")}
    return bj.bootstrap(data, statistics, compare="arm", n_resamples=999, rng=1)


def test_a_groups_own_value_is_not_tested_until_a_null_is_given(arms):
    table = arms.summary(p_values=True)
    assert_allclose(table["null"], [NONE, NONE, 0] * 3)
    assert table["p_value"].isna().equals(table["null"].isna())
    assert arms.p_value({"ctr[a]": 0.1})["ctr[a]"] > 0.05


def test_functions_of_groups_take_their_value_where_the_groups_are_equal(arms):
    found = nulls(
        arms,
        lift=lambda c: c["m[b - a]"] / c["m[a]"],
        quotient=lambda c: c["m[b]"] / c["m[a]"],
        percent=lambda c: 100 * (c["ctr[b]"] / c["ctr[a]"] - 1),
        share=lambda c: c["m[b]"] / (c["m[a]"] + c["m[b]"]),
        logs=lambda c: np.log(c["m[b]"]) - np.log(c["m[a]"]),
        own=lambda c: c["m[b]"] / c["n[b]"],
    )
    assert_allclose(found, [0, 1, 0, 0.5, 0, NONE])


def test_equal_arms_show_no_lift(arms):
    lift = arms.derive(lift=lambda c: c["m[b - a]"] / c["m[a]"])
    assert lift.p_value().item() == pytest.approx(arms.p_value()["m[b - a]"], abs=0.05)


def test_a_null_survives_two_steps_and_saving(arms, tmp_path):
    rates = arms.derive(a=lambda c: c["m[a]"] / c["n[a]"], b=lambda c: c["m[b]"] / c["n[b]"])
    rates.save(tmp_path / "rates.bj")
    for each in (rates, bj.load(tmp_path / "rates.bj")):
        assert_allclose(nulls(each, quotient=lambda c: c["b"] / c["a"]), 1)


def test_two_statistics_of_one_sample_are_equal_under_no_effect():
    data = pd.DataFrame(np.random.default_rng(2).normal(5, size=(50, 2)), columns=["u", "v"])
    boot = bj.bootstrap(data, {"u": S.mean("u"), "v": S.mean("v"), "r": S.ratio()}, rng=1)
    assert_allclose(nulls(boot), [0, 0, 1])
    assert_allclose(nulls(boot, a=lambda c: c["u"] / c["v"], b=lambda c: c["u"] - c["v"]), [1, 0])


def test_functions_of_coefficients_take_their_value_at_zero():
    rng = np.random.default_rng(1)
    data = {"x": rng.normal(size=80), "y": rng.integers(2, size=80)}
    boot = bj.logit("y ~ x", data).bootstrap(n_resamples=999, rng=1)
    made = boot.derive(
        odds=lambda c: np.exp(c["x"]),
        percent=lambda c: 100 * np.expm1(c["x"]),
        quotient=lambda c: c["x"] / c["Intercept"],
    )
    assert_allclose(nulls(made), [1, 0, NONE])
    assert made.p_value()["odds"] == pytest.approx(boot.p_value()["x"], abs=0.05)


@pytest.mark.parametrize("fold", [np.abs, np.square])
def test_a_distance_may_be_zero_when_the_difference_may(arms, fold):
    made = arms.derive(d=lambda c: fold(c["m[b]"] - c["m[a]"]), far=lambda c: fold(c["m[b]"]))
    assert made.p_value()["d"] == pytest.approx(arms.p_value()["m[b - a]"], abs=0.06)
    assert made.summary()["conf_low"].to_numpy().clip(0, 1).tolist() == [0, 1]
