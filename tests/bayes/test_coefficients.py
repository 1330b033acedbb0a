"""A model's coefficients: their likelihoods against quadrature, and the priors they imply."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bootjack as bj
from bootjack.api.results import stored_in
from bootjack.bayes.defaults import default_likelihood

SMALL = pd.DataFrame({"x": np.linspace(-1, 3, 20), "y": [*map(int, "00010001010110111011")]})
Z = np.linspace(-3, 3, 13)


def simulated(n, seed=0):
    rng = np.random.default_rng(seed)
    x, z = np.linspace(-1, 3, n), rng.normal(size=n)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "y": (rng.random(n) < special.expit(x - 1)).astype(int),
            "count": rng.poisson(np.exp(0.3 * x)),
            "number": 1 + x + z + rng.normal(size=n),
            "kind": np.argmax(np.outer(x, [0.5, -0.3, 0]) + rng.gumbel(size=(n, 3)), axis=1),
            "site": np.arange(n) % 10,
        }
    )


LARGE = simulated(200)
DENSITIES = {
    "logit": lambda y, eta: special.log_expit((2 * y - 1) * eta),
    "probit": lambda y, eta: special.log_ndtr((2 * y - 1) * eta),
    "poisson": lambda y, eta: y * eta - np.exp(eta),
}


def by_quadrature(model, x, y, slopes):
    """The log likelihood of the slope, with the intercept summed over a fine grid."""
    intercepts = np.linspace(-14, 8, 551)[:, None]
    logs = [DENSITIES[model](y, intercepts + slope * x).sum(axis=1) for slope in slopes]
    return special.logsumexp(logs, axis=1)


def likelihood(fit, term, method=None):
    boot = fit.bootstrap(scheme="bayesian", n_resamples=200, rng=1)
    return bj.implied_prior(boot, term, log_likelihood=method).likelihood


def largest_error(ours, truth):
    return np.abs(ours - truth - np.mean(ours - truth)).max()


@pytest.mark.parametrize(
    ("model", "data", "response", "limits"),
    [
        ("logit", SMALL, "y", {"profile": 0.3, "laplace": 0.0065, "corrected": 0.0005}),
        ("probit", SMALL, "y", {"profile": 0.15, "laplace": 0.0025, "corrected": 0.0002}),
        ("logit", LARGE, "y", {"profile": 0.13, "laplace": 0.0005, "corrected": 0.00003}),
        ("poisson", LARGE, "count", {"profile": 1e-5, "laplace": 1e-5, "corrected": 1e-5}),
    ],
)
def test_the_slope_against_quadrature(model, data, response, limits):
    fit = getattr(bj, model)(f"{response} ~ x", data)
    slopes = fit.coef["x"] + Z * fit.summary().loc["x", "std_error"]
    truth = by_quadrature(model, data["x"].to_numpy(), data[response].to_numpy(), slopes)
    for method, limit in limits.items():
        assert largest_error(likelihood(fit, "x", method)(slopes), truth) < limit, method


def test_a_multinomial_slope_against_quadrature():
    data = simulated(40)
    fit, x, y = bj.multinomial("kind ~ x", data), data["x"].to_numpy(), data["kind"].to_numpy()
    centre, covariance = fit.coef.to_numpy(), fit.covariance().to_numpy()
    # A Gauss–Hermite rule in the other three coefficients, around their normal approximation.
    nodes, weights = special.roots_hermitenorm(15)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    log_weights = (
        np.log(np.einsum("i,j,k", weights, weights, weights).ravel()) + (grid**2).sum(1) / 2
    )
    ridge, rest = covariance[1] / covariance[1, 1], [0, 2, 3]
    root = np.linalg.cholesky((covariance - np.outer(ridge, covariance[1]))[np.ix_(rest, rest)])
    steps, truth = Z * np.sqrt(covariance[1, 1]), []
    for step in steps:
        betas = np.tile(centre + step * ridge, (len(grid), 1))
        betas[:, rest] += 1.4 * grid @ root.T
        eta = np.stack(
            [b[:, :1] + b[:, 1:] * x for b in (betas[:, :2], betas[:, 2:], 0 * betas[:, :2])]
        )
        logs = special.log_softmax(eta, axis=0)[y, :, np.arange(40)].sum(axis=0)
        truth.append(special.logsumexp(logs + log_weights))
    for method, limit in {"laplace": 0.008, "corrected": 0.001}.items():
        assert largest_error(likelihood(fit, "0:x", method)(centre[1] + steps), truth) < limit


def test_a_linear_coefficient_is_exactly_t():
    data = simulated(15).assign(w=np.arange(1.0, 16))
    theirs = smf.wls("number ~ x + z", data, weights=data["w"]).fit()
    theta = theirs.params["x"] + 3 * Z * theirs.bse["x"]
    ours = likelihood(bj.linear("number ~ x + z", data, weights="w"), "x")
    assert largest_error(ours(theta), stats.t.logpdf(3 * Z, 12)) < 1e-10
    assert "mean of 1" in ours.notes[0]


@pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
def test_other_terms_may_be_aliased_separated_or_badly_scaled():
    data = LARGE.assign(twice=2 * LARGE["z"], far=1e9 + LARGE["z"])
    theta, plain = 1 + 0.15 * Z, likelihood(bj.logit("y ~ x + z", data), "x")
    for formula in ("y ~ x + z + twice", "y ~ x + far"):
        assert largest_error(likelihood(bj.logit(formula, data), "x")(theta), plain(theta)) < 1e-4
    sure = pd.concat([data.assign(d=0), data[:9].assign(d=1, y=1)], ignore_index=True)
    fit = bj.logit("y ~ x + z + d", sure)
    assert largest_error(likelihood(fit, "x")(theta), plain(theta)) < 1e-4
    with pytest.raises(bj.BootjackError, match=r"no solution.*'d' is inf"):
        likelihood(fit, "d")


def test_over_dispersed_counts_imply_a_u_shaped_prior_and_the_text_says_why():
    randhie = pd.read_csv(Path(__file__).parents[2] / "examples/data/randhie.csv")
    fit = bj.poisson("mdvis ~ lncoins + idp + physlm + disea", randhie)
    prior = bj.implied_prior(fit.bootstrap(n_resamples=2000, rng=1), "idp")
    row, curve = prior.summary().loc["idp"], prior.curve["log_prior"].to_numpy()
    sandwich = (fit.summary("hc0") / fit.summary("model")).loc["idp", "std_error"] ** 2
    assert (row["shape"], row["verdict"]) == ("U-shaped", "strong")
    assert abs(row["variance_ratio"] - sandwich) < 3 * row["variance_ratio_mc_error"]
    assert min(curve[0], curve[-1]) > curve[100] + 10
    text = " ".join(str(prior).split())
    for phrase in ("U-shaped", "over-dispersion", "Poisson regression", "possibly improper"):
        assert phrase in text


def test_the_output_says_what_the_likelihood_leaves_out():
    boot = bj.linear_probability("y ~ x", LARGE, cluster="site").bootstrap(n_resamples=500, rng=1)
    text = str(bj.implied_prior(boot, "x"))
    assert "working likelihood" in text
    assert "Clusters do not enter" in text
    text = str(bj.implied_prior(boot.derive(twice=lambda c: 2 * c["x"])))
    assert "delta method" in " ".join(text.split())


def test_with_many_infinite_replicates_there_is_no_verdict_and_no_posterior():
    boot = bj.logit("y ~ x", SMALL[2:14]).bootstrap(n_resamples=2000, rng=1)
    with pytest.warns(bj.BootjackWarning, match="infinite or undefined|far from the rest"):
        prior = bj.implied_prior(boot, "x")
    assert prior.verdict == "none"
    assert "no verdict" in str(prior)
    for term in ("x", None):
        with pytest.raises(bj.BootjackError, match=r"no (joint )?posterior.*bayesian"):
            bj.posterior(boot, term, prior=bj.priors.flat())


@pytest.mark.parametrize("model", [bj.logit, bj.linear])
def test_a_record_of_arrays_gives_the_same_prior_without_the_data(model):
    boot = model("y ~ x + z", LARGE).bootstrap(n_resamples=1000, rng=1)
    record = default_likelihood(stored_in(boot), "x")
    bare = bj.Bootstrap.from_replicates(boot.replicates, estimate=boot.estimate)
    stored_in(bare).likelihoods["x"] = bj.likelihoods.Likelihood(**dataclasses.asdict(record))
    assert record.parameters.dtype == float
    assert_array_equal(bj.implied_prior(bare, "x").curve, bj.implied_prior(boot, "x").curve)
    assert default_likelihood(stored_in(bare), "z") is None


def exact_posterior(model, response, prior):
    slopes = np.linspace(-0.5, 3.5, 401)
    logs = by_quadrature(model, LARGE["x"].to_numpy(), LARGE[response].to_numpy(), slopes)
    mass = special.softmax(logs + prior.logpdf(slopes))
    return mass @ slopes, np.sqrt(np.cov(slopes, aweights=mass, ddof=0))


@pytest.mark.parametrize(
    ("model", "response", "prior", "scheme", "weights"),
    [
        ("logit", "y", stats.norm(0.8, 0.3), "parametric", "Efron"),
        ("poisson", "count", stats.norm(0.3, 0.1), "parametric", "Efron"),
        ("logit", "y", stats.norm(0.8, 0.3), "bayesian", "Newton and Raftery"),
    ],
)
def test_posteriors_against_quadrature(model, response, prior, scheme, weights):
    boot = getattr(bj, model)(f"{response} ~ x", LARGE).bootstrap(scheme, 4000, rng=2)
    mean, sd = exact_posterior(model, response, prior)
    joint = bj.posterior(boot, prior={"x": prior})
    assert weights in str(joint)
    for posterior in (joint, bj.posterior(boot, "x", prior=prior, method="smooth")):
        row = posterior.summary().loc["x"]
        # Three and a half Monte Carlo errors.
        assert_allclose(
            row[["estimate", "std_error"]], [mean, sd], atol=3.5 * sd / row["ess"] ** 0.5
        )
    positive = joint.probability(lambda c: c["x"] > mean)
    assert positive == pytest.approx(0.5, abs=0.04)


def test_a_linear_models_exact_weights_turn_normal_into_t():
    fit = bj.linear("number ~ x + z", LARGE)
    boot, covariance = fit.bootstrap("parametric", 2000, rng=3), fit.covariance()
    prior = stats.multivariate_normal(np.ones(3))
    draws = boot.replicates.to_numpy()
    ratio = stats.multivariate_t(fit.coef, covariance, df=197).logpdf(draws)
    ratio -= stats.multivariate_normal(fit.coef, covariance).logpdf(draws)
    expected = special.softmax(ratio + prior.logpdf(draws))
    assert_allclose(bj.posterior(boot, prior=prior).weights, expected, rtol=1e-8)
    assert "Efron" in str(bj.posterior(boot, "x", prior=stats.norm(1, 1)))
    with pytest.raises(bj.BootjackError, match="Name the term"):
        bj.posterior(boot, prior=stats.norm(1, 1))


def test_a_prior_far_from_the_data_widens_the_table():
    boot = bj.logit("y ~ x", LARGE).bootstrap(n_resamples=1000, rng=1)
    prior = stats.norm(-1.5, 0.01)
    slopes = np.linspace(-1.55, -1.4, 61)
    logs = by_quadrature("logit", LARGE["x"].to_numpy(), LARGE["y"].to_numpy(), slopes)
    mean = special.softmax(logs + prior.logpdf(slopes)) @ slopes
    g = bj.implied_statistic(boot, "x", prior=prior)
    assert g.replicates.mean() == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "formula", "options", "scheme", "depends"),
    [
        (bj.poisson, "np.round(count ** 1.5) ~ x", {}, "case", True),
        (
            bj.poisson,
            "np.round(count ** 1.5) ~ x",
            {"cluster": np.arange(200) // 2},
            "bayesian",
            True,
        ),
        (bj.linear, "number ~ x", {}, "parametric", False),
        (bj.linear, "number ~ x", {"frequency": np.arange(200) % 2 + 1}, "residual", False),
    ],
)
def test_data_dependence(model, formula, options, scheme, depends):
    boot = model(formula, LARGE, **options).bootstrap(scheme, 2000, rng=1)
    result = bj.implied_prior(boot, "x").data_dependence(runs=7, rng=1)
    assert result["depends_on_data"] == depends
    assert result["compared"] >= 5


def test_a_joint_posterior_that_rests_on_a_few_replicates_is_refused():
    anes = pd.read_csv(Path(__file__).parents[2] / "examples" / "data" / "anes96.csv")
    boot = bj.logit("vote ~ age", anes).bootstrap(n_resamples=500, rng=1)
    with pytest.raises(bj.BootjackError, match=r"worth only \d equal ones.*Name one term"):
        bj.posterior(boot, prior={"age": stats.norm(1, 0.01)})


@pytest.mark.parametrize("scheme", ["case", "bayesian", "parametric"])
def test_a_choice_model_against_quadrature(scheme):
    rng = np.random.default_rng(4)
    x, z = rng.normal(size=(2, 150, 3))
    utility = x - z / 2 + rng.gumbel(size=x.shape)
    chosen = utility == utility.max(axis=1, keepdims=True)
    long = {"y": chosen.ravel(), "x": x.ravel(), "z": z.ravel(), "trip": np.arange(450) // 3}
    boot = bj.choice("y ~ x + z", long, choice_set="trip").bootstrap(scheme=scheme, rng=1)
    slopes, others = np.linspace(0.3, 1.9, 81), np.linspace(-1.3, 0.3, 41)
    eta = slopes[:, None, None, None] * x + others[:, None, None] * z
    joint = special.log_softmax(eta, axis=-1)[..., chosen].sum(axis=-1)
    truth, prior = special.logsumexp(joint, axis=1), stats.norm(0.8, 0.2)
    assert np.ptp((bj.implied_prior(boot, "x").likelihood(slopes) - truth)[20:60]) < 0.005
    mean = special.softmax(truth + prior.logpdf(slopes)) @ slopes
    for posterior in (bj.posterior(boot, "x", prior=prior), bj.posterior(boot, prior={"x": prior})):
        assert posterior.summary().loc["x", "estimate"] == pytest.approx(mean, abs=0.01)
