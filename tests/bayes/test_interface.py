"""What the command relies on, and what an estimator with no likelihood of its own gets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.api.results import stored_in
from bootjack.models.solution import Solution

Y = np.random.default_rng(0).exponential(size=80)


def test_the_normal_likelihood_has_the_bootstraps_standard_error():
    boot = bj.bootstrap(Y, "trimmed_mean", n_resamples=2000, rng=1)
    wanted = boot.summary(method="normal")[["estimate", "std_error"]]
    found = bj.posterior(boot, prior=bj.priors.flat(), log_likelihood="normal")
    assert_allclose(found.summary()[wanted.columns], wanted, rtol=0.04)
    assert "bootstrap's standard" in bj.implied_prior(boot, log_likelihood="normal").likelihood.name


@pytest.mark.parametrize("text", ["poisson(2)", "uniform_box([0, 0], [1, 1])"])
def test_a_prior_from_text_is_a_continuous_law_of_one_number(text):
    with pytest.raises(bj.BootjackError, match="continuous law of one number"):
        bj.priors.parse(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no default likelihood"),
        ({"log_likelihood": "bootstrap"}, "is for a posterior"),
        ({"log_likelihood": "profile"}, "coefficients of a model"),
        ({"density": "saddlepoint"}, "case bootstrap of a mean"),
        ({"bins": 1}, "bins must be"),
        ({"prior": bj.priors.flat(), "log_likelihood": "model"}, "no default likelihood"),
    ],
)
def test_a_pilot_refuses_what_the_full_run_would(options, message):
    pilot = bj.bootstrap(Y, "median", n_resamples=2, rng=1)
    bj.check_reading(pilot, prior=bj.priors.flat())
    bj.check_reading(pilot, log_likelihood="normal")
    with pytest.raises(bj.BootjackError, match=message):
        bj.check_reading(pilot, **options)


def test_a_clustered_means_posterior_is_little_wider_than_its_bootstrap():
    """Student's t on 19 degrees of freedom, with n/(n − 1), accounts for a ratio of 1.085."""
    cluster, ratios = np.repeat(np.arange(20), 50), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=20)[cluster] + rng.normal(size=1000)
        boot = bj.bootstrap(y, "mean", cluster=cluster, n_resamples=999, rng=seed)
        found = bj.posterior(boot, prior=bj.priors.flat())
        ratios.append(found.summary()["std_error"].item() / boot.summary()["std_error"].item())
    assert 1 < np.median(ratios) < 1.15


def test_a_model_with_no_likelihood_has_the_bootstraps(monkeypatch):
    boot = bj.linear("y ~ 1", {"y": Y}).bootstrap(n_resamples=2000, rng=1)
    wanted = boot.summary()[["conf_low", "conf_high"]]
    solution = type(stored_in(boot).estimator.fitting.solution)
    monkeypatch.setattr(solution, "linear_predictors", Solution.linear_predictors)
    monkeypatch.setattr(type(stored_in(boot).estimator), "model_loadings", lambda self: None)
    found = bj.posterior(boot, prior=bj.priors.flat())
    assert_allclose(found.summary()[wanted.columns], wanted, rtol=0.02)
    assert "no model's likelihood" in found.view().facts["Spread"]
