"""Small levels in the families that are declared by a log density."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bootjack as bj
from bootjack.models.solver.cells import Cells
from bootjack.models.solver.groups import find_factors

pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")

MODELS = {
    "ordered": lambda terms, d, **o: bj.ordered(f"rating ~ {terms}", d, **o),
    "counts": lambda terms, d, **o: bj.negative_binomial(f"count ~ {terms}", d, exposure="w", **o),
    "at the edge": lambda terms, d, **o: bj.negative_binomial(f"even ~ {terms}", d, **o),
    "trials": lambda terms, d, **o: bj.logit(f"wins ~ {terms}", d, trials="tries", **o),
    "gamma": lambda terms, d, **o: bj.gamma(f"cost ~ {terms}", d, **o),
}


def simulate(seed, n=120, levels=6):
    rng, chances = np.random.default_rng(seed), 0.55 ** np.arange(levels)
    names = rng.permutation(list("abcdefghijkl")[:levels])  # so that the base may be small
    d = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(names, n, p=chances / sum(chances))})
    mean, tries = np.exp(0.4 * d["x"]), rng.integers(1, 4, n)
    return d.assign(
        h=rng.choice(["u", "v", "w"], n, p=[0.6, 0.36, 0.04]),
        site=rng.integers(n // 4, size=n),
        w=rng.uniform(0.5, 2, n),
        rating=np.digitize(d["x"] + rng.logistic(size=n), [-1, 0.5, 2.5]),
        count=rng.negative_binomial(1, 1 / (1 + mean)),
        even=rng.poisson(mean),
        tries=tries,
        wins=rng.binomial(tries, 0.3),
        cost=rng.gamma(2, mean),
    )


def replicates(fit, scheme):
    boot = fit.bootstrap(scheme, 64, rng=1)
    return [each.replicates.to_numpy() for each in (boot, boot.effect("x"), boot.effect("g"))]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("seed", "terms", "scheme", "options"),
    [(1, "x + g + h", "case", {}), (2, "x + g", "case", {"cluster": "site", "weights": "w"})],
)
def test_cells_give_what_a_search_of_each_replicate_does(
    model, seed, terms, scheme, options, monkeypatch
):
    fit = MODELS[model](terms, simulate(seed), **options)
    quick = replicates(fit, scheme)
    assert not np.isfinite(quick[0]).all()
    monkeypatch.setattr(Cells, "of", lambda *_: None)
    for ours, searched in zip(quick, replicates(fit, scheme), strict=True):
        assert_allclose(ours, searched, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_new_responses_for_frequencies_are_those_for_repeated_rows(model):
    d = simulate(4).assign(times=np.arange(120) % 3 + 1)
    counted = MODELS[model]("x + g", d, frequency="times")
    repeated = MODELS[model]("x + g", d.loc[d.index.repeat(d["times"])].reset_index())
    one, other = (fit.bootstrap("parametric", 64, rng=1) for fit in (counted, repeated))
    assert_allclose(one.replicates["x"], other.replicates["x"], atol=1e-5)


def without_settled_levels(rows, y, top):
    """A level whose responses are all at one end tells nothing of the other terms."""
    by_level = rows.groupby("g")[y]
    return rows[(by_level.transform("max") > 0) & (by_level.transform("min") < top)]


@pytest.mark.parametrize("model", ["ordered", "counts"])
def test_replicates_with_infinite_levels_are_those_of_statsmodels(model):
    d = simulate(3, n=200, levels=8)
    boot = MODELS[model]("x + g", d).bootstrap(n_resamples=64, rng=1)
    infinite = np.flatnonzero(np.isinf(boot.replicates).any(axis=1))[:2]
    assert len(infinite) == 2
    for i in infinite:
        rows = d.loc[d.index.repeat(boot.weights(i).astype(int))].reset_index()
        if model == "ordered":
            rows = without_settled_levels(rows, "rating", 3)
            x = pd.get_dummies(rows[["x", "g"]], drop_first=True, dtype=float)
            theirs = OrderedModel(rows["rating"], x, distr="logit")
        else:
            rows = without_settled_levels(rows, "count", np.inf)
            x = pd.get_dummies(rows[["x", "g"]], dtype=float)
            theirs = sm.NegativeBinomial(rows["count"], x, exposure=rows["w"])
        slope = theirs.fit(method="bfgs", gtol=1e-7, maxiter=500, disp=0).params["x"]
        assert boot.replicates["x"].iloc[i] == pytest.approx(slope, abs=1e-5)


def test_a_level_of_zeros_is_limited_by_their_chance_under_the_negative_binomial():
    rng = np.random.default_rng(0)
    y = np.append(rng.negative_binomial(0.5, 0.5 / 40.5, 5000), np.zeros(8))
    d = pd.DataFrame({"y": y, "g": ["a"] * 5000 + ["b"] * 8})
    table = bj.negative_binomial("y ~ g", d).bootstrap(n_resamples=64, rng=1).summary()
    mean = np.exp(table.loc["Intercept", "estimate"] + table.loc["g[T.b]", "conf_high"])
    alpha = np.exp(table.loc["log_alpha", "estimate"])
    assert (1 + alpha * mean) ** (-8 / alpha) == pytest.approx(0.025, rel=0.03)


def test_a_profile_steps_around_cuts_that_would_cross():
    d = pd.DataFrame({"y": [0, 0, 1, 1, 1, 2, 0, 1, 2, 3, 3], "g": list("aaaaabbbbcc")})
    table = bj.ordered("y ~ g", d).bootstrap(n_resamples=64, rng=1).summary()
    assert 0 < table.loc["cut[2|3]", "conf_low"] < table.loc["cut[1|2]", "estimate"] + 2


def test_a_wide_factor_keeps_a_level_that_shares_no_row_with_the_flag_before_it():
    level = np.arange(60) % 6
    flag = (np.arange(60) >= 30) & (level != 1)
    x = np.column_stack([np.ones(60), flag, level[:, None] == np.arange(1, 6)])
    first, wide = find_factors(x)
    assert (first.columns, wide.columns) == ([1], [2, 3, 4, 5, 6])
    assert_array_equal(first.codes, flag)
    assert_array_equal(wide.codes, level)
