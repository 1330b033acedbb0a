"""Models declared by a log density, against R, statsmodels and the models that they contain."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bootjack as bj


def tobit(wage, mean, log_sd):
    z = (wage - mean) / np.exp(log_sd)
    return np.where(wage < 15, -z * z / 2 - log_sd, special.log_ndtr(-z))


def logistic(won, odds):
    return special.log_expit((2 * won - 1) * odds)


def sample(n=150, seed=1):
    rng = np.random.default_rng(seed)
    x, g, trials = rng.normal(size=n), rng.integers(2, size=n), rng.integers(1, 9, n)
    eta = 0.3 + 0.5 * x - 0.4 * g
    columns = {"x": x, "g": g, "trials": trials, "site": np.arange(n) // 3}
    columns["count"] = rng.poisson(2 * np.exp(eta) * rng.gamma(1.5, 1 / 1.5, n))
    columns["cost"] = np.exp(eta) * rng.gamma(3, 1 / 3, n)
    columns["rank"] = np.digitize(eta + rng.logistic(size=n), [-1, 0.2, 1.3])
    columns["events"] = rng.binomial(trials, special.expit(eta))
    columns["won"] = rng.binomial(1, special.expit(eta))
    columns["wage"] = np.minimum(12 + 4 * eta + 3 * rng.normal(size=n), 15)
    return pd.DataFrame(columns)


DATA = sample()
FITS = {
    "negative_binomial": lambda d, **k: bj.negative_binomial("count ~ x + g", d, **k),
    "gamma": lambda d, **k: bj.gamma("cost ~ x + g", d, **k),
    "ordered": lambda d, **k: bj.ordered("rank ~ x + g", d, **k),
    "trials": lambda d, **k: bj.logit("events ~ x + g", d, trials="trials", **k),
}
each_family = pytest.mark.parametrize("name", FITS)


def outside(name, d):
    """The same coefficients from statsmodels."""
    x, newton = sm.add_constant(d[["x", "g"]]).to_numpy(), {"method": "newton", "disp": 0}
    if name == "negative_binomial":
        model = sm.NegativeBinomial(d["count"], x)
        *b, alpha = model.fit(model.fit(disp=0).params, tol=1e-12, **newton).params
        return [*b, np.log(alpha)]
    if name == "gamma":
        family = sm.families.Gamma(sm.families.links.Log())
        return sm.GLM(d.cost, x, family).fit(tol=1e-14).params
    if name == "trials":
        y = np.column_stack([d.events, d.trials - d.events])
        return sm.GLM(y, x, sm.families.Binomial()).fit(tol=1e-13).params
    model = OrderedModel(d["rank"].to_numpy(), x[:, 1:], distr="logit")
    params = model.fit(**newton).params
    return [*params[:2], *model.transform_threshold_params(params)[1:-1]]


@reference.needed
def test_fits_agree_with_r():
    known = json.loads((reference.FOLDER / "applied.json").read_text())
    wages, homes = reference.data("data/cps1985.csv"), reference.data("data/housing.csv")
    homes["Sat"] = pd.Categorical(homes.Sat, ["Low", "Medium", "High"])
    censored, parts = wages.assign(wage=wages.wage.clip(upper=15)), "education + experience"
    fits = {
        "negative_binomial": bj.negative_binomial(
            "y ~ trt + log(base) + age", reference.data("data/epil.csv")
        ),
        "gamma": bj.gamma(f"wage ~ {parts} + gender", wages),
        "tobit": bj.maximum_likelihood(tobit, censored, {"mean": parts, "log_sd": "1"}),
        "ordered": bj.ordered("Sat ~ Infl + Type + Cont", homes, frequency="Freq"),
    }
    for name, fit in fits.items():
        coef, extra = list(known[name].values())[:2]
        extras = extra.values() if isinstance(extra, dict) else [extra]
        assert_allclose(fit.coef, [*coef.values(), *extras], atol=1e-7)
    for name in ("negative_binomial", "ordered"):
        assert fits[name].loglik == pytest.approx(known[name]["loglik"], abs=1e-7)
    assert fits["ordered"].terms[-2:] == ("cut[Low|Medium]", "cut[Medium|High]")


@each_family
def test_replicates_equal_outside_refits_on_any_threads(name):
    fit = FITS[name](DATA)
    boot = fit.bootstrap(n_resamples=300, rng=1, workers=1)
    draws, errors = boot.replicates.to_numpy(), fit.summary().std_error.to_numpy()
    assert_array_equal(draws, fit.bootstrap(n_resamples=300, rng=1, workers=3).replicates)
    for i in (0, 70, np.abs(draws - fit.coef.to_numpy()).max(axis=1).argmax()):
        theirs = np.asarray(outside(name, boot.resample(int(i))))
        assert np.abs((draws[i, : len(theirs)] - theirs) / errors[: len(theirs)]).max() < 1e-5


@each_family
def test_a_family_has_what_the_other_models_have(name, tmp_path):
    fit = FITS[name](DATA)
    boot = fit.bootstrap(n_resamples=199, rng=1)
    changes = [np.mean(fit.predict(DATA.assign(g=g)).to_numpy(), axis=0) for g in (1, 0)]
    effects = boot.effect("g")
    assert_allclose(effects.estimate, np.subtract(*changes), atol=1e-12)
    again = FITS[name](rows := boot.resample(3))
    moved = [np.mean(again.predict(rows.assign(x=rows.x + h)), axis=0) for h in (1e-5, -1e-5)]
    assert_allclose(boot.effect("x").replicates.iloc[3], np.subtract(*moved) / 2e-5, atol=1e-6)
    assert np.isfinite(boot.predict(DATA.head(2)).summary().conf_low).all()
    assert np.isfinite(boot.summary(method="studentized").conf_low).all()
    shrunk = bj.posterior(boot, "x", prior=bj.dist.normal(0, 0.3)).summary().iloc[0, 0]
    variance = fit.covariance().loc["x", "x"]
    assert shrunk == pytest.approx(fit.coef["x"] / (1 + variance / 0.09), abs=0.04)
    assert fit.wild_test("x", fit.coef["x"] / 10, n_resamples=199, rng=1).p_value < 0.1

    drawn = fit.bootstrap("parametric", 199, rng=1)
    assert_allclose(drawn.summary().std_error, fit.summary().std_error, rtol=0.25)
    assert_allclose(drawn.replicates.iloc[2], FITS[name](drawn.resample(2)).coef, atol=1e-5)
    for world in (fit.simulate(5000, rng=1), fit.schedule().sample(5000, rng=1)):
        assert_allclose(FITS[name](world).coef, fit.coef, atol=0.15)
    boot.save(tmp_path / "run.json")
    assert_array_equal(bj.load(tmp_path / "run.json", data=DATA).replicates, boot.replicates)


@each_family
def test_frequencies_and_clusters_are_the_rows_that_they_stand_for(name):
    counted = FITS[name](DATA.assign(n=1 + DATA.g), frequency="n", cluster="site")
    whole = FITS[name](pd.concat([DATA, DATA[DATA.g == 1]]), cluster="site")
    assert_allclose(counted.covariance(), whole.covariance(), atol=1e-9)
    draws = [fit.bootstrap(n_resamples=64, rng=1).replicates for fit in (counted, whole)]
    assert_allclose(*draws, atol=1e-5)


def test_where_alpha_reaches_zero_the_rest_are_poissons():
    d = DATA.assign(count=np.random.default_rng(3).negative_binomial(12, 0.8, len(DATA)))
    seen = set()
    for data in (d, d.assign(count=np.random.default_rng(4).binomial(400, 0.008, len(d)))):
        with warnings.catch_warnings(action="ignore"):
            fit = FITS["negative_binomial"](data)
        boot = fit.bootstrap(n_resamples=199, rng=1)
        poisson = bj.poisson("count ~ x + g", data).bootstrap(n_resamples=199, rng=1)
        edge = np.isneginf(boot.replicates.log_alpha)
        assert 0 < edge.sum() < 199
        assert not boot.replicates.isna().any(axis=None)
        assert_allclose(boot.replicates[edge].iloc[:, :3], poisson.replicates[edge], atol=1e-6)
        for i in range(20):  # the slope in alpha at 0 says on which side the maximum lies
            rows = boot.resample(i)
            mu = bj.poisson("count ~ x + g", rows).predict()
            assert edge[i] == (((rows["count"] - mu) ** 2 - rows["count"]).sum() <= 0)
        low, high = boot.summary().loc["log_alpha", ["conf_low", "conf_high"]]
        assert low == -np.inf < high < 0
        assert np.isfinite(boot.effect("x").summary().conf_low).all()
        seen.add(bool(np.isneginf(fit.coef.log_alpha)))
    assert seen == {True, False}


@pytest.mark.parametrize(
    ("name", "response"),
    [("negative_binomial", "count"), ("trials", "events"), ("ordered", "rank")],
)
def test_a_group_with_no_events_is_infinite_and_not_certain(name, response):
    d = DATA.assign(g=1 * (DATA.index < 6))
    d.loc[:5, response] = 0
    with pytest.warns(bj.BootjackWarning, match="Separation: in 6 of"):
        fit = FITS[name](d)
    boot = fit.bootstrap(n_resamples=99, rng=1)
    table = boot.summary()
    assert fit.coef.g == -np.inf < table.conf_high.g < 1
    assert np.isfinite(boot.replicates.x).all()
    limits = boot.predict(d.head(1)).summary()
    assert (limits.conf_high - limits.conf_low > 0.02).all()


def test_the_cuts_around_a_category_that_a_replicate_lacks_are_equal():
    d = DATA.assign(
        rank=DATA["rank"].where((DATA["rank"] != 1) | (DATA["rank"].eq(1).cumsum() < 2), 0)
    )
    boot = FITS["ordered"](d).bootstrap(n_resamples=30, rng=1)
    lacking = [i for i in range(30) if not (boot.resample(i)["rank"] == 1).any()]
    assert lacking
    for i in lacking:
        merged = FITS["ordered"](boot.resample(i)).coef.to_numpy()
        assert_allclose(boot.replicates.iloc[i], merged[[0, 1, 2, 2, 3]], atol=1e-6)


def test_a_probit_with_trials_and_an_ordered_one_are_the_plain_probit():
    plain = bj.probit("won ~ x", DATA).coef
    assert_allclose(bj.probit("won ~ x", DATA, trials=np.ones(len(DATA))).coef, plain)
    assert_allclose(bj.ordered("won ~ x", DATA, link="probit").coef, [plain.x, -plain.Intercept])


def test_a_users_logit_is_the_built_in_one(tmp_path):
    own = bj.maximum_likelihood(
        logistic, DATA, {"odds": "x + g"}, mean=lambda odds: special.expit(odds)
    )
    boots = [f.bootstrap(n_resamples=199, rng=1) for f in (own, bj.logit("won ~ x + g", DATA))]
    assert_allclose(*(boot.replicates for boot in boots), atol=1e-5)
    assert_allclose(*(boot.effect().replicates for boot in boots), atol=1e-5)
    assert_allclose(*(boot.predict(DATA.head(3)).replicates for boot in boots), atol=1e-5)
    prior = bj.dist.normal(0, 0.2)
    assert_allclose(
        *(bj.posterior(b, "x", prior=prior).summary().iloc[0, 0] for b in boots), atol=1e-3
    )
    boots[0].save(path := tmp_path / "run.json")
    loaded = bj.load(path, data=DATA, log_density=logistic, mean=None)
    assert_array_equal(loaded.replicates, boots[0].replicates)
    with pytest.raises(bj.BootjackError, match="how to draw"):
        own.bootstrap("parametric")


def test_a_stopping_place_is_never_reported():
    d = pd.DataFrame({"x": np.arange(12.0), "won": [0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1]})
    own = bj.maximum_likelihood(logistic, d, {"odds": "x"}).bootstrap(n_resamples=199, rng=1)
    known = bj.logit("won ~ x", d).bootstrap(n_resamples=199, rng=1).replicates
    finite = np.isfinite(known).all(axis=1)
    assert own.replicates[~finite].isna().all(axis=None)
    assert_allclose(own.replicates[finite], known[finite], atol=1e-4)
    with pytest.raises(bj.BootjackError, match="No maximum"):
        bj.maximum_likelihood(logistic, d.assign(won=d.x > 5), {"odds": "x"})


@pytest.mark.parametrize(
    "density",
    [
        lambda y, m: -((y - m) ** 2) / 2 + (y > 99) * np.log(m),
        lambda y, m: np.where(m > 0, -((y - m) ** 2) / 2, -np.inf),
    ],
)
def test_a_replicate_whose_top_is_outside_the_densitys_domain_is_counted(density):
    d = {"y": DATA.x - DATA.x.mean() + 0.05}
    own = bj.maximum_likelihood(density, d, {"m": "1"}, start=[1])
    fits = own, bj.linear("y ~ 1", d)
    found, means = (f.bootstrap(n_resamples=64, rng=1).replicates.Intercept for f in fits)
    assert (means < 0).any()
    assert_allclose(found, means.where(means > 0), atol=1e-6)


def test_a_likelihood_with_two_tops_needs_a_start_and_its_trough_is_refused():
    def cauchy(y, centre):
        return -np.log1p((y - centre) ** 2)

    d = {"y": [-5.0, -5, 5, 5]}
    with pytest.raises(bj.BootjackError, match="start="):
        bj.maximum_likelihood(cauchy, d, {"centre": "1"})
    fit = bj.maximum_likelihood(cauchy, d, {"centre": "1"}, start={"centre": -1})
    assert fit.coef.item() == pytest.approx(-np.sqrt(24))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_users_fit_does_not_depend_on_the_unit(unit):
    def normal(y, mean, log_sd):
        return -(((y - mean) / np.exp(log_sd)) ** 2) / 2 - log_sd

    d = DATA.assign(y=DATA.wage * unit)
    own = bj.maximum_likelihood(normal, d, {"mean": "x", "log_sd": "1"})
    draws = [f.bootstrap(n_resamples=99, rng=1).replicates for f in (own, bj.linear("y ~ x", d))]
    assert_allclose(draws[0].iloc[:, :2] / unit, draws[1] / unit, atol=1e-5)


def test_a_poisson_model_of_amounts_is_robust_and_does_not_depend_on_the_unit():
    fits = [bj.poisson("y ~ x + g", DATA.assign(y=DATA.cost * k)) for k in (1e-4, 1e4)]
    assert fits[0].vcov == bj.poisson("cost ~ x | g", DATA).vcov == "hc1"
    tables = [f.bootstrap(n_resamples=199, rng=1).effect(scale="ratio").summary() for f in fits]
    assert_allclose(tables[0].conf_low, tables[1].conf_low, rtol=1e-4)
    with pytest.raises(bj.BootjackError, match="not whole"):
        fits[0].bootstrap("parametric")


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: bj.negative_binomial("cost ~ x", DATA), "must hold counts"),
        (lambda: bj.gamma("count ~ x", DATA), "must be positive"),
        (lambda: bj.logit("count ~ x", DATA, trials="trials"), "exceeds"),
        (lambda: bj.logit("events ~ x", DATA, trials="trials", event=1), "event="),
        (lambda: bj.ordered("cost ~ x", DATA), "the limit is 20"),
        (lambda: bj.ordered("rank ~ x", DATA, link="cloglog"), "link"),
        (lambda: bj.ordered("y ~ x", {"y": list("abca"), "x": range(4)}), "no order"),
        (lambda: bj.poisson("x ~ g", DATA), "is negative"),
    ],
)
def test_impossible_input_is_refused(fit, message):
    with pytest.raises(bj.BootjackError, match=message):
        fit()
