import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bootjack as bj

m = bj.mechanisms
N = 40_000


@pytest.mark.parametrize(
    ("mechanism", "law"),
    [
        (m.linear({"x": 2}, intercept=1, sigma=3), stats.norm(2, 3)),
        (m.linear(lambda x: x**2, sigma="x", noise=bj.dist.t(3)), stats.t(3, 0.25, 0.5)),
        (m.linear_probability({"x": 0.4}, intercept=0.1), stats.bernoulli(0.3)),
        (m.linear_probability({"x": 1.5}, clip=True), stats.bernoulli(0.75)),
        (m.logit({"x": 3}, intercept=-0.5), stats.bernoulli(special.expit(1))),
        (m.probit({"x": 3}, intercept=-0.5), stats.bernoulli(special.ndtr(1))),
        (m.latent_logit({"x": 2}), stats.logistic(1)),
        (m.latent_probit({"x": 2}), stats.norm(1)),
        (m.poisson({"x": 2}, intercept=-1), stats.poisson(1)),
        (m.poisson({"x": 2}, exposure=lambda x: 40 * x), stats.poisson(20 * np.e)),
    ],
)
def test_each_model_has_its_law_and_is_monotone(mechanism, law):
    outcomes = bj.Schedule(x=0, y=mechanism).potential_outcomes("y", x=[0.5, 0.7], n=N, rng=1)
    y = outcomes["x=0.5"]
    points = law.ppf(np.linspace(0.05, 0.95, 10))
    assert_allclose([(y <= point).mean() for point in points], law.cdf(points), atol=0.01)
    if law.dist.name != "t":  # its scale grows with x as well
        assert (outcomes["x=0.7"] >= y).all()


def test_the_latent_variable_can_be_kept():
    world = bj.Schedule(x=1, utility=m.latent_logit({"x": 1}), y=m.threshold("utility"))
    sample = world.sample(N, 1)
    assert (sample["y"] == (sample["utility"] >= 0)).all()
    assert sample["y"].mean() == pytest.approx(special.expit(1), abs=0.01)


def test_multinomial_moves_units_only_into_the_favoured_category():
    choice = m.multinomial({"bus": {"x": 1}, "rail": {}}, intercepts={"rail": 0.5}, base="car")
    outcomes = bj.Schedule(x=0, y=choice).potential_outcomes("y", x=[0, 1], n=N, rng=1)
    before, after = outcomes["x=0"], outcomes["x=1"]
    shares = after.value_counts(normalize=True)[["bus", "rail", "car"]]
    assert_allclose(shares, special.softmax([1, 0.5, 0]), atol=0.01)
    assert set(after[after != before]) == {"bus"}


def test_coefficients_by_label():
    world = bj.Schedule(g=bj.Box(["a", "b"]), y=m.linear({"g": {"a": 0, "b": 2}}, sigma=0))
    sample = world.sample(100, 1)
    assert (sample["y"] == 2 * (sample["g"] == "b")).all()


def test_extreme_poisson_means():
    world = bj.Schedule(x=0, y=m.poisson("x"))
    assert not world.do(x=-np.inf).sample(100, 1)["y"].any()
    y = world.do(x=np.log(9e8)).sample(2000, 1)["y"]
    assert stats.kstest((y - 9e8) / 3e4, "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("x", "mechanism", "message"),
    [
        (2, m.linear_probability({"x": 1}), "clip=True"),
        (1000, m.poisson({"x": 1}), "logarithm"),
        (-1, m.poisson({}, exposure="x"), "exposure"),
        (-1, m.linear({}, sigma="x"), "sigma"),
        (np.nan, m.logit({"x": 1}), "missing values"),
        ("a", m.logit({"x": 1}), "each label"),
        ("a", m.logit({"x": {"b": 1}}), "no coefficient"),
        (1, m.logit({"w": 1}), "Unknown parent"),
    ],
)
def test_refusals(x, mechanism, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.Schedule(x=x, y=mechanism).sample(10)
