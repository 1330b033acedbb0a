"""The wild test of several terms, two-way clusters and other families, against plain refits."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj

SIGNS = np.array(list(itertools.product([-1.0, 1.0], repeat=8)))


def panel(seed=1, years=30):
    rng = np.random.default_rng(seed)
    g, t = np.divmod(np.arange(8 * years), years)
    d = pd.DataFrame(rng.normal(size=(len(g), 5)), columns=["x", "w", "z", "z2", "e"])
    d = d.assign(g=g, t=t, size=rng.uniform(1, 2, len(g)))
    d["y"] = 0.1 * d.x + d.e + rng.normal(size=8)[g] * (1 + d.x / 4)
    d["count"], d["kind"] = rng.poisson(np.exp(d.y / 2)), np.digitize(d.y, [-0.5, 0.5])
    d["dose"] = d.z + d.z2 / 2 + d.e + rng.normal(size=len(g))
    return d.sample(frac=0.9, random_state=0)


D = panel()
X = np.column_stack([D.x, D.w, np.ones(len(D))])


def refitted(y, x, nulls, weights=None, two_way=False):
    """The p-value for the first columns of x, by least squares on every pattern of signs."""
    q, root = len(nulls), np.ones(len(y)) if weights is None else np.sqrt(np.asarray(weights))
    x, y = x * root[:, None], (np.asarray(y) - x[:, :q] @ nulls) * root
    residuals, solve = y - x[:, q:] @ np.linalg.lstsq(x[:, q:], y)[0], np.linalg.pinv(x)
    ways = [np.eye(30)[D.t], np.eye(len(D))] * two_way

    def wald(y):
        scores, coef = solve[:q] * (y - x @ (solve @ y)), solve[:q] @ y
        kinds = [
            (s := scores @ w) @ s.T * (n := len(w.T)) / (n - 1) for w in (np.eye(8)[D.g], *ways)
        ]
        if two_way:
            kinds[2] = kinds[0] + kinds[1] - kinds[2]
        return min(coef @ np.linalg.solve(v, coef) for v in kinds if np.linalg.eigvalsh(v)[0] > 0)

    drawn = np.array([wald(residuals * signs[D.g]) for signs in SIGNS])
    least = stats.f.sf(wald(residuals) / q, q, 29) * two_way
    return pytest.approx(max(np.mean(drawn >= wald(residuals) * (1 - 1e-9)), least))


@pytest.mark.parametrize("nulls", [{"x": 0.2}, {"x": 0.2, "w": 0.05}])
@pytest.mark.parametrize("cluster", ["g", "t + g"])
def test_linear(nulls, cluster):
    test = bj.linear("y ~ x + w", D, cluster=cluster, weights="size").wild_test(list(nulls), nulls)
    assert test.p_value == refitted(D.y, X, list(nulls.values()), D["size"], cluster != "g")
    assert "on 8 clusters; all 256 patterns" in repr(test)


def test_the_score_version_is_least_squares_on_the_working_response():
    theirs = sm.GLM(D["count"], X, sm.families.Poisson()).fit(tol=1e-12)
    working = X @ theirs.params + theirs.resid_working
    fit = bj.poisson("count ~ x + w", D, cluster="g")
    for nulls in ({"x": 0.1}, {"x": 0.1, "w": -0.1}):
        wanted = refitted(working, X, list(nulls.values()), theirs.mu)
        assert fit.wild_test(list(nulls), nulls).p_value == wanted


def test_a_multinomial_of_two_outcomes_is_a_logit():
    data = panel(years=200).assign(up=lambda d: d.y > 0)
    one = bj.logit("up ~ x + w", data, cluster="g").wild_test("x")
    two = bj.multinomial("up ~ x + w", data, cluster="g", base=False).wild_test("*:x")
    assert_allclose(one.summary(), two.summary(), rtol=1e-6)
    three = bj.multinomial("kind ~ x + w", data, cluster="g")
    test = three.wild_test("0:w")
    assert test.conf_low < test.estimate < test.conf_high
    assert three.wild_test("0:w", test.conf_high + 1e-6).p_value <= 0.05


@pytest.mark.filterwarnings("ignore:Separation")
def test_what_allows_no_test_gets_none():
    separated = bj.logit("I(y > 0) ~ s", D.assign(s=(D.y > 1) * 1), cluster="g").wild_test("s")
    crowded = bj.linear("y ~ C(t)", D, cluster="g").wild_test("C(t)*")
    for test, words in ((separated, "is infinite"), (crowded, "too few")):
        assert np.isnan(test.p_value)
        assert words in test.notes[-1]


def test_a_joint_test_has_no_sides_and_knows_its_terms():
    fit = bj.linear("y ~ x + w", D, cluster="g")
    with pytest.raises(bj.BootjackError, match="no one side"):
        fit.wild_test(["x", "w"], alternative="less")
    with pytest.raises(bj.BootjackError, match="Unknown tested term 'w'"):
        fit.wild_test("x", {"w": 1})


@pytest.mark.parametrize("cluster", ["g", "g + t", None])
@pytest.mark.parametrize("terms", ["x", ["x", "w"]])
def test_absorbed_effects_give_what_dummies_give(cluster, terms):
    one, two = (
        bj.linear(f"y ~ x + w {effects}", D, cluster=cluster, weights="size").wild_test(
            terms, 0.1, n_resamples=199, rng=1
        )
        for effects in ("| g + t", "+ C(g) + C(t)")
    )
    assert one.p_value == pytest.approx(two.p_value)
    assert_allclose([one.conf_low, one.conf_high], [two.conf_low, two.conf_high], rtol=1e-6)


@pytest.mark.parametrize("instruments", [["z"], ["z", "z2"]])
def test_instruments_give_the_anderson_rubin_test(instruments):
    fit = bj.linear(f"y ~ w | dose ~ {' + '.join(instruments)}", D, cluster="g")
    test, z = fit.wild_test("dose", 0.2), np.column_stack([D[instruments], X[:, 1:]])

    def reduced_form(null):
        return refitted(D.y - null * D.dose, z, [0] * len(instruments))

    assert test.p_value == reduced_form(0.2)
    inside, outside = (reduced_form(test.conf_high + h).expected for h in (-1e-6, 1e-6))
    assert inside > 0.05 >= outside
    assert any("strong instruments" in note for note in fit.wild_test("w").notes)


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
def test_a_useless_instrument_gives_no_limits():
    test = bj.linear("y ~ 1 | dose ~ x", D, cluster="g").wild_test("dose")
    assert (test.conf_low, test.conf_high) == (-np.inf, np.inf)
