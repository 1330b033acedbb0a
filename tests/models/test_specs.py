"""The registry of models, and the boundary that another objective can stand behind."""

import inspect
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.api.models import fit_model
from bootjack.models.solution import Solution
from bootjack.models.specs import MODELS, ModelSpec


@pytest.mark.parametrize("spec", MODELS.values(), ids=MODELS)
def test_a_declaration_agrees_with_its_function_and_family(spec):
    parameters = inspect.signature(getattr(bj, spec.name)).parameters
    assert set(parameters) - {"fitted"} == {"formula", "data", *spec.options}  # fits are no flag
    assert spec.law is None or spec.least_squares == spec.family.least_squares
    assert spec.mechanism is None or hasattr(bj.mechanisms, spec.mechanism)


@dataclass
class Mean(Solution):
    """The least that a solution can be, and its own batch function."""

    y: np.ndarray
    width = blocks = 1

    @property
    def coef(self):
        return self.y.mean(keepdims=True)

    def covariance(self, units, vcov):
        return np.array([[self.y.var(ddof=1) / len(self.y)]])

    def refits(self, units, *, exchangeable=False):
        return self

    def __call__(self, batch, wanted):
        return np.array([[np.average(self.y, weights=batch.column(i))] for i in wanted])


def test_another_objective_stands_behind_a_fit(monkeypatch):
    spec = ModelSpec("mean", "Mean", "", "number", "NORMAL")
    vars(spec)["solve"] = lambda spec, design, *rest: Mean(design.y)
    monkeypatch.setitem(MODELS, "mean", spec)
    data = pd.DataFrame({"y": np.random.default_rng(1).normal(size=200)})
    fits = fit_model("mean", "y ~ 1", data), bj.linear("y ~ 1", data)
    own, linear = (fit.bootstrap(n_resamples=199, rng=1) for fit in fits)
    limits = ["conf_low", "conf_high"]
    assert_allclose(own.summary()[limits], linear.summary()[limits], atol=1e-5)
    assert "Mean: y ~ 1" in repr(fits[0])
    assert "Mean: y ~ 1" in repr(own)
    with pytest.raises(bj.BootjackError, match="no predictions"):
        fits[0].predict()


def test_the_models_own_errors_are_chosen_before_the_run():
    fit = bj.linear("y ~ x", {"y": [1, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 6]})
    assert "hc3" in repr(fit.bootstrap(n_resamples=99, rng=1, vcov="hc3"))
    with pytest.raises(bj.BootjackError, match="needs clusters"):
        fit.bootstrap(vcov="cluster")
