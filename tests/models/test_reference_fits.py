"""Fits and bootstraps against R's answers and NIST's certified values."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

import bootjack as bj

SCHEMES = {
    "cluster": "case",
    "dirichlet": "bayesian",
    "residual_leverage": bj.schemes.Residual(leverage=True),
}


def fit_of(case):
    options = {key: case[key] for key in ("cluster", "exposure") if key in case}
    if "weights" in case:
        options["frequency" if case["weights_kind"] == "frequency" else "weights"] = case["weights"]
    return getattr(bj, case["model"])(case["formula"], reference.data(case["data"]), **options)


def flat(values):
    return np.array(values, dtype=float).ravel()


@pytest.mark.parametrize("case", reference.cases("fits.json"))
def test_fit(case):
    fit = fit_of(case)
    prefixes = [f"{category}:" for category in case.get("categories", [])[:-1]] or [""]
    assert list(fit.coef.index) == [prefix + term for prefix in prefixes for term in case["terms"]]
    assert (fit.n_obs, fit.n_dropped) == (case.get("sum_weights", case["n"]), case["n_dropped"])
    assert_allclose(fit.coef, flat(case["coef"]), rtol=1e-7)
    assert fit.loglik == pytest.approx(case["loglik"], rel=1e-9)
    fields = {"model": "se", "hc1": "se_hc1", "hc3": "se_hc3", "cluster": "se_cluster_cr1"}
    fields["hc0"] = "se_hc0_expanded" if "se_hc0_expanded" in case else "se_hc0"
    for vcov, field in fields.items():
        if field in case:
            assert_allclose(fit.summary(vcov)["std_error"], flat(case[field]), rtol=1e-7)
    if "sigma" in case:  # R's is for a row of weight 1, and ours for one of average weight
        weights = fit._fitting.units.weights
        scale = 1 if weights is None else np.sqrt(weights.mean())
        assert fit.sigma * scale == pytest.approx(case["sigma"], rel=1e-9)
    if "event" in case:
        assert fit.categories[-1] == case["event"]


@pytest.mark.parametrize("case", reference.cases("separation.json"))
def test_separation(case):
    with pytest.warns(bj.BootjackWarning, match="Separation") as caught:
        fit = fit_of(case)
    expected = dict(zip(case["terms"], flat(case["coef_limit"]), strict=True))
    expected |= {term: float(sign) for term, sign in case["infinite"].items()}
    assert_allclose(fit.coef, list(expected.values()), rtol=1e-7, atol=1e-10)
    assert_allclose(fit.summary()["std_error"], flat(case["se_limit"]), rtol=1e-7)
    assert fit.loglik == pytest.approx(case["loglik_supremum"], abs=1e-8)
    assert np.unique(fit._fitting.model.limit.separated).tolist() == case["separated_rows"]
    assert all(term in str(caught[-1].message) for term in case["infinite"])


def digits(found, certified):
    found, certified = np.atleast_1d(found), flat(certified)
    errors = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(errors.max(), 1e-15))


@pytest.mark.parametrize("case", reference.cases("nist.json", "regression"))
def test_nist_to_within_a_digit_of_lm(case):
    fit = fit_of(case)
    found = {"coef": fit.coef, "se": fit.summary()["std_error"], "residual_sd": fit.sigma}
    for field, values in found.items():
        assert digits(values, case["certified"][field]) >= case["r_lm_digits"][field] - 1, field


@pytest.mark.parametrize("case", reference.cases("bootstrap.json"))
def test_bootstrap_within_monte_carlo_error(case):
    count = 20_000
    boot = fit_of(case).bootstrap(SCHEMES.get(case["scheme"], case["scheme"]), count, rng=5)
    draws = boot.replicates.to_numpy()
    draws = draws[np.isfinite(draws).all(axis=1)]  # as R did
    lost = case["B"] - case["n_used"]
    assert abs(count - len(draws) - lost) <= 5 * np.sqrt(2 * lost + 1)
    allowance = 5 * np.sqrt(1 + case["B"] / count)
    se = flat(case["se"])
    assert (abs(draws.mean(axis=0) - flat(case["mean"])) < allowance * se / case["B"] ** 0.5).all()
    assert (abs(draws.std(axis=0, ddof=1) - se) < allowance * flat(case["se_mc_error"])).all()
    for level, expected in case["quantiles"].items():
        gap = abs(np.quantile(draws, float(level), axis=0) - flat(expected))
        assert (gap < allowance * flat(case["quantiles_mc_error"][level])).all()
