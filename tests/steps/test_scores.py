"""Statistics of fitted columns, and validation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn import metrics
from steps.confounded import IPW, study, with_chance

import bootjack as bj
from bootjack import stats


@pytest.mark.parametrize("sampling", [{}, {"cluster": "g"}, {"frequency": "f"}])
def test_statistics_are_the_steps_redone(sampling):
    d = study()
    d.loc[:9, "y"] = d.loc[20:22, "z"] = np.nan
    asked = {
        "auc": stats.auc("t", "p"),
        "brier": stats.brier("t", "p"),
        "median": stats.median("y * p"),
        "f1": stats.f1("t", "p > 0.5"),
        "r": stats.correlation("y", "p"),
        "own": lambda rows: (rows.p * rows.x).mean(),
    }
    fitted = {"p": bj.logit("t ~ x + z", d, **sampling)}
    boot = bj.bootstrap(d, asked, fitted=fitted, n_resamples=70, rng=1, **sampling)
    for i in (1, 68):
        a = with_chance(boot.resample(i).dropna(subset="z"))
        expected = [
            metrics.roc_auc_score(a.t, a.p),
            metrics.brier_score_loss(a.t, a.p),
            (a.y * a.p).median(),
            metrics.f1_score(a.t, a.p > 0.5),
            a.y.corr(a.p),
            (a.p * a.x).mean(),
        ]
        np.testing.assert_allclose(boot.replicates.loc[i], expected, atol=2e-6)
    assert np.isfinite(boot.summary()[["conf_low", "conf_high"]]).all(axis=None)


@pytest.mark.parametrize("scheme", ["case", "bayesian", "block", "subsample", "jackknife"])
def test_a_weighted_difference_is_the_weighted_regression(scheme):
    d = study(120)
    options = {"fitted": {"p": bj.logit("t ~ x + z", d)}, "weights": IPW}
    scheme = bj.schemes.Block(5) if scheme == "block" else scheme
    run = {"scheme": scheme, "rng": 1, "n_resamples": None if scheme == "jackknife" else 64}
    means = bj.bootstrap(d, stats.mean("y"), compare="t", **options, **run)
    slope = bj.linear("y ~ t", d, **options).bootstrap(**run)
    np.testing.assert_allclose(means.replicates.iloc[:, 2], slope.replicates["t"], atol=1e-6)


def test_a_statistic_is_saved_with_its_fits_and_strata(tmp_path):
    d = study()
    options = {"fitted": {"p": bj.logit("t ~ x", d)}, "strata": "a", "rng": 1}
    bj.bootstrap(d, stats.auc("t", "p"), n_resamples=100, **options).save(tmp_path / "run.bj")
    longer = bj.bootstrap(d, stats.auc("t", "p"), n_resamples=130, **options)
    assert bj.load(tmp_path / "run.bj", data=d).extend(30).replicates.equals(longer.replicates)
    assert longer.resample(3).a.value_counts().equals(d.a.value_counts())


def test_a_statistic_refuses_fitted_groups_and_trimming():
    d = study()
    fitted = {"p": bj.logit("t ~ x", d)}
    with pytest.raises(bj.BootjackError, match="cannot be fitted"):
        bj.bootstrap(d, stats.mean("y"), compare="p > 0.5", fitted=fitted)
    with pytest.raises(bj.BootjackError, match="trimming"):
        bj.bootstrap(d, stats.mean("y"), weights="p > 0.5", fitted=fitted, n_resamples=64)


@pytest.mark.parametrize("sampling", [{}, {"cluster": "g"}])
def test_validation_is_harrells_loop(sampling):
    d = study(120)
    boot = bj.logit("t ~ x + z + a", d, **sampling).bootstrap(n_resamples=15, rng=1)
    scorers = {
        "auc": metrics.roc_auc_score,
        "brier": metrics.brier_score_loss,
        "accuracy": lambda y, p, **w: metrics.accuracy_score(y, p > 0.5, **w),
        "average_precision": metrics.average_precision_score,
    }
    found, scores = boot.validate(list(scorers)), []
    for i in range(15):
        p, w = smf.logit("t ~ x + z + a", boot.resample(i)).fit(disp=0).predict(d), boot.weights(i)
        sets = w, None, 1.0 * (w == 0)
        scores.append([[f(d.t, p, sample_weight=s) for f in scorers.values()] for s in sets])
    inside, whole, outside = np.mean(scores, axis=0)
    p = smf.logit("t ~ x + z + a", d).fit(disp=0).predict(d)
    apparent = np.array([f(d.t, p) for f in scorers.values()])
    np.testing.assert_allclose(found["corrected"], apparent - (inside - whole), atol=1e-6)
    np.testing.assert_allclose(found["out_of_bag"], outside, atol=1e-6)
    chance = np.mean(np.subtract.outer(d.t.to_numpy(), p.to_numpy()) ** 2)
    weight = 0.632 / (1 - 0.368 * (outside[1] - apparent[1]) / (chance - apparent[1]))
    expected = (1 - weight) * apparent[1] + weight * outside[1]
    assert found.loc["brier", "632_plus"] == pytest.approx(expected, abs=1e-6)


def test_validation_sees_through_a_fit_to_noise():
    rng = np.random.default_rng(1)
    data = {f"x{j}": rng.normal(size=150) for j in range(26)}
    found = bj.linear("x0 ~ .", data).bootstrap(n_resamples=200, rng=1).validate().loc["r2"]
    assert found["apparent"] > 0.1 > 0.03 > found["corrected"] > found["out_of_bag"]


def test_validation_refuses_what_it_cannot_do():
    fit = bj.linear("y ~ x", study())
    with pytest.raises(bj.BootjackError, match="leave some units out"):
        fit.bootstrap("bayesian", 64).validate()
    with pytest.raises(bj.BootjackError, match="two outcomes"):
        fit.bootstrap("case", 64).validate("auc")


def test_a_fitted_column_with_two_values_keeps_the_fits_uncertainty():
    d = study(400).assign(s=lambda d: (d.x > 0).astype(int))
    options = {"by": "s", "n_resamples": 499, "rng": 1}
    fitted = bj.bootstrap(d, stats.mean("p"), fitted={"p": bj.logit("t ~ s", d)}, **options)
    plain = bj.bootstrap(d, stats.mean("t"), **options)  # the same, since the model is saturated
    limits = ["conf_low", "conf_high"]
    np.testing.assert_allclose(fitted.summary()[limits], plain.summary()[limits], atol=0.02)


@pytest.mark.parametrize("side", [">", "<"])
def test_a_share_past_a_threshold_that_only_replicates_cross(side):
    d = study(400).assign(s=lambda d: (d.x > 0).astype(int))
    top = d.groupby("s").t.mean().max()
    share = stats.proportion(f"p {side} {top + 0.01}")
    boot = bj.bootstrap(d, share, fitted={"p": bj.logit("t ~ s", d)}, n_resamples=199, rng=1)
    row = boot.summary().iloc[0]
    assert row.n_undefined == 0
    assert 0 <= row.conf_low < row.conf_high - 0.4 < row.conf_high <= 1


@pytest.mark.parametrize("rare", ["a", "z"])  # the reference level, and another
def test_validation_predicts_a_lost_level_with_the_average_effect(rare):
    rng = np.random.default_rng(2)
    d = pd.DataFrame({"g": [rare] * 2 + ["m", "n"] * 29, "x": rng.normal(size=60)})
    d["y"] = 5 * d.x + 3 * (d.g == "m") + rng.normal(size=60)
    boot, errors = bj.linear("y ~ x + g", d).bootstrap(n_resamples=30, rng=1), []
    assert any(not boot.weights(i)[:2].any() for i in range(30))
    for i in range(30):
        fitted = smf.ols("y ~ 0 + g + x", boot.resample(i)).fit().params
        effects = d.g.map(lambda level, own=fitted: own.get(f"g[{level}]", np.nan))
        residuals = d.y - fitted["x"] * d.x - effects.fillna(effects.mean())
        errors.append(residuals[boot.weights(i) == 0].abs().mean())
    assert boot.validate("mae").loc["mae", "out_of_bag"] == pytest.approx(np.mean(errors))
