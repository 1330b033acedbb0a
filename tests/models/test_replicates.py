"""Replicates against statsmodels' refits of the same resamples."""

import numpy as np
import pandas as pd
import pytest
import simulated
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from simulated import MODELS

import bootjack as bj
from bootjack import schemes


def assert_refits(boot, fit, refit, replicates=(0, 63, 64, 99)):
    errors = fit.summary("model")["std_error"].to_numpy()
    for i in replicates:
        gap = np.abs(boot.replicates.iloc[i] - refit(i)) / errors
        assert gap.max() < 1e-5, (i, gap.max())


# The sizes reach each way of stepping: a Hessian for each lane, the fit's alone, and many slabs.
@pytest.mark.parametrize(("n", "p"), [(80, 3), (600, 15), (4000, 6), (40_000, 3)])
@pytest.mark.parametrize("model", MODELS)
def test_case_replicates_are_refits(model, n, p):
    data = simulated.frame(model, n, p)
    fit = simulated.fit(model, data)
    boot = fit.bootstrap(n_resamples=100, rng=1)
    assert boot.weights(5).sum() == n
    some = (0, 63, 64, 99) if n < 10_000 else (70,)
    assert_refits(boot, fit, lambda i: simulated.oracle(model, data, boot.weights(i)), some)


@pytest.mark.parametrize("model", ["linear", "logit", "poisson"])
@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("bayesian", {}),
        ("bayesian", {"cluster": "g", "weights": "w"}),
        ("case", {"cluster": "g", "frequency": "f"}),
        ("case", {"frequency": "f", "weights": "w"}),
        (schemes.Block(5), {}),
        (schemes.Weights(bj.dist.exponential(1)), {}),
    ],
)
def test_weighted_replicates_are_refits(model, scheme, options):
    rng = np.random.default_rng(3)
    data = simulated.frame(model, 300, 4).assign(
        g=rng.integers(30, size=300), w=rng.gamma(3, size=300), f=rng.integers(1, 4, size=300)
    )
    fit = simulated.fit(model, data, **options)
    boot = fit.bootstrap(scheme, 100, rng=2)
    assert_refits(boot, fit, lambda i: simulated.oracle(model, data, boot.weights(i)))


@pytest.mark.parametrize(
    ("model", "scheme", "options"),
    [
        *((model, "parametric", {}) for model in ("linear", "logit", "multinomial", "poisson")),
        ("poisson", "parametric", {"frequency": "f"}),
        ("linear", "residual", {}),
        ("linear", "wild", {"cluster": "g"}),
        ("linear_probability", "wild", {}),
        ("logit", "case", {"cluster": "g", "frequency": "f"}),
        ("linear", "block", {}),
    ],
)
def test_replicates_are_fits_of_their_resamples(model, scheme, options):
    data = simulated.frame(model, 200, 3).assign(g=np.arange(200) % 20, f=np.arange(200) % 3 + 1)
    fit = simulated.fit(model, data, **options)
    boot = fit.bootstrap(scheme, 100, rng=2)
    assert_refits(boot, fit, lambda i: simulated.oracle(model, boot.resample(i)))


def test_subsamples_are_rescaled_refits():
    data = simulated.frame("linear", 200, 3)
    fit = simulated.fit("linear", data)
    boot = fit.bootstrap(schemes.Subsample(50), 100, rng=1)

    def rescaled(i):
        return fit.coef + (simulated.oracle("linear", data, boot.weights(i)) - fit.coef) / 3**0.5

    assert_refits(boot, fit, rescaled)


@pytest.mark.parametrize("model", MODELS)
def test_replicates_depend_on_the_seed_and_their_number_alone(model):
    data = simulated.frame(model, 3000, 4)
    fit = simulated.fit(model, data.assign(x1=data["x1"] > 2.6))  # some replicates separate
    one = fit.bootstrap(n_resamples=1500, rng=4, workers=1).replicates
    assert_array_equal(fit.bootstrap(n_resamples=1500, rng=4, workers=2).replicates, one)
    assert_array_equal(fit.bootstrap(n_resamples=70, rng=4).extend(1430).replicates, one)
    assert not fit.bootstrap(n_resamples=1500, rng=5).replicates.equals(one)


def test_strata_keep_their_sizes():
    data = simulated.frame("logit", 120, 3).assign(g=np.arange(120) % 12)
    data["s"] = data["g"] % 3
    for options in ({}, {"cluster": "g"}):
        boot = simulated.fit("logit", data, **options).bootstrap(n_resamples=9, strata="s", rng=1)
        assert boot.weights(3).groupby(data["s"]).sum().tolist() == [40, 40, 40]


def test_replicate_without_a_gross_outlier_is_still_exact():
    data = simulated.frame("linear", 40, 3)
    data.loc[0, "x1"] = 1e9
    boot = simulated.fit("linear", data).bootstrap(n_resamples=30, rng=1)
    lacking = [i for i in range(30) if boot.weights(i)[0] == 0]
    assert lacking
    for i in lacking:
        expected = simulated.oracle("linear", data[1:], boot.weights(i)[1:])
        assert_allclose(boot.replicates.iloc[i], expected, atol=1e-6)


def test_huge_counts_and_frequencies():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x1": rng.normal(size=50), "f": rng.integers(10**7, 3 * 10**7, size=50)})
    data["y"] = rng.poisson(np.exp(14 + data["x1"]))
    for options in ({}, {"frequency": "f"}):
        fit = simulated.fit("poisson", data, **options)
        boot = fit.bootstrap(n_resamples=100, rng=1)
        assert_refits(boot, fit, lambda i, b=boot: simulated.oracle("poisson", data, b.weights(i)))


@pytest.mark.parametrize("model", ["linear", "logit", "multinomial"])
@pytest.mark.parametrize(("n", "clusters"), [(60, None), (1500, None), (4000, 1200)])
def test_jackknife_values_are_deletions(model, n, clusters):
    data = simulated.frame(model, n, 3).assign(g=np.arange(n) % (clusters or n))
    fit = simulated.fit(model, data, cluster="g" if clusters else None)
    found = fit.bootstrap(n_resamples=200, rng=1).influence(fit.terms[1], top=3)
    for unit, change in found["change"].items():
        exact = simulated.oracle(model, data[data["g"] != unit])[1] - fit.coef.iloc[1]
        assert change == pytest.approx(exact, rel=1e-4 if n < 1000 else 0.01)


@pytest.mark.parametrize(
    ("scheme", "cluster", "cov_type"),
    [("case", None, "HC0"), ("case", "g", "cluster"), ("wild", "g", "cluster"),
     ("residual", None, "nonrobust")],
)  # fmt: skip
def test_studentized_interval_uses_each_resamples_errors(scheme, cluster, cov_type):
    data = simulated.frame("linear", 60, 2).assign(g=np.arange(60) % 15)
    boot = bj.linear("y ~ x1", data, cluster=cluster).bootstrap(scheme, 99, rng=1)

    def slope(d):
        options = {"groups": d["g"], "use_correction": False} if cluster else {}
        fit = sm.OLS(d["y"], sm.add_constant(d["x1"])).fit(cov_type=cov_type, cov_kwds=options)
        return fit.params["x1"], fit.bse["x1"]

    estimate, error = slope(data)
    slopes, errors = np.array([slope(boot.resample(i)) for i in range(99)]).T
    expected = estimate - error * np.quantile((slopes - estimate) / errors, [0.975, 0.025])
    row = boot.summary(method="studentized").loc["x1"]
    assert_allclose([row["conf_low"], row["conf_high"]], expected, rtol=1e-6)


@pytest.mark.parametrize("model", ["linear", "logit", "poisson"])
def test_jackknife_scheme_matches_jackknife_method(model):
    fit = simulated.fit(model, simulated.frame(model, 70, 3))
    limits = ["conf_low", "conf_high"]
    by_method = fit.bootstrap(n_resamples=50, rng=1).summary(method="jackknife")
    by_scheme = fit.bootstrap("jackknife").summary(method="jackknife")
    assert_allclose(by_scheme[limits], by_method[limits], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "options", "call", "message"),
    [
        ("logit", {}, {"scheme": "residual"}, "only linear"),
        ("poisson", {}, {"scheme": "wild"}, "only linear"),
        ("linear_probability", {}, {"scheme": "residual"}, r"p\(1 − p\)"),
        ("linear", {"cluster": "g"}, {"scheme": "residual"}, "cluster="),
        ("logit", {"cluster": "g"}, {"scheme": "parametric"}, "cluster="),
        ("linear", {}, {"scheme": "wild", "strata": "g"}, "strata="),
        ("linear", {}, {"scheme": "cas"}, "Did you mean 'case'"),
        ("linear", {}, {"scheme": "jackknife", "n_resamples": 10}, "exactly 40"),
        ("linear", {}, {"n_resamples": 0}, "n_resamples"),
        ("linear", {}, {"n_resamples": 10**9}, "GB"),
        ("linear", {}, {"workers": 0}, "workers"),
        ("linear", {}, {"rng": -1}, "seed"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model, options, call, message):
    fit = simulated.fit(
        model,
        simulated.frame(model, 40, 30 if "GB" in message else 3).assign(g=np.arange(40) % 5),
        **options,
    )
    with pytest.raises(bj.BootjackError, match=message):
        fit.bootstrap(**call)


@pytest.mark.parametrize("pairs", [20, 800])
def test_stratified_jackknife_error_of_a_mean_has_its_closed_form(pairs):
    y = np.random.default_rng(0).normal(size=(pairs, 2)) + np.arange(pairs)[:, None]
    data = {"y": y.ravel(), "s": np.arange(pairs).repeat(2)}
    boot = bj.linear("y ~ 1", data).bootstrap(n_resamples=99, strata="s", rng=1)
    exact = np.sqrt(y.var(axis=1, ddof=1).sum() / 2) / pairs
    assert boot._stored.calibrations("jackknife")[0].jackknife_se == pytest.approx(exact, rel=1e-5)
