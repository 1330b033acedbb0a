import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import bootjack as bj


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x = rng.exponential(size=60)
    return pd.DataFrame({"x": x, "y": x + x * rng.normal(size=60), "site": np.arange(60) % 12})


def test_each_method_is_the_one_named(data):
    fit, oracle = bj.linear("y ~ x", data), smf.ols("y ~ x", data)
    table = fit.side_by_side(499, level=0.9, rng=3).summary()
    assert list(table.loc["x"].index) == ["model", "robust", "parametric", "case", "jackknife"]
    limits = table[["conf_low", "conf_high"]]
    assert_allclose(limits.xs("model", level="method"), oracle.fit().conf_int(0.1))
    errors = table["std_error"].unstack().loc[["Intercept", "x"]]
    assert_allclose(errors["robust"], oracle.fit().HC1_se)
    without = pd.DataFrame([smf.ols("y ~ x", data.drop(i)).fit().params for i in data.index])
    assert_allclose(errors["jackknife"], without.std(ddof=0) * np.sqrt(59))
    for scheme in ("parametric", "case"):
        own = fit.bootstrap(scheme, 499, rng=3).summary(0.9)
        assert_allclose(limits.xs(scheme, level="method"), own[limits.columns])


def test_clusters_leave_out_the_parametric_interval_and_say_why(data):
    fit = bj.linear("y ~ x", data, cluster="site")
    result = fit.side_by_side(199, rng=1)
    table = result.summary().loc["x"]
    assert list(table.index) == ["model", "robust", "case", "jackknife"]
    assert table.loc["robust", "std_error"] == fit.summary("cluster").loc["x", "std_error"]
    assert any("left out" in note and "independently" in note for note in result.notes())
    assert "seed 1" in repr(result)


def test_bad_options_raise_and_are_not_notes(data):
    with pytest.raises(bj.BootjackError, match="n_resamples"):
        bj.linear("y ~ x", data).side_by_side(1)


def test_labels_stay_text(data):
    fit = bj.linear("y ~ `<b>x`", data.rename(columns={"x": "<b>x"}))
    assert "<b>x" not in fit.side_by_side(99, rng=1)._repr_html_()
