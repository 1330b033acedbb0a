"""The user's own bins, by number or by their edges."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import bootjack as bj

DRAWS = np.random.default_rng(0).normal(0, 2, 100_000)
BOOT = bj.Bootstrap.from_replicates(DRAWS, estimate=0.0)
NORMAL = bj.likelihoods.normal(0, 1)
UNEQUAL = np.sinh(np.linspace(-2.5, 2.5, 41))


def test_a_histogram_on_given_edges_is_the_counts_over_the_widths():
    curve = bj.implied_prior(BOOT, log_likelihood=NORMAL, density="histogram", bins=UNEQUAL).curve
    middles = (UNEQUAL[1:] + UNEQUAL[:-1]) / 2
    heights = np.histogram(DRAWS, UNEQUAL)[0] / np.diff(UNEQUAL) / len(DRAWS)
    shown = np.isin(middles, curve["theta"])
    assert shown.sum() == len(curve) > 35
    assert_allclose(curve["log_density"], np.log(heights[shown]))


def test_a_bin_holds_its_upper_edge():
    boot = bj.Bootstrap.from_replicates(np.repeat([0.0, 1, 2, 3], [10, 20, 30, 40]), estimate=2.0)
    options = {"prior": bj.priors.flat(), "density": "histogram", "bins": [-1, 0, 1, 2, 3, 4, 5]}
    curve = bj.implied_likelihood(boot, **options).curve
    assert_allclose(curve["theta"], [-0.5, 0.5, 1.5, 2.5])
    assert_allclose(np.exp(curve["log_density"]), [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize("density", ["spline", "gam", "histogram"])
@pytest.mark.parametrize("bins", [40, UNEQUAL, np.linspace(-20, 20, 161)])
def test_any_bins_give_the_known_prior_and_are_named_and_drawn(density, bins):
    prior = bj.implied_prior(BOOT, log_likelihood=NORMAL, density=density, bins=bins)
    curve = prior.curve.query("abs(theta) < 3.9")
    gap = curve["log_prior"] - 3 * curve["theta"] ** 2 / 8
    assert np.abs(gap - gap.mean()).max() < 0.1
    drawn = prior.plot(Figure().subplots(), kind="replicates").patches[0].get_data().values
    assert f"on {len(drawn)} bins" in " ".join(str(prior).split())
    assert len(drawn) == 40 or np.size(bins) == 161


def test_edges_may_reach_the_bounds_of_the_range():
    boot = bj.Bootstrap.from_replicates(np.random.default_rng(1).beta(3, 3, 100_000), estimate=0.5)
    prior = bj.implied_prior(
        boot, log_likelihood=bj.likelihoods.binomial(2, 4), bins=np.linspace(0, 1, 51)
    )
    assert np.ptp(prior.log_prior(np.linspace(0.15, 0.85, 9))) < 0.1


def test_a_number_of_bins_keeps_to_a_lattice():
    draws = np.random.default_rng(2).binomial(400, 0.5, 100_000) / 400
    boot = bj.Bootstrap.from_replicates(draws, estimate=0.5)
    options = {"prior": bj.priors.flat(), "density": "histogram", "bins": 25}
    curve = bj.implied_likelihood(boot, **options).curve
    assert_allclose(curve["log_density"], stats.norm.logpdf(curve["theta"], 0.5, 0.025), atol=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 1}, "from 2 to"),
        ({"bins": 10**9}, "from 2 to"),
        ({"bins": 2.5}, "whole number"),
        ({"bins": "auto"}, "whole number"),
        ({"bins": [0, 2, 1]}, "increasing"),
        ({"bins": [0, 1, np.inf]}, "finite"),
        ({"bins": [50, 60, 70]}, "edges that divide that range"),
        ({"bins": 3}, "at least 4 bins.*histogram"),
        ({"bins": 9, "density": "gam"}, "at least 10 bins"),
        ({"bins": 20, "density": "saddlepoint"}, "Leave out bins="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.implied_prior(BOOT, log_likelihood=NORMAL, **options)
