"""Verdicts on separation and aliasing, against a linear program."""

import warnings

import formulaic
import numpy as np
import pandas as pd
import pytest
import simulated
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import bootjack as bj
from bootjack.models.separation import _separable


def margins(model, x, y, categories):
    """The rows A of the directions {d: A d >= 0} that never lower the likelihood."""
    if model == "linear":
        return np.vstack([x, -x])
    if model == "poisson":
        return np.vstack([-x, x[y > 0]])
    if model == "multinomial":
        axes = np.eye(categories, categories - 1)
        return np.array(
            [np.kron(axes[c] - e, row) for row, c in zip(x, y, strict=True) for e in axes]
        )
    return (2 * y[:, None] - 1) * x


def verdicts(a):
    """0 for a finite coefficient, ±inf, or NaN, by the extremes of each within the cone."""

    def moves(direction):
        bounds = (-1, 1)
        return optimize.linprog(-direction, -a, np.zeros(len(a)), bounds=bounds).fun < -1e-7

    table = {(False, False): 0, (True, False): np.inf, (False, True): -np.inf, (True, True): np.nan}
    return np.array([table[moves(axis), moves(-axis)] for axis in np.eye(a.shape[1])])


def sparse_data(model, seed, n=16):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"u": rng.integers(-2, 3, n), "v": rng.normal(size=n).round(2)})
    data["g"] = rng.permutation(np.resize(list("aaabbc"), n))
    eta = data["u"] * 0.5
    if model == "multinomial":
        data["y"] = rng.permutation(np.arange(n) % 3)
    elif model in ("poisson", "linear"):
        data["y"] = rng.poisson(np.exp(eta - 0.7))
    else:
        data["y"] = rng.binomial(1, special.expit(eta))
    return data


@pytest.mark.parametrize(
    ("seed", "terms", "scheme"),
    [(0, "u + v + g", "case"), (1, "u + v + g", "case"), (2, "u + v", "case"),
     (3, "g * I(u > 0)", "case"), (4, "0 + g + v", "parametric"), (5, "v + g", "bayesian")],
)  # fmt: skip
@pytest.mark.parametrize("model", ["linear", "logit", "probit", "poisson", "multinomial"])
def test_verdicts_match_a_linear_program(model, seed, terms, scheme):
    data = sparse_data(model, seed, 24 if model == "multinomial" else 16)
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        fit = getattr(bj, model)(f"y ~ {terms}", data)
    boot = fit.bootstrap(scheme, 6, rng=seed)
    x = formulaic.model_matrix(terms, data).to_numpy(float)
    results = [(fit.coef, data["y"], data.index)]
    for i in range(6):
        drawn = boot.resample(i) if scheme == "parametric" else data[boot.weights(i) > 0]
        results.append((boot.replicates.iloc[i], drawn["y"], drawn.index))
    for coef, y, rows in results:
        expected = verdicts(margins(model, x[rows], y.to_numpy(), 3))
        assert_array_equal(np.where(np.isfinite(coef), 0, coef), expected)


@pytest.mark.parametrize("model", ["linear", "logit", "poisson"])
def test_a_factor_with_many_small_levels(model):
    data = simulated.frame(model, 400, 3).assign(g=np.arange(400) % 40)
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        boot = getattr(bj, model)("y ~ 0 + x1 + x2 + C(g)", data).bootstrap(n_resamples=64, rng=1)
    for i in range(4):
        coef, weights = boot.replicates.iloc[i].to_numpy(), boot.weights(i)
        kept = data[np.isfinite(coef[2:])[data["g"]]]
        wide = kept.join(pd.get_dummies(kept["g"], prefix="x", drop_first=True, dtype=float))
        expected = simulated.oracle(model, wide, weights[kept.index])
        finite = coef[np.isfinite(coef)]
        assert_allclose(
            finite, [*expected[1:3], expected[0], *expected[3:] + expected[0]], atol=1e-6
        )


@pytest.mark.parametrize("option", [{}, {"cluster": "site"}, {"frequency": "copies"}])
def test_multinomial_with_rare_categories_in_small_levels(option):
    data = simulated.frame("multinomial", 300, 2).assign(g="a", site=np.arange(300) % 100, copies=2)
    data.loc[:11, "g"], data.loc[:11, "y"] = list("bbbbbbcccccd"), [0, 0, 0, 1, 1, 2, *[0, 1] * 3]
    with pytest.warns(bj.BootjackWarning, match="Separation"):
        fit = bj.multinomial("y ~ x1 + g", data, **option)
    boot = fit.bootstrap(n_resamples=3000, rng=1, workers=2)
    assert boot.replicates[:70].equals(fit.bootstrap(n_resamples=70, rng=1, workers=1).replicates)
    x, y = formulaic.model_matrix("x1 + g", data).to_numpy(float), data["y"].to_numpy()
    for i in range(10):
        coef, w = boot.replicates.iloc[i].to_numpy(), boot.weights(i).to_numpy()
        expected = verdicts(margins("multinomial", x[w > 0], y[w > 0], 3))
        assert_array_equal(np.where(np.isfinite(coef), 0, coef), expected)
        rows = np.arange(300).repeat(w.astype(int))
        theirs, beta = sm.MNLogit((y[rows] + 1) % 3, x[rows]), np.zeros(10)
        for _ in range(25):  # the finite coefficients settle while the others run off
            beta -= np.linalg.pinv(theirs.hessian(beta)) @ theirs.score(beta)
        assert_allclose(coef[expected == 0], beta[expected == 0], atol=2e-6)


@pytest.mark.parametrize("terms", ["x1 + g + h", "x1 + g * h"])
@pytest.mark.parametrize("model", ["linear", "logit", "probit", "poisson"])
def test_two_factors_with_small_levels(model, terms):
    data, rng = simulated.frame(model, 150, 2), np.random.default_rng(3)
    data["g"] = rng.choice(list("abc"), 150, p=[0.04, 0.08, 0.88])
    data["h"] = rng.choice(list("xyz"), 150, p=[0.015, 0.3, 0.685])
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        boot = getattr(bj, model)(f"y ~ {terms}", data).bootstrap(n_resamples=64, rng=1)
    assert boot._stored.estimator.refits.cells is not None
    x, y = formulaic.model_matrix(terms, data).to_numpy(float), data["y"].to_numpy()
    limited = np.flatnonzero(~np.isfinite(boot.replicates).all(axis=1))
    assert limited.size
    for i in limited[:5]:
        coef, w = boot.replicates.iloc[i].to_numpy(), boot.weights(i).to_numpy()
        expected = verdicts(margins(model, x[w > 0], y[w > 0], 2))
        assert_array_equal(np.where(np.isfinite(coef), 0, coef), expected)
        with warnings.catch_warnings(action="ignore"):
            glm = sm.GLM(y[w > 0], x[w > 0], simulated.FAMILIES[model], var_weights=w[w > 0])
            theirs = glm.fit(tol=1e-10, wls_method="pinv").params
        assert_allclose(coef[expected == 0], theirs[expected == 0], atol=1e-5)


@pytest.mark.parametrize("seed", [342, 361, 1257, 1274, 1734])
def test_complete_separation_whose_hessian_is_lost_in_rounding(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(15, 3))
    x[:, 2] = x[:, 2] > 0
    data = pd.DataFrame(x, columns=list("abc")).assign(y=(x @ rng.normal(size=(3, 5))).argmax(1))
    with pytest.warns(bj.BootjackWarning, match="Separation"):
        assert bj.multinomial("y ~ a + b + c", data).loglik == pytest.approx(0, abs=1e-5)


def test_finite_coefficients_of_a_separated_replicate_are_right():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=300), "d": np.arange(300) < 8})
    data["y"] = np.where(data["d"], data.index == 0, rng.random(300) < special.expit(data["x"]))
    boot = bj.logit("y ~ x + d", data).bootstrap(n_resamples=60, rng=1)
    separated = np.flatnonzero(np.isneginf(boot.replicates["d"]))
    assert len(separated) > 10
    for i in separated[:5]:
        rest = data[8:].loc[data.index[8:].repeat(boot.weights(i)[8:].astype(int))]
        expected = sm.Logit(rest["y"], sm.add_constant(rest["x"])).fit(disp=0, tol=1e-12).params
        assert_allclose(boot.replicates.iloc[i, :2], expected, atol=1e-6)


def test_share_of_resamples_with_no_finite_slope():
    data = {"x": np.arange(1, 9), "y": [0, 0, 0, 1, 0, 1, 1, 1]}
    boot = bj.logit("y ~ x", data).bootstrap(n_resamples=5000, rng=1)
    assert boot.estimate["x"] == pytest.approx(1.282293, abs=1e-6)
    row = boot.summary(method="percentile").loc["x"]
    assert (row["n_infinite"] + row["n_undefined"]) / 5000 == pytest.approx(0.587, abs=0.03)
    assert row["conf_high"] == np.inf
    assert f"{row['n_infinite']:,} of 5,000" in str(boot)


def test_a_level_that_is_not_drawn():
    data = {"g": list("abbbcccc"), "y": [0, 10, 11, 12, 20, 21, 22, 23]}
    boot = bj.linear("y ~ g", data).bootstrap(n_resamples=2000, rng=1)
    assert_allclose(boot.estimate, [0, 11, 21.5], atol=1e-12)
    for i in range(40):
        a, b, c = boot.weights(i).groupby(np.array(data["g"])).sum() > 0
        assert boot.replicates.iloc[i].notna().tolist() == [a, a and b, a and c]
    assert boot.replicates["Intercept"].isna().mean() == pytest.approx(0.344, abs=0.04)
    assert boot.summary()[["std_error", "conf_low", "conf_high"]].isna().all(axis=None)


@pytest.mark.parametrize("scheme", ["case", "bayesian", "wild"])
def test_the_only_treated_cluster_gets_no_interval(scheme):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": np.repeat(list("ABCDEFGH"), 6), "x": rng.normal(size=48)})
    data = data.assign(treated=data["site"] == "C", y=rng.normal(size=48))
    fit = bj.linear("y ~ x + treated", data, cluster="site")
    boot = fit.bootstrap(scheme, 200, rng=1)
    for table in (boot.summary(), boot.summary(method="percentile"), fit.summary()):
        assert table["conf_low"].isna().tolist() == [False, False, True]
    assert "'C'" in str(boot)


def test_poisson_level_with_no_events_gets_its_profile_limit():
    data = {"y": [2, 3, 1, 0, 0, 0], "d": [0, 0, 0, 1, 1, 1]}
    with pytest.warns(bj.BootjackWarning, match="'d' -inf"):
        fit = bj.poisson("y ~ d", data)
    assert_allclose(fit.coef, [np.log(2), -np.inf])
    boot = fit.bootstrap(n_resamples=100, rng=1)
    for level in (0.8, 0.95, 0.999):  # all 6 events fall at d = 0 with chance (1 + exp(d))⁻⁶
        row = boot.summary(level).loc["d"]
        expected = np.log(np.expm1(-np.log((1 - level) / 2) / 6))
        assert (row["conf_low"], row["conf_high"]) == (-np.inf, pytest.approx(expected, abs=1e-3))


def test_profile_limit_under_complete_separation():
    x = np.arange(10.0)
    with pytest.warns(bj.BootjackWarning):
        boot = bj.logit("y ~ x", {"x": x, "y": x > 4}).bootstrap(n_resamples=50, rng=1)
    slope = boot.summary().loc["x", "conf_low"]
    deviance = -2 * special.log_expit(slope * np.abs(x - 4.5)).sum()  # by symmetry
    assert deviance == pytest.approx(-2 * np.log(0.025), abs=2e-3)


@pytest.mark.parametrize("model", ["linear", "poisson"])
def test_collinear_terms_are_undefined_and_the_rest_right(model):
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abz"))
    data = data.assign(c=0.1 * data["a"] - data["b"], y=rng.poisson(3, 60))
    with pytest.warns(bj.BootjackWarning, match="'a', 'b', 'c' from"):
        fit = getattr(bj, model)("y ~ a + b + c + z", data)
    smaller = getattr(bj, model)("y ~ a + b + z", data)
    others = ["Intercept", "z"]
    assert fit.coef[["a", "b", "c"]].isna().all()
    assert_allclose(fit.summary().loc[others], smaller.summary().loc[others], rtol=1e-9)
    draws, expected = (each.bootstrap(n_resamples=70, rng=1).replicates for each in (fit, smaller))
    assert_allclose(draws[others], expected[others], atol=1e-6)
    assert draws["c"].isna().all()


def test_a_constant_column_is_aliased_with_the_intercept():
    data = {"x": [1.0, 2, 3, 4, 5], "k": [0.1] * 5, "y": [1, 3, 2, 5, 4]}
    with pytest.warns(bj.BootjackWarning, match="'Intercept', 'k'"):
        assert_allclose(bj.linear("y ~ x + k", data).coef, [np.nan, 0.8, np.nan])


def test_rounding_does_not_separate_margins_that_cancel():
    rng = np.random.default_rng(0)
    for _ in range(200):
        axes = np.linalg.qr(rng.normal(size=(12, 12)))[0]
        noisy = np.vstack([axes, axes[:6], -axes[:3]]) + 1e-12 * rng.normal(size=(21, 12))
        expected = ~np.isin(np.r_[0:12, 0:6, 0:3], [0, 1, 2])
        assert_array_equal(_separable(noisy, np.zeros(12)), expected)
