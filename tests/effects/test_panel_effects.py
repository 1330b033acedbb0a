"""Effects, predictions and Bayes readings with absorbed effects or instruments."""

import numpy as np
import pandas as pd
import pytest

import bootjack as bj


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(240, 3)), columns=["z", "w", "u"])
    d = d.assign(unit=np.arange(240) // 6, year=np.arange(240) % 6, p=rng.uniform(1, 2, 240))
    d = d.assign(x=d.z + d.u, kind=rng.choice(list("abc"), 240), treated=1 * (d.unit < 20))
    return d.assign(y=d.x * d.w + d.u + rng.normal(size=240), k=rng.poisson(np.exp(1 + d.w / 3)))


@pytest.mark.parametrize("scheme", ["case", "wild"])
@pytest.mark.parametrize("variable", ["x", "kind"])
def test_effects_are_those_of_dummies(d, scheme, variable):
    one, other = (
        bj.linear(f"y ~ x * w + kind * w {effects}", d, cluster="unit", weights="p")
        .bootstrap(scheme, 99, rng=1)
        .effect(variable)
        for effects in ("| unit + year", "+ C(unit) + C(year)")
    )
    pd.testing.assert_frame_equal(one.replicates, other.replicates, atol=1e-6)


def test_effects_read_the_stored_coefficients(d, monkeypatch):
    boot = bj.linear("y ~ x + w | unit + year", d, cluster="unit").bootstrap(n_resamples=99, rng=1)
    monkeypatch.delattr("bootjack.models.panels.refits.LinearRefits.solve")
    np.testing.assert_allclose(boot.effect("x").replicates["x"], boot.replicates["x"])


def test_a_variable_that_the_effects_hold_has_no_effect(d):
    boot = bj.linear("y ~ w + treated:w | unit", d).bootstrap(n_resamples=99, rng=1)
    assert boot.effect().terms == ("w",)
    with pytest.raises(bj.BootjackError, match="hold part of the effect of 'treated'"):
        boot.effect("treated")


def test_an_endogenous_regressors_effect_has_its_limits(d):
    boot = bj.linear("y ~ w | x ~ z", d).bootstrap(n_resamples=99, rng=1)
    pd.testing.assert_series_equal(
        boot.effect("x").summary().loc["x", :"conf_high"], boot.summary().loc["x", :"conf_high"]
    )
    at = boot.predict({"w": [1.0], "x": [2.0]})
    np.testing.assert_allclose(at.replicates.iloc[:, 0], boot.replicates @ [1, 1, 2])


@pytest.mark.parametrize(("model", "y"), [(bj.linear, "y"), (bj.poisson, "k")])
def test_predictions_are_those_of_dummies(d, model, y):
    one, other = (
        model(f"{y} ~ x {effects}", d.iloc[3:], offset="w / 9")
        for effects in ("| unit + year + kind", "+ C(unit) + C(year) + kind")
    )
    np.testing.assert_allclose(one.predict(), other.predict())
    new = d.head(9).assign(x=2.0)
    np.testing.assert_allclose(one.predict(new), other.predict(new))


def test_rows_that_the_effects_do_not_fix_have_no_prediction(d):
    fit = bj.linear("y ~ x | unit + year", d.assign(year=d.year + 10 * d.treated))
    new = pd.DataFrame({"x": 0, "unit": [0, 0, 99, np.nan], "year": [10, 0, 10, 10]})
    assert fit.predict(new).isna().tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("model", "formula"),
    [(bj.linear, "y ~ w | unit"), (bj.poisson, "k ~ w | year"), (bj.linear, "y ~ w | x ~ z")],
)
def test_bayes_readings(d, model, formula):
    boot = model(formula, d, cluster="unit").bootstrap(n_resamples=999, rng=1)
    assert "w" in str(bj.implied_prior(boot, "w"))
    assert "the bootstrap's" in str(bj.posterior(boot, "w", prior=bj.priors.flat()))
