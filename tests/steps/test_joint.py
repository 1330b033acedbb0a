"""Steps that share a run get the same resamples, each on its own complete rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bootjack as bj
from bootjack.api.fit import fitting_of
from bootjack.engine.execution import Execution
from bootjack.stats.request import StatisticsRequest
from bootjack.steps.joint import Joint
from bootjack.steps.members import FitStep, StatisticStep


def gappy(n=120):
    rng = np.random.default_rng(1)
    d = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])
    d = d.assign(t=rng.integers(2, size=n), g=rng.permutation(n) // 3, f=rng.integers(1, 4, n))
    d.loc[:9, "z"] = d.loc[7:20, "y"] = np.nan
    return d.assign(s=d.g % 3)


@pytest.mark.parametrize("strata", [None, "s"])
@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"frequency": "f"}])
def test_replicates_are_the_steps_redone(options, strata):
    d = gappy()
    request = StatisticsRequest.of({"m": bj.stats.median("y")}, None, "drop", None, **options)
    steps = {
        "a": FitStep(fitting_of(bj.logit("t ~ z", d, **options))),
        "b": FitStep(fitting_of(bj.linear("y ~ x", d, **options))),
        "m": StatisticStep(d, request),
    }
    joint = Joint(steps, "case", 1, Execution(), strata)
    draws, again = joint.replicates(0, 70, None), joint.resample(66)
    expected = [
        *smf.logit("t ~ z", again).fit(disp=0).params,
        *smf.ols("y ~ x", again).fit().params,
        again.y.median(),
    ]
    np.testing.assert_allclose(draws[66], expected, atol=1e-5)
    assert len(joint.calibrations(draws)) == joint.jackknife().values.shape[1] == 5
