"""Treatment effects, their overlap and balance."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels.api as sm
import statsmodels.formula.api as smf
from steps.confounded import study, with_chance

import bootjack as bj


def effect(d, formula="y ~ t * x", model=bj.linear, chance="t ~ x + z", sampling=None, **options):
    fits = model(formula, d, **sampling or {}), bj.logit(chance, d, **sampling or {})
    return bj.treatment_effect(*fits, **options)


@reference.needed
def test_nhefs_agrees_with_r():
    d = reference.data("data/nhefs.csv")
    rest = "sex + race + C(education) + C(exercise) + C(active) + " + " + ".join(
        f"{x} + I({x}**2)" for x in ("age", "smokeintensity", "smokeyrs", "wt71")
    )
    found = effect(d, f"wt82_71 ~ qsmk + qsmk:smokeintensity + {rest}", chance=f"qsmk ~ {rest}")
    expected = json.loads((reference.FOLDER / "applied.json").read_text())["nhefs"]
    assert found.estimate.to_dict() == pytest.approx(expected, rel=1e-8)


def redone(d, family, formula, target, scale, weights):
    w = d[weights] if weights else pd.Series(1.0, d.index)
    chance = smf.glm("t ~ x + z", d, family=sm.families.Binomial(), var_weights=w).fit(tol=1e-12)
    outcome = smf.glm(formula, d, family=family, var_weights=w).fit(tol=1e-12)
    d = d.dropna(subset=formula[0])
    w, y, p, means = w[d.index], d[formula[0]], chance.predict(d), []
    aim, tilt = (w * d.t, p) if target == "treated" else (w, 1)
    for value, own in ((0, 1 - p), (1, p)):
        m, inverse = outcome.predict(d.assign(t=value)), w * (d.t == value) * tilt / own
        mean = np.average(m, weights=aim)
        raw, weighted = np.average(y, weights=w * (d.t == value)), np.average(y, weights=inverse)
        means.append(np.array([raw, mean, weighted, mean + inverse @ (y - m) / aim.sum()]))
    return means[1] / means[0] if scale == "ratio" else means[1] - means[0]


@pytest.mark.parametrize("target", ["everyone", "treated"])
@pytest.mark.parametrize(
    ("model", "family", "formula", "scale", "sampling"),
    [
        (bj.linear, sm.families.Gaussian(), "y ~ t * x", "difference", {"cluster": "g"}),
        (bj.logit, sm.families.Binomial(), "b ~ C(t) + x", "ratio", {"frequency": "f"}),
        (bj.poisson, sm.families.Poisson(), "k ~ t + x", "ratio", {"weights": "f"}),
    ],
)
def test_replicates_are_the_steps_redone(model, family, formula, scale, sampling, target):
    d = study()
    d.loc[:9, "y"] = np.nan
    found = effect(d, formula, model, sampling=sampling, target=target, scale=scale)
    boot = found.bootstrap(n_resamples=70, rng=1)
    expected = redone(boot.resample(67), family, formula, target, scale, sampling.get("weights"))
    assert (abs(boot.replicates.loc[67] - expected) < 1e-4 * boot.summary()["std_error"]).all()


def test_labels_and_a_fitted_covariate():
    d = study()
    chance = bj.logit(
        "arm ~ x + z", named := d.assign(arm=np.where(d.t, "drug", "none")), event="drug"
    )
    boot = bj.treatment_effect(
        bj.linear("y ~ arm * p", named, fitted={"p": chance}), chance
    ).bootstrap(n_resamples=64, rng=1)
    again = with_chance(boot.resample(3))
    expected = redone(again, sm.families.Gaussian(), "y ~ t * p", "everyone", "difference", None)
    np.testing.assert_allclose(boot.replicates.loc[3], expected, atol=1e-5)


def test_doubly_robust_survives_either_wrong_model():
    d = study(20_000)
    wrong_outcome, wrong_chance = effect(d, "y ~ t").estimate, effect(d, chance="t ~ z").estimate
    assert min(wrong_outcome["regression"], wrong_chance["weighting"]) > 2
    assert [wrong_outcome["doubly_robust"], wrong_chance["doubly_robust"]] == pytest.approx(
        [1, 1], abs=0.1
    )


def test_the_delta_method_agrees_with_the_jackknife():
    boot = effect(study(900), "y ~ t + z").bootstrap("jackknife")
    errors = np.linalg.norm(boot._stored.estimator.model_loadings(), axis=1)
    np.testing.assert_allclose(errors, boot.summary()["std_error"], rtol=0.05)


def test_propensities_that_reach_0_or_1_claim_nothing():
    d = study()
    d.loc[:3, ["a", "t"]] = [["rare", 1], ["rare", 0], ["rare", 0], ["rare", 0]]
    boot = effect(d, chance="t ~ x + a").bootstrap(n_resamples=128, rng=1)
    limits = boot.summary()[["conf_low", "conf_high"]]
    assert np.isfinite(limits).all(axis=1).tolist() == [True, True, False, False]
    assert "reaches 0 or 1" in " ".join(boot.notes())
    d.loc[0, "t"] = 0
    with pytest.warns(bj.BootjackWarning, match="Separation"):
        everyone, treated = (
            effect(d, chance="t ~ x + a", target=each) for each in ("everyone", "treated")
        )
    assert everyone.estimate.isna().tolist() == [False, False, True, True]
    assert "In 4 of the rows" in str(everyone)
    assert treated.estimate.notna().all()


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_an_arm_without_events_is_not_certain(scale):
    d = study(200)
    d["b"] = (d.t == 0) & (d.index % 25 == 0)
    found = effect(d, "b ~ t", bj.linear_probability, scale=scale)
    high = found.bootstrap(n_resamples=199, rng=1).summary()["conf_high"]
    assert (high > (0.3 if scale == "ratio" else -0.003)).all()


def test_balance_and_overlap():
    d = with_chance(study())
    found, w = effect(d), np.where(d.t, 1 / d.p, 1 / (1 - d.p))
    scale = np.sqrt(d.groupby("t").x.var().mean())
    after = np.average(d.x, weights=w * d.t) - np.average(d.x, weights=w * (1 - d.t))
    expected = [*(means := d.groupby("t").x.mean()), np.diff(means).item() / scale, after / scale]
    np.testing.assert_allclose(found.balance().loc["x"], expected, rtol=1e-6)
    own, arm = w[d.t == 1], found.overlap().loc["treated"]
    assert arm["effective_rows"] == pytest.approx(own.sum() ** 2 / (own @ own))
    assert arm["highest"] == pytest.approx(d.p[d.t == 1].max())
    assert [each.get_text() for each in found.plot()[1].get_yticklabels()] in (
        ["x", "z"],
        ["z", "x"],
    )


def test_it_is_saved_and_extended(tmp_path):
    found = effect(d := study(), target="treated")
    found.bootstrap(n_resamples=100, rng=1).save(tmp_path / "run.bj")
    longer = bj.load(tmp_path / "run.bj", data=d).extend(30)
    assert longer.replicates.equals(found.bootstrap(n_resamples=130, rng=1).replicates)


def test_what_is_refused():
    d = study()
    chance = bj.logit("t ~ x", d)
    for message, call in {
        "does not have the treatment": lambda: effect(d, "y ~ x"),
        "reads the outcome": lambda: effect(d, chance="t ~ y"),
        "never negative": lambda: effect(d, scale="ratio"),
        "two values": lambda: bj.treatment_effect(chance, bj.linear("x ~ z", d)),
        "differ in weights": lambda: bj.treatment_effect(
            bj.linear("y ~ t", d, weights="f"), chance
        ),
        "cannot share": lambda: effect(d).bootstrap("wild"),
    }.items():
        with pytest.raises(bj.BootjackError, match=message):
            call()


def test_the_command(tmp_path):
    (d := study()).to_csv(tmp_path / "d.csv", index=False)
    words = [
        sys.executable,
        "-m",
        "bootjack",
        "treatment-effect",
        "d.csv",
        "y ~ t * x",
        "t ~ x + z",
    ]
    words += ["--target", "treated", "-B", "99", "--format", "json", "--plot", "p.png"]
    found = json.loads(subprocess.check_output(words, cwd=tmp_path))
    estimates = [row["estimate"] for row in found["results"]]
    assert estimates == pytest.approx(effect(d, target="treated").estimate.tolist())
    assert [row["covariate"] for row in found["balance"]["results"]] == ["x", "z"]
    assert (tmp_path / "p.png").stat().st_size


def test_a_flat_prior_gives_a_posterior_about_the_estimate():
    boot = effect(study()).bootstrap(n_resamples=999, rng=1)
    found = bj.posterior(boot, "doubly_robust", prior=bj.dist.normal(0, 100)).summary().iloc[0]
    own = boot.summary().loc["doubly_robust"]
    assert found["estimate"] == pytest.approx(own["estimate"], abs=0.03)
    assert found["std_error"] == pytest.approx(own["std_error"], rel=0.15)
