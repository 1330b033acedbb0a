"""A fit's expected response as a column of a later model or statistic."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from steps.confounded import IPW, study, with_chance

import bootjack as bj


def glm(formula, d, family, **options):
    return smf.glm(formula, d, family=family, **options).fit(tol=1e-12)


def trimmed(d):
    d = d[d.p.between(0.2, 0.8)]
    return glm("b ~ t", d, sm.families.Binomial())


CASES = {
    "weights": (
        "linear",
        "y ~ t",
        {"weights": IPW},
        lambda d: smf.wls("y ~ t", d, weights=d.eval(IPW)).fit(),
    ),
    "regressor": (
        "linear",
        "y ~ t * p + a:I(p**2)",
        {},
        lambda d: smf.ols("y ~ t * p + a:I(p**2)", d).fit(),
    ),
    "response": ("linear", "I(t - p) ~ y", {}, lambda d: smf.ols("I(t - p) ~ y", d).fit()),
    "exposure": (
        "poisson",
        "k ~ x",
        {"exposure": "p"},
        lambda d: glm("k ~ x", d, sm.families.Poisson(), exposure=d.p),
    ),
    "probit": ("probit", "b ~ p + z", {}, lambda d: smf.probit("b ~ p + z", d).fit(disp=0)),
    "trimmed": ("logit", "b ~ t", {"weights": "(p >= 0.2) & (p <= 0.8)"}, trimmed),
}


@pytest.mark.parametrize("sampling", [{}, {"cluster": "g"}, {"frequency": "f"}])
@pytest.mark.parametrize("case", CASES)
def test_replicates_are_the_steps_redone(case, sampling):
    name, formula, options, redone = CASES[case]
    d = study()
    d.loc[:9, "y"] = d.loc[5:14, "t"] = d.loc[20:22, "z"] = np.nan
    chance = bj.logit("t ~ x + z", d, **sampling)
    fit = getattr(bj, name)(formula, d, fitted={"p": chance}, **options, **sampling)
    boot = fit.bootstrap(n_resamples=70, rng=1)
    errors = boot.summary()["std_error"].to_numpy()
    for i in (0, 66):
        expected = redone(
            with_chance(boot.resample(i).dropna(subset="z")).dropna(
                subset="t" if case in ("weights", "trimmed") else "p"
            )
        ).params
        assert (np.abs(boot.replicates.loc[i] - expected[list(boot.terms)]) < 1e-4 * errors).all()


def three_steps(d):
    chance = bj.logit("t ~ x + z", d)
    middle = bj.poisson("k ~ p + x", d, fitted={"p": chance})
    return bj.linear("y ~ t + m", d, fitted={"m": middle, "p": chance}, weights=IPW)


def test_a_chain_of_three():
    boot = three_steps(study()).bootstrap(n_resamples=64, rng=2)
    again = with_chance(boot.resample(5))
    again["m"] = glm("k ~ p + x", again, sm.families.Poisson()).predict(again)
    expected = smf.wls("y ~ t + m", again, weights=again.eval(IPW)).fit().params
    np.testing.assert_allclose(boot.replicates.loc[5], expected, atol=1e-5)


def test_own_errors_are_the_stacked_sandwich():
    d = study()
    x, xt = np.column_stack([np.ones(300), d.x, d.z]), np.column_stack([np.ones(300), d.t])
    t, y = d.t.to_numpy(), d.y.to_numpy()

    def scores(theta):
        p = expit(x @ theta[:3])
        last = (t / p + (1 - t) / (1 - p)) * (y - xt @ theta[3:])
        return np.hstack([x * (t - p)[:, None], xt * last[:, None]])

    chance = bj.logit("t ~ x + z", d)
    fit = bj.linear("y ~ t", d, fitted={"p": chance}, weights=IPW)
    theta = np.append(chance.coef, fit.coef)
    bread = np.linalg.inv(
        sm.tools.numdiff.approx_fprime(theta, lambda v: scores(v).sum(0), centered=True)
    )
    expected = (bread @ scores(theta).T @ scores(theta) @ bread.T)[3:, 3:]
    np.testing.assert_allclose(fit.covariance("hc0"), expected, rtol=1e-4)
    assert fit.vcov == "hc1"


@pytest.mark.parametrize(("n", "tolerance"), [(150, 1e-4), (1200, 0.05)])
def test_the_jackknife_refits_the_earlier_steps(n, tolerance):
    d = study(n)
    fit = three_steps(d)
    found = fit.bootstrap(n_resamples=64, rng=1).influence("t", top=3)
    for row, change in found["change"].items():
        expected = three_steps(d.drop(row)).coef["t"] - fit.coef["t"]
        assert change == pytest.approx(expected, rel=tolerance)


def test_a_level_that_a_resample_lacks_or_separates():
    d = study(80)
    d.loc[:2, ["a", "t"]] = [["rare", 1], ["rare", 0], ["rare", 1]]
    fit = bj.linear("y ~ p", d, fitted={"p": bj.logit("t ~ x + a", d)})
    boot = fit.bootstrap(n_resamples=64, rng=1)
    for i in range(12):
        again = boot.resample(i)
        again["p"] = glm("t ~ x + a", again, sm.families.Binomial()).predict(again)
        np.testing.assert_allclose(
            boot.replicates.loc[i], smf.ols("y ~ p", again).fit().params, atol=1e-4
        )


def test_predictions_run_the_earlier_fits():
    d = study()
    fit = three_steps(d)
    np.testing.assert_allclose(fit.predict(d[["x", "z", "t"]].head()), fit.predict().head())


def test_what_is_refused():
    d = study()
    p = {"p": bj.logit("t ~ x", d)}
    fit = bj.linear("y ~ p", d, fitted=p)
    for message, call in {
        "other data": lambda: bj.linear("y ~ p", d.head(99), fitted=p),
        "values of 'x' differ": lambda: bj.linear("y ~ p", d.assign(x=-d.x), fitted=p),
        "differ in cluster": lambda: bj.linear("y ~ p", d, fitted=p, cluster="g"),
        "Nothing uses": lambda: bj.linear("y ~ x", d, fitted=p),
        "have a column 'z'": lambda: bj.linear("y ~ z", d, fitted={"z": p["p"]}),
        "fits by name": lambda: bj.linear("y ~ p", d, fitted=p["p"]),
        "must be a linear": lambda: bj.linear("y ~ p", d, fitted={"p": bj.multinomial("a ~ x", d)}),
        "own row": lambda: bj.linear("y ~ I(p.rank())", d, fitted=p),
        "as data. Use": lambda: fit.summary("model"),
        "as data, and so": lambda: fit.bootstrap("residual"),
    }.items():
        with pytest.raises(bj.BootjackError, match=message):
            call()


def test_a_chain_is_saved_and_extended(tmp_path):
    d = study()
    boot = three_steps(d).bootstrap(n_resamples=130, rng=1)
    three_steps(d).bootstrap(n_resamples=100, rng=1).save(tmp_path / "run.bj")
    again = bj.load(tmp_path / "run.bj", data=d).extend(30)
    np.testing.assert_allclose(again.replicates, boot.replicates, rtol=1e-12)


def test_code_that_reads_a_fitted_column_is_not_run_from_a_file(tmp_path):
    d = study()
    fit = bj.linear("y ~ t", d, fitted={"p": bj.logit("t ~ x", d)}, weights="np.asarray(p)")
    fit.bootstrap(n_resamples=100, rng=1).save(tmp_path / "run.bj")
    with pytest.raises(bj.BootjackError, match="never run"):
        bj.load(tmp_path / "run.bj", data=d)
