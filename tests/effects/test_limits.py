"""Effects, ratios and predictions where coefficients are infinite or undefined."""

import numpy as np
import pandas as pd
import pytest
from effects.oracles import people
from numpy.testing import assert_allclose
from scipy import special

import bootjack as bj
from bootjack.effects import estimator as effect_source
from bootjack.models import means

LIMITS = ["conf_low", "conf_high"]
pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")


def group_means(data, y, weights):
    return (data[y] * weights).groupby(data.g).sum() / weights.groupby(data.g).sum()


@pytest.mark.parametrize("kind", ["linear", "logit", "probit", "poisson", "multinomial"])
@pytest.mark.parametrize("y", [[0, 1, 0, 1, 1, 0, 0, 0, 1], [0, 1, 1, 1, 1, 0, 0, 0, 1]])
def test_a_saturated_model_gives_differences_of_means(kind, y):
    """Resamples separate some groups and lose others; with the second y, so does the fit."""
    data = pd.DataFrame({"g": list("aabbbcccc"), "y": y})
    boot = getattr(bj, kind)("y ~ g", data).bootstrap(n_resamples=100, rng=1)
    found = boot.effect().replicates.iloc[:, -2:]
    cells = np.array([group_means(data, "y", boot.weights(i)) for i in range(100)])
    assert_allclose(found, cells[:, 1:] - cells[:, :1], atol=1e-5)
    assert found.isna().any(axis=None)
    assert (
        kind == "linear"
        or (np.isinf(boot.replicates).any(axis=1) & found.notna().all(axis=1)).any()
    )
    predicted = boot.predict(pd.DataFrame({"g": list("abc")})).replicates.iloc[:, -3:]
    assert_allclose(predicted, cells, atol=1e-5)


@pytest.mark.parametrize("cells", [2**20, 1])
def test_a_separated_fit_has_finite_effects(cells, monkeypatch):
    monkeypatch.setattr(means, "_CELLS", cells)
    data = people().assign(ill=lambda d: d.ill | d.d)
    boot = bj.logit("ill ~ d + z", data).bootstrap(n_resamples=40, rng=1)
    effect, (a, b, c), w = boot.effect(), boot.replicates.iloc[5], boot.weights(5)
    p = special.expit(a + c * data.z)
    assert b == np.inf
    expected = np.average([1 - p, c * p * (1 - p) * (1 - data.d)], 1, w)
    assert_allclose(effect.replicates.iloc[5], expected, atol=1e-6)
    assert np.isfinite(effect.summary()[LIMITS]).all(axis=None)
    exact = effect._stored.estimator.jackknife().values - effect.estimate.to_numpy()
    monkeypatch.setattr(effect_source, "EXACT_JACKKNIFE", 10)
    assert_allclose(
        effect._stored.estimator.jackknife().values - effect.estimate.to_numpy(), exact, atol=1e-3
    )


@pytest.mark.parametrize("kind", ["logit", "probit", "multinomial"])
def test_complete_separation_leaves_no_slope_and_no_certain_prediction(kind):
    data = pd.DataFrame({"x": range(12), "y": [0] * 6 + [1] * 6, "z": [0.3, 1.2, 0.7] * 4})
    for formula in ("y ~ x + z", "y ~ x"):
        boot = getattr(bj, kind)(formula, data).bootstrap(n_resamples=30, rng=1)
        assert boot.effect().summary()[["estimate", "std_error", *LIMITS]].isna().all(axis=None)
    row = boot.predict({"x": [0]}).summary().iloc[-1]
    assert row.estimate == row.conf_low == 0
    assert 1 - 0.025 ** (1 / 6) < row.conf_high < 0.9  # at least that of six rows with no event


def test_a_level_with_no_events_leaves_a_slope_that_interacts_with_it():
    data = people().assign(ill=lambda d: d.ill * (d.g != "c"))
    effect = bj.logit("ill ~ g * z", data).bootstrap(n_resamples=30, rng=1).effect("z")
    rest = bj.logit("ill ~ g * z", data[data.g != "c"]).bootstrap(n_resamples=2).effect("z")
    assert_allclose(effect.estimate, rest.estimate * (data.g != "c").mean(), rtol=1e-5)


@pytest.mark.parametrize("kind", ["linear", "logit", "multinomial"])
def test_an_aliased_fit(kind):
    data = people().assign(twin=lambda d: 2 * d.x + 1)
    aliased, plain = (
        getattr(bj, kind)(formula, data).bootstrap(n_resamples=70, rng=1).effect().replicates
        for formula in ("ill ~ d + z + x + twin", "ill ~ d + z + x")
    )
    lost = aliased.columns.str.endswith(("x", "twin"))
    assert aliased.loc[:, lost].isna().all(axis=None)
    assert_allclose(aliased.loc[:, ~lost], plain[aliased.columns[~lost]], atol=1e-6)


@pytest.mark.parametrize("kind", ["linear", "poisson"])
def test_an_effect_that_rests_on_one_unit(kind):
    data = people().assign(treated=lambda d: d.site == 3)
    fit = getattr(bj, kind)("visits ~ treated + z", data, cluster="site")
    effect = fit.bootstrap(n_resamples=99, rng=1).effect()
    assert effect.summary()[LIMITS].isna().all(axis=1).tolist() == [True, False]
    assert effect.replicates.z.notna().all()
    assert "rests on one unit ('3')" in " ".join(effect.notes())


@pytest.fixture
def no_events():
    data = pd.DataFrame({"y": [2, 3, 1, 0, 0, 0] * 3, "d": [0, 0, 0, 1, 1, 1] * 3, "id": range(18)})
    return lambda **options: bj.poisson("y ~ d", data, **options).bootstrap(n_resamples=99, rng=1)


@pytest.mark.parametrize("kind", ["logit", "poisson", "multinomial"])
def test_ratios_are_exponentials(kind):
    boot = getattr(bj, kind)("ill ~ d + z", people()).bootstrap(n_resamples=999, rng=1)
    ratios = boot.ratios()
    assert_allclose(ratios.replicates, np.exp(boot.replicates))
    assert_allclose(ratios.p_value(method="bc"), boot.p_value(method="bc"), atol=1e-3)
    assert ("Rate" if kind == "poisson" else "Odds") in ratios._stored.provenance.title


def test_a_profile_limit_maps_through_exp(no_events):
    boot = no_events()
    row, high = boot.ratios().summary().loc["d"], boot.summary().conf_high["d"]
    assert (row.estimate, row.conf_low, row.method) == (0, 0, "profile")
    assert_allclose([row.conf_high, np.exp(high)], np.expm1(np.log(40) / 18), rtol=1e-3)
    assert_allclose(boot.ratios().p_value({"d": 0.1}).d, boot.p_value(np.log(0.1)).d, rtol=1e-2)
    saved = boot.ratios().derive(saved=lambda c: 1 - c["d"]).summary()
    assert_allclose(saved[LIMITS], [[1 - row.conf_high, 1]])


def test_an_infinite_estimate_never_gives_certainty(no_events):
    boot = no_events()
    for result in (
        boot.derive(rate=lambda c: np.exp(c["Intercept"] + c["d"])),
        boot.derive(bump=lambda c: np.exp(-((c["d"] + 4) ** 2))),
    ):
        assert result.summary()[LIMITS].iloc[-1].isna().all()
        assert np.isnan(result.p_value().iloc[-1])


def test_a_group_with_no_counts_has_exact_limits(no_events):
    boot, exact = no_events(), np.expm1(np.log(40) / 18)
    assert_allclose(boot.predict({"d": [1]}).summary()[LIMITS], [[0, np.log(40) / 9]], rtol=1e-3)
    ratio = boot.effect(scale="ratio")
    assert_allclose(ratio.summary()[LIMITS], [[0, exact]], rtol=0.05)
    percent = ratio.derive(percent=lambda c: 100 * c.iloc[:, 0])
    assert_allclose(percent.summary()[LIMITS], 100 * ratio.summary()[LIMITS], rtol=1e-3)
    assert exact < no_events(cluster="id").ratios().summary().conf_high["d"] < 1


def test_a_saved_ratio_keeps_its_null_and_its_profile(no_events, tmp_path):
    ratios = no_events().ratios()
    ratios.save(tmp_path / "ratios")
    loaded = bj.load(tmp_path / "ratios")
    assert_allclose(loaded.p_value(), ratios.p_value())
    assert_allclose(loaded.summary(0.8)[LIMITS], ratios.summary(0.8)[LIMITS])


@pytest.mark.parametrize(("mean", "bounded"), [(0.05, False), (5, True)])
def test_a_ratio_is_unbounded_if_its_denominator_may_be_zero(mean, bounded):
    data = pd.DataFrame({"d": [0, 1] * 20, "noise": np.linspace(-2, 2, 20).repeat(2)})
    fit = bj.linear("y ~ d", data.assign(y=mean + data.d + data.noise))
    row = fit.bootstrap(n_resamples=199, rng=1).effect(scale="ratio").summary()[LIMITS]
    assert np.isfinite(row).to_numpy().tolist() == [[bounded] * 2]
