"""What users are told: verdicts, warnings, refusals, and the pictures."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj
from bootjack import BootjackError, BootjackWarning, likelihoods, priors

NORMAL = likelihoods.normal(0, 1, n=100)
Z = stats.norm.ppf(np.random.default_rng(0).permutation(np.arange(0.5, 10_000)) / 10_000)


def stored(draws, name="statistic"):
    return bj.Bootstrap.from_replicates({name: draws}, estimate=0.0)


@pytest.mark.parametrize(
    ("draws", "verdict", "shape"),
    [
        (Z, "indistinguishable from flat", "flat"),
        (Z + 0.1, "negligible", "rising"),
        (Z - 0.3, "moderate", "falling"),
        (Z * 1.25, "moderate", "U-shaped"),
        (Z * 0.5, "strong", "peaked"),
        (stats.zscore(np.exp(0.3 * Z)), "moderate", "uneven"),
    ],
)
def test_verdicts(draws, verdict, shape):
    prior = bj.implied_prior(stored(draws), log_likelihood=NORMAL)
    row = prior.summary().iloc[0]
    assert (prior.verdict, prior.shape) == (verdict, shape)
    assert_allclose([row["variance_ratio"], row["shift"]], [draws.var(), draws.mean()], atol=1e-6)
    assert row["prior_sample_size"] == pytest.approx(100 * (1 / draws.var() - 1), abs=1e-4)
    assert row["possibly_improper"] == (shape != "peaked")
    assert shape in str(prior)


def test_the_distance_is_total_variation_over_twenty_cells():
    row = bj.implied_prior(stored(Z + 0.3), log_likelihood=NORMAL).summary().iloc[0]
    cells = np.diff(stats.norm.cdf(stats.norm.ppf(np.linspace(0, 1, 21)), 0.3))
    assert row["distance"] == pytest.approx(np.abs(cells - 0.05).sum() / 2, abs=5e-4)
    assert row["distance_floor"] == 0.0225


def test_a_lattice_is_not_mistaken_for_a_departure():
    draws = np.rint(3 * np.random.default_rng(1).normal(size=10_000)) / 3
    assert bj.implied_prior(stored(draws), log_likelihood=NORMAL).shape == "flat"


def test_outliers_switch_the_summary_to_quantiles_and_many_of_them_warn():
    row = (
        bj.implied_prior(stored(np.append(Z, [1e4] * 10)), log_likelihood=NORMAL).summary().iloc[0]
    )
    assert row["from_quantiles"]
    assert row["variance_ratio"] == pytest.approx(1, abs=0.01)
    with pytest.warns(BootjackWarning, match="300 of the 10,300 .* far from the rest"):
        bj.implied_prior(stored(np.append(Z, 1e4 + Z[:300])), log_likelihood=NORMAL)


def test_the_curve_is_centred_and_its_bands_are_nested():
    prior = bj.implied_prior(stored(2 * Z), log_likelihood=NORMAL)
    curve = prior.curve
    order = [
        "simultaneous_low",
        "pointwise_low",
        "log_prior",
        "pointwise_high",
        "simultaneous_high",
    ]
    assert (np.diff(curve[order], axis=1) > 0).all()
    assert curve["log_prior"].mean() == pytest.approx(0, abs=1e-12)
    assert np.ptp(curve.eval("log_density - log_likelihood - log_prior")) < 1e-12
    assert isinstance(prior.log_prior(0), float)
    assert prior.log_prior(np.zeros((2, 3))).shape == (2, 3)
    assert np.isnan(prior.log_prior(50))


def test_an_implied_likelihood_takes_the_priors_precision_away():
    row = bj.implied_likelihood(stored(Z), prior=stats.norm(1, 2)).summary().iloc[0]
    expected = [-1 / 3, np.sqrt(4 / 3), 0.25]
    assert_allclose(row[["peak", "likelihood_sd", "prior_share"]].tolist(), expected, atol=0.02)
    assert "no peak" in str(bj.implied_likelihood(stored(Z), prior=stats.norm(0, 0.5)))


@pytest.mark.parametrize(
    "likelihood", [likelihoods.exponential([1, 2, 3]), lambda t: -3 * np.log(t) - 6 / t]
)
def test_negative_variances_have_no_exact_solution(likelihood):
    with pytest.warns(BootjackWarning, match=r"\(15.9%\) lie outside .* no exact solution"):
        prior = bj.implied_prior(stored(Z + 1), log_likelihood=likelihood)
    assert np.isnan(prior.log_prior(-0.5))
    assert np.isfinite(prior.log_prior(0.5))


def test_a_likelihood_that_is_zero_at_some_replicates_is_reported():
    with pytest.warns(BootjackWarning, match=r"likelihood is zero at about 2\.\d%"):
        bj.implied_prior(stored(Z), log_likelihood=lambda t: np.where(t < 2, -t * t / 2, -np.inf))


@pytest.mark.parametrize(
    ("draws", "options", "message"),
    [
        (np.full(100, 7.0), {}, "no solution.*no spread"),
        (np.full(100, np.inf), {}, "no solution.*infinite or undefined"),
        (Z[:20], {}, "Only 20.*Draw more"),
        (Z - 9, {"log_likelihood": likelihoods.binomial(1, 2)}, "no solution.*range"),
        (Z, {"log_likelihood": lambda t: -np.inf}, "no solution.*likelihood is zero"),
        (Z, {"log_likelihood": None}, "no default likelihood.*Pass log_likelihood="),
        (Z, {"log_likelihood": "profile"}, "coefficients of a model"),
        (Z, {"log_likelihood": 3.0}, "must be a function"),
        (Z, {"density": "splines"}, "Did you mean 'spline'"),
        (Z, {"density": "saddlepoint"}, "mean"),
        (Z, {"support": (1, 0)}, "low < high"),
    ],
)
def test_refusals(draws, options, message):
    with pytest.raises(BootjackError, match=message):
        bj.implied_prior(stored(draws), **{"log_likelihood": NORMAL} | options)


@pytest.mark.parametrize("solve", [bj.posterior, bj.implied_statistic])
def test_an_improper_posterior_has_no_solution(solve):
    boot = stored(np.random.default_rng(2).beta(1, 20, 1000))
    with pytest.raises(BootjackError, match=r"improper\. Use a proper prior"):
        solve(boot, prior=priors.haldane(), log_likelihood=likelihoods.binomial(0, 20))


def test_the_effective_size_follows_the_normal_formula():
    ratio, shift = 1.5, 0.5
    boot = stored(shift + np.sqrt(ratio * 0.99) * Z)
    posterior = bj.posterior(boot, prior=priors.flat(), log_likelihood=NORMAL)
    expected = np.sqrt(2 * ratio - 1) / ratio * np.exp(-(shift**2) / (2 * ratio - 1))
    assert posterior.ess / len(Z) == pytest.approx(expected, abs=0.005)
    assert posterior.weights.sum() == pytest.approx(1)
    assert not posterior.integrated


@pytest.mark.parametrize(("mean", "sd"), [(6, 1), (20, 0.1), (1, 0.001)])
def test_where_weights_fail_the_posterior_is_integrated(mean, sd):
    with pytest.warns(BootjackWarning, match="direct integration"):
        posterior = bj.posterior(stored(Z), prior=stats.norm(mean, sd), log_likelihood=NORMAL)
    exact = stats.norm(mean / (1 + sd**2), sd / np.sqrt(1 + sd**2))
    row = posterior.summary(0.9).iloc[0]
    wanted = [exact.mean(), exact.std(), *exact.interval(0.9)]
    assert_allclose(row.iloc[:4], wanted, rtol=0, atol=0.005 * exact.std())
    assert posterior.probability(lambda t: t < exact.ppf(0.2)) == pytest.approx(0.2, abs=0.002)
    assert posterior.integrated
    assert posterior.ess < 400
    left, right = posterior.plot(Figure().subplots()).get_xlim()
    assert left < 0 < exact.mean() < right


@pytest.mark.parametrize(
    ("draws", "mean", "message"),
    [(np.rint(Z), 0, "only at the few values.*smoothed"), (Z, 9, "where the replicates end")],
)
def test_an_implied_likelihood_serves_only_where_it_is_known(draws, mean, message):
    own = bj.implied_likelihood(stored(draws), prior=priors.flat()).log_likelihood
    with pytest.raises(BootjackError, match=message):
        bj.posterior(stored(draws), prior=stats.norm(mean, 1), log_likelihood=own)


def test_exact_weights_are_not_used_on_replicates_from_another_law():
    options = {"prior": priors.flat(), "log_likelihood": NORMAL}
    assert "Efron" in str(bj.posterior(stored(Z), **options))
    assert "Efron" not in str(bj.posterior(stored(1.04 * Z), **options))
    with pytest.raises(BootjackError, match="method='smooth'"):
        bj.posterior(stored(1.2 * Z), method="exact", **options)
    own = likelihoods.from_estimator(stats.norm.logpdf, 0.0)
    assert_allclose(bj.posterior(stored(Z), prior=priors.flat(), log_likelihood=own).weights, 1e-4)


def test_unevenly_spaced_atoms_stand_for_the_values_around_them():
    atoms = np.sinh(np.linspace(-1.9, 2.1, 40)) + 0.2
    draws = np.random.default_rng(3).choice(atoms, 10_000)
    row = bj.posterior(stored(draws), prior=priors.flat(), log_likelihood=NORMAL).summary().iloc[0]
    assert_allclose([row.estimate, row.std_error], [0, 1], atol=0.01)


@pytest.mark.parametrize("draws", [Z, np.rint(Z)])
def test_a_label_stays_text_in_the_terminal_the_page_and_the_plot(draws):
    label = "<b>$\\nosuch_$\x1b[2J"
    boot, options = stored(draws, label), {"prior": stats.norm(0, 3), "log_likelihood": NORMAL}
    results = [
        bj.implied_prior(boot, log_likelihood=NORMAL),
        bj.implied_likelihood(boot, prior=options["prior"]),
        bj.posterior(boot, **options),
        bj.implied_statistic(boot, **options),
    ]
    figure = Figure()
    axes = figure.subplots(2, 3).ravel()
    for result, ax in zip(results, axes, strict=False):
        assert "\x1b" not in str(result)
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert result.plot(ax) is ax
        assert ax.get_xlabel().startswith("<b>$\\nosuch_$")
    results[0].plot(axes[4], kind="replicates")
    results[0].plot(axes[5], kind="scaled")
    assert_allclose(axes[0].lines[0].get_ydata(), results[0].curve["log_prior"])
    assert_allclose([line.get_ydata().max() for line in axes[5].lines], 1)
    figure.savefig(io.BytesIO(), format="svg")  # read as mathematics, the label would raise


def test_an_implied_likelihood_shows_the_bootstraps_own_sd():
    draws = np.exp(Z / 5)
    row = bj.implied_likelihood(stored(draws), prior=priors.flat()).summary().iloc[0]
    assert row.bootstrap_sd == pytest.approx(draws.std())
