import pickle
from itertools import product
from math import comb, exp, factorial, gamma, log, pi, prod, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.probability.dist import parse as parse_distribution

d = bj.dist

DISCRETE = [
    (d.bernoulli(0.3), range(2), lambda j: 0.3 if j else 0.7),
    (d.binomial(7, 0.3), range(8), lambda j: comb(7, j) * 0.3**j * 0.7 ** (7 - j)),
    (d.geometric(0.3), range(1, 60), lambda j: 0.7 ** (j - 1) * 0.3),
    (d.negative_binomial(3, 0.3), range(3, 60), lambda j: comb(j - 1, 2) * 0.7 ** (j - 3) * 0.3**3),
    (d.poisson(2.5), range(40), lambda j: exp(-2.5) * 2.5**j / factorial(j)),
    (d.hypergeometric(12, 9, 5), range(2, 6), lambda j: comb(9, j) * comb(3, 5 - j) / comb(12, 5)),
]
CONTINUOUS = [
    (d.uniform(-1, 5), lambda x: 1 / 6),
    (d.normal(1, 2), lambda x: exp(-((x - 1) ** 2) / 8) / (sqrt(2 * pi) * 2)),
    (d.exponential(3), lambda x: 3 * exp(-3 * x)),
    (d.gamma(2.5, 3), lambda x: 3**2.5 / gamma(2.5) * x**1.5 * exp(-3 * x)),
    (d.chi_square(5), lambda x: x**1.5 * exp(-x / 2) / (2**2.5 * gamma(2.5))),
    (d.t(3), lambda x: 2 / (pi * sqrt(3)) / (1 + x**2 / 3) ** 2),
    (d.f(2, 6), lambda x: (1 + x / 3) ** -4),
    (d.beta(2, 3), lambda x: 12 * x * (1 - x) ** 2),
    (d.logistic(), lambda x: exp(x) / (1 + exp(x)) ** 2),
]


@pytest.mark.parametrize(("law", "values", "formula"), DISCRETE)
def test_discrete_formulas(law, values, formula):
    assert_allclose(law.pmf(values), [formula(j) for j in values], rtol=1e-12)
    assert law.support()[0] == values[0]
    assert law.pmf(values[0] - 1) == 0
    assert abs(law.rvs(size=20_000, random_state=1).mean() - law.mean()) < 0.03 * law.std()


@pytest.mark.parametrize(("law", "formula"), CONTINUOUS)
def test_continuous_formulas(law, formula):
    points = [0.1, 0.5, 0.9]
    assert_allclose(law.logpdf(points), [log(formula(x)) for x in points], atol=1e-12)


def test_trials_are_counted():
    assert d.negative_binomial(k=3, p=0.5).pmf(10) == pytest.approx(9 / 256, rel=1e-14)
    assert d.geometric(1).rvs(size=3, random_state=1).tolist() == [1, 1, 1]


def test_joint_formulas():
    p, sizes = [0.2, 0.3, 0.5], [2, 3, 5]
    for x in (x for x in product(range(5), repeat=3) if sum(x) == 4):
        multinomial = 24 * prod(q**k / factorial(k) for q, k in zip(p, x, strict=True))
        assert d.multinomial(4, p).pmf(x) == pytest.approx(multinomial)
        ways = prod(map(comb, sizes, x))
        assert d.multi_hypergeometric(sizes, 4).pmf(x) == pytest.approx(ways / comb(10, 4))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_union_counts_an_overlap_once(offset):
    law = d.uniform_union(np.array([(3, 4.5), (0, 1), (4, 5)]) + offset)
    assert_allclose(law.pdf(np.array([0.5, 2, 4.25]) + offset), [1 / 3, 0, 1 / 3])
    assert law.logpdf(2 + offset) == -np.inf
    assert law.cdf(4 + offset) == pytest.approx(2 / 3)
    assert law.var() == pytest.approx(99 / 9 - (8.5 / 3) ** 2)
    assert law.support() == (offset, 5 + offset)
    draws = pickle.loads(pickle.dumps(law)).rvs(size=9000, random_state=1) - offset
    assert not ((draws > 1) & (draws < 3)).any()
    assert (draws < 1).mean() == pytest.approx(1 / 3, abs=0.02)


def test_box():
    law = d.uniform_box([0, 1], [2, 5])
    assert_allclose(law.pdf([[1, 2], [1, 0]]), [1 / 8, 0])
    assert law.cdf([1, 2]) == 1 / 8
    assert_allclose(law.rvs(20_000, 1).var(axis=0), law.var(), rtol=0.03)


def test_region():
    disc = d.uniform_region(lambda x, y: x**2 + y**2 <= 1, [-1, -1], [1, 1])
    assert_allclose(disc.pdf([[0, 0], [0.9, 0.9], [3, 0]]), [1 / pi, 0, 0], rtol=1e-4)
    assert disc.logpdf([0, 0]) == pytest.approx(-log(pi), abs=1e-4)
    radii = np.hypot(*disc.rvs(size=20_000, random_state=1).T)
    assert (radii <= 0.5).mean() == pytest.approx(0.25, abs=0.012)
    line = d.uniform_region(lambda x: np.sin(x) > 0, 0, 4 * pi, volume=2 * pi)
    assert_allclose(line.pdf([1, 4]), [1 / (2 * pi), 0])
    assert line.pdf(1) == 1 / (2 * pi)
    assert line.rvs(size=5, random_state=1).shape == (5,)
    assert line.support() == (0, 4 * pi)


def test_an_empty_region_is_refused():
    empty = d.uniform_region(lambda x: x > 2, 0, 1)
    with pytest.raises(bj.BootjackError, match="too rare"):
        empty.rvs(10)
    with pytest.raises(bj.BootjackError, match="too few"):
        empty.pdf(0.5)


@pytest.mark.parametrize(
    "text",
    [
        "bernoulli(1.2)",
        "binomial(2.5, 0.5)",
        "geometric(0)",
        "negative_binomial(0, 0.5)",
        "poisson(-1)",
        "hypergeometric(5, 6, 2)",
        "hypergeometric(5, 2, 6)",
        "multinomial(3, [0.5, 0.4])",
        "multi_hypergeometric([1, 2], 4)",
        "uniform(1, 1)",
        "uniform_union((0, 1), (3, 2))",
        "uniform_box([0, 0], [1, 1, 1])",
        "normal(0, 0)",
        "normal(1e999, 1)",
        "t(0)",
        "f(1, -1)",
        "chi_square(0)",
        "exponential(0)",
        "gamma(1, -2)",
    ],
)
def test_impossible_parameters(text):
    with pytest.raises(bj.BootjackError, match=r"must|Give"):
        parse_distribution(text)


def test_parse():
    law = parse_distribution(" normal(-1.7, sd=5e-2) ")
    assert (law.mean(), law.std()) == pytest.approx((-1.7, 0.05))
    assert parse_distribution("gamma(rate=1/3, shape=2)").mean() == pytest.approx(6)
    assert parse_distribution("uniform_union((0, 1), (2, 3))").cdf(1.5) == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Normal(0, 1)", "Did you mean 'normal'"),
        ("normal", "such as"),
        ("normal(0, 1", "such as"),
        ("dist.normal(0, 1)", "such as"),
        ("normal(0, var=1)", r"Write normal\(mean, sd\)"),
        ("normal(sd=1, sd=2)", "twice"),
        ("normal(abs(-1), 1)", "must be a number"),
        ("normal([0, 1], 1)", "must be a number"),
        ("normal(1/0, 1)", "must be a number"),
        ("normal(2**2, 1)", "must be a number"),
        ("normal(*[0, 1])", "must be a number"),
        ("normal(" + "1" * 2000 + ")", "at most"),
    ],
)
def test_parse_runs_nothing(text, message):
    with pytest.raises(bj.BootjackError, match=message):
        parse_distribution(text)
