import pickle
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import bootjack as bj

N = 600


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x, g = rng.uniform(1, 3, N), rng.choice(["a", "b", "c"], N)
    eta = 0.8 * np.log(x) - 0.5 * (g == "b")
    w, days = rng.uniform(0.2, 5, N), rng.uniform(1, 4, N)
    utility = np.column_stack([eta, -eta, 0 * eta]) + rng.gumbel(size=(N, 3))
    columns = {"x": x, "g": g, "w": w, "days": days, "o": rng.normal(size=N) / 3}
    columns |= {"f": rng.integers(1, 4, N), "site": rng.integers(20, size=N), "spare": None}
    columns["y"] = np.exp(eta + rng.normal(size=N) / np.sqrt(w) / 4)
    columns["yes"] = np.where(eta + rng.logistic(size=N) > 0, "yes", "no")
    columns["count"] = rng.poisson(days * np.exp(eta))
    order = ["walk", "bus", "car"]
    columns["mode"] = pd.Categorical.from_codes(utility.argmax(axis=1), order)
    return pd.DataFrame(columns, index=np.arange(N) * 2)


@pytest.fixture(scope="module")
def trips():
    return pd.read_csv(Path(__file__).parents[2] / "examples/data/modechoice.csv")


MODELS = [
    ("linear", "y ~ log(x) * g", {"weights": "w", "offset": "o"}),
    ("linear", "log(y) ~ x + g", {"weights": "1 / x", "frequency": "f"}),
    ("linear", "np.log10(2 * y + 1) ~ x", {"cluster": "site"}),
    ("linear", "y ~ 1", {}),
    ("linear_probability", "yes ~ x + g", {}),
    ("logit", "yes ~ x * g", {"event": "no", "offset": "o"}),
    ("logit", "I(yes == 'no') ~ x", {}),
    ("probit", "yes ~ x + C(f)", {"weights": "w"}),
    ("multinomial", "mode ~ x + g", {"base": "bus", "frequency": "f"}),
    ("poisson", "count ~ log(x) + g", {"exposure": "days", "offset": "o"}),
]


def assert_recovers(refit, fit):
    assert refit.terms == fit.terms
    assert (abs(refit.coef - fit.coef) < 4.5 * refit.summary("hc0")["std_error"]).all()


@pytest.mark.parametrize(("kind", "formula", "options"), MODELS)
def test_simulated_data_refit_to_the_same_truth(data, kind, formula, options):
    model = getattr(bj, kind)
    fit = model(formula, data, **options)
    world = pickle.loads(cloudpickle.dumps(fit.schedule()))
    fixed = fit.schedule(resample=False)
    for new in (fit.simulate(40_000, rng=1), world.sample(40_000, 2), fixed.sample(40_000, 3)):
        refit = model(formula, new, **options)
        assert refit.n_obs == 40_000
        assert_recovers(refit, fit)
        if kind == "linear":
            assert refit.sigma == pytest.approx(fit.sigma, rel=0.02)


def test_simulate_changes_only_the_response(data):
    before = data.copy()
    for fit, name in [
        (bj.multinomial("mode ~ x", data), "mode"),
        (bj.logit("yes ~ x", data), "yes"),
        (bj.poisson("count ~ x", data), "count"),
    ]:
        new = fit.simulate(rng=1)
        pd.testing.assert_frame_equal(new.drop(columns=name), data.drop(columns=name))
        assert new[name].dtype == data[name].dtype
        assert not new[name].equals(data[name])
        assert new.equals(fit.simulate(rng=1))
    pd.testing.assert_frame_equal(data, before)


def test_frequencies_are_written_out_and_dropped_rows_stay_out(data):
    gappy = data.assign(x=data["x"].mask(data["site"] == 0))
    fit = bj.logit("yes ~ x", pl.from_pandas(gappy.drop(columns="spare")), frequency="f")
    kept = gappy.dropna(subset="x")
    for new in (fit.simulate(rng=1), fit.schedule(resample=False).sample(fit.n_obs, 1)):
        assert_allclose(new["x"], kept["x"].repeat(kept["f"]))
        assert (new["f"] == 1).all()
    counted = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "f": [80, 10, 5, 5]})
    fit = bj.logit("y ~ x", counted, frequency="f")
    for new in (fit.simulate(20_000, rng=1), fit.schedule().sample(20_000, 1)):
        assert new["x"].mean() == pytest.approx(0.1, abs=0.01)


def test_do_passes_through_transforms_and_interactions(data):
    fit = bj.linear("y ~ center(log(x)) * g + bs(w, df=4)", data)
    world = fit.schedule()
    outcomes, units = world.potential_outcomes("y", x=[1, 2], n=50, rng=1), world.sample(50, 1)
    expected = fit.predict(units.assign(x=2)) - fit.predict(units.assign(x=1))
    assert_allclose(outcomes["x=2"] - outcomes["x=1"], expected)
    with pytest.raises(bj.BootjackError, match="level of 'g'"):
        world.do(g="d").sample(5)
    with pytest.raises(bj.BootjackError, match="cannot predict 'y'"):
        world.do(x=0).sample(5)


def test_do_matches_predicted_shares(data):
    fit = bj.multinomial("mode ~ x * g", data, base="walk")
    shares = fit.schedule().do(g="b").sample(50_000, 1)["mode"].value_counts(normalize=True)
    expected = fit.predict(data.assign(g="b")).mean()
    assert_allclose(shares[expected.index], expected, atol=0.01)


def test_precision_weights_set_the_noise(data):
    fit = bj.linear("y ~ 1", data, weights="w")
    spread = fit.schedule().do(w=4 * data["w"].mean()).sample(20_000, 1)["y"].std()
    assert spread == pytest.approx(fit.sigma / 2, rel=0.02)


def test_options_given_as_arrays_become_columns(data):
    days = data["days"].to_numpy().copy()
    fit = bj.poisson("count ~ x", data, exposure=days, cluster=data["site"], offset=data["o"] * 2)
    days[:] = 1
    new = fit.simulate(rng=1)
    assert list(new.columns[len(data.columns) :]) == ["o_", "exposure"]
    assert_allclose(new["exposure"], data["days"])
    mean = fit.schedule().do(exposure=100, o_=0, x=1).sample(5000, 1)["count"].mean()
    assert mean == pytest.approx(100 * np.exp(fit.coef.sum()), rel=0.01)


def test_a_separated_fit_keeps_its_impossible_outcomes_impossible():
    frame = pd.DataFrame({"y": [2, 3, 1, 0, 0, 0], "d": [0, 0, 0, 1, 1, 1]})
    with pytest.warns(bj.BootjackWarning):
        fit = bj.poisson("y ~ d", frame)
    for new in (fit.simulate(4000, rng=1), fit.schedule().sample(4000, 1)):
        assert_allclose(new.groupby("d")["y"].mean(), [2, 0], rtol=0.06)


def test_choice_sets_stay_whole(trips):
    def model(frame):
        return bj.choice("choice ~ C(mode) + gc + ttme", frame, choice_set="individual")

    fit = model(trips.sample(frac=1, random_state=1))
    own = fit.simulate(rng=1)
    assert (own.groupby("individual")["choice"].sum() == 1).all()
    assert own.drop(columns="choice").sort_index().equals(trips.drop(columns="choice"))
    assert len(fit.simulate(10, rng=1)) == 40
    for new in (fit.simulate(10_000, rng=1), fit.schedule().sample(40_001, 1)):
        assert_recovers(model(new), fit)
    dearer = fit.schedule(resample=False).do(gc=lambda gc, mode: gc + 50 * (mode == 1))
    expected = fit.predict(trips.assign(gc=trips["gc"] + 50 * (trips["mode"] == 1)))
    shares = dearer.sample(84_000, 1).groupby("mode")["choice"].mean()
    assert_allclose(shares, expected.groupby(trips["mode"]).mean(), atol=0.01)


@pytest.mark.parametrize(
    ("kind", "formula", "options", "message"),
    [
        ("linear", "sqrt(y) ~ x", {}, "column of its own"),
        ("linear", "log(y / w) ~ x", {}, "column of its own"),
        ("logit", "I(y > 1.5) ~ x", {}, "column of its own"),
        ("poisson", "I(2 * count) ~ x", {}, "column of its own"),
        ("linear", "y ~ x", {"weights": "1 / y"}, "also an input"),
        ("linear_probability", "yes ~ x", {"offset": "3 * o"}, "outside 0 to 1"),
    ],
)
def test_what_cannot_be_simulated_is_refused(data, kind, formula, options, message):
    fit = getattr(bj, kind)(formula, data, **options)
    for action in (fit.simulate, fit.schedule):
        with pytest.raises(bj.BootjackError, match=message):
            action()
