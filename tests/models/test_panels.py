"""Absorbed effects, against fits with a column for each level."""

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.models.panels import moments


def panel(units=30, years=6, seed=0):
    """An unbalanced panel in a random order, with a third factor that crosses both others."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"unit": np.repeat(range(units), years), "year": np.tile(range(years), units)})
    n = len(d)
    d = d.assign(state=d.unit // 2, firm=rng.integers(12, size=n), z=rng.normal(size=n))
    effect = rng.normal(size=units)[d.unit] / 2 + d.year / 10
    d = d.assign(x=rng.normal(size=n) + effect, w=rng.uniform(0.3, 3, n), f=rng.integers(1, 4, n))
    d["y"] = d.x - d.z + effect + rng.normal(size=n)
    d["count"] = rng.poisson(np.exp(1 + d.x / 3 + effect))
    return d.sample(frac=0.9, random_state=seed)


def dummies(d, *factors):
    return np.hstack([pd.get_dummies(d[factor]).to_numpy(float) for factor in factors])


def least_squares(x, y, w):
    return np.linalg.lstsq(x * np.sqrt(w)[:, None], y * np.sqrt(w), rcond=1e-11)[0]


def poisson(x, y, w):
    eta = np.log(y + 0.5)
    for _ in range(25):
        coef = least_squares(x, eta + y / np.exp(eta) - 1, w * np.exp(eta))
        eta = np.where(w > 0, x @ coef, 0)
    return coef


def assert_refits(boot, d, factors, response="y", solve=least_squares):
    scale = boot.summary()["std_error"].to_numpy()
    for i in (0, 17, 69):
        w = boot.weights(i)
        rows = d.loc[w.index]
        x = np.hstack([rows[["x", "z"]], dummies(rows, *factors)])
        exact = solve(x, rows[response].to_numpy(float), w.to_numpy())[:2]
        assert np.abs((boot.replicates.iloc[i] - exact) / scale).max() < 1e-5


OPTIONS = [
    {},
    {"cluster": "unit"},
    {"cluster": "state", "weights": "w"},
    {"cluster": "year", "frequency": "f"},
    {"frequency": "f", "weights": "w"},
]
FACTORS = [["unit"], ["unit", "year"], ["firm", "unit", "year", "state"]]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("factors", FACTORS, ids=str)
@pytest.mark.parametrize("sweeps", [False, True])
def test_linear_replicates_are_refits(options, factors, sweeps, monkeypatch):
    monkeypatch.setattr(moments, "_sweeping_is_faster", lambda *sizes: sweeps)
    d = panel()
    fit = bj.linear(f"y ~ x + z | {' + '.join(factors)}", d, **options)
    assert_refits(fit.bootstrap(n_resamples=70, rng=1), d, factors)


@pytest.mark.parametrize("options", OPTIONS[:4], ids=str)
@pytest.mark.parametrize("factors", [FACTORS[0], FACTORS[2]], ids=str)
def test_poisson_replicates_are_refits(options, factors):
    d = panel()
    fit = bj.poisson(f"count ~ x + z | {' + '.join(factors)}", d, **options)
    assert_refits(fit.bootstrap(n_resamples=70, rng=1), d, factors, "count", poisson)


def both(model, response, d, **options):
    absorbed = model(f"{response} ~ x + z | unit + year", d, **options)
    return absorbed, model(f"{response} ~ x + z + C(unit) + C(year)", d, **options)


@pytest.mark.parametrize(("model", "response"), [(bj.linear, "y"), (bj.poisson, "count")])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "frequency": "f", "offset": "w / 9"}])
def test_the_fit_is_that_with_dummies(model, response, options):
    absorbed, full = both(model, response, panel(), **options)
    assert absorbed.terms == ("x", "z")
    assert absorbed.loglik == pytest.approx(full.loglik)
    for vcov in ("model", "hc0", "hc1"):
        expected = full.summary(vcov).loc[["x", "z"]]
        pd.testing.assert_frame_equal(absorbed.summary(vcov), expected, rtol=1e-7)


@pytest.mark.parametrize("scheme", ["bayesian", "wild", "residual", "parametric", "jackknife"])
@pytest.mark.parametrize("options", [{}, {"frequency": "f"}], ids=str)
def test_each_scheme_gives_the_replicates_of_dummies(scheme, options):
    count = None if scheme == "jackknife" else 99
    one, other = (
        fit.bootstrap(scheme, count, rng=2) for fit in both(bj.linear, "y", panel(), **options)
    )
    np.testing.assert_allclose(one.replicates, other.replicates[["x", "z"]], atol=1e-6)


def test_parametric_counts_are_refitted():
    fit = bj.poisson("count ~ x + z | unit + year", panel())
    boot = fit.bootstrap("parametric", 70, rng=1)
    again = bj.poisson("count ~ x + z | unit + year", boot.resample(69))
    np.testing.assert_allclose(boot.replicates.iloc[69], again.coef, atol=1e-6)


def test_nested_effects_cost_no_degrees_of_freedom():
    d = panel()
    fit = bj.linear("y ~ x | unit + year", d, cluster="state")
    full = bj.linear("y ~ x + C(unit) + C(year)", d, cluster="state")
    ratio = fit.covariance().loc["x", "x"] / full.covariance().loc["x", "x"]
    assert ratio == pytest.approx((len(d) - 36) / (len(d) - 7))
    assert fit.absorbed["nested"].to_dict() == {"unit": True, "year": False}
    assert fit.absorbed.loc["unit", "lost"] == pytest.approx(30 * (14 / 15) ** 15)


def test_separate_markets_each_lose_a_parameter():
    d = panel().assign(year=lambda d: d.year + 10 * (d.unit % 3))
    with pytest.warns(bj.BootjackWarning, match="Collinear"):
        absorbed, full = both(bj.linear, "y", d)
    assert absorbed.sigma == pytest.approx(full.sigma)


def test_combinations_and_quoted_names():
    d = panel().assign(odd=lambda d: d.unit % 2).rename(columns={"unit": "the | unit"})
    fit = bj.linear("y ~ I((x > 0) | (z > 0)) | `the | unit` + odd^year", d)
    joined = bj.linear(
        "y ~ I((x > 0) | (z > 0)) | `the | unit` + k", d.assign(k=d.odd * 9 + d.year)
    )
    assert fit.absorbed["levels"].to_dict() == {"the | unit": 30, "odd^year": 12}
    np.testing.assert_allclose(fit.coef, joined.coef)
    assert bj.linear("y ~ . | year", d[["y", "x", "year"]]).terms == ("x",)


def test_singletons_and_empty_levels_are_dropped_and_counted():
    d = panel()
    extra = pd.DataFrame({"unit": [90, 91, 91, 92, 92], "year": [0, 1, 50, 0, 1], "x": range(5)})
    more = pd.concat([d, extra.assign(count=[1, 2, 3, 0, 0])], ignore_index=True)
    fit = bj.poisson("count ~ x | unit + year", more, cluster="unit")
    assert fit.absorbed[["singletons", "no_events"]].to_numpy().tolist() == [[2, 1], [1, 0]]
    assert (fit.n_dropped, len(fit.notes())) == (5, 1)
    plain = bj.poisson("count ~ x | unit + year", d, cluster="unit")
    pd.testing.assert_frame_equal(fit.summary(), plain.summary())


@pytest.mark.parametrize(("model", "response"), [(bj.linear, "y"), (bj.poisson, "count")])
def test_a_regressor_that_the_effects_absorb_changes_no_other(model, response):
    d = panel().assign(age=lambda d: 1990.1 + d.year - d.unit / 7)
    with pytest.warns(bj.BootjackWarning, match="explain all of 'age'"):
        boot = model(f"{response} ~ age + x | unit + year", d).bootstrap(n_resamples=64, rng=1)
    plain = model(f"{response} ~ x | unit + year", d).bootstrap(n_resamples=64, rng=1)
    assert boot.replicates["age"].isna().all()
    np.testing.assert_allclose(boot.replicates["x"], plain.replicates["x"], atol=1e-6)


def treated(count):
    return panel().assign(post=lambda d: 1.0 * (d.unit < count) * (d.year > 2))


@pytest.mark.parametrize(("model", "response"), [(bj.linear, "y"), (bj.poisson, "count")])
def test_one_treated_cluster_has_no_interval(model, response):
    fit = model(f"{response} ~ post + x | unit + year", treated(1), cluster="unit")
    for summary in (fit.summary(), fit.bootstrap(n_resamples=199, rng=1).summary()):
        assert summary["conf_low"].isna().tolist() == [True, False]


@pytest.mark.parametrize("sweeps", [False, True])
def test_few_treated_clusters_get_the_limits_of_dummies(sweeps, monkeypatch):
    monkeypatch.setattr(moments, "_sweeping_is_faster", lambda *sizes: sweeps)
    one, other = (
        bj.linear(f"y ~ post {effects}", treated(2), cluster="unit")
        .bootstrap(n_resamples=499, rng=1)
        .summary()
        .loc["post", ["conf_low", "conf_high", "n_undefined"]]
        .astype(float)
        for effects in ("| unit + year", "+ C(unit) + C(year)")
    )
    assert one["n_undefined"] > 30
    np.testing.assert_allclose(one, other, rtol=1e-6)


def test_a_regressor_with_no_events_is_infinite():
    d = treated(3)
    d.loc[d.post == 1, "count"] = 0
    with pytest.warns(bj.BootjackWarning, match="'post' -inf"):
        fit = bj.poisson("count ~ post + x | unit + year", d)
    rest = bj.poisson("count ~ x | unit + year", d[d.post == 0])
    assert fit.coef.tolist() == [-np.inf, pytest.approx(rest.coef["x"])]
    assert np.isfinite(fit.bootstrap(n_resamples=64, rng=1).replicates["x"]).all()
    d.loc[d.index[d.post == 1][0], "count"] = 1
    boot = bj.poisson("count ~ post + x | unit + year", d).bootstrap(n_resamples=199, rng=1)
    lacks = [boot.weights(i)[d.index[d.post == 1][0]] == 0 for i in range(20)]
    assert (~np.isfinite(boot.replicates["post"][:20])).tolist() == lacks


def test_a_group_with_no_events_is_not_certain():
    rng = np.random.default_rng(0)
    d = panel(400, 4).assign(post=lambda d: 1.0 * (d.unit < 60) * (d.year > 1))
    d["y"] = (rng.random(len(d)) < 0.03) & (d.unit >= 60)
    row = bj.linear_probability("y ~ post | unit + year", d, cluster="unit").summary().loc["post"]
    assert row.conf_high - row.estimate > 3 * row.std_error


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        (bj.logit, "y > 0 ~ x | unit", "only by a linear"),
        (bj.poisson, "count ~ 1 | x ~ z", "Instruments"),
        (bj.linear, "y ~ x | unit | year", "Cannot read"),
        (bj.linear, "y ~ x |", "Cannot read"),
        (bj.linear, "y ~ x | unit[year]", "Cannot absorb"),
        (bj.linear, "y ~ x | unit * year", "Cannot absorb"),
        (bj.linear, "y ~ x | untt", "unit"),
        (bj.linear, "y ~ x | unit^year", "No rows are left"),
        (bj.linear, "y ~ state | unit", "nothing to estimate"),
        (bj.poisson, "count ~ state | unit", "nothing to estimate"),
        (bj.linear, "y ~ 1 | x + w ~ z", "at least 2"),
        (bj.linear, "y ~ x | x ~ z", "endogenous"),
    ],
)
def test_refusals(model, formula, message):
    with pytest.raises(bj.BootjackError, match=message):
        model(formula, panel())


def test_a_saved_run_extends(tmp_path):
    d = panel()
    fit = bj.linear("y ~ w | unit + year | x ~ z", d, cluster="unit")
    fit.bootstrap(n_resamples=99, rng=1).save(tmp_path / "run.bj")
    longer = bj.load(tmp_path / "run.bj", data=d).extend(100)
    pd.testing.assert_frame_equal(longer.summary(), fit.bootstrap(n_resamples=199, rng=1).summary())


def test_few_treated_clusters_count_in_either_way():
    one, two = (
        bj.linear("y ~ post | unit + year", treated(2), cluster=ways).summary().loc["post"]
        for ways in ("unit", ["unit", "year"])
    )
    assert two.conf_high - two.conf_low >= (one.conf_high - one.conf_low) * (1 - 1e-9)


def test_it_is_no_schedule():
    with pytest.raises(bj.BootjackError, match="no schedule"):
        bj.linear("y ~ x | unit", panel()).simulate()
