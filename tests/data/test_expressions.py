"""Expressions that reach across rows, that concern gaps, or that make labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootjack as bj


@pytest.fixture
def frame():
    rng, n = np.random.default_rng(1), 80
    columns = {name: rng.normal(size=n) for name in "yxz"}
    panel = {"firm": np.arange(n) // 8, "year": 1996 + np.arange(n) % 8}
    return pd.DataFrame(columns | panel | {"g": rng.choice(["a", "control", "z"], n)})


BY_SET = ["x.rank()", "x.rank(pct=True)", "I(x.rank() > 77)", "x.groupby(g).transform('mean')"]
BY_ORDER = ["x.cumsum()", "x.shift().fillna(0)", "np.gradient(x)", "I(x - x[0])", "x.cummax()"]


@pytest.mark.parametrize("term", [*BY_SET, *BY_ORDER, "I(x / x.size)"])
def test_a_term_across_rows_is_refused_at_other_data(frame, term):
    fit = bj.linear(f"y ~ z + I({term})", frame)
    boot = fit.bootstrap(n_resamples=64, rng=1)
    for ask in (
        lambda: fit.predict(frame.assign(x=frame.x + 0.01)),
        lambda: fit.predict(frame[:1].assign(x=9.0)),
        lambda: boot.effect("x"),
        lambda: fit.schedule().do(x=0.5).sample(80, rng=1),
    ):
        with pytest.raises(bj.BootjackError, match=r"depends on the o.*as a column"):
            ask()


@pytest.mark.parametrize("term", BY_SET + BY_ORDER)
def test_it_keeps_its_fitted_values_while_other_columns_change(frame, term):
    column = eval(term, {"np": np, "I": lambda v: v, **frame}) * 1.0
    fits = [bj.linear(f"y ~ z * {t}", frame.assign(t=column)) for t in (f"I({term})", "t")]
    new = frame.assign(z=1.0, t=column)
    new = new.iloc[[5, 70, 5]] if term in BY_SET else new
    assert_allclose(*(fit.predict(new) for fit in fits))
    assert_allclose(*(fit.bootstrap(n_resamples=64, rng=1).effect("z").estimate for fit in fits))


@pytest.mark.parametrize(
    ("term", "by_hand"),
    [
        ("x - x.mean()", lambda d, new: new.x - d.x.mean()),
        ("x.clip(upper=x.quantile(0.8))", lambda d, new: new.x.clip(upper=d.x.quantile(0.8))),
        ("np.digitize(x, x.quantile([0.5]))", lambda d, new: new.x >= d.x.median()),
        (
            "x - g.map(x.groupby(g).mean()).astype(float)",
            lambda d, new: new.x - d.x[d.g == "z"].mean(),
        ),
        ("np.where(g.isin(['z']), x, 0)", lambda d, new: new.x),
    ],
)
def test_summaries_are_remembered(frame, term, by_hand):
    fit, new = bj.linear(f"y ~ 0 + I({term})", frame), pd.DataFrame({"x": [-3, 0.2, 5], "g": "z"})
    assert_allclose(fit.predict(new), fit.coef.iloc[0] * by_hand(frame, new))


def test_codes_of_levels_are_those_of_the_fit(frame):
    fit = bj.linear("y ~ 0 + I(g.cat.codes)", frame)
    assert_allclose(fit.predict({"g": ["z"]}), 2 * fit.coef)


def test_an_offset_across_rows_is_refused_too(frame):
    fit = bj.poisson("firm ~ z", frame, exposure="x.rank()")
    with pytest.raises(bj.BootjackError, match="the other rows"):
        fit.predict({"z": [0.0], "x": [9.0]})


def test_a_term_does_not_reach_across_dropped_or_repeated_rows(frame):
    with pytest.raises(bj.BootjackError, match="frequency="):
        bj.linear("y ~ I(x.rank())", frame, frequency="firm + 1")
    frame.loc[3, "y"] = np.nan
    with pytest.raises(bj.BootjackError, match="rows that are dropped"):
        bj.linear("y ~ I(x.cumsum())", frame)


@pytest.mark.parametrize("term", ["x.fillna(0)", "x.isna()", "np.where(np.isnan(x), 0, x)"])
def test_an_expression_about_gaps_is_not_given_only_complete_rows(frame, term):
    frame.loc[3, "x"] = np.nan
    with pytest.raises(bj.BootjackError, match=r"never see the gaps in 'x'.*as a column"):
        bj.linear(f"y ~ I({term})", frame)
    with pytest.raises(bj.BootjackError, match="never see the gaps"):
        bj.bootstrap(frame, bj.stats.mean(term))


@pytest.mark.parametrize(
    "spec",
    ["firm * year", "firm / year", "firm | year", "firm + year // 2"],
)
def test_arithmetic_on_labels_is_refused(frame, spec):
    for ask in (
        lambda: bj.linear("y ~ x", frame, cluster=spec),
        lambda: bj.linear("y ~ x", frame).bootstrap(strata=spec),
        lambda: bj.choice("I(y > 0) ~ x", frame, choice_set=spec),
        lambda: bj.bootstrap(frame, bj.stats.mean("y"), cluster=spec),
        lambda: bj.bootstrap(frame, bj.stats.mean("y"), compare=spec),
    ):
        with pytest.raises(
            bj.BootjackError, match=r"arithmetic on the labels in 'firm'.*one column"
        ):
            ask()


@pytest.mark.parametrize(
    "spec",
    ["firm > 4", "year // 2", "(firm > 4) & (x > 0)", "firm * 10000 + year // 1", "I(firm + year)"],
)
def test_expressions_that_make_labels(frame, spec):
    labels = eval(spec, {"I": lambda v: v, **frame})
    one, two = (bj.linear("y ~ x", frame, cluster=each) for each in (spec, labels))
    assert_allclose(one.covariance(), two.covariance())


def test_long_ids_are_not_rounded_into_one_cluster(frame):
    frame["id"] = 10**18 + 2 * frame.firm
    one, two = (bj.linear("y ~ x", frame, cluster=each) for each in ("id // 2", "firm"))
    assert_allclose(one.covariance(), two.covariance())


@pytest.mark.parametrize(
    "spec", ["C(g, Treatment('control'))", "C(g, levels=['control', 'a', 'z'])"]
)
def test_a_coding_sets_the_base_of_a_comparison(frame, spec):
    boot = bj.bootstrap(frame, {"m": bj.stats.mean("y")}, compare=spec, n_resamples=64)
    means = frame.groupby("g").y.mean()
    assert boot.estimate["m[a - control]"] == pytest.approx(means["a"] - means["control"])


def test_a_coding_sets_the_base_of_a_response(frame):
    coded = bj.multinomial("C(g, Treatment('control')) ~ x", frame)
    assert_allclose(coded.coef, bj.multinomial("g ~ x", frame, base="control").coef)
    two = frame[frame.g != "z"]
    coded = bj.logit("C(g, Treatment('control')) ~ x", two)
    assert_allclose(coded.coef, bj.logit("g ~ x", two, event="a").coef)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("C(g, contr.sum)", "only to a model's terms"), ("C(g, Treatment('contro'))", "'control'")],
)
def test_a_coding_that_cannot_apply_is_refused(frame, spec, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.bootstrap(frame, bj.stats.mean("y"), compare=spec)
