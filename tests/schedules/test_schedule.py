from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy import stats

import bootjack as bj

m = bj.mechanisms
PARTS = {
    "y": lambda x, z, rng, n: 2 * z - x / 2 + rng.normal(size=n),
    "x": lambda z, rng, n: z + rng.normal(size=n),
    "z": bj.dist.normal(),
}
WORLD = bj.Schedule(**PARTS)  # E[z | x] = x / 2, so E[y | x] = x / 2 but E[y | do(x)] = −x / 2
N = 40_000


def assert_mean(values, expected):
    assert abs(values.mean() - expected) <= 4 * values.std() / len(values) ** 0.5


def test_selection_and_intervention_have_opposite_signs():
    made = WORLD.do(x=1).sample(N, rng=1)
    assert_mean(made["y"], -0.5)
    assert made["y"].var() == pytest.approx(5, rel=0.03)
    found = WORLD.given(x=(0.9, 1.1)).sample(N, rng=1)
    assert found.index.equals(pd.RangeIndex(N))
    assert found["x"].between(0.9, 1.1).all()
    assert_mean(found["y"], 0.5)
    assert found["y"].var() == pytest.approx(3, rel=0.03)


def test_forms_of_condition():
    half = stats.halfnorm.mean()
    assert_mean(WORLD.given(x=(0, None)).sample(N, 1)["y"], half * 2**0.5 / 2)
    assert_mean(WORLD.given(z=lambda z: z < 0).sample(N, 1)["z"], -half)
    assert_mean(WORLD.given(lambda x, z: x > z).sample(N, 1)["x"], half)
    dice = bj.Schedule(a=bj.Box(range(1, 7)), b=bj.Box(range(1, 7)), s=lambda a, b: a + b)
    assert_mean(dice.given(s=10).sample(N, 1)["a"] == 4, 1 / 3)
    assert_mean(dice.given(s=[2, 11]).given(b=(1, 5)).sample(N, 1)["a"], 3.5)


def test_the_order_of_do_and_given_matters():
    # Those who would have had x > 0, had it been 0 instead.
    assert_mean(WORLD.given(x=(0, None)).do(x=0).sample(N, 1)["y"], 2 / np.pi**0.5)
    randomised = WORLD.do(x=bj.dist.bernoulli(0.5))
    assert_mean(randomised.given(x=1).sample(N, 1)["y"], -0.5)


def test_selection_favours_no_position():
    halves = WORLD.do(x=lambda n: np.arange(n) < n / 2)
    assert_mean(halves.given(z=(-2, 2)).sample(N, 1)["x"], 0.5)
    fixed = bj.Schedule(i=m.rows(pd.DataFrame({"i": range(10_001)}), resample=False))
    assert_mean(fixed.given(i=(1000, None)).sample(300, 1)["i"], 5500)


def test_a_value_that_is_set_takes_the_natural_type():
    world = bj.Schedule(x=lambda rng, n: rng.random(n) < 0.5, y=lambda x: 10 * ~x)
    assert world.potential_outcomes("y", x=[0, 1], n=1).to_numpy().tolist() == [[10, 0]]
    assert bj.Schedule(x=0.5, y=lambda x: x**-1).do(x=2).sample(1)["y"].item() == 0.5
    assert world.do(x=2).sample(1)["x"].item() == 2


def test_small_integers_and_booleans_in_a_table():
    table = pd.DataFrame({"x": np.int8([5, 30]), "flag": [False, True]})
    world = bj.Schedule({("x", "flag"): m.rows(table)}, y=lambda x: x**2)
    assert set(world.given(flag=1).sample(20, 1)["y"]) == {900}


def test_a_rule_has_noise_of_its_own():
    coin = bj.dist.bernoulli(0.5)
    assert_mean(bj.Schedule(x=coin).given(x=1).do(x=coin).sample(N, 1)["x"], 0.5)


def test_a_rule_can_read_the_natural_value():
    shifted = WORLD.do(x=lambda x: x + 1).do(x=lambda x: x + 2)
    change = shifted.sample(50, 1) - WORLD.sample(50, 1)
    assert_allclose(change[["z", "x", "y"]], np.tile([0, 3, -1.5], (50, 1)))


def test_units_do_not_depend_on_order_or_on_other_variables():
    other = bj.Schedule({"extra": bj.dist.t(3), **dict(reversed(PARTS.items()))})
    assert_frame_equal(other.sample(50, 1)[list(PARTS)], WORLD.sample(50, 1))
    assert not WORLD.sample(50, 2).equals(WORLD.sample(50, 1))


@pytest.mark.parametrize("world", [WORLD, WORLD.given(y=(2, None))])
def test_potential_outcomes_share_their_noise(world):
    outcomes = world.potential_outcomes("y", [{}], x=[0, 2], n=500, rng=1)
    assert list(outcomes) == ["natural", "x=0", "x=2"]
    assert_allclose(outcomes["x=2"] - outcomes["x=0"], -1)
    assert_allclose(outcomes["natural"], world.sample(500, 1)["y"])
    unseeded = world.potential_outcomes("y", {"a": {"z": 0}, "b": {"z": 1}})
    assert_allclose(unseeded["b"] - unseeded["a"], 1.5)


def test_a_function_may_return_a_distribution_or_work_in_place():
    def double(x, factor=2):
        x *= factor
        return x

    world = bj.Schedule(x=3.0, w=double, y=lambda w: bj.dist.exponential(rate=w))
    sample = world.sample(N, 1)
    assert (sample["x"] == 3).all()
    assert_mean(sample["y"], 1 / 6)
    outcomes = world.potential_outcomes("y", x=[1, 2], rng=1)
    assert_allclose(outcomes["x=1"], 2 * outcomes["x=2"])


def test_pickling_and_threads():
    world = bj.Schedule(PARTS, k=m.poisson({"z": 1}), b=m.logit({"k": 1}))
    world = world.given(x=(0, 1)).do(x=bj.Box([0, 1]))
    copy = cloudpickle.loads(cloudpickle.dumps(world))
    with ThreadPoolExecutor(4) as pool:
        for seed, sample in enumerate(pool.map(lambda seed: copy.sample(300, seed), range(12))):
            assert_frame_equal(sample, world.sample(300, seed))


def test_rows_of_a_table_with_awkward_names():
    table = pd.DataFrame({"n": [1, 2, 3], "age (years)": [10, 20, 30], "g": ["b", "a", "b"]})
    total = m.Mechanism(["n", "g"], lambda v, rng, n: v["n"] + 10 * (v["g"] == "a"))
    world = bj.Schedule({tuple(table): m.rows(table, weights=[1, 1, 2]), "the sum": total})
    sample, made = world.sample(N, 1), world.do(g="a").sample(N, 1)
    assert (sample["age (years)"] == 10 * sample["n"]).all()
    assert_mean(sample["g"] == "a", 0.25)
    assert_series_equal(made["n"], sample["n"])
    assert made["g"].dtype == sample["g"].dtype
    assert (made["the sum"] == made["n"] + 10).all()
    assert set(world.given({"age (years)": (15, 35)}, g="b").sample(50, 1)["n"]) == {3}
    fixed = bj.Schedule({("g", "n"): m.rows(table, resample=False)})
    assert fixed.sample(6)["n"].tolist() == [1, 2, 3] * 2
    for ask in (world.do, world.given):
        with pytest.raises(bj.BootjackError, match="Did you mean 'a'"):
            ask(g="A").sample(5)


@pytest.mark.parametrize("n", [1, 2, 5])
def test_joint_distributions(n):
    sample = bj.Schedule({("a", "b"): bj.dist.multinomial(7, [0.5, 0.5])}).sample(n, 1)
    assert sample.sum(axis=1).tolist() == [7] * n


def test_comparison_against_closed_forms():
    comparison = WORLD.compare("y", "x", rng=1)
    table = comparison.summary()
    assert len(table) == 9
    assert (abs(table["selection"] - table.index / 2) < 4 * table["selection_error"]).all()
    assert (abs(table["intervention"] + table.index / 2) < 4 * table["intervention_error"]).all()
    assert_allclose(table["intervention_error"], (5 / 200_000) ** 0.5, rtol=0.01)
    assert_allclose(table["selection_error"], (3 / table["n_selected"]) ** 0.5, rtol=0.05)
    assert_allclose(
        comparison.plot(Figure().subplots()).lines[1].get_ydata(), table["intervention"]
    )
    far = WORLD.compare("y", "x", at=[50], n=1000, rng=1).summary().loc[50]
    assert np.isnan(far["selection"])
    assert far["intervention"] == pytest.approx(-25, abs=0.3)


def test_comparison_of_labels_keeps_them_as_text():
    low, high, cause = r"$\low$", "<b>", r"$\dose$"
    world = bj.Schedule(
        {
            "z": bj.dist.bernoulli(0.25),
            cause: lambda z: np.where(z, high, low),
            "y": lambda z: np.where(z, high, low),
        }
    )
    comparison = world.compare("y", cause, n=N, rng=1)
    assert_allclose(comparison.summary()["selection"], [1, 0, 0, 1])
    assert_allclose(comparison.summary()["intervention"], [0.75, 0.25] * 2, atol=0.01)
    comparison.plot(Figure().subplots()).figure.draw_without_rendering()
    assert high not in comparison._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bj.Schedule(a=lambda b: b, b=lambda a: a), "cycle: '.' → '.' → '.'"),
        (lambda: bj.Schedule(a=lambda a: a), "cycle"),
        (lambda: WORLD.do(z=lambda y: y), "cycle"),
        (lambda: bj.Schedule(age=1, y=lambda aeg: aeg), "Did you mean 'age'"),
        (lambda: bj.Schedule(n=1, y=lambda n: n), "Rename"),
        (lambda: bj.Schedule({("a", "b"): 1}, a=2), "twice"),
        (lambda: bj.Schedule(x=lambda rng: rng.normal()).sample(5), "size=n"),
        (lambda: bj.Schedule(x=lambda: None).sample(5), "returned None"),
        (lambda: WORLD.do(x=[1, 2]).sample(5), "each of 5 units"),
        (lambda: WORLD.do(x=(0, 1)), "use a Box"),
        (lambda: WORLD.do(w=1), "Unknown variable 'w'"),
        (lambda: WORLD.given(w=1), "Unknown variable 'w'"),
        (lambda: WORLD.given(x=(2, 1)), r"\(low, high\)"),
        (lambda: WORLD.given(x=1).sample(1), "too rare.*needs a range"),
        (lambda: WORLD.given(z=(4, None)).sample(100_000), "too rare"),
        (lambda: WORLD.given(x=lambda x: x).sample(5), "True or False"),
        (lambda: WORLD.sample(0), "whole number"),
        (lambda: WORLD.potential_outcomes("y", x=1), r"x=\[0, 1\]"),
        (lambda: WORLD.potential_outcomes("y", x=[1, 1]), "share a label"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bj.BootjackError, match=message):
        call()
