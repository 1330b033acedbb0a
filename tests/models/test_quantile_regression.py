"""Quantile regression against linear programs, R, and the sample quantiles of groups."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import reference
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import bootjack as bj

LEVELS = [0.1, 0.5, 0.75]
LIMITS = ["conf_low", "conf_high"]


def make_data(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, k = rng.normal(size=n), rng.integers(0, 3, n)
    return pd.DataFrame(
        {
            "x": x,
            "k": k,
            "g": rng.choice(list("ab"), n),
            "y": 9 + x + k + rng.standard_t(3, n),
            "count": rng.poisson(1 + k),
            "w": rng.lognormal(size=n),
            "f": rng.integers(1, 4, n),
            "firm": rng.integers(0, 40, n),
            "year": rng.integers(0, 30, n),
        }
    )


D = make_data()


def loss(x, y, weights, q, coef):
    residuals = y - x @ coef
    return weights @ (residuals * (q - (residuals < 0)))


def least_loss(x, y, weights, q):
    """By the dual linear program."""
    bounds = np.column_stack([(q - 1) * weights, q * weights])
    return -linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds).fun


@pytest.mark.parametrize("response", ["y", "count"])
@pytest.mark.parametrize(
    ("n", "scheme", "options"),
    [
        (15, "case", {}),
        (1500, "case", {}),
        (200, "bayesian", {"weights": "w"}),
        (200, "case", {"cluster": "firm", "frequency": "f", "weights": "w"}),
        (200, "case", {"frequency": "f"}),
        (200, "block", {}),
    ],
)
def test_replicates_reach_a_linear_programs_objective(response, n, scheme, options):
    data = make_data(n).assign(z=lambda d: d["x"].round() if response == "count" else d["x"])
    fit = bj.quantile_regression(f"{response} ~ z + k", data, q=LEVELS, **options)
    boot = fit.bootstrap(scheme, 70, rng=1)
    x, y = np.column_stack([np.ones(n), data["z"], data["k"]]), data[response].to_numpy(float)
    for i in (0, 69):
        weights = boot.weights(i).to_numpy()
        for q, coef in zip(LEVELS, boot.replicates.iloc[i].to_numpy().reshape(3, 3), strict=True):
            # The program's own tolerance is what limits this.
            assert loss(x, y, weights, q, coef) == pytest.approx(least_loss(x, y, weights, q), 1e-9)


@reference.needed
def test_the_fit_agrees_with_quantreg():
    known = json.loads((reference.FOLDER / "applied.json").read_text())["quantile"]
    data = reference.data("data/cps1985.csv")
    formula = "log(wage) ~ education + experience + age:experience"
    fit = bj.quantile_regression(formula, data, q=known["q"])
    assert_allclose(fit.coef, np.ravel(known["coef"]), rtol=1e-9)
    residuals = np.log(data[["wage"]].to_numpy()) - fit.predict().to_numpy()
    assert_allclose((residuals * (known["q"] - 1.0 * (residuals < 0))).sum(0), known["objective"])


def test_the_sandwich_is_powells():
    """R: summary(rq(foodexp ~ income, 0.25, engel), se = "ker")."""
    fit = bj.quantile_regression("foodexp ~ income", pd.read_csv("examples/data/engel.csv"), q=0.25)
    assert_allclose(fit.summary("hc0")["std_error"], [24.1639194919, 0.0295488223], rtol=1e-6)


@pytest.mark.parametrize("response", ["y", "count"])
def test_among_equal_fits_a_replicate_is_the_one_that_a_new_fit_gives(response):
    boot = bj.quantile_regression(f"{response} ~ g", D).bootstrap(n_resamples=12, rng=1)
    for i in range(12):
        rows = boot.resample(i)
        a, b = rows.groupby("g")[response].agg(np.quantile, 0.5, method="inverted_cdf")
        assert_allclose(boot.replicates.iloc[i], [a, b - a], atol=1e-12)
        assert_allclose(
            bj.quantile_regression(f"{response} ~ g", rows).coef, [a, b - a], atol=1e-12
        )


def test_on_tied_data_no_rounding_passes_for_an_effect():
    fit = bj.quantile_regression("count ~ g", D.assign(count=(D["count"] > 0) / 10))
    boot = fit.bootstrap(n_resamples=199, rng=1)
    assert_array_equal(boot.replicates, np.tile([0.1, 0], (199, 1)))
    assert boot.p_value()["g[T.b]"] == 1
    assert fit.summary()["std_error"].isna().all()
    assert "Ties" in fit.notes()[0]


def test_neither_scale_nor_an_absurd_outlier_matters():
    coef = bj.quantile_regression("y ~ x", D).coef
    wild = D.assign(y=D["y"].mask(D["y"] > 14, 1e100))
    assert_allclose(bj.quantile_regression("y ~ x", wild).coef, coef, rtol=1e-12)
    moved = bj.quantile_regression("I(y * 1e-30) ~ I(x + 1e6)", D).coef
    assert moved.iloc[1] * 1e30 == pytest.approx(coef["x"], 1e-8)


def test_frequencies_are_repeated_rows():
    short = bj.quantile_regression("y ~ x + g", D, q=LEVELS, frequency="f")
    long = bj.quantile_regression("y ~ x + g", D.loc[D.index.repeat(D["f"])], q=LEVELS)
    assert_allclose(short.summary(), long.summary(), rtol=1e-8)


def test_threads_other_quantiles_and_pickling_change_nothing():
    asked = {"n_resamples": 2000, "rng": 1}
    many = bj.quantile_regression("y ~ x", D, q=LEVELS).bootstrap(workers=3, **asked)
    one = bj.quantile_regression("y ~ x", D, q=0.5).bootstrap(workers=1, **asked)
    assert one.terms == ("Intercept", "x")
    assert_array_equal(many.replicates[["0.5:Intercept", "0.5:x"]], one.replicates)
    source = one._stored.estimator
    copy = pickle.loads(pickle.dumps(source.refits))
    assert_array_equal(source.run.through(copy, 0, 2000), one.replicates)


def test_a_level_that_a_resample_lacks_is_undefined_there_alone():
    data = D.assign(g=np.where(D.index < 2, "rare", D["g"]))
    boot = bj.quantile_regression("y ~ x + g", data).bootstrap(n_resamples=60, rng=1)
    lost = [not boot.weights(i).iloc[:2].any() for i in range(60)]
    assert any(lost)
    assert boot.replicates["g[T.rare]"].isna().tolist() == lost
    assert boot.replicates.drop(columns="g[T.rare]").notna().all(axis=None)
    assert boot.predict(data.iloc[:1]).replicates.iloc[:, 0].isna().tolist() == lost
    assert boot.summary().loc["g[T.rare]", LIMITS].tolist() == [-np.inf, np.inf]


def test_collinear_terms_are_named_and_the_rest_stand():
    with pytest.warns(bj.BootjackWarning, match="Collinear"):
        fit = bj.quantile_regression("y ~ x + k + I(2 * k)", D)
    assert fit.coef.isna().tolist() == [False, False, True, True]
    assert_allclose(fit.predict(), bj.quantile_regression("y ~ x + k", D).predict())


def test_a_limit_that_the_data_cannot_reach_is_infinite():
    boot = bj.quantile_regression("y ~ 1", D[:20], q=[0.5, 0.95]).bootstrap(n_resamples=199, rng=1)
    assert np.isinf(boot.summary()[LIMITS]).to_numpy().tolist() == [[False, False], [False, True]]
    one = bj.quantile_regression("y ~ I(firm == 3)", D, cluster="firm")
    assert one.bootstrap(n_resamples=99, rng=1).summary()[LIMITS].iloc[1].isna().all()


def test_effects_and_predictions_are_those_of_a_refit():
    fit = bj.quantile_regression("y ~ x * g", D, q=LEVELS, weights="w", offset="k", cluster="firm")
    boot = fit.bootstrap(n_resamples=70, rng=1)
    differences, ratios, new = boot.effect(), boot.effect("g", scale="ratio"), boot.predict(D[:2])
    for i in (0, 69):
        rows = boot.resample(i)
        refit = bj.quantile_regression("y ~ x * g", rows, q=LEVELS, weights="w", offset="k")
        here, further, a, b = (
            np.average(refit.predict(rows.assign(**change)), axis=0, weights=rows["w"])
            for change in ({}, {"x": rows["x"] + 1}, {"g": "a"}, {"g": "b"})
        )
        assert_allclose(differences.replicates.iloc[i], np.c_[further - here, b - a].ravel())
        assert_allclose(ratios.replicates.iloc[i], b / a)
        assert_allclose(new.replicates.iloc[i], refit.predict(D[:2]).T.to_numpy().ravel())
    assert differences.terms[:2] == ("0.1:x", "0.1:g[b - a]")
    assert ratios.summary(p_values=True)["null"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("cluster", [None, ["firm", "year"]])
def test_a_plain_effect_is_the_coefficient(cluster):
    boot = bj.quantile_regression("y ~ x", D, cluster=cluster).bootstrap(n_resamples=199, rng=1)
    assert_allclose(boot.effect("x").summary()[LIMITS], boot.summary()[LIMITS][1:])


def test_a_saved_run_plots_and_extends(tmp_path):
    fit = bj.quantile_regression("y ~ x", D, q=[0.75, 0.25])
    fit.bootstrap(n_resamples=99, rng=1).effect().save(tmp_path / "run.bj")
    longer = bj.load(tmp_path / "run.bj", data=D).extend(30)
    assert_array_equal(longer.replicates, fit.bootstrap(n_resamples=129, rng=1).effect().replicates)
    curve = bj.load(tmp_path / "run.bj").plot("x").lines[-1]
    assert_allclose(curve.get_xydata(), [[0.25, fit.coef["0.25:x"]], [0.75, fit.coef["0.75:x"]]])
    panels = fit.bootstrap(n_resamples=99, rng=1).plot().figure.axes
    assert [each.get_title("left") for each in panels] == ["Intercept", "x"]
    pyplot.close("all")


@pytest.mark.parametrize("q", [0, 1, 50, [], [0.5, 0.5], "0.5", None, np.nan, True])
def test_bad_quantiles_are_refused(q):
    with pytest.raises(bj.BootjackError, match=r"q= (must be|names)"):
        bj.quantile_regression("y ~ x", D, q=q)


@pytest.mark.parametrize("scheme", ["residual", "wild", "parametric", "jackknife"])
def test_schemes_that_do_not_suit_are_refused(scheme):
    with pytest.raises(bj.BootjackError, match=f"quantile|{scheme}"):
        bj.quantile_regression("y ~ x", D).bootstrap(scheme)
