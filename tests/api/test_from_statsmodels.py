"""A statsmodels result becomes the same model on the same rows, or is refused."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import bootjack as bj

FAMILIES, LINKS = sm.families, sm.families.links


def make_data(n=160):
    rng = np.random.default_rng(3)
    x, trials = rng.normal(size=n), rng.integers(2, 9, n)
    data = pd.DataFrame({"x": x, "g": rng.choice(list("abc"), n), "trials": trials})
    data = data.assign(
        y=x + rng.normal(size=n),
        event=rng.binomial(1, 1 / (1 + np.exp(-x))),
        count=rng.negative_binomial(2, 2 / (2 + np.exp(1 + x / 2))),
        cost=rng.gamma(3, np.exp(x / 3)),
        wins=rng.binomial(trials, 1 / (1 + np.exp(-x / 2))),
        kind=rng.integers(0, 3, n),
        w=rng.uniform(0.5, 2, n),
        firm=rng.integers(0, 25, n),
        year=rng.integers(0, 12, n),
    )
    data["losses"], data["share"] = trials - data["wins"], data["wins"] / trials
    data["answer"], data["party"] = np.where(data["event"], "yes", "no"), data["g"].to_numpy()[::-1]
    data["gappy"] = data["x"].mask(np.arange(n) % 17 == 0)
    return data.set_axis(np.arange(n)[::-1] + 100)


D = make_data()
X = sm.add_constant(D[["x", "w"]])
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": D["firm"]}}


def cube(values):
    return values**3


def glm(formula, family, **options):
    return smf.glm(formula, D, family=family, **options).fit()


SAME_ERRORS = {
    "ols": lambda: smf.ols("y ~ x + I(x**2) + C(g)", D).fit(),
    "interaction": lambda: smf.ols("np.log(cost) ~ x * g - 1", D).fit(cov_type="HC3"),
    "gaps": lambda: smf.wls("y ~ gappy", D, weights=1 / D["w"]).fit(),
    "subset": lambda: smf.ols("y ~ x", D, subset=D["w"] > 1).fit(cov_type="HC1"),
    "clusters": lambda: smf.ols("y ~ x", D).fit(**CLUSTERED),
    "own function": lambda: smf.ols("y ~ cube(x) + C(g, Sum)", D).fit(),
    "frames": lambda: sm.OLS(D["y"], X).fit(),
    "arrays": lambda: sm.Logit(D["event"].to_numpy(), X.to_numpy()).fit(disp=0),
    "logit": lambda: smf.logit("event ~ x + g", D).fit(disp=0, cov_type="HC1"),
    "probit": lambda: smf.probit("event ~ gappy", D).fit(disp=0),
    "exposure": lambda: smf.poisson("count ~ gappy", D, exposure=D["w"]).fit(disp=0),
    "offset": lambda: glm("count ~ x", FAMILIES.Poisson(), offset=np.log(D["w"])),
    "frequency": lambda: glm("event ~ x", FAMILIES.Binomial(), freq_weights=D["trials"]),
    "labels": lambda: glm("answer ~ x", FAMILIES.Binomial()),
    "gaussian": lambda: glm("y ~ x", FAMILIES.Gaussian(), var_weights=D["w"]),
}
OTHERS = {
    "quantile": lambda: smf.quantreg("y ~ x + w", D).fit(q=0.3),
    "crossed": lambda: smf.ols("y ~ x", D).fit(
        cov_type="cluster", cov_kwds={"groups": D[["firm", "year"]].to_numpy()}
    ),
    "trials": lambda: glm("wins + losses ~ x", FAMILIES.Binomial()),
    "shares": lambda: glm("share ~ x", FAMILIES.Binomial(LINKS.Probit()), var_weights=D["trials"]),
    "gamma": lambda: glm("cost ~ x + g", FAMILIES.Gamma(LINKS.Log())),
    "negative binomial": lambda: smf.negativebinomial("count ~ x", D, exposure=D["w"]).fit(disp=0),
}


@pytest.mark.parametrize("case", [*SAME_ERRORS, *OTHERS])
def test_the_fit_has_the_same_rows_terms_and_options(case):
    result = (SAME_ERRORS | OTHERS)[case]()
    fit, p = bj.from_statsmodels(result), result.model.exog.shape[1]
    assert list(fit.terms[:p]) == result.model.exog_names[:p]
    assert_allclose(fit.coef[:p], np.asarray(result.params)[:p], atol=1e-4)
    if case in SAME_ERRORS:
        assert_allclose(fit.summary()["std_error"], result.bse, rtol=1e-4)
    assert any("could not be repeated" in note for note in fit.notes()) == (
        case in ("own function", "shares")
    )


@pytest.mark.parametrize(
    "model",
    [smf.mnlogit("kind ~ x", D), sm.MNLogit(D["party"], X), sm.MNLogit(D["kind"].to_numpy(), X)],
)
def test_a_multinomial_model_keeps_its_base(model):
    result = model.fit(disp=0)
    fit = bj.from_statsmodels(result)
    assert_allclose(fit.coef, np.asarray(result.params).T.ravel(), atol=1e-6)
    assert str(fit.categories[-1]) in ("0", "a")


def test_bootstrap_takes_a_result_and_its_clusters(tmp_path):
    asked = {"n_resamples": 99, "rng": 1}
    own = bj.linear("y ~ g + x", D, cluster="firm").bootstrap(**asked)
    model = smf.ols("y ~ x + g", D)
    for boot in (
        bj.bootstrap(model.fit(**CLUSTERED), **asked),
        bj.bootstrap(model.fit(), cluster="firm", **asked),
    ):
        assert_array_equal(boot.replicates, own.replicates)
    assert boot.effect("g").terms == ("g[b - a]", "g[c - a]")
    boot.save(tmp_path / "run.bj")
    assert bj.load(tmp_path / "run.bj", data=D).extend(1).n_resamples == 100
    with pytest.raises(bj.BootjackError, match="cannot honour weights="):
        bj.bootstrap(model.fit(), weights=D["w"])
    with pytest.raises(bj.BootjackError, match="clusters of its own"):
        bj.bootstrap(model.fit(**CLUSTERED), cluster="year")


def test_a_column_of_ones_has_no_effect_listed():
    result = sm.OLS(D["y"], X).fit()
    effects = bj.bootstrap(result, n_resamples=99, rng=1).effect().summary()
    assert list(effects.index) == ["x", "w"]
    assert_allclose(effects["estimate"], result.params[["x", "w"]])


def test_a_quasi_likelihood_gets_robust_errors():
    result = smf.glm("count ~ x", D, family=FAMILIES.Poisson()).fit(scale="X2")
    assert bj.from_statsmodels(result).vcov == "hc1"


def test_a_frame_that_changed_after_the_fit_is_not_read():
    data = D.copy()
    result = smf.ols("y ~ x", data).fit()
    data["x"] *= 2
    assert_allclose(bj.from_statsmodels(result).coef, result.params)


REFUSED = {
    "not OLS": lambda: smf.ols("y ~ x", D),
    "model is GLS": lambda: sm.GLS(D["y"], X, sigma=D["w"].to_numpy()).fit(),
    "model is GEE": lambda: smf.gee("y ~ x", "firm", D).fit(),
    "Gamma GLM with the InversePower": lambda: glm("cost ~ x", FAMILIES.Gamma()),
    "NegativeBinomial GLM": lambda: glm("count ~ x", FAMILIES.NegativeBinomial(alpha=1)),
    "CLogLog": lambda: glm("event ~ x", FAMILIES.Binomial(LINKS.CLogLog())),
    "nb1": lambda: smf.negativebinomial("count ~ x", D, loglike_method="nb1").fit(disp=0),
    "a penalty": lambda: smf.ols("y ~ x", D).fit_regularized(alpha=1e-6),
    "with a penalty": lambda: smf.logit("event ~ x", D).fit_regularized(alpha=1e-3, disp=0),
    "constraints": lambda: smf.glm("y ~ x + w", D).fit_constrained("w = 0"),
    "'hac'": lambda: smf.ols("y ~ x", D).fit(cov_type="HAC", cov_kwds={"maxlags": 2}),
    "fraction": lambda: glm("share ~ x", FAMILIES.Binomial()),
    "do not agree": lambda: smf.logit("event ~ x", D).fit(method="bfgs", maxiter=1, disp=0),
    "check loss": lambda: smf.quantreg("y ~ x", D).fit(q=0.9, max_iter=1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_honoured_is_refused(cause):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = REFUSED[cause]()
    with pytest.raises(bj.BootjackError, match=cause):
        bj.from_statsmodels(result)
