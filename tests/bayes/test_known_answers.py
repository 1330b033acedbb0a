"""Schemes whose implied prior, posterior or statistic is known exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.special import gammaln

import bootjack as bj
from bootjack import likelihoods, priors

# The largest centred error over the central 95%, by the number of replicates.
SIZES = [(10**4, 0.15), (10**6, 0.02)]
BINOMIAL = likelihoods.binomial(6, 20)


def stored(draws):
    return bj.Bootstrap.from_replicates(draws, estimate=float(np.median(draws)))


def exponential_quantiles(n):
    return stats.expon.ppf((np.arange(n) + 0.5) / n)


def largest_error(ours, truth):
    gap = ours - truth
    return np.abs(gap - gap.mean()).max()


Q15 = exponential_quantiles(15)
M = BSpline.basis_element(Q15)


def dirichlet_means(rng, size):
    return rng.dirichlet(np.ones(15), size) @ Q15


def k4_rate(theta):
    return np.log(M(1 / theta)) - 17 * np.log(theta) + theta * Q15.sum()


def k5(m):
    return lambda t: (2 * m - 1) * np.log(t) - m * (t - 1 / t)


# How to draw replicates, the likelihood, the true log prior.
KNOWN = {
    "K1": (lambda rng, b: rng.normal(size=b), likelihoods.normal(0, 1), np.zeros_like),
    "K2": (lambda rng, b: rng.beta(6, 14, b), BINOMIAL, lambda t: -np.log(t * (1 - t))),
    "K3": (lambda rng, b: rng.gamma(10, 0.1, b), likelihoods.poisson(10, 10), lambda t: -np.log(t)),
    "K4 mean": (
        dirichlet_means,
        likelihoods.poisson(Q15),
        lambda t: np.log(M(t)) - Q15.sum() * np.log(t) + 15 * t,
    ),
    "K4 rate": (
        lambda rng, b: 1 / dirichlet_means(rng, b),
        likelihoods.exponential(Q15, parameter="rate"),
        k4_rate,
    ),
    "K5 mean": (lambda rng, b: rng.gamma(20, 0.05, b), likelihoods.exponential([1] * 20), k5(20)),
    "K5 variance": (
        lambda rng, b: rng.chisquare(19, b) / 19,
        likelihoods.normal_variance(stats.zscore(np.arange(20), ddof=1)),
        k5(9.5),
    ),
    "K9": (lambda rng, b: rng.normal(0, 2, b), likelihoods.normal(0, 1), lambda t: 3 * t**2 / 8),
    "K10": (lambda rng, b: rng.beta(8.5, 14.5, b), BINOMIAL, stats.beta(2.5, 0.5).logpdf),
}


@pytest.mark.parametrize(("size", "tolerance"), SIZES)
@pytest.mark.parametrize("name", KNOWN)
def test_the_prior_and_the_likelihood_imply_each_other(name, size, tolerance):
    draw, likelihood, log_prior = KNOWN[name]
    draws = draw(np.random.default_rng(1), size)
    boot, theta = stored(draws), np.linspace(*np.quantile(draws, [0.025, 0.975]), 41)
    for given in (likelihood, lambda t: likelihood(t)):
        prior = bj.implied_prior(boot, log_likelihood=given)
        assert largest_error(prior.log_prior(theta), log_prior(theta)) < tolerance
    implied = bj.implied_likelihood(boot, prior=priors.from_log(log_prior))
    assert largest_error(implied.log_likelihood(theta), likelihood(theta)) < tolerance


def test_k4s_formula_gives_the_stated_values():
    values = k4_rate(np.array([0.7, 1.5, 1.0]))
    assert_allclose(values[:2] - values[2], [-0.2308, -0.3630], atol=1e-4)


@pytest.mark.parametrize("density", ["histogram", "spline"])
@pytest.mark.parametrize(("size", "tolerance"), [(10**4, 0.22), (10**6, 0.025)])
def test_k6_a_resampled_proportion(size, tolerance, density):
    draws = np.random.default_rng(2).binomial(20, 0.3, size) / 20
    prior = bj.implied_prior(stored(draws), log_likelihood=BINOMIAL, density=density)
    k = np.arange(2, 11)
    truth = k * np.log(6 / 14) - gammaln(k + 1) - gammaln(21 - k)
    truth -= 6 * np.log(k) + 14 * np.log(20 - k)
    assert largest_error(prior.log_prior(k / 20), truth) < tolerance
    assert np.isnan(prior.log_prior([0, 1])).all()


@pytest.mark.parametrize("density", ["histogram", "spline"])
@pytest.mark.parametrize(("size", "tolerance"), [(10**4, 0.4), (10**6, 0.04)])
def test_k7_a_parametric_poisson_mean(size, tolerance, density):
    boot = stored(np.random.default_rng(3).poisson(30, size) / 10)
    prior = bj.implied_prior(boot, log_likelihood=likelihoods.poisson(30, 10), density=density)
    k = np.arange(20, 42)
    truth = k * (1 + np.log(30)) - gammaln(k + 1) - 30 * np.log(k)
    assert largest_error(prior.log_prior(k / 10), truth) < tolerance


def test_k8_a_resampled_mean():
    y = exponential_quantiles(30).round(3)
    whole = np.rint(1000 * y).astype(int)
    mass = np.fft.irfft(np.fft.rfft(np.bincount(whole) / 30, 2**17) ** 30)

    def truth(theta):
        log_mass = np.log(mass[np.rint(30_000 * theta).astype(int)])
        return log_mass + 15 * np.log(((y - theta[:, None]) ** 2).sum(axis=1))

    assert_allclose(truth(np.array([0.7, 1.3])) - truth(np.ones(1)), [-0.0317, -0.0516], atol=1e-4)
    prior = bj.implied_prior(bj.bootstrap(y, "mean", n_resamples=10**6, rng=4))
    theta = np.linspace(0.67, 1.35, 41)
    assert largest_error(prior.log_prior(theta), truth(theta)) < 0.02


@pytest.mark.parametrize(("size", "tolerance"), SIZES)
def test_k2_and_k10_from_the_bayesian_bootstrap_itself(size, tolerance):
    boot = bj.bootstrap([1] * 6 + [0] * 14, "mean", scheme="bayesian", n_resamples=size, rng=5)
    theta = np.linspace(0.19, 0.51, 41)
    haldane = priors.haldane().logpdf(theta)
    assert largest_error(bj.implied_prior(boot).log_prior(theta), haldane) < tolerance
    added = bj.posterior(boot, prior=priors.pseudo_observations([1, 0], weights=[2.5, 0.5]))
    draws = added.replicates.iloc[:, 0].to_numpy()
    assert stats.kstest(draws, stats.beta(8.5, 14.5).cdf).pvalue > 0.001
    prior = bj.implied_prior(stored(draws), log_likelihood=BINOMIAL)
    assert largest_error(prior.log_prior(theta), stats.beta.logpdf(theta, 2.5, 0.5)) < tolerance


def limits(posterior):
    return posterior.summary().iloc[0][["conf_low", "conf_high"]].to_numpy(float)


@pytest.mark.parametrize(("size", "tolerance"), [(10**4, [0.03, 0.01]), (10**6, [0.003, 0.001])])
def test_efrons_correlation(size, tolerance):
    rng = np.random.default_rng(6)
    # Bartlett's decomposition of the sums of squares of 22 normal pairs.
    top = 0.498 / np.sqrt(1 - 0.498**2) * np.sqrt(rng.chisquare(21, size)) + rng.normal(size=size)
    posterior = bj.posterior(
        stored(top / np.sqrt(top**2 + rng.chisquare(20, size))),
        prior=priors.jeffreys("correlation"),
        log_likelihood=likelihoods.correlation(0.498, 22),
    )
    assert "Efron" in str(posterior)
    assert (np.abs(limits(posterior) - [0.0936, 0.7510]) < tolerance).all()


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
@pytest.mark.parametrize(
    ("n", "size", "tolerance"),
    [
        (100, 10**4, [0.008, 0.04]),
        (100, 10**6, [0.001, 0.006]),
        (20, 10**4, [0.012, np.inf]),  # the weights have no variance
        (20, 10**6, [0.0015, np.inf]),
    ],
)
def test_efrons_variance(n, size, tolerance):
    m = (n - 1) / 2
    draws = np.random.default_rng(7).gamma(m, 1 / m, size)
    likelihood = likelihoods.normal_variance(stats.zscore(np.arange(n), ddof=1))
    posterior = bj.posterior(stored(draws), prior=priors.jeffreys(), log_likelihood=likelihood)
    exact = np.exp(-2 * m * np.log(draws) + m * (draws - 1 / draws))
    assert_allclose(posterior.weights, exact / exact.sum(), rtol=1e-9)
    assert (np.abs(limits(posterior) - stats.invgamma(m, scale=m).interval(0.95)) < tolerance).all()


@pytest.mark.parametrize(("size", "tolerance"), [(10**4, 0.025), (10**6, 0.0025)])
def test_efrons_poisson_mean(size, tolerance):
    boot = stored(np.random.default_rng(8).poisson(30, size) / 10)
    posterior = bj.posterior(
        boot,
        prior=priors.jeffreys("poisson"),
        log_likelihood=likelihoods.poisson(30, 10),
        method="exact",
    )
    row = posterior.summary().iloc[0]
    assert_allclose([row.estimate, row.std_error**2], [3.05, 0.305], atol=tolerance)


def test_haldanes_posterior_is_reweighted_to_a_beta_prior():
    boot = stored(np.random.default_rng(9).beta(6, 14, 10_000))
    posterior = bj.posterior(boot, prior=stats.beta(2, 2), log_likelihood=BINOMIAL)
    exact = stats.beta(8, 16)
    assert_allclose(limits(posterior), exact.interval(0.95), atol=0.008)
    assert posterior.ess / 10_000 == pytest.approx(0.89, abs=0.02)
    assert posterior.probability(lambda p: p > 0.4) == pytest.approx(exact.sf(0.4), abs=0.005)
    tails = np.linspace(0, 0.05, 501)
    best = tails[np.argmin(exact.ppf(tails + 0.95) - exact.ppf(tails))]
    shortest = posterior.summary().iloc[0][["hdi_low", "hdi_high"]]
    assert_allclose(shortest, exact.ppf([best, best + 0.95]), atol=0.008)
    table = posterior.across({"flat": stats.uniform(), "low": stats.beta(2, 10)})
    assert_allclose(table.loc[["flat", "low"], "estimate"], [7 / 22, 8 / 32], atol=0.002)


@pytest.mark.parametrize(("size", "tolerance"), [(10**4, 0.12), (10**6, 0.012)])
def test_the_implied_statistic_is_linear_between_normals(size, tolerance):
    draws = np.random.default_rng(10).normal(1, 2, size)
    g = bj.implied_statistic(
        stored(draws), prior=stats.norm(40, 1), log_likelihood=likelihoods.normal(0, 1)
    )
    t, sd = np.linspace(-2.9, 4.9, 41), np.sqrt(0.5)
    assert_allclose(g(t), 20 + sd * (t - 1) / 2, atol=tolerance * sd)
    assert_allclose(g(draws), g.replicates, atol=1e-4)
    assert np.isnan(g(draws.max() + 1))


def test_the_implied_statistic_breaks_ties_and_says_so():
    draws = np.random.default_rng(11).binomial(20, 0.3, 10_000) / 20
    g = bj.implied_statistic(stored(draws), prior=stats.beta(2, 2), log_likelihood=BINOMIAL)
    assert stats.kstest(g.replicates, stats.beta(8, 16).cdf).statistic < 0.001
    assert (np.diff(g(np.unique(draws))) > 0).all()
    assert "ties are broken at random" in g.notes[0]
