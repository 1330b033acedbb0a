import pickle
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, permutations, product
from math import comb, e, pi, sqrt

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootjack as bj


def samples(tickets, n, replace):
    return list(product(tickets, repeat=n) if replace else combinations(tickets, n))


def assert_enumerated(law, outcomes):
    tally = Counter(outcomes)
    values, total = sorted(tally), len(outcomes)
    points, ways = np.array(values, dtype=float), np.array([tally[v] for v in values])
    assert_array_equal(law.values, points)
    assert_allclose(law.pmf(points), ways / total, rtol=1e-12)
    assert_allclose(law.cdf(points), ways.cumsum() / total, rtol=1e-12)
    assert_allclose(law.sf(points), (total - ways.cumsum()) / total, rtol=1e-12)
    assert_array_equal(law.ppf(ways.cumsum() / total), points)
    assert_array_equal(law.isf((total - ways.cumsum()) / total), points)
    mean = Fraction(sum(outcomes), total)
    assert law.mean() == pytest.approx(float(mean), rel=1e-14)
    assert law.var() == pytest.approx(float(sum((x - mean) ** 2 for x in outcomes) / total))
    assert law.support() == (points[0], points[-1])


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("n", [1, 2, 4, 5])
@pytest.mark.parametrize(
    "written",
    [
        "1 1 2 3 5 8",
        "0.1 0.2 0.2 0.3 -0.7",
        "-3 -3 -3 4 4",
        "7 7 7 7 7",
        "1/3 2/3 1/7 1 1/2",
        "1000000000.1 1000000000.2 1000000000.4 1000000000.4 1000000000.5",
        "100000000000000 100000000000001 100000000000003 100000000000003 100000000000007",
        "0 1 1 1000000000000 0.5",
    ],
)
def test_sums_and_means_against_enumeration(written, n, replace):
    tickets = [Fraction(each) for each in written.split()]
    box = bj.Box([float(each) for each in tickets])
    sums = [sum(each) for each in samples(tickets, n, replace)]
    assert_enumerated(box.sum(n, replace=replace), sums)
    assert_enumerated(box.mean(n, replace=replace), [each / n for each in sums])


@pytest.mark.parametrize("seed", range(20))
def test_random_boxes_against_enumeration(seed):
    rng = np.random.default_rng(seed)
    tickets = rng.integers(-4, 6, 9).tolist()
    n = int(rng.integers(1, 10))
    sums = [sum(each) for each in combinations(tickets, n)]
    assert_enumerated(bj.Box(tickets).sum(n, replace=False), sums)


def test_known_answers():
    assert bj.Box([1, 1, 2, 3, 5, 8, 13]).sum(3, replace=False).sf(14) == pytest.approx(17 / 35)
    assert bj.Box([0, 1]).draws_until(1, times=3).pmf(10) == pytest.approx(9 / 256)


@pytest.mark.parametrize(
    "tickets",
    [
        [0.1, 0.2],
        np.float32([0.1, 0.2]),
        pd.Series([0.1, 0.2], dtype="float32"),
        [Decimal("0.1"), Fraction(1, 5)],
        {0.1: 2, 0.3 - 0.1: 1, 0.2: 1},
    ],
)
def test_decimals_are_taken_as_written(tickets):
    law = bj.Box(tickets).sum(2)
    assert_allclose(law.pmf([0.3, 0.1 + 0.2, 0.3001, np.inf, np.nan]), [0.5, 0.5, 0, 0, np.nan])
    assert_allclose(law.sf([0.3, 0.1 + 0.2, 0.7 - 0.4, -np.inf]), [0.25, 0.25, 0.25, 1])


def test_irrational_tickets():
    law = bj.Box([sqrt(2), pi, e]).sum(50)
    assert len(law.values) == comb(52, 2)
    assert law.pmf(48 * sqrt(2) + pi + e) == pytest.approx(50 * 49 / 3**50, rel=1e-12, abs=0)
    tied = bj.Box([0, sqrt(3), sqrt(27), sqrt(12)]).sum(6)
    assert_allclose(tied.probabilities, bj.Box(range(4)).sum(6).probabilities)
    assert bj.Box([-pi, pi, 0.001]).sum(2, replace=False).pmf(0) == pytest.approx(1 / 3)


def test_a_huge_ticket_does_not_blur_a_small_one():
    law = bj.Box([1, 1e16]).sum(1)
    assert (law.pmf(0), law.sf(0), law.pmf(1)) == (0, 1, 0.5)


def test_far_tails_are_relatively_accurate():
    law = bj.Box(list(range(10)) * 100).sum(100, replace=False)
    ways = [1, 100 * 100, 100 * 100 + comb(100, 2) ** 2]
    expected = [each / comb(1000, 100) for each in ways]
    assert_allclose(law.pmf([0, 1, 2]), expected, rtol=1e-11)
    assert_allclose(law.sf([899, 898, 897]), np.cumsum(expected), rtol=1e-11)
    assert law.probabilities @ (law.values - 450) ** 2 == pytest.approx(law.var(), rel=1e-12)
    dice = bj.Box(range(1, 7)).sum(200)
    assert_allclose([dice.cdf(201), dice.sf(1198)], 201 / 6**200, rtol=1e-11)


def test_very_many_draws():
    law = bj.Box([0, 1, 1, 2]).sum(100_000)
    x = np.array([100_000, 101_000, 106_000])
    assert_allclose(law.sf(x), stats.binom(200_000, 0.5).sf(x), rtol=1e-9)
    assert law.support() == (0, 200_000)
    audit = bj.Box({"wrong": 10**6, "right": 10**9}).count("wrong", 500, replace=False)
    exact = comb(10**6, 40) * comb(10**9, 460) / comb(10**9 + 10**6, 500)
    assert_allclose(audit.pmf(40), exact, rtol=1e-10)


@pytest.mark.parametrize("replace", [True, False])
def test_counts_against_enumeration(replace):
    tickets = list("rrrggbw")
    law = bj.Box(tickets).counts(4, replace=replace)
    drawn = np.array([[s.count(c) for c in "rgbw"] for s in samples(tickets, 4, replace)])
    for x in [
        (1, 1, 1, 1),
        (2, 2, 0, 0),
        (4, 0, 0, 0),
        (2, 1, 1, 1),
        (4, 4, 4, 4),
        (1.5, 2.5, 0, 0),
    ]:
        assert law.pmf(x) == pytest.approx((drawn == x).all(axis=1).mean())
        assert np.exp(law.logpmf(x)) == pytest.approx(law.pmf(x))
        assert law.cdf(x) == pytest.approx((drawn <= x).all(axis=1).mean())
        assert law.sf(x) == pytest.approx((drawn > x).any(axis=1).mean())
    assert law.pmf({"g": 1, "r": 3}) == law.pmf([3, 1, 0, 0])
    assert law.cdf({"g": 1}) == pytest.approx(law["g"].cdf(1))
    assert_enumerated(law["r"], drawn[:, 0].tolist())
    assert_allclose(law.mean(), drawn.mean(axis=0))
    assert_allclose(law.var(), drawn.var(axis=0))
    assert_allclose(law.cov(), np.cov(drawn.T, ddof=0))
    assert_allclose(law.rvs(20_000, 1).mean(axis=0), law.mean(), atol=0.03)


@pytest.mark.parametrize("times", [1, 2, 3])
@pytest.mark.parametrize("success", [[5, 6], {5, 6}, lambda ticket: ticket > 4])
def test_waiting_without_replacement_against_enumeration(success, times):
    tickets = [1, 2, 2, 5, 5, 6]
    waits = [int(np.flatnonzero(np.array(p) > 4)[times - 1]) + 1 for p in permutations(tickets)]
    assert_enumerated(bj.Box(tickets).draws_until(success, times, replace=False), waits)


def test_sampling():
    box = bj.Box([1, 1, 2, 3, 5, 8, 13])
    law = box.sum(3, replace=False)
    runs = box.sample(3, replace=False, runs=5000, rng=1)
    assert (runs.sum(axis=1) > 14).mean() == pytest.approx(17 / 35, abs=0.03)
    assert (law.rvs(size=20_000, random_state=1) > 14).mean() == pytest.approx(17 / 35, abs=0.015)
    assert Counter(bj.Box(["a", "a", 1]).sample(3, replace=False, rng=1)) == {"a": 2, 1: 1}
    assert pickle.loads(pickle.dumps(box.draws_until(1))).mean() == pytest.approx(3.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bj.Box([]), "empty"),
        (lambda: bj.Box([1, np.nan]), "missing"),
        (lambda: bj.Box([1, np.inf]), "infinite"),
        (lambda: bj.Box([[1, 2], [3]]), "flat list"),
        (lambda: bj.Box({"a": 0.5}), "whole number"),
        (lambda: bj.Box(["a", "b"]).sum(2), "labels"),
        (lambda: bj.Box([1, 2]).sum(3, replace=False), "Draw fewer"),
        (lambda: bj.Box([1, 2]).sum(1.5), "whole number"),
        (lambda: bj.Box(["red"]).count("Red", 2), "Did you mean 'red'"),
        (lambda: bj.Box([0, 1]).draws_until(1, 2, replace=False), "never comes"),
        (lambda: bj.Box([10**18, 10**18 + 1]).sum(2), "common offset"),
        (lambda: bj.Box([0, 1e-30, 1]).sum(2), "round them"),
        (lambda: bj.Box(np.sqrt(np.arange(200))).sum(50), r"too large.*box\.sample"),
        (lambda: bj.Box(range(20_000)).sum(5000, replace=False), "too large"),
        (lambda: bj.Box(range(6)).sum(10**12), "too large"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bj.BootjackError, match=message):
        call()


def test_plots_show_the_law_and_keep_labels_as_text():
    ax = Figure().subplots()
    assert bj.Box([0, 1]).sum(2).plot(ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), [[0, 0.25], [1, 0.5], [2, 0.25]])
    labels = [r"$\nonsense$", "_other"]
    ax = bj.Box(labels).counts(3).plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels
    ax = bj.Box([0, 1]).draws_until(1).plot(Figure().subplots())
    assert_allclose(ax.lines[0].get_xydata()[:2], [[1, 0.5], [2, 0.25]])
