"""Average effects against R, and their replicates against refits in statsmodels."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import reference
from effects.oracles import RESPONSES, RIGHT, effects, people
from numpy.testing import assert_allclose, assert_array_equal

import bootjack as bj
from bootjack.effects import estimator as effect_source

KINDS = [*RESPONSES, "multinomial"]
TERMS = ("x", "d[1 - 0]", "g[b - a]", "g[c - a]", "z")


def fitted(kind, data, **options):
    return getattr(bj, kind)(f"{RESPONSES.get(kind, 'party')} ~ {RIGHT}", data, **options)


def assert_within(found, expected, effect, share=2e-5):
    """The solver is good to 1e-5 standard errors, and the oracle's differences to about 1e-8."""
    assert (np.abs(found - expected) <= share * effect.replicates.std().to_numpy() + 1e-7).all()


@reference.needed
@pytest.mark.parametrize("model", ["logit", "probit", "poisson"])
def test_estimates_match_r(model):
    cases = json.loads((reference.FOLDER / "fits.json").read_text())
    (case,) = [each for each in cases if "ame" in each and each["model"] == model]
    fit = getattr(bj, model)(case["formula"], reference.data(case["data"]))
    expected = {
        "{variable}[{level} - {reference}]".format(**e) if "level" in e else e["variable"]: e
        for e in case["ame"]
    }
    found = fit.bootstrap(n_resamples=10, rng=1).effect().estimate
    assert list(found.index) == list(expected)
    assert_allclose(found, [each["estimate"] for each in expected.values()], rtol=1e-7)


@pytest.mark.parametrize("scale", ["difference", "ratio"])
@pytest.mark.parametrize("kind", KINDS)
def test_replicates_match_refits(kind, scale):
    data = people()
    effect = fitted(kind, data).bootstrap(n_resamples=70, rng=1).effect(scale=scale)
    assert_allclose(effect.estimate, effects(kind, data, np.ones(150), scale), atol=1e-7)
    expected = effects(kind, data, effect.weights(66).to_numpy(), scale)
    assert_within(effect.replicates.iloc[66], expected, effect)


def test_names():
    data = people().assign(flag=lambda d: d.d == 1)
    boot = fitted("multinomial", data).bootstrap(n_resamples=20, rng=1)
    assert boot.effect().terms == tuple(f"{party}:{term}" for party in "lmr" for term in TERMS)
    assert_allclose(boot.effect("z").replicates.sum(axis=1), 0, atol=1e-14)
    boot = bj.logit("ill ~ C(g, Treatment('c')) + flag + z", data).bootstrap(n_resamples=20, rng=1)
    assert boot.effect(scale="ratio").terms == ("g[a / c]", "g[b / c]", "flag[True / False]", "z")


@pytest.mark.parametrize("kind", ["linear", "poisson"])
@pytest.mark.parametrize(
    ("options", "scheme"),
    [
        ({"weights": "w", "frequency": "f"}, "case"),
        ({"weights": "w", "frequency": "f", "cluster": "site"}, "bayesian"),
        ({"cluster": "site"}, "jackknife"),
        ({"weights": "w"}, bj.schemes.Subsample(m=100)),
        ({}, "block"),
        ({"weights": "w"}, bj.schemes.Survey(["r0", "r1", "r2", "r3"], design="sdr")),
    ],
)
def test_weighting_schemes(kind, options, scheme):
    data, rng = people(), np.random.default_rng(1)
    data = data.assign(**{f"r{k}": data.w * rng.uniform(0.5, 1.5, 150) for k in range(4)})
    fixed = scheme == "jackknife" or isinstance(scheme, bj.schemes.Survey)
    effect = fitted(kind, data, **options).bootstrap(scheme, None if fixed else 99, rng=1).effect()
    raw = effects(kind, data, effect.weights(3).to_numpy())
    expected = effect.estimate + effect._stored.provenance.spread * (raw - effect.estimate)
    assert_within(effect.replicates.iloc[3], expected, effect, 1e-4)
    assert np.isfinite(effect.summary()[["conf_low", "conf_high"]]).all(axis=None)


@pytest.mark.parametrize(
    ("kind", "scheme"), [("linear", "wild"), ("linear", "residual"), ("logit", "parametric")]
)
def test_response_schemes_keep_the_rows_of_the_fit(kind, scheme):
    fit = fitted(kind, people(), frequency="f", weights="w")
    effect = fit.bootstrap(scheme, 99, rng=1).effect(scale="ratio")
    data = effect.resample(7)
    assert_within(effect.replicates.iloc[7], effects(kind, data, data.w, "ratio"), effect)
    assert np.isfinite(effect.summary()[["conf_low", "conf_high"]]).all(axis=None)


def test_many_rows_come_in_slabs():
    data = people(40_000)
    boot = bj.poisson("visits ~ d + z", data).bootstrap(n_resamples=3, rng=1)
    (a, b, c), w = boot.replicates.iloc[2], boot.weights(2)
    base = np.exp(a + c * data.z)
    expected = [base * np.expm1(b), c * base * np.exp(b * data.d)]
    assert_allclose(boot.effect().replicates.iloc[2], np.average(expected, 1, w), rtol=1e-11)


@pytest.mark.parametrize("kind", ["linear", "probit", "multinomial"])
def test_exact_jackknife(kind):
    data = people()
    effect = fitted(kind, data, frequency="f").bootstrap(n_resamples=99, rng=1).effect()
    expected = effects(kind, data, data.f.to_numpy() - (np.arange(150) == 4))
    assert_within(effect._stored.estimator.jackknife().values[4], expected, effect)


@pytest.mark.parametrize("options", [{"frequency": "f", "weights": "w"}, {"cluster": "site"}])
@pytest.mark.parametrize("scale", ["difference", "ratio"])
@pytest.mark.parametrize("kind", ["linear", "logit", "multinomial"])
def test_one_step_jackknife_is_near_the_exact(kind, scale, options, monkeypatch):
    effect = (
        fitted(kind, people(900), **options).bootstrap(n_resamples=2, rng=1).effect(scale=scale)
    )
    exact = effect._stored.estimator.jackknife().values - effect.estimate.to_numpy()
    monkeypatch.setattr(effect_source, "EXACT_JACKKNIFE", 10)
    error = effect._stored.estimator.jackknife().values - effect.estimate.to_numpy() - exact
    assert (np.linalg.norm(error, axis=0) < 0.1 * np.linalg.norm(exact, axis=0)).all()


def test_one_step_jackknife_removes_the_unit_from_the_average():
    data = people(2000).assign(y=lambda d: d.z**2)
    effect = bj.linear("y ~ I(z**2)", data).bootstrap(n_resamples=2, rng=1).effect()
    assert_allclose(
        effect._stored.estimator.jackknife().values[:, 0], 2 * (data.z.sum() - data.z) / 1999
    )


def test_the_result_is_a_whole_bootstrap():
    fit = fitted("logit", people())
    effect = fit.bootstrap(n_resamples=100, rng=1).effect()
    longer = fit.bootstrap(n_resamples=300, rng=1, workers=1).effect()
    assert_allclose(effect.extend(200).replicates, longer.replicates, atol=1e-12)
    with ThreadPoolExecutor(2) as pool:
        elsewhere = fit.bootstrap(n_resamples=300, rng=1, executor=pool).effect()
    assert_array_equal(elsewhere.replicates, longer.replicates)
    assert pickle.loads(pickle.dumps(effect._stored.estimator.effects)).width == 5
    doubled = longer.derive(twice=lambda c: 2 * c["z"]).summary(method="bca")
    assert_allclose(doubled.conf_low, 2 * longer.summary(method="bca").conf_low["z"])
    assert repr(effect.derive(twice=lambda c: 2 * c["z"])).count("response schedule") == 1


def test_a_ratio_is_tested_against_one():
    ratio = bj.logit("ill ~ d + z", people()).bootstrap(rng=1).effect("d", scale="ratio")
    p = ratio.p_value().iloc[0]
    assert p == ratio.p_value(1).iloc[0] > 0.01
    assert np.abs(ratio.summary(1 - p)[["conf_low", "conf_high"]] - 1).min(axis=None) < 1e-6


def test_exposure():
    data = pd.DataFrame({"y": [10, 20, 40, 80], "x": [0, 0, 1, 1], "t": [10, 20, 20, 40]})
    for exposure in ("t", data.t.to_numpy()):
        fit = bj.poisson("y ~ x", data, exposure=exposure)
        assert_allclose(fit.coef, [0, np.log(2)], atol=1e-9)
        assert_allclose(fit.predict(data), data.y)
        assert_allclose(fit.bootstrap(n_resamples=99, rng=1).effect("x").estimate, 22.5)


def test_exposure_in_replicates():
    data = pd.DataFrame({"t": [1, 10, 100, 1000] * 2, "x": np.repeat([0, 1], 4)})
    fit = bj.poisson("y ~ x", data.assign(y=data.t * (1 + data.x)), exposure="t")
    boot = fit.bootstrap(n_resamples=500, rng=1)
    assert_allclose(boot.summary().std_error, 0, atol=1e-9)
    assert_allclose(boot.effect(scale="ratio").replicates.dropna(), 2)


def test_a_variable_moves_the_exposure_and_offset():
    data = people()
    fit = bj.poisson("visits ~ x + z", data, exposure="x", offset="z / 2 + w")
    boot, mu = fit.bootstrap(n_resamples=9, rng=1), fit.predict()
    expected = [(mu * (fit.coef["x"] + 1 / data.x)).mean(), mu.mean() * (fit.coef["z"] + 0.5)]
    assert_allclose(boot.effect().estimate, expected, rtol=1e-7)
    assert_allclose(boot.effect("w").estimate, mu.mean())
    assert_allclose(boot.effect("z", scale="ratio").replicates.z, np.exp(boot.replicates.z + 0.5))


UNIT = np.linspace(0, 1, 61)


@pytest.mark.parametrize(
    ("term", "x", "derivative"),
    [
        ("x", 1e9 + UNIT, lambda x: 1),
        ("scale(x)", 1e9 + UNIT, lambda x: 1 / x.std(ddof=1)),
        ("I((x - 1e9)**3)", 1e9 + UNIT, lambda x: 3 * (x - 1e9) ** 2),
        ("log(x - 1e9 + 1)", 1e9 + UNIT, lambda x: 1 / (x - 1e9 + 1)),
        ("log(x)", 1e6 + UNIT, lambda x: 1 / x),
        ("log(x)", 10 ** (14 * UNIT - 9), lambda x: 1 / x),
        ("log(x - 5)", 5 + 10 ** (7 * UNIT - 6), lambda x: 1 / (x - 5)),
        ("log(x + 1)", 1e4 * UNIT, lambda x: 1 / (x + 1)),
        ("sqrt(1.0001 - x)", UNIT, lambda x: -0.5 / np.sqrt(1.0001 - x)),
        ("I(x**1.5)", UNIT, lambda x: 1.5 * np.sqrt(x)),
        ("sin(x)", 1000 * UNIT, np.cos),
        ("np.maximum(x - 0.5001, 0)", UNIT, lambda x: x > 0.5001),
        ("I(x + (x >= 30))", np.arange(61.0), lambda x: 1),
        ("I(x + floor(x))", np.arange(61.0) / 4 + 0.1, lambda x: 1),
    ],
)
def test_slopes_through_transforms(term, x, derivative):
    data = pd.DataFrame({"x": x, "y": UNIT + np.random.default_rng(0).normal(size=61)})
    fit = bj.linear(f"y ~ {term}", data)
    effect = fit.bootstrap(n_resamples=2, rng=1).effect()
    assert_allclose(effect.estimate, fit.coef.iloc[1] * np.mean(derivative(x)), rtol=1e-6)


@pytest.mark.parametrize("term", ["bs(x, df=5, extrapolation='raise')", "poly(x, 3)"])
def test_slopes_through_bases(term):
    data = pd.DataFrame({"x": UNIT, "y": UNIT**3})
    effect = bj.linear(f"y ~ {term}", data).bootstrap(n_resamples=2, rng=1).effect()
    assert_allclose(effect.estimate, 3 * np.mean(UNIT**2), rtol=1e-7)


def test_large_values_leave_replicates_as_they_are():
    data = people().assign(z=lambda d: (d.z + 1e11) - 1e11)
    near, far = (
        bj.logit("ill ~ z + d", each).bootstrap(n_resamples=64, rng=1).effect()
        for each in (data, data.assign(z=data.z + 1e11))
    )
    assert_within(far.replicates.to_numpy(), near.replicates.to_numpy(), near, 1e-4)


@pytest.mark.parametrize(
    ("term", "note"), [("sqrt(x)", "no finite slope"), ("I(x > 0.3)", "steps")]
)
def test_a_missing_slope_is_not_invented(term, note):
    data = people(61).assign(x=UNIT)
    effect = bj.logit(f"ill ~ {term} + z", data).bootstrap(n_resamples=99, rng=1).effect()
    assert effect.estimate.isna().tolist() == effect.replicates.isna().all().tolist() == [1, 0]
    assert note in repr(effect)


def test_refusals():
    boot = bj.probit("ill ~ z", people()).bootstrap(n_resamples=9, rng=1)
    for call, message in [
        (lambda: boot.effect("x"), "Unknown variable 'x'"),
        (lambda: boot.effect(scale="odds"), "Unknown scale"),
        (lambda: boot.effect().effect(), r"fit.bootstrap\(\)"),
        (boot.ratios, "neither an odds ratio"),
        (lambda: boot.shares("g"), "bj.choice"),
        (lambda: boot.willingness_to_pay("z"), "bj.choice"),
        (bj.logit("ill ~ 1", people()).bootstrap(n_resamples=9, rng=1).effect, "no variable"),
    ]:
        with pytest.raises(bj.BootjackError, match=message):
            call()
