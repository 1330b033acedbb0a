"""The conditional logit against statsmodels, and what is read from its replicates."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose
from statsmodels.discrete.conditional_models import ConditionalLogit

import bootjack as bj
from bootjack.effects import estimator as effect_source

COLUMNS = ["price", "time", "wifi"]
FORMULA = "chosen ~ price + time + wifi"


def trips(n=90, seed=0):
    """Simulated sets of two to four alternatives, with their rows shuffled."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 5, n)
    trip = np.repeat(np.arange(n), sizes)
    data = pd.DataFrame(rng.uniform(1, 4, (len(trip), 2)), columns=["price", "time"])
    data = data.assign(
        wifi=rng.integers(2, size=len(trip)),
        mode=np.concatenate([rng.permutation(["air", "bus", "car", "rail"])[:k] for k in sizes]),
        trip=trip,
        person=trip // 3,
        w=rng.uniform(1, 3, n)[trip],
        f=rng.integers(1, 4, n)[trip],
    )
    utility = data[COLUMNS] @ [-1, -0.5, 0.7] + rng.gumbel(size=len(trip))
    data["chosen"] = (utility == utility.groupby(trip).transform("max")).astype(int)
    return data.sample(frac=1, random_state=1)


def oracle(data, times=1, columns=COLUMNS):
    """statsmodels' fit, with each set repeated."""
    rows = data.loc[data.index.repeat(np.rint(times).astype(int))]
    sets = rows.trip * 100 + rows.groupby(level=0).cumcount().to_numpy()
    model = ConditionalLogit(rows.chosen, rows[columns].astype(float), groups=sets.to_numpy())
    return model.fit(method="newton", disp=0)


def chances(data, beta):
    odds = np.exp(data[COLUMNS] @ beta)
    return odds / odds.groupby(data.trip).transform("sum")


@reference.needed
def test_the_train_survey():
    wide, columns = reference.data("data/train_choice.csv"), ["price", "time", "change", "comfort"]
    wide["trip"] = range(len(wide))
    data = pd.wide_to_long(wide, columns, "trip", "option").reset_index()
    data["chosen"] = (data.choice == "choice" + data.option.astype(str)).astype(int)
    fit = bj.choice("chosen ~ price + time + change + comfort", data, choice_set="trip")
    model = ConditionalLogit(data.chosen, data[columns].astype(float), groups=data.trip)
    assert_allclose(fit.loglik, model.loglike(fit.coef.to_numpy()), rtol=1e-12)
    step = fit.covariance() @ model.score(fit.coef.to_numpy())  # to statsmodels' maximum
    assert (step.abs() < 1e-8 * fit.summary().std_error).all()


def test_sets_of_unequal_size():
    data = trips()
    fit, expected = bj.choice(FORMULA, data, choice_set="trip"), oracle(data)
    assert_allclose(fit.coef, expected.params, rtol=1e-7)
    assert_allclose(fit.summary().std_error, expected.bse, rtol=1e-5)
    assert_allclose(fit.loglik, expected.llf)
    assert_allclose(fit.predict(), chances(data, fit.coef))
    new = trips(5, seed=3).iloc[1:]
    assert_allclose(fit.predict(new), chances(new, fit.coef))
    assert_allclose(fit.predict(new.iloc[:1]), 1)


def test_clustered_errors():
    data = trips()
    fit, plain = bj.choice(FORMULA, data, choice_set="trip", cluster="person"), oracle(data)
    scores = data[COLUMNS].mul(data.chosen - chances(data, plain.params), axis=0)
    steps = scores.groupby(data.person).sum() @ plain.cov_params()
    assert_allclose(fit.covariance(), steps.T @ steps * 30 / 29 * 89 / 87, rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "person", "weights": "f"}, {"frequency": "f"}], ids=str
)
def test_replicates(options):
    data = trips()
    boot = bj.choice(FORMULA, data, choice_set="trip", **options).bootstrap(n_resamples=70, rng=1)
    assert_allclose(boot.estimate, oracle(data, data.f if options else 1).params, rtol=1e-6)
    w = boot.weights(68)
    beta = oracle(data, w).params
    assert_allclose(boot.replicates.iloc[68], beta, atol=3e-6)

    p = chances(data, beta)

    def alone(change):
        return np.average(p / (p + (1 - p) * np.exp(-change)), weights=w)

    slope = np.average(p * (1 - p), weights=w)
    wifi = alone((1 - data.wifi) * beta.wifi) - alone(-data.wifi * beta.wifi)
    expected = [slope * beta.price, slope * beta.time, wifi]
    assert_allclose(boot.effect().replicates.iloc[68], expected, atol=1e-6)
    ratio = boot.effect("price", scale="ratio").replicates.iloc[68]
    assert_allclose(ratio, alone(beta.price) / alone(0), atol=1e-6)

    def dearer(d):
        return d.price + (d["mode"] == "car")

    before, after = (
        (w * each).groupby(data["mode"]).sum() / (w @ data.chosen)
        for each in (p, chances(data.assign(price=dearer, wifi=1), beta))
    )
    shares = boot.shares("mode", {"price": dearer, "wifi": 1})
    assert shares.terms[::4] == ("share[air]", "new[air]", "change[air]")
    assert_allclose(shares.replicates.iloc[68], [*before, *after, *(after - before)], atol=1e-6)
    assert_allclose(boot.shares("mode").replicates.iloc[68], before, atol=1e-6)
    new = trips(4, seed=2)
    assert_allclose(boot.predict(new).replicates.iloc[68], chances(new, beta), atol=1e-6)
    worth = boot.willingness_to_pay("price")
    assert_allclose(worth.replicates.iloc[68], -beta[1:] / beta.price, atol=1e-5)
    for result in (shares, worth):
        table = result.summary()
        assert ((table.conf_low < table.estimate) & (table.estimate < table.conf_high)).all()


def test_the_careful_and_the_fast_way_agree():
    fit = bj.choice(FORMULA, trips(), choice_set="trip", frequency="f", offset="time**2 / 9")
    boot = fit.bootstrap("parametric", 9, rng=1)
    for result in (boot.effect(), boot.shares("mode", {"time": 2})):
        fast = result._stored.estimator.effects.averages.of(None, np.zeros((1, 3)), {})
        assert_allclose(
            result._stored.estimator.effects.compare(fast)[0], result.estimate, rtol=1e-11
        )


def test_one_step_jackknife(monkeypatch):
    boot = bj.choice(FORMULA, trips(600), choice_set="trip").bootstrap(n_resamples=2, rng=1)
    sources = [boot.effect()._stored.estimator, boot.shares("mode", {"wifi": 0})._stored.estimator]
    exact = [source.jackknife().values for source in sources]
    monkeypatch.setattr(effect_source, "EXACT_JACKKNIFE", 10)
    for source, values in zip(sources, exact, strict=True):
        assert_allclose(source.jackknife().values, values, atol=5e-5)


def test_an_alternative_that_is_never_chosen():
    data = trips()
    data = data[~data.trip.isin(data.trip[(data["mode"] == "bus") & (data.chosen == 1)])]
    with pytest.warns(bj.BootjackWarning):
        fit = bj.choice("chosen ~ price + mode", data, choice_set="trip")
    assert (fit.predict()[data["mode"] == "bus"] == 0).all()
    boot = fit.bootstrap(n_resamples=30, rng=1)
    shares = boot.shares("mode")
    chosen = (boot.weights(3) * data.chosen).groupby(data["mode"]).sum()
    assert_allclose(shares.replicates.iloc[3], chosen / chosen.sum(), atol=1e-6)
    offered = (data["mode"] == "bus").sum()
    exact = (1 - 0.025 ** (1 / offered)) * offered / data.trip.nunique()
    assert exact * 0.9 < shares.summary().conf_high["share[bus]"] < 2 * exact
    assert shares.p_value().isna().all()
    assert np.isfinite(boot.effect("price").replicates).all(axis=None)


def test_a_price_that_may_not_deter_is_named():
    boot = bj.choice(FORMULA, trips(), choice_set="trip").bootstrap(n_resamples=99, rng=1)
    assert "deters" not in " ".join(boot.willingness_to_pay("price").notes())
    assert "deters" in " ".join(boot.willingness_to_pay("wifi").notes())


def test_refusals():
    data = trips()
    fit = bj.choice("chosen ~ price + price:w + log(time)", data, choice_set="trip")
    boot = fit.bootstrap(n_resamples=9, rng=1)
    assert boot.effect().terms == ("price", "time")
    for call, message in [
        (lambda: boot.effect("w"), "same throughout"),
        (lambda: boot.willingness_to_pay("price"), "one term alone"),
        (lambda: boot.willingness_to_pay("cost"), "Unknown term"),
        (lambda: boot.shares("mode", {"wifi": 1}), "Unknown variable"),
        (lambda: boot.shares("mode", {"time": 0}), "undefined"),
        (lambda: boot.shares("mode", {"time": [1, 2]}), "has 2 values"),
        (lambda: boot.shares("mode", {"time": data.time.sort_index()}), "another order"),
        (lambda: boot.predict(data, average=True), "add up to 1"),
    ]:
        with pytest.raises(bj.BootjackError, match=message):
            call()
