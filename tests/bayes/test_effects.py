"""The delta-method likelihood of effects, and the sceptical prior."""

import math

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import special

import bootjack as bj
from tests.steps.test_gformula import study

D, Z = study(600), special.ndtri(0.975)
RUN = {"n_resamples": 1999, "rng": 1}


def likelihood_sd(boot, term=None):
    return bj.implied_prior(boot, term).summary()["likelihood_sd"].item()


def test_an_average_slope_has_the_error_that_statsmodels_gives_it():
    effect = bj.logit("e ~ m + x", D).bootstrap("parametric", **RUN).effect("m")
    expected = smf.logit("e ~ m + x", D).fit(disp=0).get_margeff().margeff_se[0]
    assert likelihood_sd(effect) == pytest.approx(expected, 1e-3)


def test_an_indirect_effect_has_sobels_error():
    m, y = smf.ols("m ~ t + x", D).fit(), smf.ols("y ~ t + m + x", D).fit()
    boot = bj.together(m=bj.linear("m ~ t + x", D), y=bj.linear("y ~ t + m + x", D))
    found = boot.bootstrap(**RUN).mediation("y", treatment="t", mediator="m")
    sobel = math.hypot(m.params["t"] * y.bse["m"], y.params["m"] * m.bse["t"])
    assert likelihood_sd(found, "indirect") == pytest.approx(sobel, 1e-3)


def test_drawing_the_rows_adds_to_an_effect_that_varies_between_them():
    d = D.assign(y=D.y + 10 * D.t * D.x)
    boot = bj.linear("y ~ t * x", d).bootstrap(**RUN)
    for each in (boot.effect("t"), boot.intervene("y", {"on": {"t": 1}})):
        assert likelihood_sd(each) == pytest.approx(each.summary().std_error.item(), 0.06)


def test_the_doubly_robust_estimate_agrees_with_its_likelihood():
    study = bj.treatment_effect(bj.linear("y ~ t + x", D), bj.logit("t ~ x", D))
    boot = study.bootstrap(**RUN)
    error = boot.summary().std_error["doubly_robust"]
    assert likelihood_sd(boot, "doubly_robust") == pytest.approx(error, 0.1)
    with pytest.raises(bj.BootjackError, match="reads models' coefficients"):
        boot.intervene("y", {"on": {"t": 1}})


def test_few_rows_keep_the_bootstraps_spread():
    effect = bj.linear("y ~ m", D[:6]).bootstrap(**RUN).effect("m")
    assert "needs more data" in " ".join(str(bj.posterior(effect, prior=bj.priors.flat())).split())


@pytest.mark.parametrize("sign", [1, -1])
def test_the_sceptical_prior_is_that_of_matthews(sign):
    boot = bj.bootstrap(sign * (D.x + 0.2), "mean", **RUN)
    estimate, error = boot.summary().iloc[0, :2]
    found = bj.sceptical_prior(boot, log_likelihood="normal")
    assert found.sd == pytest.approx(error / math.sqrt((estimate / error / Z) ** 2 - 1), 2e-3)
    assert found.plot().get_xlabel() == "mean"


@pytest.mark.parametrize("likelihood", ["model", "bootstrap"])
def test_a_ratio_and_its_inverse_survive_the_same_doubt(likelihood):
    odds = [bj.logit("e ~ t", D, event=k).bootstrap(**RUN).ratios() for k in (0, 1)]
    one, other = (bj.sceptical_prior(each, "t", log_likelihood=likelihood) for each in odds)
    assert one.sd == pytest.approx(other.sd, 0.01)
    assert one.summary().eval("prior_low * prior_high").item() == pytest.approx(1)


def test_an_interval_that_holds_the_null_survives_no_prior(tmp_path):
    bj.bootstrap(D.x - D.x.mean() + 0.01, "mean", **RUN).save(tmp_path / "run.bj")
    found = bj.sceptical_prior(bj.load(tmp_path / "run.bj"))
    assert (found.sd, found.prior) == (math.inf, None)
    assert "survives no sceptical prior" in str(found)


def test_a_level_needs_a_null():
    boot = bj.linear("y ~ t", D).bootstrap(**RUN).predict({"t": [1]})
    with pytest.raises(bj.BootjackError, match="no value under no effect"):
        bj.sceptical_prior(boot)
    assert np.isfinite(bj.sceptical_prior(boot, null=2).sd)
