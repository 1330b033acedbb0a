"""Intervals for terms that few units or few events carry, and for exact fits."""

import numpy as np
import pandas as pd
import pytest
from effects.oracles import RESPONSES, people
from numpy.testing import assert_allclose
from scipy import linalg, stats

import bootjack as bj
from bootjack.models.few_units import FewUnits

LIMITS = ["conf_low", "conf_high"]
pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")


def corrected(fit):
    fitting = fit._fitting
    return FewUnits(fitting.model, fitting.units).errors(fitting.model.functionals)


def dense_cr2(x, residuals, cluster, variances):
    """Bell and McCaffrey's formulas for the last coefficient, on whitened rows."""
    rest = np.eye(len(x)) - x @ np.linalg.pinv(x)
    loads, each = np.linalg.pinv(x)[-1], np.zeros((len(x), cluster.max() + 1))
    for g in np.unique(cluster):
        own = cluster == g
        spectrum, axes = linalg.eigh(rest[np.ix_(own, own)])
        factors = np.where(spectrum > 1e-9, np.abs(spectrum) + 1e-300, np.inf) ** -0.5
        each[own, g] = (axes * factors) @ axes.T @ loads[own]
    covariance = (rest @ each).T @ (variances[:, None] * (rest @ each))
    return np.linalg.norm(residuals @ each), np.trace(covariance) ** 2 / (covariance**2).sum()


def treated(clusters=30, count=3, seed=0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(clusters), rng.integers(2, 9, clusters))
    data = pd.DataFrame({"g": g, "x": (g < count) * 1.0, "z": rng.normal(size=len(g))})
    eta = 0.3 * data.x + 0.5 * rng.normal(size=clusters)[g]
    y, w = eta + rng.normal(size=len(g)), rng.lognormal(size=clusters)[g]
    return data.assign(y=y, count=rng.poisson(3 * np.exp(eta)), w=w).sample(frac=1, random_state=1)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("cluster", [None, "g"])
@pytest.mark.parametrize("kind", ["linear", "poisson"])
def test_cr2_matches_the_dense_formulas(kind, cluster, weights):
    data, y = treated(), "y" if kind == "linear" else "count"
    fit = getattr(bj, kind)(f"{y} ~ z + x", data, cluster=cluster, weights=weights)
    mean, w = fit.predict().to_numpy(), data.w.to_numpy() if weights else np.ones(len(data))
    variance = mean if kind == "poisson" else 1.0
    x = np.column_stack([np.ones(len(data)), data.z, data.x]) * np.sqrt(w * variance)[:, None]
    groups = data.g.to_numpy() if cluster else np.arange(len(data))
    error, df = dense_cr2(x, (data[y].to_numpy() - mean) * np.sqrt(w / variance), groups, w)
    # Units with under 1/200 of the variance are taken as independent and unadjusted.
    assert_allclose([each[-1] for each in corrected(fit)], [error, df], rtol=0.02)


def test_cr2_with_an_effect_for_each_cluster():
    data = treated(clusters=8).assign(x=lambda d: d.x * (d.z > 0))
    fit = bj.linear("y ~ C(g) + x", data, cluster="g")
    x = np.column_stack([pd.get_dummies(data.g, dtype=float), data.x])
    residuals = (data.y - fit.predict()).to_numpy()
    expected = dense_cr2(x, residuals, data.g.to_numpy(), np.ones(len(x)))
    assert_allclose([each[-1] for each in corrected(fit)], expected, rtol=1e-6)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_frequencies_count_as_repeated_rows(cluster):
    data = people(30)
    short = bj.logit("ill ~ z + d", data, frequency="f", cluster=cluster)
    long = bj.logit("ill ~ z + d", data.loc[data.index.repeat(data.f)], cluster=cluster)
    assert np.isfinite(corrected(long)).any()
    assert_allclose(corrected(short), corrected(long), rtol=1e-6)


def test_two_categories_are_a_logit():
    data = people(60)
    fits = (
        bj.logit("ill ~ z", data, cluster="site"),
        bj.multinomial("ill ~ z", data, cluster="site"),
    )
    assert_allclose(*map(corrected, fits), rtol=1e-6)


@pytest.mark.parametrize("scheme", ["case", "bayesian", "wild", "jackknife"])
def test_default_intervals_reach_the_floor_and_named_ones_do_not(scheme):
    fit = bj.linear("y ~ x", treated(count=2), cluster="g")
    error, df = (each[-1] for each in corrected(fit))
    low, high = stats.t.interval(0.95, df, fit.coef.x, error)
    own, boot = fit.summary().loc["x"], fit.bootstrap(scheme, rng=1)
    assert_allclose(own[LIMITS], [low, high])
    assert_allclose(own.p_value, 2 * stats.t.sf(abs(fit.coef.x) / error, df))
    assert "Few units or events carry" in repr(fit)
    for row in (boot.summary().loc["x"], boot.effect().summary().iloc[0]):
        assert row.conf_low < low + 1e-6
        assert row.conf_high > high - 1e-6
    named = fit.summary("cluster").loc["x"]
    assert_allclose(named[LIMITS], stats.t.interval(0.95, 29, fit.coef.x, named.std_error))
    assert boot.summary(method="normal").conf_high.x < high


def test_two_treated_clusters_are_covered():
    fits = (bj.linear("y ~ x", treated(count=2, seed=seed), cluster="g") for seed in range(100))
    low, high = np.array([fit.summary().loc["x", LIMITS] for fit in fits]).T
    assert np.mean((low < 0.3) & (high > 0.3)) >= 0.93


@pytest.mark.parametrize("kind", ["linear", "logit", "poisson"])
def test_many_units_need_no_floor(kind):
    fit = getattr(bj, kind)(f"{RESPONSES[kind]} ~ d + z", people(3000))
    boot = fit.bootstrap(n_resamples=20, rng=1)
    for result in (boot, boot.effect()):
        assert all(each.floor is None for each in result._stored.calibrations())


NO_EVENTS = pd.DataFrame({"x": [1] * 4 + [0] * 20, "y": [0] * 4 + [0, 1] * 10})


@pytest.mark.parametrize("scheme", ["case", "bayesian", "parametric"])
@pytest.mark.parametrize("kind", ["logit", "probit", "multinomial", "linear_probability"])
def test_a_group_with_no_events_has_newcombes_limits(kind, scheme):
    exact = 1 - 0.025**0.25
    newcombe = -0.5 + np.hypot(exact, 0.5 - stats.beta.ppf(0.025, 10.5, 10.5))
    boot = getattr(bj, kind)("y ~ x", NO_EVENTS).bootstrap(scheme, 499, rng=1)
    row = boot.effect().summary().iloc[-1]
    assert row.conf_high == pytest.approx(newcombe, abs=1e-3)
    assert row.conf_low == pytest.approx(-0.71, abs=0.1)
    assert boot.effect().p_value().iloc[-1] > 0.1
    assert_allclose(boot.predict({"x": [1]}).summary()[LIMITS].iloc[-1], [0, exact], atol=1e-3)
    assert 1 < boot.effect(scale="ratio").summary().conf_high.iloc[-1] < 2


def test_a_ratio_over_a_group_with_no_events_is_the_reciprocal():
    over, under = (
        bj.logit("y ~ x", data).bootstrap(n_resamples=99, rng=1).effect(scale="ratio").summary()
        for data in (NO_EVENTS.assign(x=1 - NO_EVENTS.x), NO_EVENTS)
    )
    assert_allclose(over[LIMITS], [[1 / under.conf_high.item(), np.inf]], rtol=1e-3)


def test_linear_probability_does_not_trust_a_group_with_no_events():
    fit = bj.linear_probability("y ~ x", NO_EVENTS)
    assert fit.summary().p_value.x > 0.1 > 0.001 > fit.summary("hc1").p_value.x


@pytest.mark.parametrize("kind", ["logit", "poisson"])
def test_copies_within_a_cluster_add_no_certainty(kind):
    def limits(data, **options):
        boot = getattr(bj, kind)("y ~ x", data, **options).bootstrap(n_resamples=99, rng=1)
        return [boot.summary().conf_high.x, boot.predict({"x": [1]}).summary().conf_high.item()]

    copied = NO_EVENTS.loc[NO_EVENTS.index.repeat(10)].reset_index()
    assert_allclose(limits(copied, cluster="index"), limits(NO_EVENTS), rtol=1e-2)


def test_a_heavy_group_with_no_events_is_no_more_certain():
    plain, heavy = (
        bj.logit("y ~ x", NO_EVENTS, weights=w).bootstrap(n_resamples=99, rng=1)
        for w in (None, 1 + 50 * NO_EVENTS.x)
    )
    assert heavy.summary().conf_high.x >= plain.summary().conf_high.x
    assert_allclose(*(b.effect().summary().conf_high for b in (plain, heavy)), rtol=1e-2)


def test_a_series_with_no_events_counts_its_blocks():
    data = pd.DataFrame({"x": np.repeat([0, 1], 60), "y": [0, 0, 1] * 20 + [0] * 60})
    fit = bj.logit("y ~ x", data)
    rows, blocks = (fit.bootstrap(s, 99, rng=1) for s in ("case", bj.schemes.Block(length=5)))
    for read in (lambda b: b, lambda b: b.predict({"x": [1]})):
        high = [read(b).summary().conf_high.iloc[-1] for b in (rows, blocks)]
        assert high[0] < high[1] < np.inf


def test_separation_by_chance_seldom_rejects_a_slope_of_zero():
    """Of the 256 outcomes of 8 rows, 14 are separated: a cut anywhere, in either direction."""
    x = np.arange(8)
    boots = (
        bj.logit("y ~ x", {"x": x, "y": x >= cut}).bootstrap("case", 20, rng=1) for cut in x[1:]
    )
    assert 0 < sum(boot.p_value().x < 0.05 for boot in boots) / 256 <= 0.025


@pytest.mark.parametrize("kind", ["linear", "logit"])
def test_a_cluster_with_no_weight_stays_in_its_stratum(kind):
    data = people(60).assign(s=lambda d: d.site % 2, w=lambda d: d.w * (d.site != 3))
    fit = getattr(bj, kind)(f"{RESPONSES[kind]} ~ d * z", data, cluster="site", weights="w")
    boot = fit.bootstrap(n_resamples=99, rng=1, strata="s")
    assert np.isfinite(boot.effect().summary()[LIMITS]).all(axis=None)


def test_pairs_in_strata_can_be_studentized():
    boot = bj.linear("size ~ z", people(80)).bootstrap(
        "case", 199, rng=1, strata=np.arange(80) // 2
    )
    limits = (boot.summary(method=method)[LIMITS] for method in ("studentized", "percentile"))
    assert_allclose(*limits, atol=boot.summary().std_error.max())


def test_floors_are_saved(tmp_path):
    boot = bj.linear_probability("y ~ x", NO_EVENTS).bootstrap(n_resamples=99, rng=1)
    for result in (boot, boot.effect(scale="ratio")):
        result.save(tmp_path / "run")
        assert repr(bj.load(tmp_path / "run")) == repr(result)


def test_exact_counts_do_not_vary():
    exposure, x = np.tile([1, 10, 100, 1000], 2), np.repeat([0, 1], 4)
    fit = bj.poisson("y ~ x", {"y": exposure * (1 + x), "x": x, "t": exposure}, exposure="t")
    boot = fit.bootstrap(n_resamples=99, rng=1)
    assert fit.coef.Intercept == 0
    for result in (boot, boot.effect(scale="ratio")):
        assert (result.replicates.dropna() == result.estimate).all(axis=None)
    assert fit.bootstrap("parametric", 99, rng=1).summary().std_error.min() > 0.01


@pytest.mark.parametrize("scheme", ["case", "bayesian", "residual", "wild", "parametric"])
@pytest.mark.parametrize("n", [10, 3000])
def test_an_exact_line_does_not_vary(n, scheme):
    data = people(n).assign(y=lambda d: 0.3 * d.x)
    fit = bj.linear("y ~ x + z", data)
    boot = fit.bootstrap(scheme, 50, rng=1)
    assert fit.coef.Intercept == fit.coef.z == fit.sigma == 0
    for result in (boot, boot.effect(), boot.predict({"x": [0], "z": [1]})):
        assert (result.replicates.dropna() == result.estimate).all(axis=None)


def test_only_what_rests_on_exact_rows_is_still():
    data = people().assign(y=lambda d: 0.1 + d.d * d.z)
    boot = bj.linear("y ~ d", data).bootstrap(n_resamples=99, rng=1)
    assert boot.replicates.nunique().tolist() == [1, 99]


def test_small_variation_is_not_taken_for_rounding():
    data = people().assign(y=lambda d: 1e9 + 1e-3 * d["size"])
    small, plain = (bj.linear(f, data).bootstrap("case", 99, rng=1) for f in ("y ~ z", "size ~ z"))
    assert_allclose(small.summary().std_error, 1e-3 * plain.summary().std_error, rtol=1e-3)


def test_a_missing_stratum_is_refused():
    fit = bj.linear("size ~ z", people().assign(s=lambda d: d.g.where(d.index > 0)))
    with pytest.raises(bj.BootjackError, match="'s' is missing in 1 of 150 rows"):
        fit.bootstrap(strata="s")
