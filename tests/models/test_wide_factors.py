"""Factors that are set apart or have empty cells, against the same fits made densely."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bootjack as bj
from bootjack.effects.reach import Reach
from bootjack.inference.boundary import Profile
from bootjack.models import model, thin
from bootjack.models.solver import profile, recall
from bootjack.models.solver.cells import Cells

pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")


def levels(count, each, outcomes):
    rng, n = np.random.default_rng(count), count * each
    data = pd.DataFrame({"x": rng.normal(size=n), "y": rng.integers(outcomes, size=n)})
    data.loc[: outcomes - 1, "y"] = np.arange(outcomes)  # the base level has every outcome
    data.loc[each : 2 * each - 1, "y"] = 0
    return data.assign(g=pd.Categorical(np.arange(n) // each), site=rng.integers(n // 2, size=n))


def without_structure(monkeypatch):
    """Every limit is then found by the general search, on dense matrices."""
    monkeypatch.setattr(model, "find_groups", lambda *_: None)
    monkeypatch.setattr(Cells, "of", lambda *_: None)
    monkeypatch.setattr(thin, "_SMALL", np.inf)


def test_a_multinomial_with_a_wide_factor(monkeypatch):
    data = levels(13, 7, 3)

    def replicates():
        return bj.multinomial("y ~ x + g", data).bootstrap(n_resamples=24, rng=1).replicates

    found = replicates()
    without_structure(monkeypatch)
    expected = replicates()
    assert np.isinf(expected).any(axis=None)
    assert expected.isna().any(axis=None)
    assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("kind", "outcomes", "options"),
    [("logit", 2, {}), ("logit", 2, {"cluster": "site"}), ("multinomial", 3, {})],
)
def test_sparse_summaries_are_the_dense_ones(kind, outcomes, options, monkeypatch):
    data = levels(14, 12, outcomes)

    def tables():
        fit = getattr(bj, kind)("y ~ x + g", data, **options)
        known = fit.bootstrap(n_resamples=2, rng=1)._stored.calibrations()
        floors = [(each.boundary or each.floor) for each in known]
        limits = [each.limit(0.025, side) for each in floors if each for side in (-1, 1)]
        return fit.summary(vcov="hc3").select_dtypes("number"), limits

    monkeypatch.setattr(thin, "_SMALL", 0)
    monkeypatch.setattr(thin, "_FILL", 1)
    found = tables()
    without_structure(monkeypatch)
    expected = tables()
    assert len(expected[1]) > 20
    assert_allclose(found[0], expected[0], rtol=1e-6, atol=1e-8)
    assert_allclose(found[1], expected[1], rtol=1e-4)


@pytest.mark.parametrize(("kind", "outcomes"), [("logit", 2), ("multinomial", 3)])
def test_effects_of_empty_cells_are_their_limits(kind, outcomes, monkeypatch):
    data = levels(13, 7, outcomes)

    def effects():
        boot = getattr(bj, kind)("y ~ x + g", data).bootstrap(n_resamples=30, rng=1)
        made = boot.effect(), boot.effect("g", scale="ratio"), boot.predict(data[5:16])
        return np.hstack([each.replicates for each in made])

    found = effects()
    monkeypatch.setattr(recall, "_MOST", 0)
    assert_array_equal(effects(), found)
    monkeypatch.setattr(Reach, "finite", lambda _, solved: (solved.gapped[:0], 0))
    expected = effects()
    assert_array_equal(found == 0, expected == 0)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("kind", "outcomes"), [("logit", 2), ("multinomial", 3)])
def test_sparse_deletions_are_the_dense_ones(kind, outcomes, monkeypatch):
    monkeypatch.setattr(thin, "_SMALL", 0)
    monkeypatch.setattr(thin, "_FILL", 0.5)
    data = levels(14, 12, outcomes).assign(f=np.arange(168) % 3 + 1)
    fit = getattr(bj, kind)("y ~ x + g", data, frequency="f")
    fitting = fit.bootstrap(n_resamples=2)._stored.estimator.fitting
    glm, finite = fitting.glm, np.isfinite(fit.coef)
    values, steps = glm._stepped(fitting.units)[0], glm.one_step_deletions(fitting.units)[0]
    assert not isinstance(glm.model.root, np.ndarray)
    assert_allclose(values[:, finite], (glm.coef + steps @ glm.model.functionals.T)[:, finite])


@pytest.mark.parametrize("together", [1, 99])
@pytest.mark.parametrize(("kind", "outcomes"), [("logit", 2), ("multinomial", 3)])
def test_profile_limits_with_levels_apart(kind, outcomes, together, monkeypatch):
    data = levels(12, 9, outcomes)

    def limits():
        known = getattr(bj, kind)("y ~ x + g", data).bootstrap(n_resamples=2)._stored.calibrations()
        own = [each.boundary for each in known if isinstance(each.boundary, Profile)]
        return [[each.limit(0.025, side) for side in (-1, 1)] for each in own]

    monkeypatch.setattr(profile, "_TOGETHER", together)
    found = limits()
    without_structure(monkeypatch)
    assert found
    assert_allclose(found, limits(), atol=1e-4)


def test_studentized_errors_leave_out_separated_rows():
    data = levels(13, 7, 2)
    boot = bj.logit("y ~ x + g", data).bootstrap(n_resamples=5, rng=1)
    x, errors = formulaic.model_matrix("x + g", data), boot._stored.estimator.errors(5)[1]
    for i in range(5):
        own = bj.logit(
            "y ~ x + g", data.assign(w=boot.weights(i))[lambda d: d.w > 0], frequency="w"
        )
        expected = own.summary(vcov="hc0").std_error["x"]
        assert errors[i, list(x).index("x")] == pytest.approx(expected, rel=1e-4)
