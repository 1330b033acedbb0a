"""Whose spread a posterior keeps, and what a verdict allows for."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj
from benchmarks import bayes_calibration as simulations
from bootjack.bayes.readings.spread import ConfidenceLaw

FLAT, RUN = bj.priors.flat(), {"n_resamples": 1999, "rng": 1}
DATA = simulations.clustered_rows(np.random.default_rng(0))
DATA = DATA.assign(w=np.exp(DATA["x"]), high=DATA["y"] > 0, half=DATA["g"] % 2)
LIMITS = ["conf_low", "conf_high"]


def words(result):
    return " ".join(str(result).split())


def clustered_slope():
    return bj.linear("y ~ x", DATA, cluster="g").bootstrap(**RUN)


def assert_keeps_the_default_interval(boot, term, reason):
    wanted = boot.summary().loc[term]
    for solve in (bj.posterior, bj.implied_statistic):
        found = solve(boot, term, prior=FLAT)
        assert_allclose(
            found.summary().loc[term, LIMITS].astype(float),
            wanted[LIMITS].astype(float),
            atol=0.15 * wanted["std_error"],  # the Monte Carlo error of weighted limits
        )
        assert "Spread the bootstrap's, because" in words(found)
        assert reason in words(found)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: bj.bootstrap(DATA, bj.stats.mean("y"), cluster="g", **RUN), "clusters"),
        (lambda: bj.bootstrap(DATA, bj.stats.mean("y"), strata="g", **RUN), "strata"),
        (lambda: bj.bootstrap(DATA, bj.stats.mean("y"), weights="w", **RUN), "weights"),
        (lambda: bj.bootstrap(DATA, bj.stats.mean("y"), scheme="block", **RUN), "blocks"),
        (lambda: bj.bootstrap(DATA, bj.stats.mean("high"), cluster="g", **RUN), "clusters"),
        (clustered_slope, "clusters"),
        (lambda: bj.logit("high ~ x", DATA, cluster="g").bootstrap(**RUN), "clusters"),
        (lambda: bj.logit("high ~ x", DATA, cluster="g").bootstrap(**RUN).effect("x"), "clusters"),
        (lambda: clustered_slope().derive(e=lambda c: np.exp(c["x"])), "clusters"),
        (lambda: bj.bootstrap(DATA["y"][:60].to_numpy(), lambda y: y @ y, **RUN), "no model"),
        (lambda: bj.bootstrap(DATA["y"][:60], "median", **RUN), "no model"),
    ],
)
def test_a_design_or_the_lack_of_a_model_keeps_the_bootstraps_spread(make, reason):
    boot = make()
    assert_keeps_the_default_interval(boot, boot.terms[-1], reason)


def test_a_loaded_run_remembers_its_design(tmp_path):
    clustered_slope().save(tmp_path / "run")
    assert_keeps_the_default_interval(bj.load(tmp_path / "run"), "x", "clusters")


def test_the_choice_can_be_made_by_name():
    boot, plain = clustered_slope(), bj.linear("y ~ x", DATA).summary("model")
    model = bj.posterior(boot, "x", prior=FLAT, log_likelihood="model")
    assert model.summary()["std_error"].item() == pytest.approx(plain["std_error"]["x"], rel=0.05)
    assert "the model's, as asked" in words(model)
    assert "may be too narrow" in words(model)
    rows = bj.bootstrap(DATA["y"], "mean", **RUN)
    assert "the model's, because the variance ratio" in words(bj.posterior(rows, prior=FLAT))
    own = bj.posterior(rows, prior=FLAT, log_likelihood="bootstrap")
    assert "the bootstrap's, as asked" in words(own)
    with pytest.raises(bj.BootjackError, match="is for a posterior"):
        bj.implied_prior(rows, log_likelihood="bootstrap")
    with pytest.raises(bj.BootjackError, match="no default likelihood"):
        bj.posterior(rows.derive(e=lambda c: c.iloc[:, 0]), prior=FLAT, log_likelihood="model")


def test_a_prior_combines_with_the_bootstraps_spread_as_precisions_add():
    boot = bj.bootstrap(DATA, bj.stats.mean("y"), strata="g", **RUN)
    centre, sd = boot.summary().iloc[0][["estimate", "std_error"]]
    row = bj.posterior(boot, prior=stats.norm(centre + sd, sd)).summary().iloc[0]
    assert_allclose([row.estimate, row.std_error], [centre + sd / 2, sd / 2**0.5], atol=0.08 * sd)


def test_a_joint_posterior_keeps_each_terms_interval_and_their_correlation():
    boot = bj.linear("y ~ I(x + 2)", DATA, cluster="g").bootstrap(**RUN)
    joint, table = bj.posterior(boot, prior=FLAT), boot.summary()
    assert_allclose(joint.summary()[LIMITS], table[LIMITS], atol=0.02 * table["std_error"].min())
    assert_allclose(joint.replicates.corr(), boot.replicates.corr(), atol=0.02)
    narrow = bj.posterior(boot, prior=FLAT, log_likelihood="model")
    assert (narrow.summary()["std_error"] < table["std_error"] / 2).all()


def test_the_readmes_poisson_model_is_blamed_and_its_posterior_is_not_narrow():
    randhie = pd.read_csv(Path(__file__).parents[2] / "examples/data/randhie.csv")
    boot = bj.poisson("mdvis ~ lncoins + idp + physlm + disea", randhie).bootstrap(**RUN)
    prior = bj.implied_prior(boot, "idp")
    assert prior.verdict == "strong"
    assert prior.summary()["variance_ratio_high"].item() < 1.2
    assert_keeps_the_default_interval(boot, "idp", "outside its sampling range")
    joint = bj.posterior(boot, prior=FLAT).summary()
    assert_allclose(joint["std_error"], boot.summary()["std_error"], rtol=0.08)


@pytest.mark.parametrize(("events", "trials"), [(3, 20), (1, 2), (0, 30), (12, 12), (45, 300)])
def test_a_proportions_posterior_is_the_beta_law_between_its_replicates_too(events, trials):
    boot = bj.bootstrap([1] * events + [0] * (trials - events), "mean", **RUN)
    found = bj.posterior(boot, prior=stats.uniform())
    exact = stats.beta(events + 1, trials - events + 1)
    assert found.probability(lambda p: p < 0.1) == pytest.approx(exact.cdf(0.1), abs=3e-4)
    assert_allclose(found.summary()[LIMITS].iloc[0], exact.interval(0.95), atol=3e-4)
    assert "direct integration" in words(found)


def test_a_saturated_logits_posterior_is_exact_though_its_replicates_are_few():
    boot = bj.logit("y ~ 1", {"y": [1] * 8 + [0] * 12}).bootstrap(**RUN)
    found = bj.posterior(boot, prior=FLAT).probability(lambda b: b < -0.5)
    assert found == pytest.approx(stats.beta(8, 12).cdf(1 / (1 + np.exp(0.5))), abs=1e-3)


def test_no_events_in_clusters_count_as_so_many_clusters():
    boot = bj.bootstrap(DATA.assign(none=0), bj.stats.proportion("none"), cluster="g", **RUN)
    upper = bj.posterior(boot, prior=stats.uniform()).summary()["conf_high"].item()
    assert upper == pytest.approx(boot.summary()["conf_high"].item(), rel=0.05)


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
@pytest.mark.parametrize(
    ("values", "statistic"), [([7.0] * 5, "mean"), (DATA["y"][:40].to_numpy(), np.max)]
)
def test_there_is_no_posterior_where_nothing_shows_the_uncertainty(values, statistic):
    with pytest.raises(bj.BootjackError, match=r"cannot show how uncertain.*log_likelihood="):
        bj.posterior(bj.bootstrap(values, statistic, **RUN), prior=FLAT)


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
def test_a_term_that_rests_on_one_row_has_no_verdict_and_takes_the_models_spread():
    fit = bj.linear("y ~ lone", DATA[:50].assign(lone=np.arange(50) == 0))
    boot = fit.bootstrap(scheme="bayesian", **RUN)
    assert bj.implied_prior(boot, boot.terms[1]).verdict == "none"
    found = bj.posterior(boot, boot.terms[1], prior=FLAT).summary()
    assert_allclose(found[LIMITS], fit.summary("model")[LIMITS][1:], atol=0.01)


@pytest.mark.parametrize(
    ("low", "estimate", "high", "df"), [(-2, 0, 2, np.inf), (0.02, 1, 50, 9), (-9, -1, 0, 4)]
)
def test_a_confidence_law_has_its_interval_and_its_density_integrates_to_it(
    low, estimate, high, df
):
    law = ConfidenceLaw.through(low, estimate, high, df)
    assert_allclose(law.quantile(np.array([0.025, 0.5, 0.975])), [low, estimate, high], atol=1e-9)
    theta = law.quantile(np.linspace(0.001, 0.999, 20_001))
    cells = np.exp(law.log((theta[1:] + theta[:-1]) / 2)) * np.diff(theta)
    assert_allclose(cells, cells.mean(), rtol=1e-3)


def test_a_verdict_prints_the_sampling_range_and_blames_only_outside_it():
    rng, seen = np.random.default_rng(1), set()
    for _ in range(25):
        boot, term, _ = simulations.regression("poisson", 100, rng, {"n_resamples": 1999})
        prior = bj.implied_prior(boot, term)
        row, text = prior.summary().iloc[0], words(prior)
        assert f"{row.variance_ratio_low:.3g} to {row.variance_ratio_high:.3g}" in text
        if row.variance_ratio_low < row.variance_ratio < row.variance_ratio_high:
            assert prior.verdict not in ("moderate", "strong")
            assert "doubt" not in text
            seen.add(prior.verdict)
    assert "within sampling error" in seen


@pytest.mark.parametrize("name", ["poisson, n = 100", "linear, n = 30", "logit, n = 100"])
def test_a_correct_model_is_seldom_blamed(name):
    assert simulations.study(simulations.CORRECT[name], 30, 499)["blamed"] <= 0.1


def test_a_clustered_posterior_covers_where_the_models_does_not():
    found = simulations.study(simulations.clustered_slope, 40, 499)
    assert found["covers"] >= 0.875  # 0.95, less two standard errors
    assert found["model's covers"] < 0.7
