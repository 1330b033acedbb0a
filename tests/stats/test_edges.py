"""Small and awkward inputs, names and refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootjack as bj

Y = np.random.default_rng(0).exponential(size=24)
FRAME = pd.DataFrame({"y": Y, "x": Y[::-1], "g": list("ab") * 12, "c": np.arange(24) // 4})


def limits(boot, **options):
    return boot.summary(**options)[["conf_low", "conf_high"]].to_numpy().squeeze()


@pytest.mark.parametrize("value", [7, 0.1])
@pytest.mark.parametrize("scheme", ["case", "bayesian", "smoothed", "parametric"])
def test_no_variation(value, scheme):
    boot = bj.bootstrap([value] * 8, ["mean", "median", "var"], scheme=scheme, n_resamples=99)
    assert_array_equal(limits(boot), [[np.nan] * 2, [value] * 2, [np.nan] * 2])
    assert (boot.summary().std_error == 0).all()
    assert "No variation" in " ".join(boot.notes())


def test_ties_under_bca():
    assert_array_equal(limits(bj.bootstrap([1, 4, 4, 4, 9], "median", rng=1), method="bca"), [1, 9])


def test_bca_on_a_million_rows():
    n = 10**6
    boot = bj.bootstrap(np.arange(n), "mean", n_resamples=64, rng=1)
    assert boot.summary(method="bca").method.item() == "bca"
    assert boot._stored.known[0].jackknife_se == pytest.approx(np.sqrt((n + 1) / 12))


def test_resamples_without_spread():
    data = {"x": [0.1, 0.2, 0.3, 0.7], "y": [1, 3, 2, 5]}
    boot = bj.bootstrap(data, {"r": "correlation", "v": bj.stats.var("x")}, rng=1)
    draws, row = boot.replicates, boot.summary().loc["r"]
    assert_array_equal(draws.r.isna(), draws.v == 0)
    assert stats.binomtest(row.n_undefined, 9999, 1 / 64).pvalue > 1e-3
    assert -1 <= row.conf_low < row.conf_high <= 1
    assert "Undefined replicates" in str(boot)


def test_missing_values():
    boot = bj.bootstrap([1, 2, np.nan, 4, 6], "mean", rng=1)
    assert boot.estimate.item() == 3.25
    assert "Dropped 1 of 5" in str(boot)
    assert boot.weights(0).index.tolist() == [0, 1, 3, 4]


def test_large_values_with_a_small_spread():
    assert bj.bootstrap(1e9 + np.array([0.1, 0.2, 0.3, 0.4]), "var").estimate.item() == (
        pytest.approx(0.0125 * 4 / 3, rel=1e-5)
    )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units(scale):
    both = [bj.stats.sd("x"), bj.stats.correlation("x", "y"), bj.stats.ratio("x", "y")]
    base, scaled = (bj.bootstrap(FRAME[["x", "y"]] * s, both, rng=1) for s in (1, scale))
    assert_allclose(scaled.replicates / [scale, 1, 1], base.replicates, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("statistic", ["proportion", "mean", np.mean])
def test_no_events(statistic):
    assert_allclose(limits(bj.bootstrap(np.zeros(30), statistic)), [0, 0.1157], atol=5e-5)


def test_no_events_count_clusters_and_differences():
    clustered = bj.bootstrap(np.zeros(300), "proportion", cluster=np.arange(300) % 30)
    assert_allclose(limits(clustered), [0, 0.1157], atol=5e-5)
    low, high = limits(bj.bootstrap((np.zeros(30), np.zeros(30)), "proportion"))[2]
    assert (low, high) == pytest.approx((-0.1157, 0.1157), abs=5e-5)


def test_labels_as_events():
    boot = bj.bootstrap(["no", "yes", "no", "no"], bj.stats.proportion(event="no"))
    assert boot.estimate.item() == 0.75
    assert "event: x = no" in str(boot)


def test_terms_nulls_and_units():
    asked = {"r": bj.stats.ratio("x", "y"), "q": bj.stats.quantile("y", q=0.9)}
    boot = bj.bootstrap(FRAME.iloc[:-1], asked, compare="g", n_resamples=99, rng=1)
    assert boot.terms == ("r[a]", "r[b]", "r[b - a]", "q[a]", "q[b]", "q[b - a]")
    assert_array_equal(boot._stored.nulls, [np.nan, np.nan, 0] * 2)
    found = [(c.n_units, c.n_strata, c.kind) for c in boot._stored.calibrations()]
    assert found[1:4] == [(11, 1, "smooth"), (23, 2, "smooth"), (12, 1, "quantile")]


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_a_group_of_one_cluster_has_no_interval(scheme):
    boot = bj.bootstrap(Y, "mean", compare=FRAME.c == 5, cluster=FRAME.c, scheme=scheme, rng=1)
    assert boot.summary().conf_low.isna().tolist() == [False, True, True]
    assert "rests on one unit ('5')" in boot.notes()[0]


def test_an_auc_with_one_event_has_no_interval():
    boot = bj.bootstrap({"event": np.arange(24) == 3, "score": Y}, "auc", rng=1)
    assert np.isnan(limits(boot)).all()


def test_terms_carry_their_statistic_group_and_contrast():
    statistics = ["sd", bj.stats.quantile(q=[0.2, 0.7])]
    terms = bj.bootstrap(Y, statistics, compare=np.arange(len(Y)) % 2)._stored.estimator.terms
    assert [term.statistic.name for term in terms] == ["sd"] * 3 + ["quantile"] * 6
    assert [term.q for term in terms[::3]] == [None, 0.2, 0.7]
    assert [term.groups for term in terms[6:]] == [[0], [1], [1, 0]]
    assert (terms[7].contrast, terms[8].contrast(5, 3), terms[8].parents) == (None, 2, (7, 6))


def test_bad_levels_and_methods():
    with pytest.raises(bj.BootjackError, match="from 0 to 1"):
        bj.stats.quantile(q=90)
    with pytest.raises(bj.BootjackError, match="share cut"):
        bj.stats.trimmed_mean(trim=0.5)
    with pytest.raises(bj.BootjackError, match="std_error="):
        bj.bootstrap(Y, "median").summary(method="studentized")
