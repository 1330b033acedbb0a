"""Predictions along one variable."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bootjack as bj
from tests.steps.test_gformula import study

D, FORMULA = study(), "e ~ m * t + I(m**2) + c + x"


@pytest.fixture(scope="module")
def boot():
    return bj.logit(FORMULA, D).bootstrap(n_resamples=99, rng=1)


def test_each_replicate_averages_over_its_own_rows(boot):
    rows, curve = boot.resample(5), boot.curve("m", at=[-1, 0.5, 2])
    fit = smf.logit(FORMULA, rows).fit(disp=0)
    expected = [fit.predict(rows.assign(m=m)).mean() for m in (-1, 0.5, 2)]
    assert curve.terms == ("m=-1", "m=0.5", "m=2")
    np.testing.assert_allclose(curve.replicates.iloc[5], expected, atol=1e-6)


def test_typical_values_are_medians_and_modes(boot):
    held = {
        "x": np.quantile(D.x, 0.5, method="inverted_cdf"),
        "t": D.t.mode()[0],
        "c": D.c.mode()[0],
    }
    expected = smf.logit(FORMULA, D).fit(disp=0).predict(pd.DataFrame({"m": [0, 1], **held}))
    np.testing.assert_allclose(boot.curve("m", at=[0, 1], others="typical").estimate, expected)


def test_a_curve_is_drawn_as_one_even_from_a_file(boot, tmp_path):
    grid = pd.DataFrame({"m": np.linspace(-1, 2, 40), "t": 1, "c": "a", "x": 0.0})
    boot.curve("m").save(tmp_path / "run.bj")
    for each in (boot.predict(grid), bj.load(tmp_path / "run.bj")):
        ax = each.plot()
        assert ax.get_xlabel() == "m"
        np.testing.assert_allclose(ax.lines[0].get_ydata(), each.estimate)
    assert bj.load(tmp_path / "run.bj", data=D).extend(1).plot().get_xlabel() == "m"
    assert "as a curve" in boot.curve("m").report()
    assert boot.predict(grid.assign(x=grid.m)).plot().get_xlabel() != "m"
