"""Likelihoods and priors against SciPy's densities and against quadrature."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bootjack import BootjackError
from bootjack.bayes import likelihoods, priors
from bootjack.bayes.densities.screening import screen
from bootjack.bayes.numerics.quadrature import normalise
from bootjack.bayes.numerics.support import POSITIVE, REAL, UNIT
from bootjack.bayes.numerics.weights import pareto_k

Y = stats.expon.ppf((np.arange(12) + 0.5) / 12)
COUNTS, EXPOSURE = np.array([3, 0, 5, 2]), np.array([2.0, 1, 8, 4])
THETA = np.linspace(0.2, 0.9, 8)
SAMPLE = screen(np.random.default_rng(0).normal(1, 0.25, 1000))


def assert_same_shape(ours, theirs, atol=1e-10):
    gap = np.asarray(ours) - np.asarray(theirs)
    assert_allclose(gap, gap.mean(), atol=atol, rtol=0, equal_nan=False)


def log_integral(function, low, high):
    return np.log(integrate.quad(function, low, high, epsabs=0, epsrel=1e-12)[0])


def normal_data(mean, precision):
    return len(Y) / 2 * np.log(precision) - precision * ((Y - mean) ** 2).sum() / 2


@pytest.mark.parametrize(
    ("likelihood", "direct"),
    [
        (likelihoods.normal_mean(Y, sd=2), lambda t: stats.norm.logpdf(Y, t, 2).sum()),
        (likelihoods.student(1, 0.3, 4), lambda t: stats.t.logpdf(t, 4, 1, 0.3)),
        (likelihoods.normal_mean(Y), lambda t: stats.t.logpdf(t, 11, Y.mean(), stats.sem(Y))),
        (
            likelihoods.normal_mean(Y, alpha0=2, beta0=3),
            lambda t: -8 * np.log(((Y - t) ** 2).sum() + 3),
        ),
        (likelihoods.normal_variance(Y), lambda t: stats.chi2.logpdf(12 * Y.var(), 11, scale=t)),
        (
            likelihoods.normal_variance(Y, parameter="sd"),
            lambda t: stats.chi2.logpdf(12 * Y.var(), 11, scale=t**2),
        ),
        (likelihoods.binomial(6, 20), lambda t: stats.binom.logpmf(6, 20, t)),
        (likelihoods.binomial(0, 20), lambda t: stats.binom.logpmf(0, 20, t)),
        (likelihoods.poisson(COUNTS), lambda t: stats.poisson.logpmf(COUNTS, t).sum()),
        (likelihoods.poisson(10, 15), lambda t: stats.poisson.logpmf(10, 15 * t)),
        (
            likelihoods.poisson(COUNTS, EXPOSURE),
            lambda t: stats.poisson.logpmf(COUNTS, t * EXPOSURE).sum(),
        ),
        (likelihoods.exponential(Y), lambda t: stats.expon.logpdf(Y, scale=t).sum()),
        (
            likelihoods.exponential(Y, parameter="rate"),
            lambda t: stats.expon.logpdf(Y, scale=1 / t).sum(),
        ),
        (
            likelihoods.correlation(0.498, 22),
            lambda t: (
                10.5 * np.log1p(-t * t)
                + log_integral(lambda u: (np.cosh(u) - 0.498 * t) ** -21, 0, 20)
            ),
        ),
    ],
)
def test_closed_forms(likelihood, direct):
    assert_same_shape(likelihood(THETA), [direct(t) for t in THETA])


@pytest.mark.parametrize(
    ("likelihood", "sd"),
    [
        (likelihoods.student(0.3, 1e-4, 1e8), 1e-4),
        (likelihoods.binomial(3e7, 1e8), np.sqrt(0.21) * 1e-4),
        (likelihoods.poisson(3e7, 1e8), np.sqrt(0.3) * 1e-4),
        (likelihoods.correlation(0.3, 1e8), 0.91e-4),
        (likelihoods.spread(0.3, 1e8, "variance"), 0.3 * np.sqrt(2) * 1e-4),
    ],
)
def test_a_hundred_million_observations_do_not_overflow(likelihood, sd):
    z = np.linspace(-3, 3, 7)
    assert_same_shape(likelihood(0.3 + sd * z), -(z**2) / 2, atol=0.01)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: stats.expon.logpdf(Y, scale=t).sum(),
        lambda t: -12 * math.log(t) - Y.sum() / t,
        lambda t: -12 * np.log(t) - Y.sum() / t,
        lambda t: stats.expon.logpdf(Y, scale=t[:, None]).sum(axis=1),
        lambda t: -12 * np.log(t) - (Y / t).sum(),  # on 12 points this broadcasts, wrongly
    ],
)
def test_a_function_may_be_written_for_a_number_or_an_array(function):
    theta, likelihood = np.linspace(0.5, 2, 12), likelihoods.from_log(function)
    assert_same_shape(likelihood(theta), likelihoods.exponential(Y)(theta))
    assert likelihood(-1.0) == -np.inf


def test_quadrature_over_the_precision_gives_the_closed_form():
    likelihood = likelihoods.by_quadrature(normal_data, stats.gamma(2, scale=2 / 3))
    exact = likelihoods.normal_mean(Y, alpha0=2, beta0=3)
    assert_same_shape(likelihood(THETA), exact(THETA), atol=1e-8)
    assert_same_shape(likelihood.prepared(SAMPLE, SAMPLE.span)(THETA), exact(THETA), atol=1e-5)
    improper = likelihoods.by_quadrature(normal_data, priors.jeffreys("scale"))
    assert_same_shape(improper(THETA), likelihoods.normal_mean(Y)(THETA), atol=1e-8)


@pytest.mark.parametrize(
    ("integrator", "atol"), [(likelihoods.by_quadrature, 1e-8), (likelihoods.by_monte_carlo, 0.05)]
)
def test_the_nuisance_prior_may_depend_on_the_parameter(integrator, atol):
    def prior(theta):
        return stats.gamma(2, scale=theta)

    exact = [
        log_integral(lambda p, t=t: np.exp(normal_data(t, p) - p / t) * p / t**2, 0, 30)
        for t in THETA[::3]
    ]
    assert_same_shape(integrator(normal_data, prior)(THETA[::3]), exact, atol=atol)


def test_monte_carlo_reports_its_effective_draws_and_is_refused_with_too_few():
    good = likelihoods.by_monte_carlo(normal_data, stats.gamma(2, scale=2 / 3))
    assert 5000 < good.effective_draws(1.0) < 10_000
    assert "effective draws" in good.prepared(SAMPLE, SAMPLE.span).notes[0]
    vague = likelihoods.by_monte_carlo(normal_data, stats.uniform(0, 1000), draws=2000)
    with pytest.raises(BootjackError, match=r"effective draws, and needs 100.*by_quadrature"):
        vague.prepared(SAMPLE, SAMPLE.span)


@pytest.mark.parametrize(
    ("law", "support"),
    [
        (stats.norm(300, 1e-3), REAL),
        (stats.norm(0, 1e5), REAL),
        (stats.cauchy(), REAL),
        (stats.gamma(0.3), POSITIVE),
        (stats.invgamma(2), POSITIVE),
        (stats.beta(0.5, 0.5), UNIT),
    ],
)
def test_a_density_is_integrated_wherever_it_lies(law, support):
    result = normalise(law.logpdf, support, np.array([0.2, 0.4]))
    p = np.array([0.001, 0.025, 0.5, 0.975, 0.999])
    assert result.log_total == pytest.approx(0, abs=1e-5)
    assert_allclose(law.cdf(result.quantile(p)), p, atol=2e-4)


@pytest.mark.parametrize(
    "prior",
    [
        priors.flat(),
        priors.flat(0),
        priors.haldane(),
        priors.jeffreys("scale"),
        priors.jeffreys("poisson"),
        priors.jeffreys("correlation"),
        priors.from_log(lambda t: -np.log1p(np.abs(t))),
    ],
)
def test_an_improper_density_has_no_integral(prior):
    assert normalise(prior.log, prior.bounds, np.array([0.2, 0.4])) is None


@pytest.mark.parametrize("k", [-0.3, 0.2, 0.8])
def test_pareto_k_recovers_the_shape(k):
    weights = stats.genpareto(k).rvs(1_000_000, random_state=1)
    assert pareto_k(weights) == pytest.approx(k, abs=0.1)  # three standard errors
    assert np.isnan(pareto_k(np.ones(1000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: likelihoods.binomial(21, 20), "successes must be between 0 and trials"),
        (lambda: likelihoods.normal(0, 0), "std_error must be positive"),
        (lambda: likelihoods.normal_mean([1.0]), "at least 2"),
        (lambda: likelihoods.normal_mean([1, np.inf]), "finite"),
        (lambda: likelihoods.normal_mean(["a", "b"]), "column of numbers"),
        (lambda: likelihoods.normal_mean(Y, sd=1, alpha0=1), "left out"),
        (lambda: likelihoods.poisson([1, 2, 3], [1, 2]), "one number for each count"),
        (lambda: likelihoods.exponential(Y, parameter="rat"), "Did you mean 'rate'"),
        (lambda: likelihoods.correlation(1, 20), "strictly between"),
        (lambda: likelihoods.from_log(lambda t: Y * t)(1.0), "add them up"),
        (lambda: priors.flat(2, 1), "low < high"),
        (lambda: priors.as_prior(stats.poisson(2)), "needs a logpdf"),
        (lambda: priors.as_prior(stats.norm(0, -1)), "invalid parameters"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(BootjackError, match=message):
        call()
