"""Two-stage least squares, and Anderson and Rubin's limits."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels.formula.api as smf

import bootjack as bj


def market(n=300, strength=0.5, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 6)), columns=["z1", "z2", "z3", "w", "u", "v"])
    d = d.assign(firm=rng.integers(25, size=n), year=rng.integers(5, size=n))
    d = d.assign(x=strength * d.z1 + d.w / 2 + d.u, x2=d.z2 - d.z3 + d.v, p=rng.uniform(1, 3, n))
    return d.assign(y=d.x + d.w + 0.8 * d.u + rng.normal(size=n))


def applied(name):
    answers = json.loads((reference.FOLDER / "applied.json").read_text())[name]
    return reference.data(f"data/{name}.csv"), answers


@reference.needed
def test_card():
    d, r = applied("card")
    fit = bj.linear("lwage ~ exper + expersq + black + smsa + south | educ ~ nearc4", d)
    found = {
        "coef": fit.coef,
        "se": fit.summary().std_error,
        "se_hc0": fit.summary("hc0").std_error,
    }
    for key, values in found.items():
        assert values.rename({"Intercept": "(Intercept)"}).to_dict() == pytest.approx(r[key])
    assert fit.first_stage_f["educ"] == pytest.approx(r["first_stage_f"])
    assert "first-stage F of educ: 16.7" in str(fit)


@reference.needed
def test_castle():
    d, r = applied("castle")
    fit = bj.linear("l_homicide ~ post | sid + year", d, cluster="sid")
    assert fit.coef["post"] == pytest.approx(r["coef"])
    small = 50 / 49 * 549 / (550 - 12)
    assert fit.summary().std_error["post"] == pytest.approx(r["se_cr0"] * small**0.5)
    weighted = bj.linear("l_homicide ~ post | sid + year", d, weights="popwt")
    assert weighted.coef["post"] == pytest.approx(r["coef_weighted"])


@pytest.mark.parametrize("effects", ["0", "firm + year"])
@pytest.mark.parametrize("options", [{}, {"cluster": "firm", "weights": "p"}], ids=str)
def test_replicates_are_refits(effects, options):
    d = market()
    boot = bj.linear(f"y ~ w | {effects} | x + x2 ~ z1 + z2 + z3", d, **options).bootstrap(
        n_resamples=70, rng=1
    )
    levels = pd.get_dummies(d[["firm", "year"]].astype(str)) if effects != "0" else d[["w"]] * 0 + 1
    for i in (0, 69):
        root = np.sqrt(boot.weights(i).to_numpy())[:, None]
        x, z = (
            np.hstack([d[own], levels]) * root
            for own in (["x", "x2", "w"], ["z1", "z2", "z3", "w"])
        )
        fitted = z @ np.linalg.lstsq(z, x, rcond=1e-11)[0]
        exact = np.linalg.lstsq(fitted, d.y * root[:, 0], rcond=1e-11)[0][:3]
        np.testing.assert_allclose(boot.replicates[["x", "x2", "w"]].iloc[i], exact, atol=1e-7)


@pytest.mark.parametrize("instruments", ["z1", "z1 + z2 + z3"])
def test_the_limits_are_where_the_reduced_form_rejects(instruments):
    d = market(strength=0.3)
    row = bj.linear(f"y ~ w | x ~ {instruments}", d).summary().loc["x"]
    for limit in (row.conf_low, row.conf_high):
        reduced = smf.ols(f"e ~ w + {instruments}", d.assign(e=d.y - limit * d.x)).fit()
        assert reduced.f_test(instruments.replace(" +", ",")).pvalue == pytest.approx(
            0.05, rel=0.01
        )


@pytest.mark.parametrize("scheme", ["case", "bayesian", "wild", "residual", "block", "jackknife"])
def test_an_irrelevant_instrument_bounds_nothing(scheme):
    fit = bj.linear("y ~ w | x ~ z1", market(strength=0.0))
    boot = fit.bootstrap(scheme, None if scheme == "jackknife" else 199, rng=1)
    for summary in (fit.summary(), boot.summary()):
        assert summary.loc[["x", "w"], ["conf_low", "conf_high"]].abs().eq(np.inf).all(axis=None)
    assert any("weak" in note for note in boot.notes())


def test_two_regressors_with_one_good_instrument_are_unbounded():
    d = market().assign(x2=lambda d: d.z1 + d.v)
    fit = bj.linear("y ~ w | x + x2 ~ z1 + z2", d)
    assert (fit.first_stage_f < 4).all()
    assert (fit.bootstrap(n_resamples=199, rng=1).summary().conf_high[["x", "x2"]] == np.inf).all()


def test_a_perfect_instrument_is_least_squares():
    d = market().assign(z1=lambda d: 2 * d.x)
    columns = ["estimate", "std_error", "conf_low", "conf_high"]
    two, one = (bj.linear(f, d).summary()[columns] for f in ("y ~ w | x ~ z1", "y ~ w + x"))
    pd.testing.assert_frame_equal(two, one, rtol=1e-4)


def test_it_cannot_be_simulated():
    with pytest.raises(bj.BootjackError, match="cannot be simulated"):
        bj.linear("y ~ w | x ~ z1", market()).bootstrap("parametric", 64)
