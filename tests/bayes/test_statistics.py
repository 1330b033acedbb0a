"""Statistics: their default likelihoods, pseudo-observations, and dependence on the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj
from bootjack import likelihoods, priors

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(size=60),
        "y": RNG.normal(size=60),
        "event": RNG.choice(["no", "yes"], 60),
        "arm": np.repeat(["a", "b"], [25, 35]),
        "f": RNG.integers(1, 4, 60),
    }
)
X, REPEATED = DATA["x"].to_numpy(), DATA["x"].repeat(DATA["f"])
THETA = np.linspace(0.1, 0.9, 5)
POOLED = stats.ttest_ind(X[25:], X[:25])
GAP = X[25:].mean() - X[:25].mean()


@pytest.mark.parametrize(
    ("statistic", "options", "expected"),
    [
        (bj.stats.mean("x"), {}, likelihoods.normal_mean(X)),
        (bj.stats.mean("x"), {"frequency": "f"}, likelihoods.normal_mean(REPEATED)),
        (bj.stats.mean("x"), {"weights": np.full(60, 7.0)}, likelihoods.normal_mean(X)),
        (bj.stats.var("x"), {}, likelihoods.normal_variance(X)),
        (bj.stats.sd("x"), {}, likelihoods.normal_variance(X, parameter="sd")),
        (bj.stats.proportion("event"), {}, likelihoods.binomial(sum(DATA["event"] == "yes"), 60)),
        (bj.stats.correlation("x", "y"), {}, likelihoods.correlation(DATA.x.corr(DATA.y), 60)),
        (bj.stats.mean("x"), {"compare": "arm"}, likelihoods.student(GAP, GAP / POOLED[0], 58)),
    ],
)
def test_default_likelihoods_are_used_and_named(statistic, options, expected):
    boot = bj.bootstrap(DATA, statistic, n_resamples=500, rng=1, **options)
    prior = bj.implied_prior(boot, boot.terms[-1])
    assert_allclose(prior.likelihood(THETA), expected(THETA), rtol=1e-9)
    assert prior.likelihood.name in " ".join(str(prior).split())


def test_each_statistics_likelihood_has_its_own_complete_rows():
    data = DATA.assign(y=DATA["y"].where(DATA.index % 3 > 0))
    both = {"x": bj.stats.mean("x"), "y": bj.stats.mean("y")}
    boot = bj.bootstrap(data, both, n_resamples=500, rng=1)
    for term in both:
        expected = likelihoods.normal_mean(data[term])
        assert_allclose(bj.implied_prior(boot, term).likelihood(THETA), expected(THETA), rtol=1e-9)


@pytest.mark.parametrize("statistic", ["median", lambda y: y.max() - y.min()])
def test_other_statistics_ask_for_a_likelihood(statistic):
    boot = bj.bootstrap(X, statistic, n_resamples=500, rng=1)
    with pytest.raises(bj.BootjackError, match="no default likelihood"):
        bj.implied_prior(boot)
    prior = bj.implied_prior(boot, log_likelihood=likelihoods.normal(0, 1))
    assert prior.discrete
    assert "smoothed" in prior.notes[0]


def test_constant_data_have_no_solution():
    with pytest.raises(bj.BootjackError, match=r"no solution.*no spread"):
        bj.implied_prior(bj.bootstrap([7.0] * 5, "mean", rng=1))


def test_the_saddlepoint_lies_in_the_splines_band():
    boot = bj.bootstrap(DATA, bj.stats.mean("x"), frequency="f", n_resamples=100_000, rng=1)
    curve = bj.implied_prior(boot).curve
    exact = bj.implied_prior(boot, density="saddlepoint").log_prior(curve["theta"])
    assert ((curve["simultaneous_low"] < exact) & (exact < curve["simultaneous_high"])).all()


@pytest.mark.filterwarnings("ignore:A few replicates")
@pytest.mark.parametrize(
    ("statistic", "exact"),
    [
        ("mean", stats.t(59, X.mean(), stats.sem(X))),
        ("var", stats.invgamma(29.5, scale=30 * X.var())),
    ],
)
def test_a_parametric_bootstrap_gets_efrons_weights(statistic, exact):
    boot = bj.bootstrap(X, statistic, scheme="parametric", n_resamples=20_000, rng=1)
    posterior = bj.posterior(
        boot, prior=priors.jeffreys("scale" if statistic == "var" else "location")
    )
    assert "Efron" in str(posterior)
    assert posterior.summary()["median"].item() == pytest.approx(
        exact.median(), abs=0.03 * exact.std()
    )


def test_pseudo_observations_give_the_dirichlet_moments():
    boot = bj.bootstrap(X, ["mean", bj.stats.quantile(q=[0.1, 0.9])], scheme="bayesian", rng=1)
    prior = priors.pseudo_observations([5.0], weights=20.5)
    values, weights = np.append(X, 5), np.append(np.ones(60), 20.5)
    sd = np.sqrt(np.cov(values, aweights=weights, ddof=0) / 81.5)
    posterior = bj.posterior(boot, "mean", prior=prior)
    row = posterior.summary().iloc[0]
    assert_allclose([row.estimate, row.std_error], [weights @ values / 80.5, sd], atol=0.035 * sd)
    assert bj.posterior(boot, boot.terms[2], prior=prior).summary()["median"].item() == 5
    table = posterior.across([prior, priors.pseudo_observations([-5.0])])
    assert table["estimate"].iloc[1] == pytest.approx((X.sum() - 5) / 61, abs=0.01)
    with pytest.raises(bj.BootjackError, match="scheme='bayesian'"):
        bj.posterior(bj.bootstrap(X, "mean", rng=1), prior=prior)


def test_haldanes_prior_does_not_depend_on_the_data():
    boot = bj.bootstrap([1] * 6 + [0] * 14, "mean", scheme="bayesian", rng=1)
    result = bj.implied_prior(boot).data_dependence(runs=15, rng=1)
    assert not result["depends_on_data"]
    assert result["difference"] < 0.04


def test_a_parametric_variances_prior_does():
    boot = bj.bootstrap(X[:20], "var", scheme="parametric", rng=1)
    assert bj.implied_prior(boot).data_dependence(runs=15, rng=1)["depends_on_data"]


def test_a_supplied_likelihood_is_remade_for_each_data_set():
    def too_sure(y):
        return likelihoods.normal_mean(y, sd=0.5)

    prior = bj.implied_prior(bj.bootstrap(X, "mean", rng=1), log_likelihood=too_sure(X))
    with pytest.raises(bj.BootjackError, match="Pass likelihood="):
        prior.data_dependence()
    assert prior.data_dependence(runs=9, rng=1, likelihood=too_sure)["difference"] > 0.5


def test_jackknife_values_are_no_density():
    with pytest.raises(bj.BootjackError, match=r"no meaningful density.*scheme='case'"):
        bj.posterior(bj.bootstrap(X, "mean", scheme="jackknife"), prior=priors.flat())
