"""Predictions of a fit and of its replicates."""

import numpy as np
import pandas as pd
import pytest
from effects.oracles import RESPONSES, RIGHT, people, predictor
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.effects import estimator as effect_source

KINDS = [*RESPONSES, "multinomial"]


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_match_statsmodels(kind):
    data, new = people(), people(6, seed=1).set_axis(list("uvwxyz"))
    fit = getattr(bj, kind)(f"{RESPONSES.get(kind, 'party')} ~ {RIGHT}", data)
    oracle = predictor(kind, data, np.ones(150))
    assert_allclose(fit.predict(), oracle(data), atol=1e-8)
    assert_allclose(fit.predict(new), oracle(new), atol=1e-8)
    assert list(fit.predict(new).index) == list("uvwxyz")

    boot = fit.bootstrap(n_resamples=70, rng=1)
    each, mean = boot.predict(new), boot.predict(new, average=True)
    expected = predictor(kind, data, boot.weights(65).to_numpy())(new)
    assert each.terms[0] == ("l:u" if kind == "multinomial" else "u")
    assert_allclose(each.estimate, oracle(new).T.ravel(), atol=1e-8)
    assert_allclose(each.replicates.iloc[65], expected.T.ravel(), atol=3e-6)
    assert_allclose(mean.replicates.iloc[65], expected.mean(axis=0), atol=3e-6)
    assert_allclose(each.extend(60).replicates, boot.extend(60).predict(new).replicates)


@pytest.mark.parametrize("average", [False, True])
def test_one_step_jackknife(average, monkeypatch):
    boot = bj.logit("ill ~ d + z", people(600)).bootstrap(n_resamples=2, rng=1)
    source = boot.predict(people(4), average=average)._stored.estimator
    exact = source.jackknife().values
    monkeypatch.setattr(effect_source, "EXACT_JACKKNIFE", 10)
    assert_allclose(source.jackknife().values, exact, atol=2e-4)


def test_missing_inputs():
    fit = bj.multinomial("party ~ log(x)", people())
    new, boot = {"x": [1.0, np.nan, -1.0]}, fit.bootstrap(n_resamples=99, rng=1)
    assert fit.predict(new).isna().all(axis=1).tolist() == [False, True, True]
    assert boot.predict(new).summary().conf_low.isna().tolist() == [False, True, True] * 3
    average = boot.predict(new, average=True)
    assert_allclose(average.estimate, fit.predict(new).iloc[0])
    assert "leaves out 2 rows" in average.notes()[0]
    assert fit.predict(people().iloc[:0]).shape == (0, 3)
    with pytest.raises(bj.BootjackError, match="no complete row"):
        boot.predict(people().iloc[:0])


def test_a_new_exposure():
    data = people()
    fit = bj.poisson("visits ~ z", data, exposure="w")
    rates = fit.predict() / data.w
    assert_allclose(fit.predict(data, exposure=np.ones(150)), rates)
    boot = fit.bootstrap(n_resamples=9, rng=1)
    assert_allclose(boot.predict(data, exposure="f").estimate, rates * data.f)
    with pytest.raises(bj.BootjackError, match="only to a model of counts"):
        bj.logit("ill ~ z", data).predict(exposure="w")


def test_under_separation():
    with pytest.warns(bj.BootjackWarning):
        fit = bj.logit("y ~ x", {"x": range(8), "y": [0] * 4 + [1] * 4})
    assert_allclose(fit.predict({"x": [-5, 3, 3.5, 4, 20]}), [0, 0, np.nan, 1, 1])
    with pytest.warns(bj.BootjackWarning):
        fit = bj.multinomial("y ~ g", {"g": list("aaaabbb"), "y": list("uvwwuvv")})
    assert_allclose(fit.predict({"g": ["a", "b"]}), [[0.25, 0.25, 0.5], [1 / 3, 2 / 3, 0]], 1e-6)


def test_under_aliasing():
    data = people().assign(twin=lambda d: 2 * d.z)
    with pytest.warns(bj.BootjackWarning):
        fit = bj.probit("ill ~ z + twin", data)
    new = pd.DataFrame({"z": [1, 1], "twin": [2, 3]})
    assert_allclose(fit.predict(new), [bj.probit("ill ~ z", data).predict(new)[0], np.nan])


SIZED = pd.DataFrame(
    {"t": [0, 0, 1, 1] * 2, "z": [0] * 4 + [1] * 4, "y": [0, 2, 1, 3, 0, 2, 10, 12]}
).assign(w=lambda d: 9 - 8 * d.z)


@pytest.mark.parametrize("option", ["weights", "frequency"])
@pytest.mark.parametrize("spec", ["w", "9 - 8 * z", SIZED.w.to_numpy()])
def test_averages_count_the_weights_as_an_effect_does(option, spec):
    boot = bj.linear("y ~ t * z", SIZED, **{option: spec}).bootstrap(n_resamples=20, rng=1)
    at = [boot.predict(SIZED.assign(t=t), average=True).estimate.item() for t in (0, 1)]
    assert_allclose([at[1] - at[0], boot.effect("t").estimate.item()], 1.9)


def test_rows_without_the_weights_count_equally_and_say_so():
    boot = bj.linear("y ~ t * z", SIZED, weights="w").bootstrap(n_resamples=20, rng=1)
    new = pd.DataFrame({"t": 1, "z": [0, 1]})
    average = boot.predict(new, average=True)
    assert_allclose(average.estimate, 6.5)
    assert "count equally" in " ".join(average.notes())
    assert_allclose(boot.predict(new.assign(w=[np.nan, 2]), average=True).estimate, 11)
    with pytest.raises(bj.BootjackError, match="'w' is negative"):
        boot.predict(new.assign(w=[-1, 2]), average=True)


def test_a_prediction_has_no_null_but_a_comparison_of_two_does():
    boot = bj.logit("ill ~ z", people()).bootstrap(n_resamples=99, rng=1)
    both = boot.predict({"z": [0, 1]})
    assert both.p_value().isna().all()
    assert both.p_value(0.5).notna().all()
    compared = both.derive(gap=lambda c: c["1"] - c["0"], ratio=lambda c: c["1"] / c["0"])
    assert_allclose(compared.p_value(), compared.p_value({"gap": 0, "ratio": 1}))


def test_rows_that_only_their_cluster_can_predict_are_resampled_with_it():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"state": np.repeat(np.arange(25), 6), "x": rng.normal(size=150)})
    data["y"] = data["x"] + rng.normal(size=25)[data["state"]] + rng.normal(size=150)
    boot = bj.linear("y ~ x + C(state)", data, cluster="state").bootstrap(n_resamples=199, rng=1)
    average = boot.predict(data.assign(x=1.0), average=True)
    row = average.summary().iloc[0]
    assert row["conf_low"] < row["estimate"] < row["conf_high"] < np.inf
    for i in range(3):
        again = boot.resample(i)
        expected = bj.linear("y ~ x + C(state)", again).predict(again.assign(x=1.0)).mean()
        assert average.replicates.iloc[i, 0] == pytest.approx(expected, abs=1e-5)
